// Package aggregate has SQL's aggregate functions: their types, and how each is
// computed in a window and over a frame.
package aggregate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/tidemark/internal/expr"
)

// Call is one use of an aggregate function. Its expressions read the operator's input.
type Call struct {
	Name     string
	Distinct bool
	Args     []*expr.Expr
	// Filter may be nil.
	Filter *expr.Expr
	Type   expr.Type
	// Label is what errors call the result.
	Label string
}

// family is a set of functions that keep the same state.
type family uint8

const (
	counting family = iota
	summing
	averaging
	spreading
	least
	greatest
	earliest
	latest
	listing
	approxCounting
	ranking
	lagging
	numbering
)

// function is one entry of the table of aggregate functions.
type function struct {
	// names has its spellings, between commas. The first is a Call's Name.
	names            string
	family           family
	minArgs, maxArgs int
	usage, summary   string
}

const manyArgs = 64

var functions = []function{
	{"COUNT", counting, 0, manyArgs, "COUNT(*); COUNT(x)", "How many rows there are, or how many in which no argument is NULL."},
	{"SUM", summing, 1, 1, "SUM(x)", "The exact sum, of the type of `x`. A `DECIMAL` gets 38 digits, and is NULL past them."},
	{"AVG", averaging, 1, 1, "AVG(x)", "The mean. That of integers is truncated, and that of a `DECIMAL` has a scale of at least 6."},
	{"MIN", least, 1, 1, "MIN(x)", "The least value."},
	{"MAX", greatest, 1, 1, "MAX(x)", "The greatest value."},
	{"VAR_POP", spreading, 1, 1, "VAR_POP(x)", "The variance of a population, of the type that `AVG` has."},
	{"VAR_SAMP,VARIANCE", spreading, 1, 1, "VAR_SAMP(x); VARIANCE(x)", "The variance of a sample, or NULL for one value."},
	{"STDDEV_POP", spreading, 1, 1, "STDDEV_POP(x)", "The square root of `VAR_POP`."},
	{"STDDEV_SAMP,STDDEV", spreading, 1, 1, "STDDEV_SAMP(x); STDDEV(x)", "The square root of `VAR_SAMP`."},
	{"FIRST_VALUE", earliest, 1, 1, "FIRST_VALUE(x)", "The first value by event time that is not NULL."},
	{"LAST_VALUE", latest, 1, 1, "LAST_VALUE(x)", "The last value by event time that is not NULL."},
	{"ARRAY_AGG", listing, 1, 1, "ARRAY_AGG(x)", "The values in event-time order, with the NULLs."},
	{"LISTAGG", listing, 1, 2, "LISTAGG(s [, separator])", "The strings in event-time order, with commas or a separator between them."},
	{"APPROX_COUNT_DISTINCT", approxCounting, 1, manyArgs, "APPROX_COUNT_DISTINCT(x)", "`COUNT(DISTINCT x)` in fixed memory, with a standard error of 0.81% past 1,024 values. With `OVER` it is exact."},
	{"APPROX_PERCENTILE", ranking, 2, 2, "APPROX_PERCENTILE(x, rank)", "The `DOUBLE` at a rank from 0 to 1, within 1%. With `OVER` it is exact."},
	{"LAG", lagging, 1, 3, "LAG(x [, rows [, default]])", "Only with `OVER`: `x` in the partition's previous row, or so many rows back."},
	{"ROW_NUMBER", numbering, 0, 0, "ROW_NUMBER()", "Only with `OVER`: the row's place in its partition, from 1."},
}

func functionNamed(name string) (function, bool) {
	for _, f := range functions {
		if slices.Contains(strings.Split(f.names, ","), name) {
			return f, true
		}
	}
	return function{}, false
}

// Names lists what NewCall takes.
func Names() (names []string) {
	for _, f := range functions {
		names = append(names, strings.Split(f.names, ",")...)
	}
	return names
}

// Manual lists the functions in Markdown.
func Manual() string {
	var page strings.Builder
	page.WriteString("## Aggregates\n\nAn aggregate skips NULLs unless it says otherwise. With no values it is NULL, and a count is 0. " +
		"Each takes `DISTINCT` and `FILTER (WHERE …)`.\n\n| Usage | Result |\n|---|---|\n")
	for _, f := range functions {
		fmt.Fprintf(&page, "| `%s` | %s |\n", strings.ReplaceAll(f.usage, "; ", "`, `"), f.summary)
	}
	return page.String()
}

// maxLag is the most rows that LAG looks back, since all of them are stored again for each row.
const maxLag = 1000

// NewCall checks a call's arguments, and finds its type. COUNT(*) has no arguments.
func NewCall(name string, distinct bool, args []*expr.Expr, filter *expr.Expr) (Call, error) {
	name = strings.ToUpper(name)
	f, known := functionNamed(name)
	c := Call{Distinct: distinct, Args: slices.Clone(args), Filter: filter}
	c.Name, _, _ = strings.Cut(f.names, ",")
	c.Label = c.Name
	switch {
	case !known:
		return c, fmt.Errorf("%w %s", expr.ErrUnknownFunction, name)
	case len(args) < f.minArgs || len(args) > f.maxArgs || distinct && len(args) == 0:
		return c, fmt.Errorf("%s has the wrong number of arguments, %d: write %s", name, len(args), strings.ReplaceAll(f.usage, "; ", " or "))
	case filter != nil && filter.Type.Kind != expr.Boolean:
		return c, fmt.Errorf("FILTER needs a condition, and this is %s", filter.Type)
	case c.OnlyOver() && (distinct || filter != nil):
		return c, fmt.Errorf("%s takes neither DISTINCT nor FILTER", name)
	}
	// Repeats cannot change these.
	c.Distinct = distinct && f.family != least && f.family != greatest && f.family != approxCounting
	var err error
	c.Type, err = c.resultType()
	return c, err
}

func (c *Call) family() family {
	f, _ := functionNamed(c.Name)
	return f.family
}

// OnlyOver reports a function that needs OVER, and looks at the rows of a partition one by one.
func (c *Call) OnlyOver() bool { return c.family() == lagging || c.family() == numbering }

func (c *Call) resultType() (expr.Type, error) {
	family := c.family()
	if family == counting || family == approxCounting || family == numbering {
		return expr.Of(expr.BigInt), nil
	}
	t := c.Args[0].Type
	switch {
	case family == lagging:
		return t, c.checkLag()
	case c.Name == "ARRAY_AGG":
		return expr.ArrayOf(t), nil
	case c.Name == "LISTAGG":
		if t.Kind != expr.String || len(c.Args) > 1 && (!c.Args[1].IsConstant() || c.Args[1].Type.Kind != expr.String) {
			return t, errors.New("LISTAGG takes a string and a constant: write LISTAGG(CAST(x AS STRING), ', ')")
		}
		return expr.Of(expr.String), nil
	case family >= least && family <= latest:
		return t, nil
	case !t.IsNumeric():
		return t, fmt.Errorf("%s takes a number, and this is %s: CAST it, as in %[1]s(CAST(x AS DECIMAL(18, 2)))", c.Name, t)
	case family == ranking:
		if rank := c.rank(); !(rank >= 0 && rank <= 1) {
			return t, errors.New("the rank of APPROX_PERCENTILE is a constant from 0 to 1: write P99 as 0.99")
		}
		return expr.Of(expr.Double), nil
	case t.Kind != expr.Decimal:
		return t, nil
	case family == summing:
		return expr.DecimalOf(expr.MaxPrecision, t.Scale), nil
	}
	return expr.DecimalOf(expr.MaxPrecision, max(t.Scale, 6)), nil
}

// rank is negative unless the second argument is a constant number.
func (c *Call) rank() float64 {
	rank, err := expr.Builder{}.Cast(c.Args[1], expr.Of(expr.Double))
	if err != nil || !rank.IsConstant() || rank.Value.IsNull() {
		return -1
	}
	return rank.Value.Float()
}

func (c *Call) checkLag() error {
	if len(c.Args) > 1 {
		if rows := c.Args[1]; !rows.IsConstant() || !rows.Type.IsInteger() || rows.Value.Int() < 0 || rows.Value.Int() > maxLag {
			return fmt.Errorf("the second argument of LAG is a constant number of rows, from 0 to %d", maxLag)
		}
	}
	if len(c.Args) < 3 {
		return nil
	}
	fallback, err := expr.Builder{}.Cast(c.Args[2], c.Args[0].Type)
	if err != nil {
		return fmt.Errorf("the default of LAG: %w", err)
	}
	c.Args[2] = fallback
	return nil
}

// Input is the one value that the call takes from a row. It is NULL for a row that the call skips.
func (c *Call) Input() *expr.Expr {
	// NewCall has checked the types of all that is built here.
	build := func(name string, args ...*expr.Expr) *expr.Expr {
		e, _ := expr.Builder{}.Call(name, args...)
		return e
	}
	var input *expr.Expr
	switch family := c.family(); {
	case len(c.Args) == 0:
		input = expr.BoolLiteral(true)
	case c.Name == "ARRAY_AGG":
		input = build("ROW", c.Args[0])
	case family == lagging && len(c.Args) == 3:
		input = build("ROW", c.Args[0], c.Args[2])
	case len(c.Args) > 1 && (family == counting || family == approxCounting):
		input = build("ROW", c.Args...)
		for _, arg := range c.Args {
			input = build("CASE", build("IS NOT NULL", arg), input)
		}
	default:
		input = c.Args[0]
	}
	if c.Filter != nil {
		return build("CASE", c.Filter, input)
	}
	return input
}

// Explain names the call's column in an error.
func (c *Call) Explain(err error) error { return fmt.Errorf("column %s: %w", c.Label, err) }

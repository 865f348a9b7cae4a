package expr

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Builder makes expressions, and checks their types.
type Builder struct {
	// Zone is the clock of TIMESTAMP_LTZ values. Nil is UTC.
	Zone *time.Location
}

// function is one entry of the table of functions and operators.
type function struct {
	// names has its spellings, between commas. The first is the Op of its expressions.
	names string
	// takes has a letter of parameterKinds for each parameter. Those after a | may
	// be left out, and one before a * may be repeated.
	takes string
	// usage and summary make its line in the manual.
	usage, summary string
	// bind is given arguments that fit takes.
	bind func(c *call) (*Expr, error)
}

// parameterKinds says what each letter of function.takes accepts, and what a bare NULL becomes.
var parameterKinds = map[byte]struct {
	name    string
	accepts func(Type) bool
	null    Kind
}{
	'x': {"any value", func(Type) bool { return true }, Null},
	'b': {"a BOOLEAN", func(t Type) bool { return t.Kind == Boolean }, Boolean},
	'i': {"an integer", Type.IsInteger, Int},
	'n': {"a number", Type.IsNumeric, Int},
	// An f is cast to DOUBLE.
	'f': {"a number", Type.IsNumeric, Double},
	's': {"a string", func(t Type) bool { return t.Kind == String }, String},
	// A k must be a constant, and not NULL.
	'k': {"a string in quotes", func(t Type) bool { return t.Kind == String }, Null},
	't': {"a date or a time", func(t Type) bool { return t.hasDate() || t.Kind == Time }, Timestamp},
	'a': {"an ARRAY", func(t Type) bool { return t.Kind == Array }, Null},
	'm': {"a MAP", func(t Type) bool { return t.Kind == Map }, Null},
}

type section struct {
	title     string
	functions []function
}

// sections is a function, since entries that call others would make a variable refer to itself.
func sections() []section {
	return []section{
		{"Comparison and logic", comparisonFunctions()},
		{"Conditions", conditionalFunctions()},
		{"Arithmetic", arithmeticFunctions()},
		{"Numbers", mathFunctions()},
		{"Strings", stringFunctions()},
		{"Patterns", patternFunctions()},
		{"Hashes, encodings and URLs", encodingFunctions()},
		{"Time", timeFunctions()},
		{"JSON", jsonFunctions()},
		{"Arrays, maps and rows", collectionFunctions()},
	}
}

var functionsByName = map[string]*function{}

func init() {
	for _, section := range sections() {
		for i, f := range section.functions {
			for name := range strings.SplitSeq(f.names, ",") {
				functionsByName[name] = &section.functions[i]
			}
		}
	}
}

// FunctionNames lists what Builder.Call takes, sorted.
func FunctionNames() []string { return slices.Sorted(maps.Keys(functionsByName)) }

// Manual lists the functions and operators in Markdown.
func Manual() string {
	var page strings.Builder
	cell := strings.NewReplacer("|", `\|`).Replace
	for _, section := range sections() {
		fmt.Fprintf(&page, "## %s\n\n| Usage | Result |\n|---|---|\n", section.title)
		for _, f := range section.functions {
			fmt.Fprintf(&page, "| `%s` | %s |\n", cell(strings.ReplaceAll(f.usage, "; ", "`, `")), cell(f.summary))
		}
		page.WriteString("\n")
	}
	return page.String()
}

// ErrUnknownFunction is Call's error for a name that is not in FunctionNames.
var ErrUnknownFunction = errors.New("unknown function")

// clockFunctions are Flink's, but would give other answers on each run.
var clockFunctions = []string{
	"NOW", "CURRENT_TIMESTAMP", "CURRENT_DATE", "CURRENT_TIME", "LOCALTIME", "LOCALTIMESTAMP", "CURRENT_ROW_TIMESTAMP",
	"CURRENT_WATERMARK", "PROCTIME", "RAND", "RAND_INTEGER", "UUID",
}

// Call applies a function or an operator. Keywords, such as a unit of time, are given as string literals.
func (b Builder) Call(name string, args ...*Expr) (*Expr, error) {
	name = strings.ToUpper(name)
	if slices.Contains(clockFunctions, name) {
		return nil, fmt.Errorf("%s would give another answer on each run: take the value from a column of the event", name)
	}
	f, known := functionsByName[name]
	if !known {
		return nil, fmt.Errorf("%w %s", ErrUnknownFunction, name)
	}
	c := &call{Builder: b, function: f, name: name, args: slices.Clone(args)}
	if err := c.checkArguments(); err != nil {
		return nil, err
	}
	return f.bind(c)
}

// call is a function on its way to being an Expr.
type call struct {
	Builder
	*function
	name string
	args []*Expr
}

func (c *call) checkArguments() error {
	letters, repeats := strings.CutSuffix(c.takes, "*")
	required, optional, _ := strings.Cut(letters, "|")
	letters = required + optional
	if len(c.args) < len(required) || len(c.args) > len(letters) && !repeats {
		return fmt.Errorf("%s has the wrong number of arguments, %d: write %s", c.name, len(c.args), c.spellings())
	}
	for i, arg := range c.args {
		letter := letters[min(i, len(letters)-1)]
		kind := parameterKinds[letter]
		if arg.Type.Kind == Null {
			arg = Constant(Value{}, Of(kind.null))
		}
		switch {
		case !kind.accepts(arg.Type):
			return fmt.Errorf("argument %d of %s is %s, and must be %s: CAST it, and write %s", i+1, c.name, arg.Type, kind.name, c.spellings())
		case letter == 'k' && (!arg.IsConstant() || arg.Value.IsNull()):
			return fmt.Errorf("argument %d of %s must be %s: write %s", i+1, c.name, kind.name, c.spellings())
		case letter == 'f':
			arg = c.widened(arg, Of(Double))
		}
		c.args[i] = arg
	}
	return nil
}

func (c *call) spellings() string { return strings.ReplaceAll(c.usage, "; ", " or ") }

// widened is a cast that is known to exist.
func (b Builder) widened(e *Expr, to Type) *Expr {
	cast, _ := b.Cast(e, to)
	return cast
}

func (c *call) gives(t Type, compile compiler) (*Expr, error) {
	op, _, _ := strings.Cut(c.names, ",")
	return newExpr(op, t, c.args, compile), nil
}

// returns binds a function whose type and code do not depend on its arguments.
func returns(kind Kind, compile compiler) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) { return c.gives(Of(kind), compile) }
}

// mismatch is the error for arguments that do not go together.
func (c *call) mismatch() (*Expr, error) {
	names := make([]string, len(c.args))
	for i, arg := range c.args {
		names[i] = arg.Type.String()
	}
	return nil, fmt.Errorf("%s cannot take %s: use CAST to give it the types that it needs", c.name, strings.Join(names, " and "))
}

// unify casts expressions, in place, to their common type.
func (c *call) unify(args []*Expr) (Type, error) {
	types := make([]Type, len(args))
	for i, arg := range args {
		types[i] = arg.Type
	}
	common, err := CommonType(types...)
	if err != nil {
		return common, fmt.Errorf("%s: %w", c.name, err)
	}
	for i, arg := range args {
		args[i] = c.widened(arg, common)
	}
	return common, nil
}

// orDefault supplies the argument at an index, if it was left out.
func (c *call) orDefault(index int, arg *Expr) {
	if len(c.args) == index {
		c.args = append(c.args, arg)
	}
}

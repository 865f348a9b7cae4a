package bind

import (
	"math"
	"slices"
	"strconv"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/syntax"
)

// relation is a node, the names that a query sees of it, and what is known of its rows.
type relation struct {
	node   Node
	fields []field
	// times are the time attributes: the columns that a watermark can bound.
	times   []ColumnID
	windows []*Window
	// key says which rows are versions of one thing, for a temporal join.
	key []*expr.Expr
	// rank is set until a step with state follows it, after which no filter can limit it.
	rank *Rank
}

// field is a name for a value.
type field struct {
	table, name string
	value       *expr.Expr
	// needsTable hides a column that USING has merged with another.
	needsTable bool
	unusable   *syntax.Error
}

func (f field) read() *expr.Expr {
	if f.unusable != nil {
		panic(f.unusable)
	}
	return f.value
}

func fieldNames(fields []field) (names []string) {
	for _, f := range fields {
		names = append(names, f.name)
	}
	return names
}

// then is r after a step that adds columns or drops rows.
func (r *relation) then(step Node) *relation {
	next := *r
	next.node, next.fields = step, slices.Clone(r.fields)
	return &next
}

func (r *relation) withNames(names []*syntax.Name) *relation {
	if names != nil && len(names) != len(r.fields) {
		panic(syntax.Errorf(names[0].Pos, "%d names are given to %d columns", len(names), len(r.fields)).
			WithFix("Give one to each of %s.", list(fieldNames(r.fields))))
	}
	named := r.then(r.node)
	for i, name := range names {
		named.fields[i].name = name.String()
	}
	return named
}

func (r *relation) isTime(e *expr.Expr) bool {
	return e.IsColumn() && slices.Contains(r.times, e.Index)
}

// isWindowed reports whether a column is the time that put rows in their windows.
func (r *relation) isWindowed(column ColumnID) bool {
	return slices.ContainsFunc(r.windows, func(w *Window) bool { return w.EventTime == column })
}

// windowAmong finds a window whose start and end are both among some values.
func (r *relation) windowAmong(values []*expr.Expr) *Window {
	for _, w := range r.windows {
		if hasColumn(values, w.Start) && hasColumn(values, w.End) {
			return w
		}
	}
	return nil
}

func isColumn(e *expr.Expr, column ColumnID) bool { return e.IsColumn() && e.Index == column }

func hasColumn(values []*expr.Expr, column ColumnID) bool {
	return slices.ContainsFunc(values, func(e *expr.Expr) bool { return isColumn(e, column) })
}

// timeNames lists the time attributes that have a name.
func (r *relation) timeNames() (names []string) {
	for _, f := range r.fields {
		if r.isTime(f.value) {
			names = append(names, f.name)
		}
	}
	return names
}

// requireTime refuses a value that no watermark bounds.
func (r *relation) requireTime(at syntax.Position, value *expr.Expr, what string) ColumnID {
	if !r.isTime(value) {
		panic(syntax.Errorf(at, "%s needs a time attribute", what).WithFix("%s", r.timeAdvice()))
	}
	return value.Index
}

func (r *relation) timeAdvice() string {
	switch names := r.timeNames(); {
	case names != nil:
		return "Use " + names[0] + ", as it is: a value computed from a time attribute is not one."
	case r.windows != nil:
		return "The time attribute of a window is window_time. Select it, and add it to GROUP BY."
	case r.times != nil:
		return "Select the column that has the WATERMARK, as it is: a value computed from it is not a time attribute."
	}
	return "Declare one in CREATE TABLE, as in WATERMARK FOR ts AS ts - INTERVAL '5' SECOND."
}

// project makes each field a column, with a name of its own.
func (b *binder) project(r *relation, fields []field) *relation {
	values := make([]*expr.Expr, len(fields))
	for i, f := range fields {
		values[i] = f.value
	}
	r, values = b.mergeBounds(r, values)
	compute := &Compute{Input: r.node}
	next := r.then(r.node)
	next.fields = nil
	names := DistinctNames(fieldNames(fields))
	for i, f := range fields {
		f.name, f.value = names[i], values[i]
		if !f.value.IsColumn() {
			column := b.newColumn(f.name, f.value.Type)
			compute.Columns, compute.Values = append(compute.Columns, column), append(compute.Values, f.value)
			f.value, next.node = b.Read(column), compute
		}
		next.fields = append(next.fields, field{name: f.name, value: f.value, unusable: f.unusable})
	}
	return next
}

// DistinctNames numbers the names that repeat. Flink calls the second id of a join id0.
func DistinctNames(names []string) (distinct []string) {
	repeats, taken := map[string]int{}, map[string]bool{}
	for _, name := range names {
		for written := name; taken[name]; repeats[written]++ {
			name = written + strconv.Itoa(repeats[written])
		}
		distinct, taken[name] = append(distinct, name), true
	}
	return distinct
}

// filter also tells a ROW_NUMBER() how many rows are wanted.
func (b *binder) filter(r *relation, clause string, conditions []*expr.Expr) *relation {
	if len(conditions) == 0 {
		return r
	}
	if r.rank != nil {
		for _, condition := range conditions {
			if limit := highestValue(condition, r.rank.Column); limit != math.MaxInt64 && (r.rank.Limit == 0 || limit < r.rank.Limit) {
				r.rank.Limit = max(limit, 1)
			}
		}
	}
	return r.then(&Filter{Input: r.node, Condition: b.allOf(conditions), Clause: clause})
}

// allOf is nil for no conditions.
func (b *binder) allOf(conditions []*expr.Expr) *expr.Expr {
	switch len(conditions) {
	case 0:
		return nil
	case 1:
		return conditions[0]
	}
	all, _ := b.build.Call("AND", conditions...) // They are all BOOLEAN.
	return all
}

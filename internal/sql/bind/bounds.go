package bind

import (
	"slices"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/syntax"
	"example.com/tidemark/windowing"
)

// After a window join, a row's window has a start on each side, and a FULL join leaves
// one of them NULL. So COALESCE of them is the window's start too, and likewise its end.

func startOf(w *Window) ColumnID { return w.Start }
func endOf(w *Window) ColumnID   { return w.End }

// windowBoundedBy finds the window whose start, or end, a value is.
func (r *relation) windowBoundedBy(value *expr.Expr, bound func(*Window) ColumnID) (found *Window) {
	if value.Op != "COALESCE" {
		for _, w := range r.windows {
			if isColumn(value, bound(w)) {
				return w
			}
		}
		return nil
	}
	for _, arg := range value.Args {
		w := r.windowBoundedBy(arg, bound)
		if w == nil || found != nil && w.Time != found.Time {
			return nil
		}
		found = w
	}
	return found
}

// windowSortedBy finds the window whose bound is the first of some sort keys, so that its window_time can take that key's place.
func (r *relation) windowSortedBy(at syntax.Position, keys []SortKey) *Window {
	first := r.definition(keys[0].Value)
	if w := r.windowBoundedBy(first, endOf); w != nil {
		return w
	}
	w := r.windowBoundedBy(first, startOf)
	if w == nil {
		return nil
	}
	endsWindow := func(value *expr.Expr) bool {
		other := r.windowBoundedBy(r.definition(value), endOf)
		return other != nil && other.Time == w.Time || isColumn(value, w.Time)
	}
	// The windows of a CUMULATE share their start, so the next key orders them.
	thenByEnd := len(keys) == 1 || !keys[1].Descending && endsWindow(keys[1].Value)
	if w.isMixed || w.Shape.Kind == windowing.Session || w.Shape.Kind == windowing.Cumulative && !thenByEnd {
		panic(syntax.Errorf(at, "these windows differ in length, so they do not close in the order of their starts").WithFix("Start ORDER BY with the window's end."))
	}
	return w
}

// definition is the expression that the last step computed a column from, or else the value itself.
func (r *relation) definition(value *expr.Expr) *expr.Expr {
	if compute, isCompute := r.node.(*Compute); isCompute && value.IsColumn() {
		if at := slices.Index(compute.Columns, value.Index); at >= 0 {
			return compute.Values[at]
		}
	}
	return value
}

// mergeBounds finds a start and an end among some values that are not one side's columns.
// It makes a window of them, and gives the values with that window's columns in their place.
func (b *binder) mergeBounds(r *relation, values []*expr.Expr) (*relation, []*expr.Expr) {
	for start := range values {
		w := r.windowBoundedBy(values[start], startOf)
		if w == nil || values[start].IsColumn() && hasColumn(values, w.End) {
			continue
		}
		end := slices.IndexFunc(values, func(value *expr.Expr) bool {
			other := r.windowBoundedBy(value, endOf)
			return other != nil && other.Time == w.Time && value.IsColumn() == values[start].IsColumn()
		})
		if end < 0 {
			continue
		}
		merged := *w
		merged.Start, merged.End = b.newColumn("window_start", values[start].Type), b.newColumn("window_end", values[end].Type)
		next := r.then(&Compute{Input: r.node, Columns: []ColumnID{merged.Start, merged.End}, Values: []*expr.Expr{values[start], values[end]}})
		next.windows = append([]*Window{&merged}, r.windows...)
		values = slices.Clone(values)
		values[start], values[end] = b.Read(merged.Start), b.Read(merged.End)
		return next, values
	}
	return r, values
}

// equatedWindows gives the pairs of windows, one of each input, that some conditions give the same start, or end.
func equatedWindows(inputs [2]*relation, conditions []*expr.Expr, bound func(*Window) ColumnID) (pairs [][2]*Window) {
	for _, condition := range conditions {
		if !isEquality(condition) {
			continue
		}
		for first := range 2 {
			left, right := inputs[0].windowBoundedBy(condition.Args[first], bound), inputs[1].windowBoundedBy(condition.Args[1-first], bound)
			if left != nil && right != nil {
				pairs = append(pairs, [2]*Window{left, right})
			}
		}
	}
	return pairs
}

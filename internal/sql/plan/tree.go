package plan

import (
	"slices"

	"example.com/tidemark/internal/sql/bind"
	"example.com/tidemark/windowing"
)

func inputsOf(node bind.Node) []bind.Node {
	switch n := node.(type) {
	case *bind.Compute:
		return []bind.Node{n.Input}
	case *bind.Filter:
		return []bind.Node{n.Input}
	case *bind.Assign:
		return []bind.Node{n.Input}
	case *bind.Aggregate:
		return []bind.Node{n.Input}
	case *bind.Rank:
		return []bind.Node{n.Input}
	case *bind.Over:
		return []bind.Node{n.Input}
	case *bind.Sort:
		return []bind.Node{n.Input}
	case *bind.Union:
		return n.Inputs
	case *bind.Join:
		return []bind.Node{n.Sides[0].Input, n.Sides[1].Input}
	}
	return nil
}

// addedBy lists the columns that a node has and its inputs do not.
func addedBy(node bind.Node) []bind.ColumnID {
	switch n := node.(type) {
	case *bind.Scan:
		return n.Columns
	case *bind.Compute:
		return n.Columns
	case *bind.Union:
		return n.Columns
	case *bind.Assign:
		return windowColumns(n.Window)
	case *bind.Aggregate:
		return slices.Concat(windowColumns(n.Window), n.KeyColumns, callColumns(n.Calls))
	case *bind.Rank:
		return []bind.ColumnID{n.Column}
	case *bind.Over:
		return callColumns(n.Calls)
	}
	return nil
}

func windowColumns(w *bind.Window) []bind.ColumnID { return []bind.ColumnID{w.Start, w.End, w.Time} }

func callColumns(calls []bind.Call) (columns []bind.ColumnID) {
	for _, call := range calls {
		columns = append(columns, call.Column)
	}
	return columns
}

func hasState(node bind.Node) bool {
	switch n := node.(type) {
	case *bind.Scan, *bind.Compute, *bind.Filter, *bind.Union:
		return false
	case *bind.Assign:
		return n.Window.Shape.Kind == windowing.Session
	}
	return true
}

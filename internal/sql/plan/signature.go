package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/bind"
)

// signature is a canonical form of a node, which no name, layout or delay is part of.
// Nodes with the same rows have the same rows in their state, and columns with the same
// signature have the same values there.
type signature struct {
	rows    string
	columns map[bind.ColumnID]string
}

// digest keeps a signature short, however many others it is made of.
func digest(parts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", parts)))
}

func (s signature) value(e *expr.Expr) string {
	switch {
	case e == nil:
		return ""
	case e.IsColumn():
		return s.columns[e.Index]
	case e.IsConstant():
		return digest(e.String(), e.Type.String())
	}
	return digest(e.Op, fmt.Sprint(e.Index), e.Type.String(), s.values(e.Args))
}

func (s signature) values(values []*expr.Expr) string {
	var parts []string
	for _, value := range values {
		parts = append(parts, s.value(value))
	}
	return digest(parts...)
}

// set is values for keys, whose order does not change which rows go together.
func (s signature) set(values []*expr.Expr) string {
	var parts []string
	for _, value := range values {
		parts = append(parts, s.value(value))
	}
	slices.Sort(parts)
	return digest(parts...)
}

func (s signature) order(keys []bind.SortKey) (text string) {
	for _, key := range keys {
		text = digest(text, s.value(key.Value), fmt.Sprint(key.Descending, key.NullsLast))
	}
	return text
}

// step says that the rows have been through one more.
func (s *signature) step(parts ...string) { s.rows = digest(append(parts, s.rows)...) }

func (s signature) addWindow(w *bind.Window) {
	for i, column := range windowColumns(w) {
		s.columns[column] = digest(s.rows, "window", fmt.Sprint(i))
	}
}

func (s signature) addCalls(calls []bind.Call) {
	for _, call := range calls {
		s.columns[call.Column] = digest(s.rows, call.Name, fmt.Sprint(call.Distinct), s.values(call.Args), s.value(call.Filter))
	}
}

func signatureOf(node bind.Node) signature {
	switch n := node.(type) {
	case *bind.Scan:
		return scanSignature(n)
	case *bind.Union:
		return unionSignature(n)
	case *bind.Join:
		return joinSignature(n)
	}
	s := signatureOf(inputsOf(node)[0])
	switch n := node.(type) {
	case *bind.Compute:
		for i, column := range n.Columns {
			s.columns[column] = s.value(n.Values[i])
		}
	case *bind.Filter:
		s.step("filter", s.value(n.Condition))
	case *bind.Assign:
		shape := n.Window.Shape
		s.step("assign", s.columns[n.Window.EventTime], s.set(n.Partition), fmt.Sprint(shape.Kind, shape.Size, shape.Slide, shape.Step, shape.Gap, shape.Offset))
		s.addWindow(n.Window)
	case *bind.Aggregate:
		s.step("aggregate", s.columns[n.Over.Start], s.set(n.Keys))
		s.addWindow(n.Window)
		s.addCalls(n.Calls)
		for i, column := range n.KeyColumns {
			s.columns[column] = digest(s.rows, s.value(n.Keys[i]))
		}
	case *bind.Rank:
		s.step("rank", s.set(n.Partition), s.order(n.OrderBy), fmt.Sprint(n.Limit))
		s.columns[n.Column] = s.rows
	case *bind.Over:
		s.step("over", s.set(n.Partition), s.columns[n.Time], fmt.Sprint(n.Frame))
		s.addCalls(n.Calls)
	case *bind.Sort:
		s.step("sort", s.columns[n.Time], s.order(n.Then))
	}
	return s
}

func scanSignature(n *bind.Scan) signature {
	byIndex := signature{columns: map[int]string{}}
	for i, column := range n.Table.Columns {
		byIndex.columns[i] = digest(column.Name, column.Metadata, column.Type.String())
	}
	s := signature{columns: map[bind.ColumnID]string{}}
	for i, column := range n.Table.Columns {
		s.columns[n.Columns[i]] = byIndex.columns[i]
		if column.Value != nil {
			s.columns[n.Columns[i]] = byIndex.value(column.Value)
		}
	}
	s.step("table", n.Table.Name)
	return s
}

func unionSignature(n *bind.Union) signature {
	s := signature{columns: map[bind.ColumnID]string{}}
	for i, input := range n.Inputs {
		of := signatureOf(input)
		s.step("union", of.rows)
		for place, column := range n.Columns {
			s.columns[column] = digest(s.columns[column], of.columns[n.Sources[i][place]])
		}
	}
	return s
}

func joinSignature(n *bind.Join) signature {
	s := signature{columns: map[bind.ColumnID]string{}}
	for i, side := range n.Sides {
		of := signatureOf(side.Input)
		s.step("side", of.rows, of.values(side.Keys), of.columns[side.Time], fmt.Sprint(side.Outer))
		// The two sides of a table joined to itself must differ.
		for column := range of.columns {
			s.columns[column] = digest(fmt.Sprint(i), of.columns[column])
		}
	}
	s.step(string(n.Kind), s.value(n.Condition), fmt.Sprint(n.Lower, n.Upper, n.MatchesNull))
	return s
}

package plan

import (
	"math"
	"slices"
	"time"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/observe/printable"
	"example.com/tidemark/internal/sql/bind"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// A joined row has several times, and an edge of the graph has one watermark. An
// operator's own bounds the time that it holds rows by. If a step downstream uses
// another, the watermark is lowered by how far that one can lag behind.

// heldBack is an operator whose watermark is lowered.
type heldBack struct {
	operator.Operator
	lag int64
}

func (h heldBack) Advance(input int64) int64 {
	own := h.Operator.Advance(input)
	if own == watermark.None || own == math.MaxInt64 {
		return own
	}
	return operator.AddTime(own, -h.lag)
}

// holdBack lowers the watermark of the node that gives a stream.
func (p *planner) holdBack(s *stream, lag int64) *stream {
	if index := s.input.Index; lag > 0 {
		newOperator := p.Nodes[index].New
		p.Nodes[index].New = func(context operator.Context) operator.Operator { return heldBack{newOperator(context), lag} }
		p.Nodes[index].HeldBack = lag
		p.notes[index] = append(p.notes[index], "watermark: held back by "+printable.Duration(time.Duration(lag)))
	}
	return s
}

// greatestLag is how far any of some times can be before another, in a node's rows.
func greatestLag(node bind.Node, from bind.ColumnID, times []bind.ColumnID) (greatest int64) {
	for _, to := range times {
		greatest = max(greatest, lag(node, from, to))
	}
	return greatest
}

// joinLag is how far any of some times can be before a join's watermark, in the rows that it has yet to emit.
func joinLag(n *bind.Join, times []bind.ColumnID) (greatest int64) {
	switch n.Kind {
	case bind.TemporalJoin:
		return greatestLag(n.Sides[0].Input, n.Sides[0].Time, times)
	case bind.IntervalJoin:
		for _, time := range times {
			side := sideOf(n, time)
			kept := max(0, lagBehindPartner(n, side))
			greatest = max(greatest, operator.AddTime(kept, lag(n.Sides[side].Input, n.Sides[side].Time, time)))
		}
	}
	return greatest
}

// lagBehindPartner is how far one side's time can be before the other's, in an interval join.
func lagBehindPartner(n *bind.Join, side int) int64 {
	if side == 0 {
		return n.Upper
	}
	return -n.Lower
}

// lag is how far one time attribute can be before another, in a node's rows.
func lag(node bind.Node, from, to bind.ColumnID) (greatest int64) {
	if from == to {
		return 0
	}
	switch n := node.(type) {
	case *bind.Scan, *bind.Aggregate:
		return 0
	case *bind.Union:
		for i, input := range n.Inputs {
			pair := sourcesOf(n, i, []bind.ColumnID{from, to})
			greatest = max(greatest, lag(input, pair[0], pair[1]))
		}
		return greatest
	case *bind.Assign:
		if to == n.Window.Time {
			return operator.Millisecond
		}
		return longest(n.Window.Shape)
	case *bind.Join:
		if n.Kind == bind.WindowJoin {
			return 0
		}
		fromSide, toSide := sideOf(n, from), sideOf(n, to)
		a, b := n.Sides[fromSide], n.Sides[toSide]
		if fromSide == toSide {
			return lag(a.Input, from, to)
		}
		return operator.AddTime(operator.AddTime(lag(a.Input, from, a.Time), lagBehindPartner(n, toSide)), lag(b.Input, b.Time, to))
	}
	return lag(inputsOf(node)[0], from, to)
}

// longest is at least the length of any window of a shape.
func longest(shape windowing.Config) int64 {
	const day = 24 * time.Hour
	length := shape.Size.Duration + time.Duration(shape.Size.Months*31*int(day))
	if shape.Zone != nil && shape.Zone != time.UTC {
		length += day // A zone's clock can go back by up to a day.
	}
	return int64(length)
}

// sideOf is the input of a join that has a column.
func sideOf(n *bind.Join, column bind.ColumnID) int {
	if makes(n.Sides[1].Input, column) {
		return 1
	}
	return 0
}

// makes reports whether a column comes from a node or from one upstream.
func makes(node bind.Node, column bind.ColumnID) bool {
	return slices.Contains(addedBy(node), column) || slices.ContainsFunc(inputsOf(node), func(input bind.Node) bool { return makes(input, column) })
}

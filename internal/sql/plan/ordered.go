package plan

import (
	"fmt"
	"slices"
	"time"

	"example.com/tidemark/internal/engine/operator/aggregate"
	"example.com/tidemark/internal/engine/operator/first"
	"example.com/tidemark/internal/engine/operator/over"
	"example.com/tidemark/internal/engine/operator/sorter"
	"example.com/tidemark/internal/engine/operator/top"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/observe/printable"
	"example.com/tidemark/internal/sql/bind"
	"example.com/tidemark/internal/sql/syntax"
)

// orderedInput plans the input of a step that holds rows until the watermark is past one of their times.
func (p *planner) orderedInput(input bind.Node, wanted demand, time bind.ColumnID, reads ...*expr.Expr) *layout {
	s := p.build(input, demand{wanted.columns.with(reads...).with(p.query.Read(time)), []bind.ColumnID{time}})
	p.noteReader(s, syntax.Position{})
	return p.newLayout(s, wanted.columns)
}

func (p *planner) whenPast(time bind.ColumnID) string {
	return "emits: when the watermark is past the row's " + p.query.Columns[time].Name
}

func sortValues(keys []bind.SortKey) (values []*expr.Expr) {
	for _, key := range keys {
		values = append(values, key.Value)
	}
	return values
}

func (l *layout) placeSortKeys(keys []bind.SortKey) (placed []expr.SortKey) {
	for _, key := range keys {
		placed = append(placed, expr.SortKey{Column: l.place(key.Value), Descending: key.Descending, NullsLast: key.NullsLast})
	}
	return placed
}

func (p *planner) sort(n *bind.Sort, wanted demand) *stream {
	row := p.orderedInput(n.Input, wanted, n.Time, sortValues(n.Then)...)
	spec := sorter.Spec{Time: row.placeColumn(n.Time), Then: row.placeSortKeys(n.Then)}
	input := row.done()
	spec.Input = input.types()
	s := p.extend(sorter.Node(spec, input.input), input, nil, p.keyNote(nil), keepsNote("each row", input.fields, "until it is emitted"), p.whenPast(n.Time))
	return p.holdBack(s, greatestLag(n.Input, n.Time, wanted.times))
}

func (p *planner) over(n *bind.Over, wanted demand) *stream {
	calls, reads := usedCalls(n.Calls, wanted.columns)
	if calls == nil {
		return p.build(n.Input, wanted)
	}
	row := p.orderedInput(n.Input, wanted, n.Time, append(reads, n.Partition...)...)
	spec := over.Spec{Time: row.placeColumn(n.Time), Partition: row.placeAll(n.Partition), Frame: n.Frame, TTL: p.query.TTL}
	spec.Calls = row.placeCalls(calls)
	input := row.done()
	spec.Input = input.types()

	notes := []string{p.keyNote(n.Partition), keepsNote("each row", input.fields, "until it is emitted")}
	var framed, lagged []string
	for _, call := range calls {
		if call.OnlyOver() {
			lagged = append(lagged, p.query.DescribeCall(call.Call))
		} else {
			framed = append(framed, p.query.DescribeCall(call.Call))
		}
	}
	switch keeps := "keeps: what " + listed(framed) + " needs of "; {
	case framed == nil:
	case n.Frame.Unbounded:
		notes = append(notes, keeps+"all of a key's rows, "+p.untilTTL("OVER", n.Partition))
	case n.Frame.Rows:
		notes = append(notes, fmt.Sprintf("%seach key's last %d rows, %s", keeps, n.Frame.Preceding+1, p.untilTTL("OVER", n.Partition)))
	default:
		notes = append(notes, keeps+"each row, for "+printable.Duration(time.Duration(n.Frame.Preceding)))
	}
	if lagged != nil {
		notes = append(notes, "keeps: what "+listed(lagged)+" needs of each key's last rows, "+p.untilTTL("OVER", n.Partition))
	}
	s := p.extend(over.Node(spec, input.input), input, callColumns(calls), append(notes, p.whenPast(n.Time))...)
	return p.holdBack(s, greatestLag(n.Input, n.Time, wanted.times))
}

func (p *planner) rank(n *bind.Rank, wanted demand) *stream {
	switch {
	case !wanted.columns[n.Column]:
		return p.build(n.Input, wanted)
	case n.Window != nil:
		return p.top(n, wanted)
	case n.OrderBy[0].Descending:
		panic(syntax.Errorf(n.Pos, "a key's latest row is never final, since a later one may come").
			WithFix("Take the last row of each window, with window_start and window_end in PARTITION BY, or join with FOR SYSTEM_TIME AS OF."))
	case n.Limit == 1:
		return p.firstRow(n, wanted)
	}
	call, _ := aggregate.NewCall("ROW_NUMBER", false, nil, nil) // It has no arguments to be wrong.
	return p.over(&bind.Over{
		Input: n.Input, Partition: n.Partition, Time: n.OrderBy[0].Value.Index,
		Frame: over.Frame{Rows: true, Unbounded: true}, Calls: []bind.Call{{Call: call, Column: n.Column}},
	}, wanted)
}

func (p *planner) firstRow(n *bind.Rank, wanted demand) *stream {
	time := n.OrderBy[0].Value.Index
	row := p.orderedInput(n.Input, wanted, time, n.Partition...)
	spec := first.Spec{Time: row.placeColumn(time), Partition: row.placeAll(n.Partition), TTL: p.query.TTL}
	input := row.done()
	spec.Input = input.types()
	s := p.extend(first.Node(spec, input.input), input, nil,
		p.keyNote(n.Partition), keepsNote("a key's first row", input.fields, "until it is emitted"),
		"keeps: each key, "+p.untilTTL("the first row", n.Partition), p.whenPast(time))
	s.values[n.Column] = expr.Constant(expr.IntValue(1), expr.Of(expr.BigInt))
	return p.holdBack(s, greatestLag(n.Input, time, wanted.times))
}

func (p *planner) top(n *bind.Rank, wanted demand) *stream {
	row := p.orderedInput(n.Input, wanted, n.Window.Time, slices.Concat(n.Partition, sortValues(n.OrderBy))...)
	spec := top.Spec{
		WindowTime: row.placeColumn(n.Window.Time), Partition: row.placeAll(n.Partition), OrderBy: row.placeSortKeys(n.OrderBy),
		Limit: n.Limit, LastWins: n.ByTime && n.OrderBy[0].Descending,
	}
	input := row.done()
	spec.Input = input.types()
	what := "each row"
	if n.Limit != 0 {
		what = fmt.Sprintf("each key's first %d by %s", n.Limit, listed(p.query.DescribeAll(sortValues(n.OrderBy))))
	}
	return p.extend(top.Node(spec, input.input), input, []bind.ColumnID{n.Column},
		p.keyNote(n.Partition), keepsNote(what, input.fields, "until the window ends"), whenWindowEnds)
}

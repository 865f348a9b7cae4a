package plan

import (
	"slices"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/engine/operator/aggregate"
	"example.com/tidemark/internal/engine/operator/assign"
	"example.com/tidemark/internal/engine/operator/groupwindow"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/bind"
	"example.com/tidemark/internal/sql/syntax"
	"example.com/tidemark/windowing"
)

const whenWindowEnds = "emits: when the watermark reaches the window's end"

// mustPlan is for operators whose only error is a window that bind has already checked.
func mustPlan(node operator.Node, err error) operator.Node {
	if err != nil {
		panic(syntax.Errorf(syntax.Position{Line: 1, Column: 1}, "%v", err))
	}
	return node
}

func (p *planner) assign(n *bind.Assign, wanted demand) *stream {
	window := n.Window
	needed := wanted.columns.with(p.query.Read(window.EventTime)).with(n.Partition...)
	s := p.build(n.Input, demand{needed, []bind.ColumnID{window.EventTime}})
	if p.fused[n] {
		return s
	}
	spec, notes := assign.Spec{Window: window.Shape}, []string{p.windowNote(window)}
	if time := s.values[window.EventTime]; time.IsColumn() && !hasState(n) {
		spec.Time = time.Index
	} else {
		row := p.newLayout(s, wanted.columns)
		spec.Time, spec.Partition = row.placeColumn(window.EventTime), row.placeAll(n.Partition)
		s = row.done()
	}
	if hasState(n) {
		p.noteReader(s, syntax.Position{})
		notes = append(notes, p.keyNote(n.Partition), keepsNote("each row", s.fields, "until its session ends"), "emits: when the watermark is past the session's end")
	}
	spec.Input = s.types()
	return p.extend(mustPlan(assign.Node(spec, s.input)), s, windowColumns(window), notes...)
}

// usedCalls gives the calls that are wanted, and the values that those read.
func usedCalls(calls []bind.Call, wanted columnSet) (used []bind.Call, reads []*expr.Expr) {
	for _, call := range calls {
		if wanted[call.Column] {
			used, reads = append(used, call), append(append(reads, call.Args...), call.Filter)
		}
	}
	return used, reads
}

// placeCalls puts the calls' arguments in the row. Constants, such as LAG's offset, stay as they are.
func (l *layout) placeCalls(calls []bind.Call) (placed []aggregate.Call) {
	read := func(value *expr.Expr) *expr.Expr {
		if value == nil || value.IsConstant() {
			return value
		}
		return expr.Column(l.place(value), value.Type)
	}
	for _, call := range calls {
		call.Args = slices.Clone(call.Args)
		for i, arg := range call.Args {
			call.Args[i] = read(arg)
		}
		call.Filter, call.Label = read(call.Filter), l.query.Columns[call.Column].Name
		placed = append(placed, call.Call)
	}
	return placed
}

// fusable finds the window function whose work an aggregate can do itself, so that a row is
// added once, and not once for each window. No step between them may read the window's columns.
func fusable(n *bind.Aggregate, needed columnSet) *bind.Assign {
	for node := n.Input; ; {
		switch step := node.(type) {
		case *bind.Filter:
			node, needed = step.Input, needed.with(step.Condition)
		case *bind.Compute:
			node, needed = step.Input, computeNeeds(step, needed)
		case *bind.Assign:
			window := step.Window
			sameSessions := containsAll(n.Keys, step.Partition) && containsAll(step.Partition, n.Keys)
			if window != n.Over || needed[window.Start] || needed[window.End] || needed[window.Time] || hasState(step) && !sameSessions {
				return nil
			}
			return step
		default:
			return nil
		}
	}
}

func containsAll(values, others []*expr.Expr) bool {
	return !slices.ContainsFunc(others, func(other *expr.Expr) bool { return !slices.ContainsFunc(values, other.Equal) })
}

func (p *planner) aggregate(n *bind.Aggregate, wanted demand) *stream {
	calls, reads := usedCalls(n.Calls, wanted.columns)
	needed := columnSet{}.with(n.Keys...).with(reads...)
	over := n.Over
	var described []string
	for _, call := range calls {
		described = append(described, p.query.DescribeCall(call.Call))
	}
	keeps := "keeps: " + listed(described) + " for each key and window, until the window ends"

	source := fusable(n, needed)
	if source == nil {
		return p.regroup(n, calls, needed, keeps)
	}
	p.fused[source] = true
	row := p.newLayout(p.build(n.Input, demand{columns: needed.with(p.query.Read(over.EventTime))}), nil)
	spec := groupwindow.Spec{Window: over.Shape, Time: row.placeColumn(over.EventTime), Keys: row.placeAll(n.Keys)}
	spec.Window.MaxCells, spec.Window.MaxValues = p.limits.MaxCells, p.limits.MaxValues
	spec.Calls = row.placeCalls(calls)
	input := row.done()
	spec.Input = input.types()
	emits := whenWindowEnds
	if over.Shape.Kind == windowing.Session {
		emits = "emits: when the watermark is past the session's end"
	}
	node := mustPlan(groupwindow.Node(spec, input.input))
	return p.addAggregate(n, node, input, slices.Concat(n.KeyColumns, callColumns(calls), windowColumns(n.Window)), p.windowNote(over), p.keyNote(n.Keys), keeps, emits)
}

// regroup aggregates rows that have their windows already.
func (p *planner) regroup(n *bind.Aggregate, calls []bind.Call, needed columnSet, keeps string) *stream {
	over, read := n.Over, p.query.Read
	keys, order := append(slices.Clone(n.Keys), read(over.Start), read(over.End), read(over.Time)), over.Time
	if over.EventTime != bind.NoColumn && slices.ContainsFunc(calls, followsEventTime) {
		order = over.EventTime
	}
	row := p.newLayout(p.build(n.Input, demand{needed.with(keys...).with(read(order)), []bind.ColumnID{over.Time}}), nil)
	spec := groupwindow.RegroupSpec{
		Keys: row.placeAll(keys), WindowTime: row.placeColumn(over.Time), Time: row.placeColumn(order),
		MaxCells: p.limits.MaxCells, MaxValues: p.limits.MaxValues,
	}
	spec.Calls = row.placeCalls(calls)
	input := row.done()
	spec.Input = input.types()
	columns := slices.Concat(n.KeyColumns, windowColumns(n.Window), callColumns(calls))
	return p.addAggregate(n, mustPlan(groupwindow.Regroup(spec, input.input)), input, columns, p.keyNote(keys[:len(keys)-1]), keeps, whenWindowEnds)
}

func followsEventTime(call bind.Call) bool {
	return slices.Contains([]string{"FIRST_VALUE", "LAST_VALUE", "ARRAY_AGG", "LISTAGG"}, call.Name)
}

func (p *planner) addAggregate(n *bind.Aggregate, node operator.Node, input *stream, columns []bind.ColumnID, notes ...string) *stream {
	p.noteReader(input, n.Pos)
	s := p.add(node, p.fieldsOf(columns), nil, notes...)
	s.setColumns(0, columns...)
	return s
}

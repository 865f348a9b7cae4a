package operator

import (
	"errors"
	"fmt"
	"math"

	"example.com/tidemark/windowing"
)

// Fate is what became of an event in the graph.
type Fate struct {
	Outcome windowing.Outcome
	// Err comes with windowing.Refused.
	Err error
	// Invalid marks an event that failed before it met any state, and so would always fail.
	Invalid bool
}

// eventInFlight follows the rows that still stand for the event being processed:
// those that have only met operators that pass rows through.
type eventInFlight struct {
	Fate
	// taken is set once an operator with state has accepted one of them, which cannot be undone.
	taken bool
	// dryRun keeps them from reaching any state, or the results.
	dryRun bool
	// wanted and late say what they would have met there.
	wanted, late bool
}

// Process sends an event's row from a table through the graph.
func (g *Graph) Process(table int, row *Row) Fate {
	if g.only != nil {
		outcome, err := g.only.Process(0, row)
		return Fate{Outcome: outcome, Err: err}
	}
	from := &g.tables[table]
	if from.branches {
		// Without this, one branch could keep a row whose event the next branch rejects.
		if fate := g.sendEvent(from, row, true); fate.Err != nil {
			return fate
		}
	}
	return g.sendEvent(from, row, false)
}

// Rehearse takes an event's row only as far as the operators that have state, and
// changes nothing. wanted is false if the row was dropped, late or refused by then.
func (g *Graph) Rehearse(table int, row *Row) (fate Fate, wanted bool) {
	fate = g.sendEvent(&g.tables[table], row, true)
	if fate.Err == nil && g.event.late && !g.event.wanted {
		fate.Outcome = windowing.Late
	}
	return fate, fate.Err == nil && g.event.wanted
}

func (g *Graph) sendEvent(from *table, row *Row, dryRun bool) Fate {
	g.event = eventInFlight{Fate: Fate{Outcome: windowing.Counted}, dryRun: dryRun}
	for _, e := range from.consumers {
		g.deliverEvent(nil, e, row)
	}
	return g.event.Fate
}

// deliverEvent gives an operator a row that stands for the event. from is nil for a table.
func (g *Graph) deliverEvent(from *node, e edge, row *Row) {
	event, to := &g.event, e.to
	if event.Err != nil {
		return
	}
	if event.dryRun && !to.isStateless() {
		isLate := to.lateClassifier != nil && to.lateClassifier.IsLate(row)
		event.late, event.wanted = event.late || isLate, event.wanted || !isLate
		return
	}
	to.hasEvent = true
	outcome, err := to.Process(e.input, row)
	to.hasEvent = false
	switch {
	case err != nil && event.taken:
		g.fail(from, row, err)
	case err != nil:
		event.Fate = Fate{Outcome: windowing.Refused, Err: err, Invalid: to.isStateless()}
	case to.plan.PassesThrough:
		if outcome != windowing.Counted {
			event.Outcome = outcome
		}
	case !event.taken:
		event.taken, event.Outcome = true, outcome
	case outcome != event.Outcome:
		event.Outcome = windowing.PartlyLate
	}
}

func (n *node) isStateless() bool { return n.plan.PassesThrough && n.plan.StateKey == "" }

// branches reports whether a row that takes these edges can be copied before it meets state.
func branches(edges []edge) bool {
	if len(edges) != 1 {
		return len(edges) > 1
	}
	to := edges[0].to
	return to.isStateless() && (to.plan.Repeats || branches(to.consumers))
}

func (n *node) Emit(row *Row) {
	g, isEvent := n.graph, n.hasEvent && n.plan.PassesThrough
	switch {
	case len(n.consumers) > 0:
	case isEvent && g.event.dryRun:
		g.event.wanted = true
	default:
		g.owner.Result(row)
	}
	for _, e := range n.consumers {
		if isEvent {
			g.deliverEvent(n, e, row)
		} else if _, err := e.to.Process(e.input, row); err != nil {
			g.fail(n, row, err)
		}
	}
}

func (n *node) Fail(row *Row, err error) { n.graph.fail(n, row, err) }

func (g *Graph) fail(from *node, row *Row, err error) {
	text := []byte("{}")
	if from != nil && from.plan.NewJSONWriter != nil {
		text = from.plan.NewJSONWriter().Append(nil, row.Columns)
		if column, isNullTime := errors.AsType[nullTimeError](err); isNullTime {
			err = fmt.Errorf("column %s: %w", from.plan.Columns[column], err)
		}
	}
	g.owner.Failed(text, err)
}

func (n *node) Room() int64 {
	if g := n.graph; g.owner.Room != nil && (g.only != nil || n.hasEvent && !g.event.taken) {
		return g.owner.Room()
	}
	return math.MaxInt64
}

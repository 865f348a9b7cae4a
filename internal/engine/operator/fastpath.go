package operator

import (
	"math"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/windowing"
)

// The engine is one goroutine, but the filters and projections that a table's rows meet
// first need nothing of it. So each reader runs a copy of them, its Prefix, and the graph
// takes the rows that come out. A row that fails there is left to the graph, which says why.

// exit is an edge that leaves a table's prefix.
type exit struct {
	from Input
	// to is the index of a node, or the length of the plan for the results.
	to, input int
}

// consumers lists the edges out of a table or a node, in the order in which the graph takes them.
func (p Plan) consumers(from Input) (edges []exit) {
	if !from.IsTable && from.Index == len(p)-1 {
		return []exit{{from: from, to: len(p)}}
	}
	for to := range p {
		for index, input := range p[to].Inputs {
			if input == from {
				edges = append(edges, exit{from, to, index})
			}
		}
	}
	return edges
}

func (p Plan) isInPrefix(node int) bool { return node < len(p) && p[node].RunsInReaders }

func (p Plan) exits(from Input) (exits []exit) {
	for _, e := range p.consumers(from) {
		if p.isInPrefix(e.to) {
			exits = append(exits, p.exits(Input{Index: e.to})...)
		} else {
			exits = append(exits, e)
		}
	}
	return exits
}

// Packed is the index of the node that takes all the events of a query in packed form, if one can.
func (p Plan) Packed() (node int, found bool) {
	exits := p.exits(Input{IsTable: true})
	if len(exits) != 1 || exits[0].to == len(p) || len(p.Tables(Input{Index: len(p) - 1})) != 1 {
		return 0, false
	}
	return exits[0].to, p[exits[0].to].NewPacking != nil
}

// Packing packs the rows of a Packer's input. It is for one goroutine at a time.
type Packing interface {
	Events() *windowing.PackedEvents
	// Pack appends a row to Events, and reports false if it cannot.
	Pack(time int64, columns []expr.Value) bool
}

// Prefix is a copy of the first operators of a table. It is for one goroutine at a time.
type Prefix struct {
	// Packing is nil unless the plan is Packed.
	Packing Packing

	first  prefixNode
	exits  int
	reach  func(exit int, columns []expr.Value)
	row    Row
	failed bool
}

// prefixNode is the Context of an operator in a Prefix.
type prefixNode struct {
	prefix    *Prefix
	consumers []prefixEdge
}

// prefixEdge has no operator if it is an exit.
type prefixEdge struct {
	to   Operator
	exit int
}

// NewPrefix returns nil if a reader would have nothing to do.
func NewPrefix(plan Plan, table int) *Prefix {
	p := &Prefix{}
	if node, found := plan.Packed(); found {
		p.Packing = plan[node].NewPacking()
	}
	p.connect(plan, Input{IsTable: true, Index: table}, &p.first)
	for _, e := range p.first.consumers {
		if e.to != nil || p.Packing != nil {
			return p
		}
	}
	return nil
}

func (p *Prefix) connect(plan Plan, from Input, n *prefixNode) {
	n.prefix = p
	for _, e := range plan.consumers(from) {
		if !plan.isInPrefix(e.to) {
			n.consumers = append(n.consumers, prefixEdge{exit: p.exits})
			p.exits++
			continue
		}
		next := &prefixNode{}
		p.connect(plan, Input{Index: e.to}, next)
		n.consumers = append(n.consumers, prefixEdge{to: plan[e.to].New(next)})
	}
}

// Run lends reach each row that comes out. If it reports false, an operator has failed, and those rows are void.
func (p *Prefix) Run(columns []expr.Value, reach func(exit int, columns []expr.Value)) bool {
	p.row.Columns, p.reach, p.failed = columns, reach, false
	p.first.Emit(&p.row)
	return !p.failed
}

func (n *prefixNode) Emit(row *Row) {
	for _, e := range n.consumers {
		if e.to == nil {
			n.prefix.reach(e.exit, row.Columns)
		} else if outcome, _ := e.to.Process(0, row); outcome != windowing.Counted {
			n.prefix.failed = true
		}
	}
}

func (n *prefixNode) Fail(*Row, error)  { n.prefix.failed = true }
func (n *prefixNode) Durable() bool     { return false }
func (n *prefixNode) Room() int64       { return math.MaxInt64 }
func (n *prefixNode) ShouldYield() bool { return false }

// Handoff is a row that came out of a Prefix. One that was packed has an Event in place of Columns.
type Handoff struct {
	Exit    int
	Columns []expr.Value
	Event   *windowing.Event
}

// ProcessHandoffs is Process for an event whose row has been through the table's Prefix.
func (g *Graph) ProcessHandoffs(table int, handoffs []Handoff, order []byte) Fate {
	from := &g.tables[table]
	g.handedOff.Order = order
	if from.mayFailAfterPrefix {
		if fate := g.sendHandoffs(from, handoffs, true); fate.Err != nil {
			return fate
		}
	}
	return g.sendHandoffs(from, handoffs, false)
}

func (g *Graph) sendHandoffs(from *table, handoffs []Handoff, dryRun bool) Fate {
	g.event = eventInFlight{Fate: Fate{Outcome: windowing.Counted}, dryRun: dryRun}
	for i := range handoffs {
		h, row := &handoffs[i], &g.handedOff
		row.Columns, row.Event = h.Columns, h.Event
		switch e := &from.exits[h.Exit]; {
		case e.to < len(g.nodes):
			var sender *node
			if !e.from.IsTable {
				sender = g.nodes[e.from.Index]
			}
			g.deliverEvent(sender, edge{g.nodes[e.to], e.input}, row)
		case !dryRun:
			g.owner.Result(row)
		}
	}
	return g.event.Fate
}

// RefusesCleanly reports that ProcessHandoffs has changed and emitted nothing when it refuses a row of a table.
func (g *Graph) RefusesCleanly(table int) bool { return !g.tables[table].passesAfterPrefix }

// Expects reports whether Expect is of any use.
func (g *Graph) Expects() bool { return len(g.expecters) > 0 }

// Expect shows the rows of an event to the Expecters that will take them.
func (g *Graph) Expect(table int, handoffs []Handoff) {
	for i := range handoffs {
		if e := &g.tables[table].exits[handoffs[i].Exit]; e.to < len(g.nodes) && g.nodes[e.to].expecter != nil {
			g.nodes[e.to].expecter.Expect(e.input, handoffs[i].Columns)
		}
	}
}

// PrefetchExpected follows the calls of Expect for some events.
func (g *Graph) PrefetchExpected() {
	for _, expecter := range g.expecters {
		expecter.PrefetchExpected()
	}
}

func (g *Graph) findExits(plan Plan) {
	for i := range g.tables {
		t := &g.tables[i]
		t.exits = plan.exits(Input{IsTable: true, Index: i})
		for _, e := range t.exits {
			t.mayFailAfterPrefix = t.mayFailAfterPrefix || t.branches && e.to < len(plan) && g.nodes[e.to].isStateless()
			t.passesAfterPrefix = t.passesAfterPrefix || e.to < len(plan) && plan[e.to].PassesThrough
		}
	}
}

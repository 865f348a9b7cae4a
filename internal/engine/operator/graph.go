package operator

import (
	"bytes"
	"iter"
	"math"

	"example.com/tidemark/internal/store/wire"
	"example.com/tidemark/watermark"
)

// Owner is the graph's view of the engine around it.
type Owner struct {
	// Result takes the rows of the last operator.
	Result func(*Row)
	// Failed takes, as JSON, a row that failed after its event had been counted.
	Failed func(row []byte, err error)
	// Durable, Room and ShouldYield answer for the Context. The last two may be nil.
	Durable     bool
	Room        func() int64
	ShouldYield func() bool
}

// Graph runs a plan's operators, chained as in a Flink task: a row goes as far
// as it can before the next one starts. It is for one goroutine at a time.
type Graph struct {
	owner  Owner
	nodes  []*node
	tables []table
	// only is set if the plan is one operator that has state and one input.
	only      Operator
	expecters []Expecter

	event     eventInFlight
	handedOff Row
	// yielded is set from when an operator is told to yield until it is called again.
	yielded bool
}

// node is an operator in its place. It is that operator's Context.
type node struct {
	Operator
	// lateClassifier is nil unless the operator decides itself which rows are late.
	lateClassifier LateClassifier
	// expecter is nil unless the operator is one.
	expecter  Expecter
	plan      *Node
	graph     *Graph
	consumers []edge
	watermark int64
	// hasEvent is set while it processes a row that still stands for its event.
	hasEvent bool
}

type edge struct {
	to    *node
	input int
}

type table struct {
	consumers []edge
	// branches is set if one of its rows can take more than one way through stateless operators.
	branches bool
	// exits are the ways out of its Prefix. mayFailAfterPrefix is set if it branches, and one of them leads to a stateless operator.
	exits              []exit
	mayFailAfterPrefix bool
	// passesAfterPrefix is set if an exit leads to an operator that passes rows through.
	passesAfterPrefix bool
}

// NewGraph makes the operators of a plan over so many tables.
func NewGraph(plan Plan, tables int, owner Owner) *Graph {
	g := &Graph{owner: owner, tables: make([]table, tables)}
	for i := range plan {
		n := &node{plan: &plan[i], graph: g, watermark: watermark.None}
		n.Operator = n.plan.New(n)
		n.lateClassifier, _ = n.Operator.(LateClassifier)
		if n.expecter, _ = n.Operator.(Expecter); n.expecter != nil {
			g.expecters = append(g.expecters, n.expecter)
		}
		for index, input := range n.plan.Inputs {
			if input.IsTable {
				g.tables[input.Index].consumers = append(g.tables[input.Index].consumers, edge{n, index})
			} else {
				g.nodes[input.Index].consumers = append(g.nodes[input.Index].consumers, edge{n, index})
			}
		}
		g.nodes = append(g.nodes, n)
	}
	for i := range g.tables {
		g.tables[i].branches = branches(g.tables[i].consumers)
	}
	g.findExits(plan)
	if len(plan) == 1 && len(plan[0].Inputs) == 1 && !plan[0].PassesThrough {
		g.only = g.nodes[0].Operator
	}
	return g
}

// Advance gives each operator in turn the lowest watermark of its inputs. It
// takes one for each table.
func (g *Graph) Advance(tables []int64) {
	g.yielded = false
	for _, n := range g.nodes {
		lowest := int64(math.MaxInt64)
		for _, input := range n.plan.Inputs {
			if input.IsTable {
				lowest = min(lowest, tables[input.Index])
			} else {
				lowest = min(lowest, g.nodes[input.Index].watermark)
			}
		}
		given := n.Advance(lowest)
		if g.yielded {
			return
		}
		n.watermark = max(n.watermark, given)
	}
}

// Flush flushes each operator after all that feed it.
func (g *Graph) Flush() {
	g.yielded = false
	for _, n := range g.nodes {
		n.Flush()
		if g.yielded {
			return
		}
	}
}

// Yielded reports that the last call left work undone. A Flush must then be
// repeated, and any other call followed by Advance, before the next row.
func (g *Graph) Yielded() bool { return g.yielded }

// Watermark is the one that the last operator gives.
func (g *Graph) Watermark() int64 { return g.nodes[len(g.nodes)-1].watermark }

// Bytes is the size of every operator's state.
func (g *Graph) Bytes() (total int64) {
	for _, n := range g.nodes {
		total += n.Bytes()
	}
	return total
}

// Changes visits every operator's changes, each under its StateKey.
func (g *Graph) Changes(visit func(key, value []byte)) {
	for _, n := range g.nodes {
		if n.plan.StateKey != "" {
			n.Changes(wire.Prefixed([]byte(n.plan.StateKey), visit))
		}
	}
}

// Restore gives an entry back to the operator that stored it.
func (g *Graph) Restore(key, value []byte) error {
	for _, n := range g.nodes {
		if rest, ok := bytes.CutPrefix(key, []byte(n.plan.StateKey)); ok && n.plan.StateKey != "" {
			return n.Restore(rest, value)
		}
	}
	return wire.ErrDamaged
}

// Operator is the one at an index of the plan.
func (g *Graph) Operator(index int) Operator { return g.nodes[index].Operator }

// Running is an operator, and the watermark that it last gave.
type Running struct {
	Operator
	Watermark int64
}

// Operators yields each operator with its index in the plan.
func (g *Graph) Operators() iter.Seq2[int, Running] {
	return func(yield func(int, Running) bool) {
		for i, n := range g.nodes {
			if !yield(i, Running{n.Operator, n.watermark}) {
				return
			}
		}
	}
}

func (n *node) Durable() bool { return n.graph.owner.Durable }

func (n *node) ShouldYield() bool {
	g := n.graph
	if g.owner.ShouldYield != nil && g.owner.ShouldYield() {
		g.yielded = true
	}
	return g.yielded
}

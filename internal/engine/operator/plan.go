package operator

import (
	"slices"

	"example.com/tidemark/internal/expr"
)

// Plan describes a graph. Each node comes after its inputs, and the last gives the results.
type Plan []Node

// Node is one operator of a plan, and where its rows come from.
type Node struct {
	// Name is what the status page calls it, such as "window".
	Name   string
	Inputs []Input
	// New makes the operator. An engine with a watermark for each source calls it for each.
	New func(Context) Operator
	// StateKey comes before the key of each entry that the operator stores, and is
	// for ever once released. It is empty if the operator stores nothing, and
	// is not the start of another node's.
	StateKey string
	// PassesThrough marks an operator that emits only from Process, and only the
	// row that it was given, or that row changed. What becomes of such a row
	// downstream is the event's outcome in the ledger.
	PassesThrough bool
	// Repeats marks one of those that may emit several rows for one.
	Repeats bool
	// RunsInReaders marks one of those that has one input, keeps nothing, and neither reads nor changes a row's Order. See Prefix.
	RunsInReaders bool
	// HeldBack is how far the watermark that it gives is behind that of its inputs.
	HeldBack int64
	// Columns has the names in the JSON of the rows that it emits.
	Columns []string

	// The functions below may be nil.

	// NewJSONWriter is for the rows that the operator emits, when they are results or fail.
	NewJSONWriter func() *expr.ObjectWriter
	// InRange reports whether an event at this time can be taken at all.
	InRange func(time int64) bool
	// NewPacking is set if the operator is a Packer, and its input's rows can be packed.
	NewPacking func() Packing
	// TotalHeld is Status.Held over every operator that New has made, at no cost.
	TotalHeld func() int
}

// Input is a table of events, or an earlier node.
type Input struct {
	IsTable bool
	// Index is the table's or the node's. An event_window has one table.
	Index int
}

// Tables lists the tables whose rows reach an input, in order.
func (p Plan) Tables(input Input) (tables []int) {
	if input.IsTable {
		return []int{input.Index}
	}
	for _, upstream := range p[input.Index].Inputs {
		tables = append(tables, p.Tables(upstream)...)
	}
	slices.Sort(tables)
	return slices.Compact(tables)
}

// Lag is how far a node's input watermark is behind that of a table, by the way that holds it back most.
func (p Plan) Lag(node, table int) (lag int64) {
	for _, input := range p[node].Inputs {
		if !input.IsTable && slices.Contains(p.Tables(input), table) {
			lag = max(lag, AddTime(p[input.Index].HeldBack, p.Lag(input.Index, table)))
		}
	}
	return lag
}

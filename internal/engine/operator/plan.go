package operator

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
	// for ever once released. It is empty if the operator stores nothing.
	StateKey string
	// PassesThrough marks an operator that emits only from Process, and only the
	// row that it was given, or that row changed. What becomes of such a row
	// downstream is the event's outcome in the ledger.
	PassesThrough bool
}

// Input is a table of events, or an earlier node.
type Input struct {
	IsTable bool
	// Index is the table's or the node's. An event_window has one table.
	Index int
}

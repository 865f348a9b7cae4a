package engine

import (
	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/partitions/lineage"
	"example.com/tidemark/windowing"
)

// Event is everything that the settings read from one message or line.
// Its slices are borrowed for the call.
type Event struct {
	// Event.Key is canonical JSON, and empty without a key mapping.
	// Event.Time is left unset under processing time.
	windowing.Event

	// Table is an index into Config.Tables, and zero for an event_window.
	Table int
	// Columns are the row of a query's table.
	Columns []expr.Value
	// IsPrepared marks a row that has been through its table's operator.Prefix, and Handoffs came out.
	// It may then have no Columns.
	IsPrepared bool
	Handoffs   []operator.Handoff
	// Unread marks a row of a table that the query declares and does not read. It is counted, and changes nothing.
	Unread bool
	// Filtered marks an event that failed the filter. It moves the watermark, and has no key, values or id.
	Filtered bool

	// Source is canonical JSON, and empty when there is one source.
	Source []byte
	// ID is canonical JSON, and empty without dedupe by id.
	ID []byte
	// Partition is canonical JSON. It and Offset are set when HasOffset is,
	// even if Err is too.
	Partition []byte
	Offset    int64
	// Log is where the offset counts, if it is that of a Kafka record, and otherwise nil.
	Log *lineage.Log
	// Arrival is from the arrival mapping, in Unix nanoseconds.
	Arrival int64
	// Declared is the watermark that the source stated, in Unix nanoseconds.
	Declared int64

	HasOffset, HasArrival, HasDeclared bool
	// SharesOffset marks a line that follows another in a message whose offset
	// belongs to the whole message. It is a duplicate if that line was.
	SharesOffset bool

	// Err says why the event could not be read: the field, the value and the cause.
	Err error

	// Text is the line's bytes under unarchive: lines, and otherwise nil.
	Text []byte
	// Line is the line's number under unarchive: lines, and otherwise zero.
	Line int64
}

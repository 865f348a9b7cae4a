// Package operator is the contract between the engine and the steps of a job,
// and the graph that joins those steps. Each operator has a folder below this one.
//
// An operator takes rows and a watermark, and gives rows and a watermark of its
// own. It has no clock, goroutine or I/O, so the same calls give the same rows.
// The ledger, dedupe, commits, metrics and the status page are written once,
// around the graph.
//
// Times are nanoseconds since the Unix epoch. A watermark W promises that no
// later row has a time before W.
package operator

import (
	"errors"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/windowing"
)

// Row is what flows along an edge of the graph. It is borrowed for the call, and
// no operator writes to a row that it was given.
type Row struct {
	// Event is what the mappings of an event_window read.
	Event *windowing.Event
	// Result is set on the rows that an event_window's windows give.
	Result *windowing.Result

	// Columns are the values of a row of an event_sql query.
	Columns []expr.Value
	// Order sorts such rows when their times are equal, and tells each from all
	// others on its edge. No row's is the start of another's.
	Order []byte
}

// Operator is one step of a job. It is for one goroutine at a time.
type Operator interface {
	// Process takes a row from the input at an index of Node.Inputs. The
	// outcome is windowing.Refused exactly when there is an error, and the
	// operator has then changed nothing.
	Process(input int, row *Row) (windowing.Outcome, error)
	// Advance takes the lowest watermark of the inputs, which never goes back
	// and may repeat, and emits what that makes due. It returns the operator's
	// own watermark, held back to the earliest time of any row still to come.
	// After a restore it is called before any row.
	Advance(watermark int64) int64
	// Flush emits what waits for the watermark, and moves no watermark. It
	// leaves the operator empty, unless that is a Retainer.
	Flush()

	// Changes visits the stored entries that differ since its last call. A nil
	// value deletes the key. The bytes are borrowed for the call.
	Changes(visit func(key, value []byte))
	// Restore takes back one entry that Changes gave. It is called for each, in
	// ascending key order, before anything else.
	Restore(key, value []byte) error

	// Status is called several times a second, so it must not pass over the state.
	Status() Status
	// Bytes is the size of the state, counted from its contents alone. It may be called for every row.
	Bytes() int64
}

// Context is an operator's view of the graph around it.
type Context interface {
	// Emit gives a row to the operators downstream, before it returns.
	Emit(row *Row)
	// Fail reports a row that was due but could not be computed, in place of emitting it.
	Fail(row *Row, err error)
	// Durable reports whether Changes will be called. If not, there is no need to track them.
	Durable() bool
	// Room is how many more bytes Process may keep. It has no end for a row that
	// an operator with state has already taken, since its event has been counted.
	Room() int64
	// ShouldYield reports that enough has been emitted for one commit. An operator
	// that is told so returns with the rest of its work in its stored state.
	// Flush is called again if it was flushing, and otherwise Advance.
	ShouldYield() bool
}

// ErrNoRoom is Process's refusal of a row that would take more than Context.Room.
var ErrNoRoom = errors.New("limits.max_state_bytes: the state is full: raise the limit, or use fewer keys or a shorter delay")

// Status says what an operator holds, and what it waits for.
type Status struct {
	// Held counts its rows, or its slices and sessions.
	Held int
	// Waiting is false when no watermark would make it emit. Otherwise Next is
	// the event time that it will emit first: a window, or a row's one instant.
	Waiting bool
	Next    windowing.Window
	// Input is the index of the input whose rows wait.
	Input int
	// Needs is the lowest watermark that releases Next.
	Needs int64
	// LongestLists is windowing.Windows.LongestLists, where the operator has windows.
	LongestLists int64
}

// Stateless gives an operator that keeps nothing every method but Process.
type Stateless struct{}

// Advance passes the watermark on.
func (Stateless) Advance(watermark int64) int64 { return watermark }

// Flush has nothing to emit.
func (Stateless) Flush() {}

// Changes has nothing to visit.
func (Stateless) Changes(func(key, value []byte)) {}

// Restore is never called, since the node has no StateKey.
func (Stateless) Restore(_, _ []byte) error { return nil }

// Status is empty.
func (Stateless) Status() Status { return Status{} }

// Bytes is zero.
func (Stateless) Bytes() int64 { return 0 }

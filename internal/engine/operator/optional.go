package operator

import (
	"iter"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/windowing"
)

// Lister is an operator whose open windows can be shown.
type Lister interface {
	Open() iter.Seq[windowing.OpenWindow]
}

// Aggregator is an operator whose windows have the named aggregates of an event_window. See windowing.Windows.
type Aggregator interface {
	OpenOf(key []byte) iter.Seq[windowing.OpenWindow]
	Peek(open windowing.OpenWindow, look func(*windowing.Result))
	WholeFrom(aggregate int) int64
}

// Retainer is an operator that keeps events after it has reported them, so that
// it can correct its results. Dedupe keeps an event's id at least as long.
type Retainer interface {
	// HorizonAt is how far expiry will have come at a watermark.
	HorizonAt(watermark int64) int64
	// ExpiryOf is the horizon at which an event is dropped, and whether later events may put that off.
	ExpiryOf(key []byte, time int64) (expiry int64, mayGrow bool)
	// OpenFrom is the start of the earliest window that has not expired, or the lowest end of such a session.
	OpenFrom() int64
	// Unreported counts the results that Flush would emit.
	Unreported() int
	// Clear drops everything, without a result.
	Clear()
}

// Packer is an operator that takes many events in one call. See engine/fastpath.go.
type Packer interface {
	// AddPacked takes events from an index on, while they are on time and no
	// later than latest. It returns the index of the first that it left.
	AddPacked(events *windowing.PackedEvents, from int, latest int64) (next int)
	// QuietUntil is a watermark below which it emits and drops nothing, whatever events come that are on time now.
	QuietUntil() int64
	// Prefetch speeds up processing these events next, and changes nothing.
	Prefetch(events []*windowing.Event)
}

// Expecter is an operator that is quicker if it is shown its next rows first. Neither method changes its state.
type Expecter interface {
	// Expect borrows the columns of a row that will probably come next at an input.
	Expect(input int, columns []expr.Value)
	// PrefetchExpected speeds up processing those rows, and forgets them.
	PrefetchExpected()
}

// LateClassifier is an operator that decides itself which of a table's rows are late. See Graph.Rehearse.
type LateClassifier interface {
	// IsLate reports whether Process would call the row late if the operator held nothing.
	IsLate(row *Row) bool
}

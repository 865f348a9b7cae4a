package windowing

import (
	"iter"
	"math"
	"slices"
	"sort"
	"unsafe"
)

// never is the end of a window that is not to come.
const never = math.MaxInt64

// notInTable is the fireAt of a key state that is not in the table of keys.
const notInTable = none

// keyState is all that is kept for one key.
type keyState struct {
	// shortKey and firstCell are all the room that most keys need, and spare each
	// event two cache misses. key may point into shortKey, which is written once.
	shortKey [16]byte
	key      string
	// cells are in order and do not overlap.
	cells []cell
	// fireAt is no later than the end of the next window to fire, and names the one timer that counts.
	fireAt int64
	// emitted is nil until a window that can emit again has emitted.
	emitted *emitted
	// stacked counts the first cells that the key's stacks cover, and back is one of those stacks.
	stacked int32
	back    row

	firstCell [1]cell
}

// cell is one slice of time, or one session.
type cell struct {
	Window
	events int64
	row    row
	// suffix is this cell merged with those after it in the front stack, and scratch if it is in none.
	suffix row
}

type emitted struct {
	// records are in order of their ends.
	records []record
	// emptyUntil is the latest end of a window to emit with no events. It is set when emptyRow is.
	emptyUntil int64
	emptyRow   row
}

// record is what a window has reported.
type record struct {
	Window
	revision, events int64
	// row holds the events since, for a delta of a window on a grid, and names
	// the record in the journal. It is scratch where there is neither.
	row row
}

func newKeyState(key []byte) *keyState {
	k := &keyState{fireAt: never}
	k.cells = k.firstCell[:0]
	if len(key) <= len(k.shortKey) {
		k.key = unsafe.String(&k.shortKey[0], copy(k.shortKey[:], key))
	} else {
		k.key = string(key)
	}
	return k
}

func (k *keyState) isEmpty() bool {
	return len(k.cells) == 0 && (k.emitted == nil || len(k.emitted.records) == 0 && k.emitted.emptyRow == scratch)
}

// firstCellAfter is the index of the first cell that ends after t.
func (k *keyState) firstCellAfter(t int64) int {
	// Events land near the last cell, and windows begin at the first.
	last := len(k.cells) - 1
	switch {
	case last < 0 || k.cells[last].End <= t:
		return last + 1
	case last == 0 || k.cells[last].Start <= t || k.cells[last-1].End <= t:
		return last
	case k.cells[0].End > t:
		return 0
	case k.cells[1].End > t:
		return 1
	}
	return sort.Search(last, func(i int) bool { return k.cells[i].End > t })
}

func (k *keyState) cellsIn(window Window) []cell {
	return k.cells[k.firstCellAfter(window.Start):k.firstCellAfter(window.End)]
}

func (k *keyState) records() []record {
	if k.emitted == nil {
		return nil
	}
	return k.emitted.records
}

// firstRecordAfter is the index of the first record that ends after t.
func (k *keyState) firstRecordAfter(t int64) int {
	records := k.records()
	return sort.Search(len(records), func(i int) bool { return records[i].End > t })
}

func (k *keyState) recordOf(window Window) *record {
	if k.emitted == nil {
		return nil
	}
	if i := k.firstRecordAfter(window.End - 1); i < len(k.emitted.records) && k.emitted.records[i].Window == window {
		return &k.emitted.records[i]
	}
	return nil
}

// recordsHolding yields the records of the windows on a grid that hold t.
func (k *keyState) recordsHolding(t int64) iter.Seq[*record] {
	return func(yield func(*record) bool) {
		records := k.records()[k.firstRecordAfter(t):]
		for i := range records {
			if records[i].Start > t || !yield(&records[i]) {
				return
			}
		}
	}
}

func (k *keyState) ensureEmitted() *emitted {
	if k.emitted == nil {
		both := &struct {
			emitted
			room [1]record
		}{}
		both.records, k.emitted = both.room[:0], &both.emitted
	}
	return k.emitted
}

func (k *keyState) insertRecord(r record) *record {
	emitted, i := k.ensureEmitted(), k.firstRecordAfter(r.End)
	emitted.records = slices.Insert(emitted.records, i, r)
	return &emitted.records[i]
}

func (k *keyState) owesEmpty(end int64) bool {
	return k.emitted != nil && k.emitted.emptyRow != scratch && end <= k.emitted.emptyUntil
}

func countEvents(cells []cell) (events int64) {
	for i := range cells {
		events += cells[i].events
	}
	return events
}

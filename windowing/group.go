package windowing

import (
	"math"
	"slices"
	"sort"
	"unsafe"
)

// never is the end of a window that is not to come.
const never = math.MaxInt64

// gone is the fireAt of a group that is not in the table of keys.
const gone = none

// group is the state of one key.
type group struct {
	// shortKey and firstCell are all the room that most keys need, and spare each
	// event two cache misses. key may point into shortKey, which is written once.
	shortKey [16]byte
	key      string
	// cells are in order and do not overlap.
	cells []cell
	// fireAt is no later than the end of the next window to fire, and names the one timer that counts.
	fireAt int64
	// past is nil until a window that can emit again has emitted.
	past *past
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

type past struct {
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

func newGroup(key []byte) *group {
	g := &group{fireAt: never}
	g.cells = g.firstCell[:0]
	if len(key) <= len(g.shortKey) {
		g.key = unsafe.String(&g.shortKey[0], copy(g.shortKey[:], key))
	} else {
		g.key = string(key)
	}
	return g
}

func (g *group) isEmpty() bool {
	return len(g.cells) == 0 && (g.past == nil || len(g.past.records) == 0 && g.past.emptyRow == scratch)
}

// firstCellAfter is the index of the first cell that ends after t.
func (g *group) firstCellAfter(t int64) int {
	// Events land near the last cell, and windows begin at the first.
	last := len(g.cells) - 1
	switch {
	case last < 0 || g.cells[last].End <= t:
		return last + 1
	case last == 0 || g.cells[last].Start <= t || g.cells[last-1].End <= t:
		return last
	case g.cells[0].End > t:
		return 0
	case g.cells[1].End > t:
		return 1
	}
	return sort.Search(last, func(i int) bool { return g.cells[i].End > t })
}

func (g *group) cellsIn(window Window) []cell {
	return g.cells[g.firstCellAfter(window.Start):g.firstCellAfter(window.End)]
}

func (g *group) records() []record {
	if g.past == nil {
		return nil
	}
	return g.past.records
}

// firstRecordAfter is the index of the first record that ends after t.
func (g *group) firstRecordAfter(t int64) int {
	records := g.records()
	return sort.Search(len(records), func(i int) bool { return records[i].End > t })
}

func (g *group) recordOf(window Window) *record {
	if g.past == nil {
		return nil
	}
	if i := g.firstRecordAfter(window.End - 1); i < len(g.past.records) && g.past.records[i].Window == window {
		return &g.past.records[i]
	}
	return nil
}

func (g *group) ensurePast() *past {
	if g.past == nil {
		both := &struct {
			past
			room [1]record
		}{}
		both.records, g.past = both.room[:0], &both.past
	}
	return g.past
}

func (g *group) insertRecord(r record) *record {
	past, i := g.ensurePast(), g.firstRecordAfter(r.End)
	past.records = slices.Insert(past.records, i, r)
	return &past.records[i]
}

func (g *group) owesEmpty(end int64) bool {
	return g.past != nil && g.past.emptyRow != scratch && end <= g.past.emptyUntil
}

func countEvents(cells []cell) (events int64) {
	for i := range cells {
		events += cells[i].events
	}
	return events
}

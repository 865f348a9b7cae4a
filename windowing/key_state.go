package windowing

import (
	"iter"
	"math"
	"unsafe"

	"example.com/tidemark/internal/keytable"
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
	hash     uint64
	// cells do not overlap.
	cells timeline[noRevision]
	// fireAt is no later than the end of the next window to fire, and names the one timer that counts.
	fireAt int64
	// emitted is nil until a window that can emit again has emitted.
	emitted *emitted
	// cursor is nil until a window with much overlap has emitted.
	cursor *cursor

	firstCell [1]cell
}

type noRevision struct{}

// cell is one slice of time, or one session. Its cache is its place in the cursor's front stack.
type cell = span[noRevision]

// record is what a window has reported. Its row holds the events since, for a
// delta of a window on a grid, and names the record in the journal. It is
// scratch where there is neither. Its cache is its summary: see summary.go.
type record = span[int64]

type emitted struct {
	records timeline[int64]
	// emptyUntil is the latest end of a window to emit with no events. It is set when emptyRow is.
	emptyUntil int64
	emptyRow   row
}

// withKey has room for a key of a few fields, which spares an allocation and a cache miss.
type withKey struct {
	keyState
	room [32]byte
}

func newKeyState(key []byte) (k *keyState) {
	var room []byte
	if len(key) > len(k.shortKey) && len(key) <= len(withKey{}.room) {
		both := &withKey{}
		k, room = &both.keyState, both.room[:0]
	} else {
		k = &keyState{}
		room = k.shortKey[:0]
	}
	room = append(room, key...)
	k.key, k.hash, k.fireAt, k.cells.last = unsafe.String(unsafe.SliceData(room), len(room)), keytable.Hash(key), never, k.firstCell[:0]
	return k
}

func (k *keyState) isEmpty() bool {
	return k.cells.isEmpty() && (k.emitted == nil || k.emitted.records.isEmpty() && k.emitted.emptyRow == scratch)
}

func (k *keyState) hasCellIn(window Window) bool {
	first := k.cells.after(window.Start)
	return first != nil && first.End <= window.End
}

// recordsIn yields the records that end within a window.
func (k *keyState) recordsIn(within Window) iter.Seq[*record] {
	return func(yield func(*record) bool) {
		if k.emitted != nil {
			k.emitted.records.in(within)(yield)
		}
	}
}

// recordsHolding yields the records of the windows on a grid that hold t, and end by a time.
func (k *keyState) recordsHolding(t, by int64) iter.Seq[*record] {
	return func(yield func(*record) bool) {
		for r := range k.recordsIn(Window{t, by}) {
			if r.Start > t || !yield(r) {
				return
			}
		}
	}
}

func (k *keyState) recordOf(window Window) *record {
	if k.emitted == nil {
		return nil
	}
	if r := k.emitted.records.after(window.End - 1); r != nil && r.Window == window {
		return r
	}
	return nil
}

func (k *keyState) ensureEmitted() *emitted {
	if k.emitted == nil {
		both := &struct {
			emitted
			room [1]record
		}{}
		both.records.last, k.emitted = both.room[:0], &both.emitted
	}
	return k.emitted
}

func (k *keyState) insertRecord(r record) *record { return k.ensureEmitted().records.insert(r) }

func (k *keyState) owesEmpty(end int64) bool {
	return k.emitted != nil && k.emitted.emptyRow != scratch && end <= k.emitted.emptyUntil
}

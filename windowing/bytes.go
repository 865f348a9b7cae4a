package windowing

import (
	"errors"
	"math"
)

// The count of bytes is an estimate of the heap from the contents alone. It
// looks at no capacity, cache or journal, since those differ after a restart,
// and the same events must be refused either way. Each figure is the size of a
// thing with its usual share of what surrounds it: spare room, timers, the journal.
const (
	keyBytes    = 150
	cellBytes   = 52
	recordBytes = 76
	// Sessions end one by one, so the table of keys always has some that are cached empty.
	sessionBytes = 48
	// These are for each cell and each counted value, where windows overlap enough for cursors.
	stackBytes         = 40
	cursorElementBytes = 50
)

// ErrNoRoom is Add's refusal of an event that needs more bytes than LimitBytes gives.
var ErrNoRoom = errors.New("the state has no room for the event")

// Bytes estimates the memory that the windows take. It depends on their contents alone.
func (w *Windows) Bytes() int64 { return w.bytes }

// LimitBytes makes Add refuse an event that opens a window, or adds a value to
// one, if that takes more bytes than room gives. Bytes can still pass a limit:
// nothing is refused for a longer sum, or for what a result leaves behind.
func (w *Windows) LimitBytes(room func() int64) { w.room = room }

// growing is a column whose size depends on the values that it is given.
type growing interface {
	// growth is how many bytes add would add.
	growth(r row, value *Value, at moment) int
}

// checkRoom takes the rows of the cells that an event will join, which are none if it opens one.
func (w *Windows) checkRoom(k *keyState, joined []row, event addition) error {
	room := w.room()
	if room == math.MaxInt64 {
		return nil
	}
	r, growth := scratch, w.cellBytes
	if len(joined) > 0 {
		r, growth = joined[0], 0
	}
	if k.isEmpty() {
		growth += k.bytes()
	}
	at := moment{event.Time, w.arrivals}
	growth += w.table.growth(r, event, at)
	if w.plan.config.Delta && w.plan.config.Kind != Session {
		for delta := range k.recordsHolding(event.Time, never) {
			growth += w.table.growth(delta.row, event, at)
		}
	}
	if growth > max(room, 0) {
		return ErrNoRoom
	}
	return nil
}

// bytes counts while the key has any state.
func (k *keyState) bytes() int64 {
	if len(k.key) <= len(k.shortKey) {
		return keyBytes
	}
	return keyBytes + int64(len(k.key))
}

// setSizes fixes what a cell and a record count for, apart from the values in their rows.
func (w *Windows) setSizes() {
	var row int64
	for _, s := range w.table.storages {
		row += int64(withSpareRoom(s.rowBytes()))
	}
	w.cellBytes, w.recordBytes = cellBytes+row, recordBytes+row/2
	if w.plan.config.Kind == Session {
		w.cellBytes += sessionBytes
	}
	if w.plan.usesCursors {
		w.cellBytes += row + stackBytes
		for _, i := range w.table.members[counted] {
			w.table.columns[i].(counting).elementBags().cursorBytes = cursorElementBytes
		}
	}
	if w.plan.config.Delta {
		w.recordBytes += row / 2
	}
}

// withSpareRoom is the usual size of a list that has grown.
func withSpareRoom(bytes int) int { return bytes * 5 / 4 }

// bytesOf is what a row holds outside the table.
func (t *table) bytesOf(r row) (bytes int64) {
	for _, s := range t.storages {
		bytes += int64(s.bytesOf(r))
	}
	return bytes
}

func (t *table) growth(r row, event addition, at moment) (bytes int64) {
	for _, i := range t.growing {
		if value := &event.Values[i]; !value.IsZero() {
			bytes += int64(t.columns[i].(growing).growth(r, value, at))
		}
	}
	return bytes
}

// addToRow adds an event to the row of a cell or of a record.
func (w *Windows) addToRow(r row, event addition, at moment) {
	w.bytes -= w.bytesOf(r)
	w.table.add(r, event, at)
	w.bytes += w.bytesOf(r)
}

func (w *Windows) bytesOf(r row) int64 {
	if w.table.holdsMemory() {
		return w.table.bytesOf(r)
	}
	return 0
}

// bytes is what a number holds beyond its two words.
func (d Decimal) bytes() int {
	const formAndInt, spareWords = 48, 32
	if d.form == nil || d.form.large == nil {
		return 0
	}
	return formAndInt + spareWords + d.form.large.BitLen()/8
}

package windowing

import (
	"slices"

	"example.com/tidemark/internal/keytable"
)

// From a key to its numbers is a chain of reads, and with many keys each misses
// the cache. Taking one link for many keys at a time lets the processor wait for
// them together. Nothing here changes a result.

// MaxPrefetch is how many chains are followed side by side.
//
// Deprecated: It serves only Tidemark's own packages.
const MaxPrefetch = 64

// Prefetch speeds up adding these events next. It ignores those past MaxPrefetch.
//
// Deprecated: It serves only Tidemark's own packages.
func (w *Windows) Prefetch(events []*Event) {
	events = events[:min(len(events), MaxPrefetch)]
	var hashes [MaxPrefetch]uint64
	var times [MaxPrefetch]int64
	for i, event := range events {
		hashes[i], times[i] = keytable.Hash(event.Key), event.Time
	}
	w.prefetch(hashes[:len(events)], times[:len(events)])
}

func (w *Windows) prefetch(hashes []uint64, times []int64) {
	var read int64
	for _, hash := range hashes {
		read += w.keys.Prefetch(hash)
	}
	states := slices.Grow(w.guesses[:0], MaxPrefetch)[:len(hashes)]
	w.guesses, w.guessed = states, 0
	for i, hash := range hashes {
		states[i] = w.keys.Guess(hash)
		if states[i] == nil {
			states[i] = &noKeyState
		}
	}
	for _, k := range states {
		read += k.readSelf()
	}
	for _, k := range states {
		read += k.readEnds()
	}
	// Any of the events may open a cell.
	w.rows = append(w.rows[:0], w.table.nextFree(len(times))...)
	for i, t := range times {
		if cells := states[i].cells.last; len(cells) > 1 && t < cells[len(cells)-1].Start {
			w.rows = append(w.rows, cells[len(cells)-2].row)
		} else if len(cells) > 0 {
			w.rows = append(w.rows, cells[len(cells)-1].row)
		}
	}
	w.prefetched = read + w.table.numbers.read(w.rows) + w.journal.read(w.rows)
}

// stateOf spares the lookup when events come in the order that Prefetch was told.
func (w *Windows) stateOf(key []byte) *keyState {
	if w.guessed < len(w.guesses) {
		k := w.guesses[w.guessed]
		w.guessed++
		if k.fireAt != notInTable && k.key == string(key) {
			return k
		}
	}
	return w.keys.find(key)
}

// noKeyState stands in for a key that has none. It is never written.
var noKeyState = keyState{fireAt: notInTable}

// readSelf reads each cache line that a key state may lie on.
func (k *keyState) readSelf() int64 {
	return int64(k.shortKey[0]) + k.fireAt + int64(k.firstCell[0].cache)
}

// readEnds reads the key, and the last cells.
func (k *keyState) readEnds() (read int64) {
	if len(k.key) > 0 {
		read = int64(k.key[0])
	}
	if cells := k.cells.last; len(cells) > 0 {
		read += cells[len(cells)-1].End + cells[max(len(cells)-2, 0)].End
	}
	return read
}

func (w *Windows) prefetchFiring(keys []firingKey) {
	var read int64
	for _, t := range keys {
		read += t.state.readSelf()
	}
	for _, t := range keys {
		if cells := t.state.cells.last; len(cells) > 0 {
			read += t.state.readEnds() + cells[0].End + cells[min(1, len(cells)-1)].End
		}
		if c := t.state.cursor; c != nil {
			read += c.End
		}
	}
	for i := 0; w.keys.removesEmpty() && i < len(keys); i++ {
		read += w.keys.Prefetch(keys[i].state.hash)
	}
	w.rows = w.rows[:0]
	for _, t := range keys {
		switch cells, c := t.state.cells.last, t.state.cursor; {
		case len(cells) > 1 && c != nil:
			// The cell that enters the window is usually one of the last two.
			entering := &cells[len(cells)-2]
			if entering.End <= c.End {
				entering = &cells[len(cells)-1]
			}
			w.rows = append(w.rows, cells[0].cache, c.row, entering.row)
		case len(cells) > 0:
			w.rows = append(w.rows, cells[0].row)
		}
	}
	w.prefetched = read + w.table.numbers.read(w.rows) + w.journal.read(w.rows)
}

func (t *table) nextFree(count int) []row { return t.free[max(len(t.free)-count, 0):] }

func (n *numbers) read(rows []row) (read int64) {
	if n.width > 0 {
		for _, r := range rows {
			read += int64(n.all[int(r)*n.width])
		}
	}
	return read
}

func (j *journal) read(rows []row) (read int64) {
	if j != nil {
		for _, r := range rows {
			if int(r) < len(j.entries) {
				read += j.entries[r].within
			}
		}
	}
	return read
}

package windowing

import (
	"hash/maphash"
	"slices"
)

// From a key to its numbers is a chain of reads, and with many keys each misses
// the cache. Taking one link for many keys at a time lets the processor wait for
// them together. Nothing here changes a result.

// MaxPrefetch is how many chains are followed side by side.
const MaxPrefetch = 64

// Prefetch speeds up adding these events next. It ignores those past MaxPrefetch.
func (w *Windows) Prefetch(events []*Event) {
	events = events[:min(len(events), MaxPrefetch)]
	var hashes [MaxPrefetch]uint64
	var times [MaxPrefetch]int64
	for i, event := range events {
		hashes[i], times[i] = maphash.Bytes(keySeed, event.Key), event.Time
	}
	w.prefetch(hashes[:len(events)], times[:len(events)])
}

func (w *Windows) prefetch(hashes []uint64, times []int64) {
	var read int64
	for _, hash := range hashes {
		read += int64(w.groups.slots[w.groups.home(hash)].hash)
	}
	groups := slices.Grow(w.guesses[:0], MaxPrefetch)[:len(hashes)]
	w.guesses, w.guessed = groups, 0
	for i, hash := range hashes {
		if groups[i] = w.groups.guess(hash); groups[i] == nil {
			groups[i] = &noGroup
		}
	}
	for _, g := range groups {
		read += g.readSelf()
	}
	for _, g := range groups {
		read += g.readEnds()
	}
	// Any of the events may open a cell.
	w.rows = append(w.rows[:0], w.table.nextFree(len(times))...)
	for i, t := range times {
		if cells := groups[i].cells; len(cells) > 1 && t < cells[len(cells)-1].Start {
			w.rows = append(w.rows, cells[len(cells)-2].row)
		} else if len(cells) > 0 {
			w.rows = append(w.rows, cells[len(cells)-1].row)
		}
	}
	w.prefetched = read + w.table.numbers.read(w.rows) + w.journal.read(w.rows)
}

// groupOf spares the lookup when events come in the order that Prefetch was told.
func (w *Windows) groupOf(key []byte) *group {
	if w.guessed < len(w.guesses) {
		g := w.guesses[w.guessed]
		if w.guessed++; g.fireAt != gone && g.key == string(key) {
			return g
		}
	}
	return w.groups.find(key)
}

// noGroup stands in for a key that has none. It is never written.
var noGroup = group{fireAt: gone}

// readSelf reads each cache line that a group may lie on.
func (g *group) readSelf() int64 {
	return int64(g.shortKey[0]) + g.fireAt + int64(g.firstCell[0].suffix)
}

// readEnds reads the key, and the last cells.
func (g *group) readEnds() (read int64) {
	if len(g.key) > 0 {
		read = int64(g.key[0])
	}
	if last := len(g.cells) - 1; last >= 0 {
		read += g.cells[last].End + g.cells[max(last-1, 0)].End
	}
	return read
}

func (w *Windows) prefetchFiring(turns []turn) {
	var read int64
	for _, t := range turns {
		read += t.group.readSelf()
	}
	for _, t := range turns {
		if g := t.group; len(g.cells) > 0 {
			read += g.readEnds() + g.cells[0].End + g.cells[min(1, len(g.cells)-1)].End
		}
	}
	w.rows = w.rows[:0]
	for _, t := range turns {
		switch g := t.group; {
		case int(g.stacked) == len(g.cells) && g.stacked > 0:
			w.rows = append(w.rows, g.cells[0].suffix, g.back)
		case len(g.cells) > 0:
			w.rows = append(w.rows, g.cells[0].suffix, g.back, g.cells[g.stacked].row)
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

package windowing

// From a key to its numbers is a chain of reads, and with many keys each misses
// the cache. Taking one link for many keys at a time lets the processor wait for
// them together. Nothing here changes a result.

// prefetchKeys is how many chains are followed side by side.
const prefetchKeys = 64

// Prefetch speeds up the next calls of Add, for some dozens of keys.
func (w *Windows) Prefetch(keys [][]byte) {
	var found [prefetchKeys]*group
	groups := found[:0]
	for _, key := range keys {
		if g := w.groups[string(key)]; g != nil {
			groups = append(groups, g)
		}
	}
	var wanted [prefetchKeys]*cell
	cells := wanted[:0]
	for _, g := range groups {
		if last := len(g.cells) - 1; last >= 0 {
			cells = append(cells, &g.cells[last])
		}
	}
	w.rows = w.rows[:0]
	for _, c := range cells {
		w.rows = append(w.rows, c.row)
	}
	w.prefetchRows()
}

func (w *Windows) prefetchFiring(turns []turn) {
	var read int64
	for _, t := range turns {
		read += t.group.fireAt
	}
	w.rows = w.rows[:0]
	for _, t := range turns {
		g := t.group
		if len(g.key) > 0 {
			read += int64(g.key[0])
		}
		if last := len(g.cells) - 1; last >= 0 {
			first, unstacked := &g.cells[0], &g.cells[min(int(g.stacked), last)]
			w.rows = append(w.rows, first.row, first.suffix, unstacked.row, g.back)
			read += g.cells[last].End
		}
	}
	w.prefetched = read
	w.prefetchRows()
}

func (w *Windows) prefetchRows() {
	numbers := w.table.numbers
	if numbers.width == 0 {
		return
	}
	var read int64
	for _, r := range w.rows {
		read += numbers.all[int(r)*numbers.width].units
	}
	w.prefetched = read
}

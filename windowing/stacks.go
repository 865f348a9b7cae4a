package windowing

// Overlapping windows fire one after another over nearly the same cells. Two
// stacks make each result a merge of two rows, however many cells it has:
//
//	cells   [ a  b  c | d  e ] f
//	front    abc bc c             each cell's suffix
//	back               de         one row
//
// A window that starts at b and ends at f adds f to the back, and is bc + def.
// When the front runs out, the window's cells become the new front. The stacks
// are only a cache: an event that lands under them sets keyState.stacked to zero.

// stacksFor gives the rows that merge into the result of k.cells[from:to], for
// windows that come in order. They are valid until the next call of rowsOf.
func (w *Windows) stacksFor(k *keyState, from, to int) []row {
	if k.back == scratch {
		k.back = w.table.take()
	}
	if from >= int(k.stacked) || k.cells[from].suffix == scratch {
		w.buildFront(k.cells[from:to])
		w.table.clear(k.back)
	} else if int(k.stacked) < to {
		w.table.merge(k.back, w.rowsOf(k.cells[k.stacked:to]))
	}
	k.stacked = int32(to)
	w.rows = append(w.rows[:0], k.cells[from].suffix, k.back)
	return w.rows
}

func (w *Windows) buildFront(cells []cell) {
	w.prefetched = w.table.numbers.read(w.rowsOf(cells)) + w.table.numbers.read(w.table.nextFree(len(cells)))
	for i := len(cells) - 1; i >= 0; i-- {
		c := &cells[i]
		w.releaseCache(&c.suffix)
		c.suffix = w.table.take()
		w.rows = append(w.rows[:0], c.row)
		if i+1 < len(cells) {
			w.rows = append(w.rows, cells[i+1].suffix)
		}
		w.table.merge(c.suffix, w.rows)
	}
}

func (w *Windows) dropFront(k *keyState) {
	for i := range k.cells {
		w.releaseCache(&k.cells[i].suffix)
	}
	k.stacked = 0
}

func (w *Windows) releaseCache(r *row) {
	if *r != scratch {
		w.table.release(*r)
		*r = scratch
	}
}

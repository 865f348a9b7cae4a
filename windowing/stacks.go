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
// are only a cache: an event that lands under them sets group.stacked to zero.

// stacksFor gives the rows that merge into the result of g.cells[from:to], for
// windows that come in order. They are valid until the next call of rowsOf.
func (w *Windows) stacksFor(g *group, from, to int) []row {
	if g.back == scratch {
		g.back = w.table.take()
	}
	if from >= int(g.stacked) || g.cells[from].suffix == scratch {
		w.buildFront(g.cells[from:to])
		w.table.clear(g.back)
	} else if int(g.stacked) < to {
		w.table.merge(g.back, w.rowsOf(g.cells[g.stacked:to]))
	}
	g.stacked = int32(to)
	w.rows = append(w.rows[:0], g.cells[from].suffix, g.back)
	return w.rows
}

func (w *Windows) buildFront(cells []cell) {
	w.prefetched = w.table.numbers.read(w.rowsOf(cells)) + w.table.numbers.read(w.table.nextFree(len(cells)))
	for i := len(cells) - 1; i >= 0; i-- {
		c := &cells[i]
		w.releaseCache(&c.suffix)
		c.suffix = w.table.take()
		if w.rows = append(w.rows[:0], c.row); i+1 < len(cells) {
			w.rows = append(w.rows, cells[i+1].suffix)
		}
		w.table.merge(c.suffix, w.rows)
	}
}

func (w *Windows) dropFront(g *group) {
	for i := range g.cells {
		w.releaseCache(&g.cells[i].suffix)
	}
	g.stacked = 0
}

func (w *Windows) releaseCache(r *row) {
	if *r != scratch {
		w.table.release(*r)
		*r = scratch
	}
}

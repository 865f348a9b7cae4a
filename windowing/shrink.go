package windowing

import "slices"

// shrink gives back the memory that a burst of keys left behind.
func (w *Windows) shrink() {
	kept := []row{scratch}
	renumber := func(r *row) {
		if *r != scratch {
			kept = append(kept, *r)
			*r = row(len(kept) - 1)
		}
	}
	for g := range w.groups.all() {
		for i := range g.cells {
			renumber(&g.cells[i].row)
			g.cells[i].suffix = scratch
		}
		g.stacked, g.back = 0, scratch
		for i := range g.records() {
			renumber(&g.past.records[i].row)
		}
		if g.owesEmpty(none) {
			renumber(&g.past.emptyRow)
		}
	}
	w.table.keep(kept)
	w.journal.keep(kept)
	w.groups.fit()
	w.turns, w.spareTurns, w.queued.turns = nil, nil, slices.Clone(w.queued.turns)
	w.firing, w.expiring = slices.Clone(w.firing), slices.Clone(w.expiring)
}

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
	for k := range w.keys.all() {
		for i := range k.cells {
			renumber(&k.cells[i].row)
			k.cells[i].suffix = scratch
		}
		k.stacked, k.back = 0, scratch
		for i := range k.records() {
			renumber(&k.emitted.records[i].row)
		}
		if k.owesEmpty(none) {
			renumber(&k.emitted.emptyRow)
		}
	}
	w.table.keep(kept)
	w.journal.keep(kept)
	w.keys.fit()
	w.due, w.sortBuffer, w.queued.keys = nil, nil, slices.Clone(w.queued.keys)
	w.firing, w.expiring = slices.Clone(w.firing), slices.Clone(w.expiring)
}

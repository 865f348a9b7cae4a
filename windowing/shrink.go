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
	for k := range w.keys.All() {
		k.cursor = nil
		for c := range k.cells.in(allTime) {
			renumber(&c.row)
			c.cache = scratch
		}
		for r := range k.recordsIn(allTime) {
			renumber(&r.row)
			r.cache = scratch
		}
		if k.owesEmpty(none) {
			renumber(&k.emitted.emptyRow)
		}
	}
	w.table.keep(kept)
	w.journal.keep(kept)
	w.keys.dropCachedEmpty()
	w.due, w.sortBuffer, w.queued.keys = nil, nil, slices.Clone(w.queued.keys)
	w.firing, w.expiring = slices.Clone(w.firing), slices.Clone(w.expiring)
}

package windowing

import (
	"maps"
	"slices"
)

// Advance fires and expires what the watermark has reached, ordered by end and
// then by key. A watermark that is not above the last does nothing.
func (w *Windows) Advance(watermark int64, emit func(*Result)) {
	w.catchUp()
	previous := w.watermark
	if watermark <= previous {
		return
	}
	w.watermark, w.horizon = watermark, w.HorizonAt(watermark)

	for end := w.nextDue(); end != never; end = w.nextDue() {
		w.closeAll(end, emit)
	}
	every := int64(w.plan.config.EarlyEvery)
	if every != 0 && previous != none && floorDiv(previous, every) != floorDiv(watermark, every) {
		w.reportChanged(maps.All(w.touched), Early, emit)
		w.touched = map[*group]Window{}
	}
}

// nextDue is the earliest end at which something fires or expires now, or never.
func (w *Windows) nextDue() int64 {
	due := int64(never)
	if end := min(w.firing.next(), w.queued.next()); end != never && w.hasFired(end) {
		due = end
	}
	if end := w.expiring.next(); end < due && w.hasExpired(end) {
		due = end
	}
	return due
}

// closeAll visits every key with a timer at end.
func (w *Windows) closeAll(end int64, emit func(*Result)) {
	// Asked before the firing, since a table is always nearly empty after one.
	if w.table.mostlyFree() {
		w.shrink()
	}
	turns := w.takeTurns(end)
	var window, following Window
	if w.plan.config.Kind != Session {
		window, following = w.plan.grid.after(end-1), w.plan.grid.after(end)
	}
	for g := range w.eachOnce(turns) {
		if w.plan.config.Kind == Session {
			w.closeSession(g, end, emit)
		} else {
			w.closeOnGrid(g, window, following, emit)
		}
		if g.isEmpty() {
			w.groups.retire(g)
			delete(w.touched, g)
		}
	}
	clear(turns)
	w.turns = turns
}

// takeTurns takes the timers at end, and gives their keys in order.
func (w *Windows) takeTurns(end int64) []turn {
	turns := w.turns[:0]
	for w.firing.next() == end {
		turns = append(roomFor(1, turns), turn{group: w.firing.pop().group})
	}
	turns = slices.DeleteFunc(turns, func(t turn) bool { return t.group.fireAt != end })
	for w.hasExpired(end) && w.expiring.next() == end {
		if g := w.expiring.pop().group; !g.isEmpty() {
			turns = append(turns, turn{group: g})
		}
	}
	w.sort(turns)
	if w.queued.next() != end {
		return turns
	}
	all := mergeTurns(w.queued.turns, turns)
	clear(turns)
	w.queued.turns = turns[:0]
	return all
}

// fireNext is fireBy for a key that has just fired, and the end that follows on the grid.
// Nothing can fire between the two, so the queue holds the keys of one firing.
func (w *Windows) fireNext(g *group, end int64) {
	if end < g.fireAt {
		g.fireAt = end
		w.queued.end, w.queued.turns = end, append(roomFor(1, w.queued.turns), turn{group: g})
	}
}

// fireBy makes sure that the key is looked at when the watermark reaches end.
func (w *Windows) fireBy(g *group, end int64) {
	if end < g.fireAt {
		g.fireAt = end
		w.firing.push(timer{end, g})
	}
}

func (w *Windows) fire(g *group, window Window, emit func(*Result)) {
	w.report(g, window, OnTime, emit)
	if !w.hasExpired(window.End) {
		w.expiring.push(timer{window.End, g})
	}
}

func (w *Windows) correct(g *group, window Window, emit func(*Result)) {
	if g.recordOf(window) == nil {
		w.expiring.push(timer{window.End, g})
	}
	w.report(g, window, Correction, emit)
}

// expire drops a window's record, and the cells before keepFrom, which no later window holds.
func (w *Windows) expire(g *group, window Window, keepFrom int64, emit func(*Result)) {
	if w.plan.config.OnExpiry && g.recordOf(window) != nil {
		w.report(g, window, Final, emit)
	}
	if g.past != nil {
		w.dropRecords(g, 0, g.firstRecordAfter(window.End))
	}
	w.dropCells(g, 0, g.firstCellAfter(keepFrom))
}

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

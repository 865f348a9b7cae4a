package windowing

import "maps"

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

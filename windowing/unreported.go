package windowing

import (
	"iter"
	"maps"
	"slices"
)

// allTime selects every window of a key.
var allTime = Window{none, never}

// Flush emits each window that has something unreported. It moves no watermark
// and drops no state: a later event gives a later revision.
func (w *Windows) Flush(emit func(*Result)) {
	w.catchUp()
	// Nothing follows most flushes, so new records wait until something does. A store or a delta needs them now.
	w.owesRecords = w.journal == nil && !w.plan.config.Delta
	w.reportChanged(w.withWindowsToCome, Flush, emit)
	if w.plan.stacks {
		for g := range w.withWindowsToCome {
			w.dropFront(g) // It has run ahead of the watermark.
		}
	}
	w.flushed = true
}

// catchUp does what Restore or Flush has put off. It comes before any change.
func (w *Windows) catchUp() {
	if w.restoring || w.owesRecords {
		w.resume()
		w.recordFlush()
	}
}

func (w *Windows) recordFlush() {
	if !w.owesRecords {
		return
	}
	w.owesRecords = false
	for g := range w.withWindowsToCome {
		for window := range w.unfired(g, allTime) {
			if g.recordOf(window) == nil {
				g.insertRecord(record{Window: window, events: countEvents(g.cellsIn(window))})
			}
		}
	}
}

// Unreported counts the results that Flush would emit.
func (w *Windows) Unreported() (count int) {
	if w.flushed {
		return 0
	}
	for g := range w.groups.all() {
		for window := range w.unfired(g, allTime) {
			if g.hasNews(window) {
				count++
			}
		}
	}
	return count
}

func (w *Windows) touch(g *group, t int64) {
	times, known := w.touched[g]
	if !known {
		times = Window{t, t + 1}
	}
	w.touched[g] = Window{min(times.Start, t), max(times.End, t+1)}
}

// reportChanged emits the windows with news among those that overlap each key's times.
func (w *Windows) reportChanged(keys iter.Seq2[*group, Window], timing Timing, emit func(*Result)) {
	byEnd := map[int64][]turn{}
	for g, times := range keys {
		for window := range w.unfired(g, times) {
			if g.hasNews(window) {
				byEnd[window.End] = append(roomFor(1, byEnd[window.End]), turn{group: g})
			}
		}
	}
	for _, end := range slices.Sorted(maps.Keys(byEnd)) {
		var window Window
		if w.plan.config.Kind != Session {
			window = w.plan.grid.after(end - 1)
		}
		w.sort(byEnd[end])
		for g := range w.eachOnce(byEnd[end]) {
			if w.plan.config.Kind == Session {
				window = g.cells[g.firstCellAfter(end-1)].Window
			}
			w.report(g, window, timing, emit)
		}
	}
}

func (g *group) hasNews(window Window) bool {
	r := g.recordOf(window)
	return r == nil || r.events != countEvents(g.cellsIn(window))
}

// unfired yields, in order, the key's windows that hold events, overlap times,
// and are ahead of the watermark.
func (w *Windows) unfired(g *group, times Window) iter.Seq[Window] {
	return func(yield func(Window) bool) {
		if w.plan.config.Kind == Session {
			for _, c := range g.cells[g.firstCellAfter(times.Start):] {
				if c.Start >= times.End || !w.hasFired(c.End) && !yield(c.Window) {
					return
				}
			}
			return
		}
		grid := w.plan.grid
		if len(g.cells) == 0 || w.hasFired(grid.lastEnd(g.cells[len(g.cells)-1].Start)) {
			return
		}
		window, ok := w.nextWithEvents(g, grid.after(max(times.Start, w.watermark, g.cells[0].Start)))
		for ok && window.Start < times.End && yield(window) {
			window, ok = w.nextWithEvents(g, grid.after(window.End))
		}
	}
}

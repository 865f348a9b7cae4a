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
	w.recordsDeferred = w.journal == nil && !w.plan.config.Delta
	w.reportChanged(w.withWindowsToCome, Flush, emit)
	if w.plan.stacks {
		for k := range w.withWindowsToCome {
			w.dropFront(k) // Stacks that ran ahead of the watermark would give the next window later events.
		}
	}
	w.flushed = true
}

// catchUp does what Restore or Flush has put off. It comes before any change.
func (w *Windows) catchUp() {
	if w.restoring || w.recordsDeferred {
		w.resume()
		w.recordFlush()
	}
}

func (w *Windows) recordFlush() {
	if !w.recordsDeferred {
		return
	}
	w.recordsDeferred = false
	for k := range w.withWindowsToCome {
		for window := range w.unfired(k, allTime) {
			if k.recordOf(window) == nil {
				k.insertRecord(record{Window: window, events: countEvents(k.cellsIn(window))})
			}
		}
	}
}

// Unreported counts the results that Flush would emit.
func (w *Windows) Unreported() (count int) {
	if w.flushed {
		return 0
	}
	for k := range w.keys.all() {
		for window := range w.unfired(k, allTime) {
			if k.hasUnreported(window) {
				count++
			}
		}
	}
	return count
}

func (w *Windows) touch(k *keyState, t int64) {
	times, known := w.touched[k]
	if !known {
		times = Window{t, t + 1}
	}
	w.touched[k] = Window{min(times.Start, t), max(times.End, t+1)}
}

// reportChanged emits the windows with unreported events among those that overlap each key's times.
func (w *Windows) reportChanged(keys iter.Seq2[*keyState, Window], timing Timing, emit func(*Result)) {
	byEnd := map[int64][]firingKey{}
	for k, times := range keys {
		for window := range w.unfired(k, times) {
			if k.hasUnreported(window) {
				byEnd[window.End] = append(roomFor(1, byEnd[window.End]), firingKey{state: k})
			}
		}
	}
	for _, end := range slices.Sorted(maps.Keys(byEnd)) {
		var window Window
		if w.plan.config.Kind != Session {
			window = w.plan.grid.after(end - 1)
		}
		w.sort(byEnd[end])
		for k := range w.eachOnce(byEnd[end]) {
			if w.plan.config.Kind == Session {
				window = k.cells[k.firstCellAfter(end-1)].Window
			}
			w.report(k, window, timing, emit)
		}
	}
}

func (k *keyState) hasUnreported(window Window) bool {
	r := k.recordOf(window)
	return r == nil || r.events != countEvents(k.cellsIn(window))
}

// unfired yields, in order, the key's windows that hold events, overlap times,
// and are ahead of the watermark.
func (w *Windows) unfired(k *keyState, times Window) iter.Seq[Window] {
	return func(yield func(Window) bool) {
		if w.plan.config.Kind == Session {
			for _, c := range k.cells[k.firstCellAfter(times.Start):] {
				if c.Start >= times.End || !w.hasFired(c.End) && !yield(c.Window) {
					return
				}
			}
			return
		}
		grid := w.plan.grid
		if len(k.cells) == 0 || w.hasFired(grid.lastEnd(k.cells[len(k.cells)-1].Start)) {
			return
		}
		window, ok := w.nextWithEvents(k, grid.after(max(times.Start, w.watermark, k.cells[0].Start)))
		for ok && window.Start < times.End && yield(window) {
			window, ok = w.nextWithEvents(k, grid.after(window.End))
		}
	}
}

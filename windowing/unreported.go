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
	if w.pending.paused {
		w.proceed(emit)
	}
	if w.pending.paused || w.flushed {
		return
	}
	// Nothing follows most flushes, so new records wait until something does. A store or a delta needs them now.
	w.recordsDeferred = w.journal == nil && !w.plan.config.Delta
	w.findUnreported(w.withWindowsToCome, Flush)
	w.proceed(emit)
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

// keysAtEnd is the keys that have a window with one end.
type keysAtEnd struct {
	end  int64
	keys []firingKey
}

func (w *Windows) findEarly() {
	if w.touched != nil {
		w.findUnreported(maps.All(w.touched), Early)
		w.touched = map[*keyState]Window{}
	}
}

// findUnreported makes pending the windows with unreported events among those that overlap each key's times.
func (w *Windows) findUnreported(keys iter.Seq2[*keyState, Window], timing Timing) {
	byEnd := map[int64][]firingKey{}
	for k, times := range keys {
		for window := range w.unfired(k, times) {
			if k.hasUnreported(window) {
				byEnd[window.End] = append(roomFor(1, byEnd[window.End]), firingKey{state: k})
			}
		}
	}
	w.pending.timing = timing
	for _, end := range slices.Sorted(maps.Keys(byEnd)) {
		w.sort(byEnd[end])
		w.pending.unreported = append(w.pending.unreported, keysAtEnd{end, byEnd[end]})
	}
}

// reportPending reports false if it paused.
func (w *Windows) reportPending(emit func(*Result)) bool {
	p := &w.pending
	for ; len(p.unreported) > 0; p.unreported = p.unreported[1:] {
		next := &p.unreported[0]
		var window Window
		if w.plan.config.Kind != Session {
			window = w.plan.grid.after(next.end - 1)
		}
		for k := range w.takeEach(&next.keys) {
			if w.plan.config.Kind == Session {
				window = k.cells[k.firstCellAfter(next.end-1)].Window
			}
			w.report(k, window, p.timing, emit)
		}
		if len(next.keys) > 0 {
			return false
		}
	}
	if p.timing == Flush {
		w.flushed = true
		if w.plan.stacks {
			for k := range w.withWindowsToCome {
				w.dropFront(k) // Stacks that ran ahead of the watermark would give the next window later events.
			}
		}
	}
	return true
}

func (k *keyState) hasUnreported(window Window) bool {
	r := k.recordOf(window)
	return r == nil || r.events != countEvents(k.cellsIn(window))
}

// unfired yields, in order, the key's windows that hold events, overlap times,
// and are ahead of the watermark.
func (w *Windows) unfired(k *keyState, times Window) iter.Seq[Window] {
	return func(yield func(Window) bool) {
		watermark := w.watermarkOf(k)
		if w.plan.config.Kind == Session {
			for _, c := range k.cells[k.firstCellAfter(times.Start):] {
				if c.Start >= times.End || w.plan.Reaches(c.End) > watermark && !yield(c.Window) {
					return
				}
			}
			return
		}
		grid := w.plan.grid
		if len(k.cells) == 0 || grid.lastEnd(k.cells[len(k.cells)-1].Start) <= watermark {
			return
		}
		window, ok := w.nextWithEvents(k, grid.after(max(times.Start, watermark, k.cells[0].Start)))
		for ok && window.Start < times.End && yield(window) {
			window, ok = w.nextWithEvents(k, grid.after(window.End))
		}
	}
}

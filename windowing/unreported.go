package windowing

import (
	"iter"
)

// allTime selects every window of a key.
var allTime = Window{none, never}

// Flush emits each window that has something unreported. It moves no watermark
// and drops no state: a later event gives a later revision.
func (w *Windows) Flush(emit func(*Result)) {
	w.resume()
	if w.pending.paused {
		w.proceed(emit)
	}
	if w.pending.paused || w.flushed {
		return
	}
	w.recordFlush()
	// Nothing follows most flushes, so new records wait until something does. A store or a delta needs them now.
	w.recordsDeferred = w.journal == nil && !w.plan.config.Delta
	w.startReporting(w.withWindowsToCome, Flush)
	w.proceed(emit)
}

// catchUp does what Restore or Flush has put off. It comes before any change.
func (w *Windows) catchUp() {
	if w.restoring || w.recordsDeferred {
		w.resume()
		w.recordFlush()
	}
}

// recordFlush waits for a Flush that has paused, or the windows that it has yet to emit would pass for reported.
func (w *Windows) recordFlush() {
	if !w.recordsDeferred || w.pending.paused {
		return
	}
	w.recordsDeferred = false
	for k := range w.withWindowsToCome {
		for window := range w.unfired(k) {
			if k.recordOf(window) == nil {
				k.insertRecord(record{Window: window, events: w.eventsIn(k, window)})
			}
		}
	}
}

// Unreported counts the results that Flush would emit.
func (w *Windows) Unreported() (count int) {
	if w.flushed {
		return 0
	}
	for k := range w.keys.All() {
		var events movingSum
		for window := range w.unfired(k) {
			if w.pending.hasFlushed(k, window) {
				continue
			}
			if r := k.recordOf(window); r == nil || r.events != events.moveTo(k, window, eventsOf) {
				count++
			}
		}
	}
	return count
}

// hasFlushed reports whether a paused Flush has passed a window. Its record may not show that yet.
func (p *pendingWork) hasFlushed(k *keyState, window Window) bool {
	if !p.reporting || p.timing != Flush || len(p.taken) == 0 {
		return false
	}
	return window.End < p.end || window.End == p.end && k.key < p.taken[0].state.key
}

func (w *Windows) touch(k *keyState, t int64) {
	times, known := w.touched[k]
	if !known {
		times = Window{t, t + 1}
	}
	w.touched[k] = Window{min(times.Start, t), max(times.End, t+1)}
}

// startReporting makes pending the windows that overlap each key's times, and have not fired.
func (w *Windows) startReporting(keys iter.Seq2[*keyState, Window], timing Timing) {
	p := &w.pending
	p.reporting, p.timing, p.end, w.due = true, timing, never, w.due[:0]
	// The keys with the earliest end are often all of them. They need no timers, which a process short of memory has no room for.
	for k, times := range keys {
		window, ok := w.firstUnfired(k, times)
		if !ok {
			continue
		}
		if window.End < p.end {
			for _, later := range w.due {
				p.toReport.Push(timer{Due: p.end, State: later.state})
			}
			clear(w.due)
			p.end, w.due = window.End, w.due[:0]
		}
		if window.End == p.end {
			w.due = append(roomFor(1, w.due), firingKey{state: k})
		} else {
			p.toReport.Push(timer{Due: window.End, State: k})
		}
	}
	w.sort(w.due)
	p.taken = w.due
}

// reportNext sets a timer for only the first such window, so that they all take the memory of one.
func (w *Windows) reportNext(k *keyState, times Window) {
	if window, ok := w.firstUnfired(k, times); ok {
		w.pending.toReport.Push(timer{Due: window.End, State: k})
	}
}

// reportPending emits those pending windows that have unreported events. It reports false if it paused.
func (w *Windows) reportPending(emit func(*Result)) bool {
	p := &w.pending
	w.reportTaken(emit)
	for len(p.taken) == 0 && len(p.toReport) > 0 {
		p.end, w.due = p.toReport.Next(), w.due[:0]
		for p.toReport.Next() == p.end {
			w.due = append(roomFor(1, w.due), firingKey{state: p.toReport.Pop().State})
		}
		w.sort(w.due)
		p.taken = w.due
		w.reportTaken(emit)
	}
	if len(p.taken) > 0 {
		return false
	}
	if p.timing == Flush {
		w.flushed = true
	} else if w.touched != nil {
		w.touched = map[*keyState]Window{}
	}
	return true
}

func (w *Windows) reportTaken(emit func(*Result)) {
	p := &w.pending
	if len(p.taken) == 0 {
		return
	}
	var window Window
	if w.plan.config.Kind != Session {
		window = w.plan.grid.after(p.end - 1)
	}
	hasNews := func(k *keyState) bool {
		window, _ := w.windowEnding(k, p.end)
		return w.isUnreported(k, window)
	}
	for k := range w.takeEach(hasNews) {
		if w.plan.config.Kind == Session {
			window = k.cells.after(p.end - 1).Window
		}
		if w.isUnreported(k, window) {
			w.report(k, window, p.timing, emit)
		}
		later := Window{p.end, never}
		if p.timing == Early {
			later.End = w.touched[k].End
		}
		w.reportNext(k, later)
	}
}

func (w *Windows) isUnreported(k *keyState, window Window) bool {
	r := k.recordOf(window)
	return r == nil || r.events != w.eventsIn(k, window)
}

// unfired yields, in order, the key's windows that hold events and are ahead of the watermark.
func (w *Windows) unfired(k *keyState) iter.Seq[Window] {
	return func(yield func(Window) bool) {
		window, ok := w.firstUnfired(k, allTime)
		for ok && yield(window) {
			window, ok = w.firstUnfired(k, Window{window.End, never})
		}
	}
}

// firstUnfired is the first of those that ends after times start, unless it starts after they end.
func (w *Windows) firstUnfired(k *keyState, times Window) (window Window, ok bool) {
	watermark := w.watermarkOf(k)
	if w.plan.config.Kind == Session {
		// A session fires once the watermark is past its end.
		c := k.cells.after(max(times.Start, max(watermark, none+1)-1))
		if c == nil {
			return Window{}, false
		}
		return c.Window, c.Start < times.End
	}
	grid, from := w.plan.grid, max(times.Start, watermark)
	if k.cells.isEmpty() || from >= k.cells.newest().End && from >= grid.lastEnd(k.cells.newest().Start) {
		return Window{}, false
	}
	window, ok = w.nextWithEvents(k, grid.after(max(from, w.plan.earliest)))
	return window, ok && window.Start < times.End
}

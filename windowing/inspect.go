package windowing

import "iter"

// OpenWindow is a window that holds events and has not expired.
type OpenWindow struct {
	Window
	Key    string
	Events int64
	// Fired windows stay open only for corrections.
	Fired bool
}

// Open yields the open windows, each key's in order, and the keys in no order.
func (w *Windows) Open() iter.Seq[OpenWindow] {
	return func(yield func(OpenWindow) bool) {
		for k := range w.keys.All() {
			if !w.yieldOpen(k, yield) {
				return
			}
		}
	}
}

// OpenOf yields the open windows of one key, in order.
func (w *Windows) OpenOf(key []byte) iter.Seq[OpenWindow] {
	return func(yield func(OpenWindow) bool) {
		if k := w.keys.find(key); k != nil {
			w.yieldOpen(k, yield)
		}
	}
}

func (w *Windows) yieldOpen(k *keyState, yield func(OpenWindow) bool) (wantsMore bool) {
	var sum movingSum
	for r := range k.recordsIn(allTime) {
		// No cell ends within the record of an empty window, or of a session that has grown past it.
		events := sum.moveTo(k, r.Window, eventsOf)
		if w.hasFiredFor(k, r.End) && events > 0 && !yield(OpenWindow{r.Window, k.key, events, true}) {
			return false
		}
	}
	for window := range w.unfired(k) {
		if !yield(OpenWindow{window, k.key, sum.moveTo(k, window, eventsOf), false}) {
			return false
		}
	}
	return true
}

// Peek lends the values that an open window has now, and changes no result. A window that has
// fired is OnTime with its latest revision, and any other Early with its next. Under Config.Delta
// the values are still totals, except in a session, which keeps only what it has not reported.
func (w *Windows) Peek(open OpenWindow, look func(*Result)) {
	k := w.keys.find([]byte(open.Key))
	if k == nil {
		return
	}
	result := &w.result
	result.Window, result.Key, result.Timing, result.Revision, result.Replaces = open.Window, k.key, Early, 0, result.Replaces[:0]
	switch r := k.recordOf(open.Window); {
	case r == nil:
	case !open.Fired:
		result.Revision = r.revision + 1
	default:
		result.Timing, result.Revision = OnTime, r.revision
	}
	w.loadValues(k, nil)
	look(result)
	w.table.clear(scratch)
}

// Cells counts the open slices and sessions.
func (w *Windows) Cells() int { return w.cells }

// NextToFire is the window that the watermark will reach first.
func (w *Windows) NextToFire() (window Window, ok bool) {
	w.resume()
	for w.firing.Next() < w.queued.next() {
		next := w.firing[0]
		k := next.State
		if k.fireAt != next.Due {
			w.firing.Pop()
			continue
		}
		if w.plan.config.Kind != Session {
			return w.plan.grid.after(next.Due - 1), true
		}
		session := k.cells.after(next.Due - 1).Window
		if session.End == next.Due {
			return session, true
		}
		k.fireAt = never // The session has grown.
		w.fireBy(k, session.End)
	}
	if end := w.queued.next(); end != never {
		return w.plan.grid.after(end - 1), true
	}
	return Window{}, false
}

// OpenFrom is the start of the earliest window that has not expired, so no result
// still to come starts before it. A session can grow backwards, so for sessions
// it bounds the end. It is math.MinInt64 before the first watermark.
func (w *Windows) OpenFrom() int64 {
	p := w.plan
	if p.config.Kind == Session || w.horizon == none {
		return w.horizon
	}
	// No window lies further out, and the grid would overflow.
	switch {
	case w.horizon < p.earliest:
		return none
	case w.horizon > p.lastEnd()+int64(p.config.EmptyFor):
		return w.horizon
	}
	return p.grid.after(w.horizon).Start
}

// HorizonAt is how far expiry will have come at a watermark: a window has
// expired once Plan.Reaches of its end is no higher.
//
// Deprecated: It serves only Tidemark's own packages.
func (w *Windows) HorizonAt(watermark int64) int64 {
	horizon := watermark - int64(w.plan.config.AllowedLateness)
	if horizon > watermark { // It wrapped round, and would expire every window.
		return w.horizon
	}
	return max(w.horizon, horizon)
}

// LastEnd is the end of the last window that holds an event at t, which must be
// in range. For a session it is the end so far.
//
// Deprecated: It serves only Tidemark's own packages.
func (w *Windows) LastEnd(key []byte, t int64) int64 {
	if w.plan.config.Kind != Session {
		return w.plan.grid.lastEnd(t)
	}
	k := w.keys.find(key)
	if k == nil {
		k = &keyState{}
	}
	session, _ := w.sessionAround(k, t)
	return session.End
}

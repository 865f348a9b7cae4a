package windowing

// Advance fires and expires what the watermark has reached, ordered by end and
// then by key. A watermark that is not above the last does nothing.
func (w *Windows) Advance(watermark int64, emit func(*Result)) {
	w.resume()
	if w.pending.paused {
		w.proceed(emit)
	}
	previous := w.watermark
	if watermark <= previous || w.pending.paused {
		return
	}
	w.recordFlush()
	w.watermark, w.horizon = watermark, w.HorizonAt(watermark)
	every := int64(w.plan.config.EarlyEvery)
	owesEarly := every != 0 && previous != none && floorDiv(previous, every) != floorDiv(watermark, every)
	if owesEarly || w.nextDue() != never {
		w.pending.progress = progress{advancing: true, owesEarly: owesEarly, behind: previous}
		w.proceed(emit)
	}
}

// closeDue visits every key with a timer that is due. It reports false if it paused.
func (w *Windows) closeDue(emit func(*Result)) bool {
	w.closeTaken(emit)
	for len(w.pending.taken) == 0 {
		end := w.nextDue()
		if end == never {
			return true
		}
		// After a firing the table is always nearly empty, so asking then would shrink and regrow it for each window.
		if w.table.mostlyFree() {
			w.shrink()
		}
		w.due = w.takeDue(end)
		w.pending.end, w.pending.taken = end, w.due
		w.closeTaken(emit)
	}
	return false
}

// nextDue is the earliest end at which something fires or expires now, or never.
func (w *Windows) nextDue() int64 {
	due := int64(never)
	if end := min(w.firing.Next(), w.queued.next()); end != never && w.hasFired(end) {
		due = end
	}
	if end := w.expiring.Next(); end < due && w.hasExpired(end) {
		due = end
	}
	return due
}

// closeTaken visits the keys whose timers have been taken.
func (w *Windows) closeTaken(emit func(*Result)) {
	if len(w.pending.taken) == 0 {
		return
	}
	end := w.pending.end
	var window, following Window
	if w.plan.config.Kind != Session {
		window, following = w.plan.grid.after(end-1), w.plan.grid.after(end)
	}
	isPlain := w.closesPlainly(window)
	for k := range w.takeEach(w.emitsOnClosing) {
		if w.plan.config.Kind == Session {
			w.closeSession(k, end, emit)
		} else if !isPlain || !w.closePlain(k, window, following, emit) {
			w.closeOnGrid(k, window, following, emit)
		}
		if k.isEmpty() {
			w.bytes -= k.bytes()
			w.keys.retire(k)
			delete(w.touched, k)
		}
	}
}

// emitsOnClosing reports whether closeTaken has a result for a key.
func (w *Windows) emitsOnClosing(k *keyState) bool {
	end := w.pending.end
	window, found := w.windowEnding(k, end)
	return found && (k.fireAt == end || w.plan.config.OnExpiry && w.hasExpired(end) && k.recordOf(window) != nil)
}

// windowEnding finds no session that has grown since its timer was set.
func (w *Windows) windowEnding(k *keyState, end int64) (window Window, found bool) {
	if w.plan.config.Kind != Session {
		return w.plan.grid.after(end - 1), true
	}
	if c := k.cells.after(end - 1); c != nil && c.End == end {
		return c.Window, true
	}
	return Window{}, false
}

func (w *Windows) fire(k *keyState, window Window, emit func(*Result)) {
	w.report(k, window, OnTime, emit)
	if !w.hasExpired(window.End) {
		w.expiring.Push(timer{Due: window.End, State: k})
	}
}

func (w *Windows) correct(k *keyState, window Window, emit func(*Result)) {
	if k.recordOf(window) == nil {
		w.expiring.Push(timer{Due: window.End, State: k})
	}
	w.report(k, window, Correction, emit)
}

// expire drops a window's record, and the cells before keepFrom, which no later window holds.
func (w *Windows) expire(k *keyState, window Window, keepFrom int64, emit func(*Result)) {
	if w.plan.config.OnExpiry && k.recordOf(window) != nil {
		w.report(k, window, Final, emit)
	}
	w.dropRecords(k, Window{none, window.End})
	w.dropCells(k, Window{none, keepFrom})
	if w.lacking != nil {
		w.dropLacking(k, keepFrom)
	}
}

package windowing

// addToSlice is Add for tumbling, sliding and cumulative windows.
func (w *Windows) addToSlice(k *keyState, event addition, emit func(*Result)) (Outcome, error) {
	t, grid, outcome := event.Time, w.plan.grid, Counted
	if t < w.horizon && w.hasExpired(grid.after(t).End) {
		if w.hasExpired(grid.lastEnd(t)) {
			return Late, nil
		}
		outcome = PartlyLate
	}

	c := k.cells.after(t)
	opens := c == nil || c.Start > t
	if opens {
		c = nil
	}
	if err := w.admit(k, w.rowOf(c), event); err != nil {
		return Refused, err
	}
	if opens {
		c = k.cells.insert(w.newCell(grid.slice(t)))
	}
	at := w.count(k, c, event)
	if t < w.cursorsUntil && k.cursor != nil {
		w.addToCursor(k.cursor, event, at)
	}
	if w.plan.config.Delta {
		w.addToDeltas(k, event, at)
	} else if t < w.watermark && w.plan.usesSummaries {
		w.addToSummaries(k, event, at)
	}

	if t < w.watermark || opens && k.fireAt > c.End {
		window := grid.after(max(t, w.horizon))
		for ; window.Start <= t && w.hasFired(window.End); window = grid.after(window.End) {
			w.correct(k, window, emit)
			w.startEmpties(k, window.End, w.watermark)
		}
		if window.Start <= t {
			w.fireBy(k, window.End)
		}
	}
	return outcome, nil
}

// addToDeltas adds an event to those of its windows that have reported before.
func (w *Windows) addToDeltas(k *keyState, event addition, at moment) {
	for r := range k.recordsHolding(event.Time, never) {
		w.addToRow(r.row, event, at)
		w.journal.change(r.row, k, recordEntry, r.End)
	}
}

// closeOnGrid fires a key's window if it is due, and expires it if that is.
// The window after it is following.
func (w *Windows) closeOnGrid(k *keyState, window, following Window, emit func(*Result)) {
	due := k.fireAt == window.End
	if due {
		k.fireAt = never
		w.fire(k, window, emit)
		if w.plan.config.EmptyFor != 0 && k.hasCellIn(window) {
			w.startEmpties(k, window.End, window.End)
		}
	}
	if w.hasExpired(window.End) {
		w.expire(k, window, following.Start, emit)
	}
	if !due {
		return
	}
	if k.owesEmpty(following.End) {
		w.fireNext(k, following.End)
		return
	}
	w.endEmpties(k)
	if next, ok := w.nextWithEvents(k, following); ok && next == following {
		w.fireNext(k, next.End)
	} else if ok {
		w.fireBy(k, next.End)
	}
}

// nextWithEvents is the key's first window, from this one on, that holds a cell.
func (w *Windows) nextWithEvents(k *keyState, from Window) (Window, bool) {
	first := k.cells.after(from.Start)
	if first == nil {
		return Window{}, false
	}
	if first.Start >= from.End {
		return w.plan.grid.after(first.Start), true
	}
	return from, true
}

// startEmpties owes a key empty windows, from now on, after one with events that ended at end.
func (w *Windows) startEmpties(k *keyState, end, now int64) {
	until := end + int64(w.plan.config.EmptyFor)
	if until <= now || k.owesEmpty(until) {
		return
	}
	first := w.plan.grid.after(now).End
	if first > until {
		return
	}
	emitted := k.ensureEmitted()
	if emitted.emptyRow == scratch {
		emitted.emptyRow = w.table.take()
		w.bytes += w.recordBytes
	}
	emitted.emptyUntil = until
	w.journal.change(emitted.emptyRow, k, emptiesEntry, until)
	w.fireBy(k, first)
}

func (w *Windows) endEmpties(k *keyState) {
	if k.emitted != nil && k.emitted.emptyRow != scratch {
		w.release(k.emitted.emptyRow)
		k.emitted.emptyRow = scratch
		w.bytes -= w.recordBytes
	}
}

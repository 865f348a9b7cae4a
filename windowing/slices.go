package windowing

import "slices"

// addToSlice is Add for tumbling, sliding and cumulative windows.
func (w *Windows) addToSlice(k *keyState, event addition, emit func(*Result)) (Outcome, error) {
	t, grid, outcome := event.Time, w.plan.grid, Counted
	if t < w.horizon && w.hasExpired(grid.after(t).End) {
		if w.hasExpired(grid.lastEnd(t)) {
			return Late, nil
		}
		outcome = PartlyLate
	}

	i := k.firstCellAfter(t)
	joined := k.cells[i:i]
	if i < len(k.cells) && k.cells[i].Start <= t {
		joined = k.cells[i : i+1]
	}
	if err := w.admit(k, joined, event); err != nil {
		return Refused, err
	}
	if i < int(k.stacked) {
		k.stacked = 0
	}
	if len(joined) == 0 {
		k.cells = slices.Insert(k.cells, i, w.newCell(grid.slice(t)))
	}
	at := w.count(k, &k.cells[i], event)
	if w.plan.config.Delta {
		w.addToDeltas(k, event, at)
	}

	if t < w.watermark || len(joined) == 0 && k.fireAt > k.cells[i].End {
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
	for r := range k.recordsHolding(event.Time) {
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
		if w.plan.config.EmptyFor != 0 && len(k.cellsIn(window)) > 0 {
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
	i := k.firstCellAfter(from.Start)
	if i == len(k.cells) {
		return Window{}, false
	}
	if start := k.cells[i].Start; start >= from.End {
		return w.plan.grid.after(start), true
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

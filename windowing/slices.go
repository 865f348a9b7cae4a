package windowing

import "slices"

// addToSlice is Add for tumbling, sliding and cumulative windows.
func (w *Windows) addToSlice(g *group, event addition, emit func(*Result)) (Outcome, error) {
	t, grid, outcome := event.Time, w.plan.grid, Counted
	if t < w.horizon && w.hasExpired(grid.after(t).End) {
		if w.hasExpired(grid.lastEnd(t)) {
			return Late, nil
		}
		outcome = PartlyLate
	}

	i := g.firstCellAfter(t)
	joined := g.cells[i:i]
	if i < len(g.cells) && g.cells[i].Start <= t {
		joined = g.cells[i : i+1]
	}
	if err := w.admit(joined, event.Event); err != nil {
		return Refused, err
	}
	if i < int(g.stacked) {
		g.stacked = 0
	}
	if len(joined) == 0 {
		g.cells = slices.Insert(g.cells, i, w.newCell(grid.slice(t)))
	}
	at := w.count(g, &g.cells[i], event)
	if w.plan.config.Delta {
		w.addToDeltas(g, event, at)
	}

	if t < w.watermark || len(joined) == 0 && g.fireAt > g.cells[i].End {
		window := grid.after(max(t, w.horizon))
		for ; window.Start <= t && w.hasFired(window.End); window = grid.after(window.End) {
			w.correct(g, window, emit)
			w.startEmpties(g, window.End, w.watermark)
		}
		if window.Start <= t {
			w.fireBy(g, window.End)
		}
	}
	return outcome, nil
}

// addToDeltas adds an event to those of its windows that have reported before.
func (w *Windows) addToDeltas(g *group, event addition, at moment) {
	for _, r := range g.records()[g.firstRecordAfter(event.Time):] {
		if r.Start > event.Time {
			return
		}
		w.table.add(r.row, event, at)
		w.journal.change(r.row, g, recordEntry, r.End)
	}
}

// closeOnGrid fires a key's window if it is due, and expires it if that is.
// The window after it is following.
func (w *Windows) closeOnGrid(g *group, window, following Window, emit func(*Result)) {
	due := g.fireAt == window.End
	if due {
		g.fireAt = never
		w.fire(g, window, emit)
		if w.plan.config.EmptyFor != 0 && len(g.cellsIn(window)) > 0 {
			w.startEmpties(g, window.End, window.End)
		}
	}
	if w.hasExpired(window.End) {
		w.expire(g, window, following.Start, emit)
	}
	if !due {
		return
	}
	if g.owesEmpty(following.End) {
		w.fireNext(g, following.End)
		return
	}
	w.endEmpties(g)
	if next, ok := w.nextWithEvents(g, following); ok && next == following {
		w.fireNext(g, next.End)
	} else if ok {
		w.fireBy(g, next.End)
	}
}

// nextWithEvents is the key's first window, from this one on, that holds a cell.
func (w *Windows) nextWithEvents(g *group, from Window) (Window, bool) {
	i := g.firstCellAfter(from.Start)
	if i == len(g.cells) {
		return Window{}, false
	}
	if start := g.cells[i].Start; start >= from.End {
		return w.plan.grid.after(start), true
	}
	return from, true
}

// startEmpties owes a key empty windows, from now on, after one with events that ended at end.
func (w *Windows) startEmpties(g *group, end, now int64) {
	until := end + int64(w.plan.config.EmptyFor)
	if until <= now || g.owesEmpty(until) {
		return
	}
	first := w.plan.grid.after(now).End
	if first > until {
		return
	}
	past := g.ensurePast()
	if past.emptyRow == scratch {
		past.emptyRow = w.table.take()
	}
	past.emptyUntil = until
	w.journal.change(past.emptyRow, g, emptiesEntry, until)
	w.fireBy(g, first)
}

func (w *Windows) endEmpties(g *group) {
	if g.past != nil && g.past.emptyRow != scratch {
		w.release(g.past.emptyRow)
		g.past.emptyRow = scratch
	}
}

package windowing

import "slices"

// addToSession is Add for sessions.
func (w *Windows) addToSession(g *group, event addition, emit func(*Result)) (Outcome, error) {
	session, from, to := w.sessionAround(g, event.Time)
	if w.hasExpired(session.End) {
		return Late, nil
	}
	if err := w.admit(g.cells[from:to], event.Event); err != nil {
		return Refused, err
	}
	if from == to {
		g.cells = slices.Insert(g.cells, from, w.newCell(session))
	} else if to-from > 1 {
		w.mergeSessions(g, from, to)
	}
	g.cells[from].Window = session
	w.count(g, &g.cells[from], event)

	if w.hasFired(session.End) {
		w.correct(g, session, emit)
	} else {
		w.fireBy(g, session.End)
	}
	return Counted, nil
}

// sessionAround is the session that an event at t would form with g.cells[from:to].
func (w *Windows) sessionAround(g *group, t int64) (session Window, from, to int) {
	period := Window{none, never}
	if w.plan.grid != nil {
		period = w.plan.grid.slice(t)
	}
	session = Window{t, min(t+int64(w.plan.config.Gap), period.End)}
	// Sessions that only touch are joined, but not across the edge of a period.
	from = g.firstCellAfter(max(t-1, period.Start))
	lastStart := min(session.End, period.End-1)
	for to = from; to < len(g.cells) && g.cells[to].Start <= lastStart; to++ {
		session = Window{min(session.Start, g.cells[to].Start), max(session.End, g.cells[to].End)}
	}
	return session, from, to
}

// mergeSessions leaves one cell at from. The fullest keeps its row, so that
// its values are neither copied nor stored again.
func (w *Windows) mergeSessions(g *group, from, to int) {
	cells := g.cells[from:to]
	for i := range cells {
		if cells[i].events > cells[0].events {
			cells[0], cells[i] = cells[i], cells[0]
		}
	}
	w.table.merge(cells[0].row, w.rowsOf(cells[1:]))
	cells[0].events = countEvents(cells)
	w.dropCells(g, from+1, to)
}

// closeSession fires the key's session that ends at end, if it has not grown
// since its timer was set, and expires it if that is due.
func (w *Windows) closeSession(g *group, end int64, emit func(*Result)) {
	due := g.fireAt == end
	if i := g.firstCellAfter(end - 1); i < len(g.cells) && g.cells[i].End == end {
		session := g.cells[i].Window
		if due {
			w.fire(g, session, emit)
		}
		if w.hasExpired(end) {
			w.expire(g, session, end, emit)
		}
	}
	if due {
		g.fireAt = never
		if i := g.firstCellAfter(end); i < len(g.cells) {
			w.fireBy(g, g.cells[i].End)
		}
	}
}

// absorbRecords drops the records of the smaller sessions that this one has
// taken in, and appends their windows to replaced.
func (w *Windows) absorbRecords(g *group, session Window, replaced []Window) []Window {
	from, to := g.firstRecordAfter(session.Start), g.firstRecordAfter(session.End)
	for _, r := range g.records()[from:to] {
		replaced = append(replaced, r.Window)
	}
	w.dropRecords(g, from, to)
	return replaced
}

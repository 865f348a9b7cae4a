package windowing

import "slices"

// addToSession is Add for sessions.
func (w *Windows) addToSession(k *keyState, event addition, emit func(*Result)) (Outcome, error) {
	session, from, to := w.sessionAround(k, event.Time)
	if w.hasExpired(session.End) {
		return Late, nil
	}
	if err := w.admit(k, k.cells[from:to], event); err != nil {
		return Refused, err
	}
	if from == to {
		k.cells = slices.Insert(k.cells, from, w.newCell(session))
	} else if to-from > 1 {
		w.mergeSessions(k, from, to)
	}
	k.cells[from].Window = session
	w.count(k, &k.cells[from], event)

	if w.hasFired(session.End) {
		w.correct(k, session, emit)
	} else {
		w.fireBy(k, session.End)
	}
	return Counted, nil
}

// sessionAround is the session that an event at t would form with k.cells[from:to].
func (w *Windows) sessionAround(k *keyState, t int64) (session Window, from, to int) {
	period := Window{none, never}
	if w.plan.grid != nil {
		period = w.plan.grid.slice(t)
	}
	session = Window{t, min(t+int64(w.plan.config.Gap), period.End)}
	// Sessions that only touch are joined, but not across the edge of a period.
	from = k.firstCellAfter(max(t-1, period.Start))
	lastStart := min(session.End, period.End-1)
	for to = from; to < len(k.cells) && k.cells[to].Start <= lastStart; to++ {
		session = Window{min(session.Start, k.cells[to].Start), max(session.End, k.cells[to].End)}
	}
	return session, from, to
}

// mergeSessions leaves one cell at from. The fullest keeps its row, so that
// its values are neither copied nor stored again.
func (w *Windows) mergeSessions(k *keyState, from, to int) {
	cells := k.cells[from:to]
	for i := range cells {
		if cells[i].events > cells[0].events {
			cells[0], cells[i] = cells[i], cells[0]
		}
	}
	w.bytes -= w.bytesOf(cells[0].row)
	w.table.merge(cells[0].row, w.rowsOf(cells[1:]))
	w.bytes += w.bytesOf(cells[0].row)
	cells[0].events = countEvents(cells)
	w.dropCells(k, from+1, to)
}

// closeSession fires the key's session that ends at end, if it has not grown
// since its timer was set, and expires it if that is due.
func (w *Windows) closeSession(k *keyState, end int64, emit func(*Result)) {
	due := k.fireAt == end
	if i := k.firstCellAfter(end - 1); i < len(k.cells) && k.cells[i].End == end {
		session := k.cells[i].Window
		if due {
			w.fire(k, session, emit)
		}
		if w.hasExpired(end) {
			w.expire(k, session, end, emit)
		}
	}
	if due {
		k.fireAt = never
		if i := k.firstCellAfter(end); i < len(k.cells) {
			w.fireBy(k, k.cells[i].End)
		}
	}
}

// absorbRecords drops the records of the smaller sessions that this one has
// taken in, and appends their windows to replaced.
func (w *Windows) absorbRecords(k *keyState, session Window, replaced []Window) []Window {
	from, to := k.firstRecordAfter(session.Start), k.firstRecordAfter(session.End)
	for _, r := range k.records()[from:to] {
		replaced = append(replaced, r.Window)
	}
	w.dropRecords(k, from, to)
	return replaced
}

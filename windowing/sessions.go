package windowing

import "cmp"

// addToSession is Add for sessions.
func (w *Windows) addToSession(k *keyState, event addition, emit func(*Result)) (Outcome, error) {
	session, c := w.sessionAround(k, event.Time)
	if w.hasExpired(session.End) {
		return Late, nil
	}
	joined := w.rows
	if err := w.admit(k, joined, event); err != nil {
		return Refused, err
	}
	if c == nil {
		c = k.cells.insert(w.newCell(session))
	} else if len(joined) > 1 {
		c = w.mergeSessions(k, c, session)
	}
	c.Window = session
	w.count(k, c, event)

	if w.hasFired(session.End) {
		w.correct(k, session, emit)
	} else {
		w.fireBy(k, session.End)
	}
	return Counted, nil
}

// sessionAround is the session that an event at t would form, and the first of
// the cells that it would join, or nil. It leaves all their rows in w.rows.
func (w *Windows) sessionAround(k *keyState, t int64) (session Window, first *cell) {
	period := Window{none, never}
	if w.plan.grid != nil {
		period = w.plan.grid.slice(t)
	}
	session, w.rows = Window{t, min(t+int64(w.plan.config.Gap), period.End)}, w.rows[:0]
	// Sessions that only touch are joined, but not across the edge of a period.
	lastStart := min(session.End, period.End-1)
	for c := k.cells.after(max(t-1, period.Start)); c != nil && c.Start <= lastStart; c = k.cells.after(c.End) {
		session, w.rows = Window{min(session.Start, c.Start), max(session.End, c.End)}, append(w.rows, c.row)
		first = cmp.Or(first, c)
		if c == k.cells.newest() {
			break
		}
	}
	return session, first
}

// mergeSessions leaves one cell, the first. It takes the fullest one's row, so
// that those values are neither copied nor stored again.
func (w *Windows) mergeSessions(k *keyState, first *cell, session Window) *cell {
	others, most := Window{first.End, session.End}, first.events
	for c := range k.cells.in(others) {
		first.events += c.events
		if c.events > most {
			first.row, c.row, most = c.row, first.row, c.events
		}
	}
	w.bytes -= w.bytesOf(first.row)
	w.table.storages.merge(first.row, w.rowsIn(k, others))
	w.bytes += w.bytesOf(first.row)
	w.dropCells(k, others)
	return k.cells.after(session.Start)
}

// closeSession fires the key's session that ends at end, if it has not grown
// since its timer was set, and expires it if that is due.
func (w *Windows) closeSession(k *keyState, end int64, emit func(*Result)) {
	due := k.fireAt == end
	if session, found := w.windowEnding(k, end); found {
		if due {
			w.fire(k, session, emit)
		}
		if w.hasExpired(end) {
			w.expire(k, session, end, emit)
		}
	}
	if due {
		k.fireAt = never
		if next := k.cells.after(end); next != nil {
			w.fireBy(k, next.End)
		}
	}
}

// absorbRecords drops the records of the smaller sessions that this one has
// taken in, and appends their windows to replaced.
func (w *Windows) absorbRecords(k *keyState, session Window, replaced []Window) []Window {
	for r := range k.recordsIn(session) {
		replaced = append(replaced, r.Window)
	}
	w.dropRecords(k, session)
	return replaced
}

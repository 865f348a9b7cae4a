package windowing

// closesPlainly reports a window that leaves nothing behind when it fires, and whose values are all numbers.
func (w *Windows) closesPlainly(window Window) bool {
	config := &w.plan.config
	return w.plan.plain && !config.OnExpiry && config.EmptyFor == 0 && w.lacking == nil && w.hasExpired(window.End) && w.table.isAllNumbers()
}

// closePlain is a quicker closeOnGrid for a window that closesPlainly. It looks at the key's cells
// once, and not at each step. It reports false if the key needs closeOnGrid after all.
func (w *Windows) closePlain(k *keyState, window, following Window, emit func(*Result)) bool {
	cells := k.cells.last
	if k.fireAt != window.End || k.emitted != nil || k.cells.earlier != nil || len(cells) == 0 || cells[0].Start < window.Start || cells[0].End > window.End {
		return false
	}
	result := &w.result
	result.Window, result.Key, result.Timing, result.Revision = window, k.key, OnTime, 0
	result.Replaces, result.lacking = result.Replaces[:0], result.lacking[:0]
	if len(cells) == 1 || cells[1].End > window.End {
		result.row = cells[0].row
	} else if !w.slideCursor(k, window) {
		w.loadValues(k, nil)
	}
	emit(result)
	if result.row == scratch {
		w.table.numbers.clear(scratch)
	}

	expired := 0
	for ; expired < len(cells) && cells[expired].End <= following.Start; expired++ {
		w.releaseCell(k, &cells[expired])
	}
	if expired > 0 {
		cells = cut(cells, 0, expired)
		k.cells.last = cells
	}
	if k.cursor != nil && (len(cells) == 0 || k.cursor.End <= following.Start) {
		w.dropCursor(k)
	}
	switch k.fireAt = never; {
	case len(cells) == 0:
	case cells[0].Start < following.End:
		w.fireNext(k, following.End)
	default:
		w.fireBy(k, w.plan.grid.after(cells[0].Start).End)
	}
	return true
}

// slideCursor is mergeWithCursor for a window that starts at the key's first cell, while the front stack lasts.
func (w *Windows) slideCursor(k *keyState, window Window) bool {
	c, cells, numbers := k.cursor, k.cells.last, w.table.numbers
	if c == nil || !c.serves(window, &cells[0]) {
		return false
	}
	for i := indexAfter(cells, c.End); i < len(cells) && cells[i].End <= window.End; i++ {
		numbers.combine(c.row, numbers.of(cells[i].row))
	}
	numbers.combine(scratch, numbers.of(cells[0].cache))
	numbers.combine(scratch, numbers.of(c.row))
	c.Window, w.cursorsUntil, w.result.row = window, max(w.cursorsUntil, window.End), scratch
	return true
}

// QuietUntil is a watermark below which nothing fires or expires, whatever events come that are on time now.
// Such events are then added alike, whether the watermark moves between them or only after the last.
//
// Deprecated: It serves only Tidemark's own packages.
func (w *Windows) QuietUntil() int64 {
	w.catchUp()
	plan := w.plan
	if plan.config.EarlyEvery != 0 || !plan.InRange(w.watermark) {
		return w.watermark
	}
	fires, expires := int64(never), w.expiring.Next()
	if plan.grid != nil {
		fires = plan.grid.after(w.watermark).End
	}
	if plan.config.Kind == Session {
		fires = min(fires, w.firing.Next(), w.watermark+int64(plan.config.Gap))
	}
	if expires < fires {
		fires = expires + min(int64(plan.config.AllowedLateness), fires-expires)
	}
	return plan.Reaches(fires)
}

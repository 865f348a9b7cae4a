package windowing

// Timing says why a result was emitted.
type Timing uint8

// The timings.
const (
	Early Timing = iota
	OnTime
	Correction
	Flush
	Final
)

// String is the timing's name in results.
func (t Timing) String() string {
	return [...]string{"early", "on_time", "correction", "flush", "final"}[t]
}

// Result is one emission of one window. It is borrowed for the call.
type Result struct {
	Window
	Key    string
	Timing Timing
	// Revision counts the window's results from 0.
	Revision int64
	// Replaces lists the emitted sessions that this one absorbed or outgrew.
	Replaces []Window

	// lacking has the indexes of the aggregates that are null because they are newer than an event of the window.
	lacking []int
	table   *table
	// countedRow has the counted accumulators, and row all the others.
	row, countedRow row
	// mergeCounted is set if countedRow is a summary. It replaces that with all the window's values.
	mergeCounted func()
}

// report emits a window, and keeps a record if it can emit again.
func (w *Windows) report(k *keyState, window Window, timing Timing, emit func(*Result)) {
	config, previous, result := &w.plan.config, k.recordOf(window), &w.result
	result.Window, result.Key, result.Timing, result.Revision = window, k.key, timing, 0
	result.Replaces = result.Replaces[:0]
	if previous != nil {
		result.Revision = previous.revision + 1
	} else if config.Kind == Session && k.emitted != nil {
		result.Replaces = w.absorbRecords(k, window, result.Replaces)
	}
	merged := w.loadValues(k, previous)
	emit(result)

	if timing != Final && (config.OnExpiry || !w.hasExpired(window.End)) {
		r := w.keepRecord(k, previous)
		if merged > 0 && w.plan.usesSummaries && (timing == OnTime || timing == Correction) && !w.hasExpired(window.End) {
			w.summarise(r, merged)
		}
	}
	if result.row == scratch {
		w.table.clear(scratch)
	}
}

// loadValues gives w.result its rows. If it had to merge cells for that, it says about how many.
func (w *Windows) loadValues(k *keyState, previous *record) (merged int) {
	result, groups := &w.result, &w.table.groups
	result.row, result.countedRow, result.mergeCounted = scratch, scratch, nil
	result.lacking = w.appendLacking(result.lacking[:0], k, result.Window)
	// A session's own cell starts afresh after a delta. A slice cannot, as other windows share it.
	if previous != nil && w.plan.config.Delta && w.plan.config.Kind != Session {
		result.row, result.countedRow = previous.row, previous.row
		return 0
	}
	if previous != nil && previous.cache != scratch {
		w.loadSummary(k, previous)
		return 0
	}
	cells, isAll := k.cells.firstRun(result.Window)
	switch {
	case len(cells) == 0:
		return 0
	case len(cells) == 1 && isAll:
		result.row, result.countedRow = cells[0].row, cells[0].row
		return 0
	case w.plan.usesCursors:
		w.mergeWithCursor(k, result.Window, &cells[0])
		result.countedRow = k.cursor.row
		if groups[listed] != nil {
			groups[listed].merge(scratch, w.rowsIn(k, result.Window))
		}
	default:
		w.table.storages.merge(scratch, w.rowsIn(k, result.Window))
	}
	return len(cells)
}

// keepRecord notes that w.result was emitted.
func (w *Windows) keepRecord(k *keyState, r *record) *record {
	config, window := &w.plan.config, w.result.Window
	if r == nil {
		w.bytes += w.recordBytes
		if w.recordsDeferred {
			return nil
		}
		r = k.insertRecord(record{Window: window})
		if config.Delta || w.journal != nil {
			r.row = w.table.take()
		}
	} else if config.Delta {
		w.renew(&r.row)
	}
	r.revision, r.events = w.result.Revision, w.eventsIn(k, window)
	w.journal.change(r.row, k, recordEntry, window.End)
	if config.Delta && config.Kind == Session {
		c := k.cells.after(window.Start)
		w.renew(&c.row)
		w.journal.change(c.row, k, cellEntry, window.Start)
	}
	return r
}

// renew swaps a row for an empty one.
func (w *Windows) renew(r *row) {
	w.release(*r)
	*r = w.table.take()
}

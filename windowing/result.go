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

	table *table
	row   row
}

// report emits a window, and keeps a record if it can emit again.
func (w *Windows) report(k *keyState, window Window, timing Timing, emit func(*Result)) {
	from, to := k.firstCellAfter(window.Start), k.firstCellAfter(window.End)
	config, cells, previous := &w.plan.config, k.cells[from:to], k.recordOf(window)
	result := &w.result
	result.Window, result.Key, result.Timing, result.Revision = window, k.key, timing, 0
	result.Replaces, result.table, result.row = result.Replaces[:0], &w.table, scratch
	if previous != nil {
		result.Revision = previous.revision + 1
	} else if config.Kind == Session && k.emitted != nil {
		result.Replaces = w.absorbRecords(k, window, result.Replaces)
	}

	// A session's own cell starts afresh after a delta. A slice cannot, as other windows share it.
	switch {
	case config.Delta && config.Kind != Session && previous != nil:
		result.row = previous.row
	case len(cells) == 1:
		result.row = cells[0].row
	case (timing == OnTime || timing == Flush) && w.plan.stacks && len(cells) > 1:
		w.table.merge(scratch, w.stacksFor(k, from, to))
	default:
		w.table.merge(scratch, w.rowsOf(cells))
	}
	emit(result)
	if result.row == scratch {
		w.table.clear(scratch)
	}

	if timing == Final || w.hasExpired(window.End) && !config.OnExpiry {
		return
	}
	if previous == nil {
		w.bytes += w.recordBytes
	}
	if previous == nil && w.recordsDeferred {
		return
	}
	if previous == nil {
		previous = k.insertRecord(record{Window: window})
		if config.Delta || w.journal != nil {
			previous.row = w.table.take()
		}
	} else if config.Delta {
		w.renew(&previous.row)
	}
	previous.revision, previous.events = result.Revision, countEvents(cells)
	w.journal.change(previous.row, k, recordEntry, window.End)
	if config.Delta && config.Kind == Session {
		w.renew(&cells[0].row)
		w.journal.change(cells[0].row, k, cellEntry, window.Start)
	}
}

// renew swaps a row for an empty one.
func (w *Windows) renew(r *row) {
	w.release(*r)
	*r = w.table.take()
}

package windowing

// A window that has fired emits again for each late event, and at its expiry.
// Its summary spares those results a merge of its cells. It holds the small
// aggregates whole, the number of distinct values, and the leaders of a top.
// Sketches and lists are too large to keep for each window, and are merged anew.
// A summary is a cache: it is never stored, and changes no result.

// A window with no more than this is quick to merge, and a summary would outweigh it.
const (
	fewCells = 8
	fewBytes = 4 << 10
)

// summarise follows a result that was merged from several cells.
func (w *Windows) summarise(r *record, cells int) {
	result := &w.result
	if cells <= fewCells && w.table.bytesOf(result.countedRow) <= fewBytes {
		return
	}
	r.cache = w.table.take()
	w.table.groups[small].merge(r.cache, append(w.rows[:0], result.row))
	for _, i := range w.table.members[counted] {
		w.table.columns[i].(counting).summarise(r.cache, result.countedRow)
	}
}

// loadSummary gives w.result its rows.
func (w *Windows) loadSummary(k *keyState, r *record) {
	result, groups := &w.result, &w.table.groups
	groups[small].merge(scratch, append(w.rows[:0], r.cache))
	if groups[sketched] != nil || groups[listed] != nil {
		rows := w.rowsIn(k, r.Window)
		groups[sketched].merge(scratch, rows)
		groups[listed].merge(scratch, rows)
	}
	if groups[counted] != nil {
		result.countedRow = r.cache
		result.mergeCounted = func() {
			groups[counted].merge(scratch, w.rowsIn(k, result.Window))
			result.countedRow, result.mergeCounted = scratch, nil
		}
	}
}

// addToSummaries follows a late event into its cell. Only windows that have fired have summaries.
func (w *Windows) addToSummaries(k *keyState, event addition, at moment) {
	summarised := w.summarised[:0]
	for r := range k.recordsHolding(event.Time, w.watermark) {
		if r.cache != scratch {
			summarised = append(summarised, *r)
		}
	}
	w.summarised = summarised
	if len(summarised) == 0 {
		return
	}
	// Merged from scratch, the summaries share one copy of a large first or last.
	w.table.addToGroup(small, scratch, event, at)
	w.rows = append(w.rows[:0], scratch)
	for _, r := range summarised {
		w.table.groups[small].merge(r.cache, w.rows)
	}
	w.table.clear(scratch)

	for _, i := range w.table.members[counted] {
		if value := &event.Values[i]; !value.IsZero() {
			w.countInSummaries(k, w.table.columns[i].(counting), value.json)
		}
	}
}

// countInSummaries tells each summary how often its window now holds a value.
func (w *Windows) countInSummaries(k *keyState, column counting, value []byte) {
	bags := column.elementBags()
	var occurrences movingSum
	if c := k.cursor; c != nil {
		occurrences = movingSum{c.Window, bags.countOf(c.row, value)}
	}
	for _, r := range w.summarised {
		count := occurrences.moveTo(k, r.Window, func(c *cell) int64 { return bags.countOf(c.row, value) })
		column.updateSummary(r.cache, value, count)
	}
}

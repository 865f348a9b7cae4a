package windowing

import (
	"slices"

	"example.com/tidemark/internal/store/wire"
)

// An event that came before an aggregate was added lacks a value for it. That aggregate
// is null in every window that holds such an event, since a part would pass for the whole.

// lacking has, for a key and an aggregate, a time within each cell that holds such an
// event, in order. A time stays right while sessions grow and merge. It is nearly always empty.
type lacking map[keyAndAggregate][]int64

type keyAndAggregate struct {
	key       *keyState
	aggregate int
}

func (l lacking) within(k *keyState, aggregate int, window Window) bool {
	times := l[keyAndAggregate{k, aggregate}]
	i, _ := slices.BinarySearch(times, window.Start)
	return i < len(times) && times[i] < window.End
}

func (w *Windows) markLacking(k *keyState, aggregate int, cell Window) {
	if w.lacking.within(k, aggregate, cell) {
		return
	}
	if w.lacking == nil {
		w.lacking = lacking{}
	}
	id := keyAndAggregate{k, aggregate}
	i, _ := slices.BinarySearch(w.lacking[id], cell.Start)
	w.lacking[id] = slices.Insert(w.lacking[id], i, cell.Start)
}

// dropLacking follows the expiry of a key's cells before a time.
func (w *Windows) dropLacking(k *keyState, before int64) {
	for aggregate := range w.table.columns {
		id := keyAndAggregate{k, aggregate}
		if i, _ := slices.BinarySearch(w.lacking[id], before); i < len(w.lacking[id]) {
			w.lacking[id] = w.lacking[id][i:]
		} else {
			delete(w.lacking, id)
		}
	}
	if len(w.lacking) == 0 {
		w.lacking = nil
	}
}

// appendLacking appends the aggregates that are null in a window.
func (w *Windows) appendLacking(aggregates []int, k *keyState, window Window) []int {
	if w.lacking == nil {
		return aggregates
	}
	for aggregate := range w.table.columns {
		if w.lacking.within(k, aggregate, window) {
			aggregates = append(aggregates, aggregate)
		}
	}
	return aggregates
}

// encodeLacking ends the stored value of a cell.
func (w *Windows) encodeLacking(out []byte, k *keyState, cell Window) []byte {
	for _, aggregate := range w.appendLacking(nil, k, cell) {
		out = wire.AppendInts(out, int64(aggregate))
	}
	return out
}

// WholeFrom is a time such that no window that starts at or after it holds an event
// that lacks the aggregate at an index. It is math.MinInt64 if no window does.
func (w *Windows) WholeFrom(aggregate int) int64 {
	from := int64(none)
	for id, times := range w.lacking {
		if id.aggregate != aggregate {
			continue
		}
		last := times[len(times)-1]
		if w.plan.config.Kind == Cumulative {
			from = max(from, w.plan.grid.lastEnd(last))
		} else {
			from = max(from, id.key.cells.after(last).End)
		}
	}
	return from
}

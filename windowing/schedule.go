package windowing

import "slices"

// queue stands in for the timers of the keys that one firing leaves due at the next.
// With overlapping windows that is nearly all of them, and they are in key order already.
type queue struct {
	end   int64
	turns []turn
}

func (q *queue) next() int64 {
	if len(q.turns) == 0 {
		return never
	}
	return q.end
}

// takeTurns takes the timers at end, and gives their keys in order.
func (w *Windows) takeTurns(end int64) []turn {
	turns := w.turns[:0]
	for w.firing.next() == end {
		turns = append(roomFor(1, turns), turn{group: w.firing.pop().group})
	}
	turns = slices.DeleteFunc(turns, func(t turn) bool { return t.group.fireAt != end })
	for w.hasExpired(end) && w.expiring.next() == end {
		if g := w.expiring.pop().group; !g.isEmpty() {
			turns = append(turns, turn{group: g})
		}
	}
	w.sort(turns)
	if w.queued.next() != end {
		return turns
	}
	all := mergeTurns(w.queued.turns, turns)
	clear(turns)
	w.queued.turns = turns[:0]
	return all
}

// fireNext is fireBy for a key that has just fired, and the end that follows on the grid.
// Nothing can fire between the two, so the queue holds the keys of one firing.
func (w *Windows) fireNext(g *group, end int64) {
	if end < g.fireAt {
		g.fireAt = end
		w.queued.end, w.queued.turns = end, append(roomFor(1, w.queued.turns), turn{group: g})
	}
}

// fireBy makes sure that the key is looked at when the watermark reaches end.
func (w *Windows) fireBy(g *group, end int64) {
	if end < g.fireAt {
		g.fireAt = end
		w.firing.push(timer{end, g})
	}
}

// withWindowsToCome yields keys by their timers, which lie nearer to the order of memory. It may repeat one.
func (w *Windows) withWindowsToCome(yield func(*group, Window) bool) {
	for _, t := range w.firing {
		if t.end == t.group.fireAt && !yield(t.group, allTime) {
			return
		}
	}
	for _, t := range w.queued.turns {
		if !yield(t.group, allTime) {
			return
		}
	}
}

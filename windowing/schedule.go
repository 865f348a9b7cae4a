package windowing

import (
	"slices"

	"example.com/tidemark/internal/timerheap"
)

// timer asks for a look at one key's window when the watermark reaches its end.
// Timers are never cancelled: one that finds nothing to do is dropped then.
type timer = timerheap.Timer[keyState]

type timers = timerheap.Heap[keyState]

// queue stands in for the timers of the keys that one firing leaves due at the next.
// With overlapping windows that is nearly all of them, and they are in key order already.
type queue struct {
	end  int64
	keys []firingKey
}

func (q *queue) next() int64 {
	if len(q.keys) == 0 {
		return never
	}
	return q.end
}

// takeDue takes the timers at end, and gives their keys in order.
func (w *Windows) takeDue(end int64) []firingKey {
	keys := w.due[:0]
	for w.firing.Next() == end {
		keys = append(roomFor(1, keys), firingKey{state: w.firing.Pop().State})
	}
	keys = slices.DeleteFunc(keys, func(t firingKey) bool { return t.state.fireAt != end })
	for w.hasExpired(end) && w.expiring.Next() == end {
		if k := w.expiring.Pop().State; !k.isEmpty() {
			keys = append(keys, firingKey{state: k})
		}
	}
	w.sort(keys)
	if w.queued.next() != end {
		return keys
	}
	all := mergeByKey(w.queued.keys, keys)
	clear(keys)
	w.queued.keys = keys[:0]
	return all
}

// fireNext is fireBy for a key that has just fired, and the end that follows on the grid.
// Nothing can fire between the two, so the queue holds the keys of one firing.
func (w *Windows) fireNext(k *keyState, end int64) {
	if end < k.fireAt {
		k.fireAt = end
		w.queued.end, w.queued.keys = end, append(roomFor(1, w.queued.keys), firingKeyOf(k))
	}
}

// fireBy makes sure that the key is looked at when the watermark reaches end.
func (w *Windows) fireBy(k *keyState, end int64) {
	if end < k.fireAt {
		k.fireAt = end
		w.firing.Push(timer{Due: end, State: k})
	}
}

// withWindowsToCome yields keys by their timers, which lie nearer to the order of memory. It may repeat one.
func (w *Windows) withWindowsToCome(yield func(*keyState, Window) bool) {
	for _, t := range w.firing {
		if t.Due == t.State.fireAt && !yield(t.State, allTime) {
			return
		}
	}
	for _, t := range w.queued.keys {
		if !yield(t.state, allTime) {
			return
		}
	}
}

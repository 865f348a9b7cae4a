package rowstore

import "slices"

// timers is a heap of entries by their due times. Each parent has four
// children, which share a cache line. With container/heap every comparison
// would be a call through an interface.
type timers []timed

const children = 4

// isDueBefore is a total order, so that timers go off alike after a restart.
func isDueBefore(a, b timed) bool {
	if a.time != b.time {
		return a.time < b.time
	}
	return breaksTie(a.entry, b.entry)
}

func breaksTie(a, b *Entry) bool {
	switch {
	case a.Time != b.Time:
		return a.Time < b.Time
	case a.Order() != b.Order():
		return a.Order() < b.Order()
	}
	return a.Key() < b.Key()
}

func (t *timers) add(e *Entry) {
	if e.due != Never {
		*t = append(*t, timed{})
		t.settle(len(*t)-1, timed{e.due, e})
	}
}

func (t *timers) remove(e *Entry) {
	if e.due == Never {
		return
	}
	end := len(*t) - 1
	moved := (*t)[end]
	*t = slices.Delete(*t, end, end+1)
	if moved.entry != e {
		t.settle(int(e.timer), moved)
	}
	if cap(*t) > 1<<14 && end < cap(*t)/8 {
		*t = slices.Clone(*t)
	}
}

func (t *timers) move(e *Entry, due int64) {
	if e.due != Never && due != Never {
		e.due = due
		t.settle(int(e.timer), timed{due, e})
		return
	}
	t.remove(e)
	e.due = due
	t.add(e)
}

// settle fills the hole at an index with a timer, which it moves up or down to its place.
func (t *timers) settle(hole int, timer timed) {
	heap := *t
	fill := func(from int) {
		heap[hole] = heap[from]
		heap[hole].entry.timer = int32(hole)
		hole = from
	}
	for hole > 0 && isDueBefore(timer, heap[(hole-1)/children]) {
		fill((hole - 1) / children)
	}
	for first := hole*children + 1; first < len(heap); first = hole*children + 1 {
		earliest := first
		for child := first + 1; child < min(first+children, len(heap)); child++ {
			if isDueBefore(heap[child], heap[earliest]) {
				earliest = child
			}
		}
		if !isDueBefore(heap[earliest], timer) {
			break
		}
		fill(earliest)
	}
	heap[hole] = timer
	timer.entry.timer = int32(hole)
}

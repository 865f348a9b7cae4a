// Package timerheap keeps timers by when they are due. container/heap would allocate for each push, and call a method for each comparison.
package timerheap

import (
	"math"
	"math/bits"
)

// Timer asks for a look at some state at a time.
type Timer[State any] struct {
	Due   int64
	State *State
}

// Heap has the timer that is due first at its start.
type Heap[State any] []Timer[State]

// children is the number that Pop compares. Four have half the cache misses of two on the way down.
const children = 4

// Next is when the first timer is due, or math.MaxInt64 if there is none.
func (h Heap[State]) Next() int64 {
	if len(h) == 0 {
		return math.MaxInt64
	}
	return h[0].Due
}

// Push adds a timer.
func (h *Heap[State]) Push(t Timer[State]) {
	if len(*h) == cap(*h) { // append would add only a quarter, and so copy a large heap many times.
		*h = append(make(Heap[State], 0, len(*h)*3/2+1), *h...)
	}
	*h = append(*h, t)
	heap, hole := *h, len(*h)-1
	for ; hole > 0 && heap[(hole-1)/children].Due > t.Due; hole = (hole - 1) / children {
		heap[hole] = heap[(hole-1)/children]
	}
	heap[hole] = t
}

// Pop takes the first timer of a heap that is not empty.
func (h *Heap[State]) Pop() Timer[State] {
	heap, size := *h, len(*h)-1
	first, moved := heap[0], heap[size]
	hole := 0
	for child := 1; child < size; child = children*hole + 1 {
		// The moved timer is still at size, and stands in for the children that are missing.
		others := min(child+2, size)
		others += isLess(heap[min(others+1, size)].Due, heap[others].Due)
		child += isLess(heap[child+1].Due, heap[child].Due)
		child += (others - child) * isLess(heap[others].Due, heap[child].Due)
		if heap[child].Due >= moved.Due {
			break
		}
		heap[hole], hole = heap[child], child
	}
	heap[hole], heap[size] = moved, Timer[State]{}
	*h = heap[:size]
	return first
}

// isLess is 1 or 0. It stands in for a branch that cannot be predicted.
func isLess(a, b int64) int {
	_, borrow := bits.Sub64(uint64(a)^1<<63, uint64(b)^1<<63, 0)
	return int(borrow)
}

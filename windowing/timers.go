package windowing

// timer asks for a look at one key's window when the watermark reaches its end.
// Timers are never cancelled: one that finds nothing to do is dropped then.
type timer struct {
	end   int64
	state *keyState
}

// timers is a heap by end. container/heap would allocate for each push.
type timers []timer

func (h timers) next() int64 {
	if len(h) == 0 {
		return never
	}
	return h[0].end
}

func (h *timers) push(t timer) {
	*h = append(roomFor(1, *h), t)
	heap, i := *h, len(*h)-1
	for ; i > 0 && heap[(i-1)/2].end > t.end; i = (i - 1) / 2 {
		heap[i] = heap[(i-1)/2]
	}
	heap[i] = t
}

func (h *timers) pop() timer {
	heap, size := *h, len(*h)-1
	first, moved := heap[0], heap[size]
	i := 0
	for child := 1; child < size; child = 2*i + 1 {
		if child+1 < size && heap[child+1].end < heap[child].end {
			child++
		}
		if heap[child].end >= moved.end {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i], heap[size] = moved, timer{}
	*h = heap[:size]
	return first
}

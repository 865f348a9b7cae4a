package over

// expiry is when to look at a partition. A new row does not move it, so the partition may be due later.
type expiry struct {
	due       int64
	partition *partition
}

// expiries is a heap. Pop gives nothing, since boxing an item would allocate.
type expiries []expiry

func (h expiries) Len() int           { return len(h) }
func (h expiries) Less(i, j int) bool { return h[i].due < h[j].due }
func (h expiries) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *expiries) Push(item any)     { *h = append(*h, item.(expiry)) }

func (h *expiries) Pop() any {
	end := len(*h) - 1
	(*h)[end], *h = expiry{}, (*h)[:end]
	return nil
}

// sinkFirst is heap.Fix for the first, without a call for each step. Every live partition takes it once in its lifetime.
func (h expiries) sinkFirst() {
	moved, i := h[0], 0
	for child := 1; child < len(h); child = 2*i + 1 {
		if child+1 < len(h) && h[child+1].due < h[child].due {
			child++
		}
		if h[child].due >= moved.due {
			break
		}
		h[i], i = h[child], child
	}
	h[i] = moved
}

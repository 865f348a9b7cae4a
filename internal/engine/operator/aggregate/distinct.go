package aggregate

import "example.com/tidemark/internal/expr"

// distinct gives another accumulator each value once.
type distinct struct {
	family  family
	bounded bool
	fresh   func() Accumulator
	inner   Accumulator
	counts  map[expr.Value]int
	// inOrder is the whole frame, for a function that depends on the order. When a
	// row leaves, its value's next row takes over, so such a function starts again.
	inOrder []expr.Value
	isStale bool
}

func (d *distinct) dependsOnOrder() bool { return d.family >= earliest && d.family <= listing }

func (d *distinct) Add(v expr.Value) bool {
	v = v.Clone()
	d.counts[v]++
	isNew := d.counts[v] == 1
	if isNew {
		d.inner.Add(v)
	}
	if d.dependsOnOrder() && (isNew || d.bounded) {
		d.inOrder = append(d.inOrder, v)
	}
	return isNew
}

func (d *distinct) Remove(v expr.Value) {
	d.counts[v.Clone()]-- // Assigning to a key stores that key.
	isGone := d.counts[v] == 0
	if isGone {
		delete(d.counts, v)
	}
	if d.dependsOnOrder() {
		d.inOrder, d.isStale = d.inOrder[1:], true
	} else if isGone {
		d.inner.Remove(v)
	}
}

func (d *distinct) Result() (expr.Value, error) {
	if d.isStale {
		seen := map[expr.Value]bool{}
		d.inner, d.isStale = d.fresh(), false
		for _, v := range d.inOrder {
			if !seen[v] {
				seen[v] = true
				d.inner.Add(v)
			}
		}
	}
	return d.inner.Result()
}

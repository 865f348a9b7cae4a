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
	bytes   int
}

// What a Go map takes for its first entry, and for each one beside its value.
const (
	mapBytes   = 360
	entryBytes = 40
)

func (d *distinct) Bytes() int { return mapBytes + d.bytes }

func (d *distinct) dependsOnOrder() bool { return d.family >= earliest && d.family <= listing }

func (d *distinct) Add(v expr.Value) bool {
	v = v.Clone()
	d.counts[v]++
	isNew := d.counts[v] == 1
	if isNew {
		d.bytes += entryBytes + valueBytes(v)
		d.inner.Add(v)
	}
	if d.dependsOnOrder() && (isNew || d.bounded) {
		d.bytes += 2 * valueBytes(v) // The inner accumulator may keep it too.
		d.inOrder = append(d.inOrder, v)
	}
	return isNew
}

func (d *distinct) Remove(v expr.Value) {
	d.counts[v.Clone()]-- // Assigning to a key stores that key.
	isGone := d.counts[v] == 0
	if isGone {
		d.bytes -= entryBytes + valueBytes(v)
		delete(d.counts, v)
	}
	if d.dependsOnOrder() {
		d.bytes -= 2 * valueBytes(v)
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

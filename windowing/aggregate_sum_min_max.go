package windowing

// operation is how an aggregate makes one number of two.
type operation uint8

const (
	total operation = iota
	lowest
	highest
)

func newSum(_ Aggregate, n *numbers) column { return new(n.reserve(total)) }
func newMin(_ Aggregate, n *numbers) column { return new(n.reserve(lowest)) }
func newMax(_ Aggregate, n *numbers) column { return new(n.reserve(highest)) }

func (c *number) add(r row, value *Value, _ moment) {
	into, op := c.at(r), c.numbers.operations[c.index]
	if other, fits := pack(value.number); fits {
		if both, ok := op.onPacked(*into, other); ok {
			*into = both
			return
		}
	}
	c.numbers.set(into, op.onDecimals(c.numbers.get(*into), value.number))
}

// combine takes a number for each of a row's. They may be another row's.
func (n *numbers) combine(r row, others []packed) {
	into := n.of(r)
	for i := combineSmall(into, others, n.operations, 0); i < len(into); i = combineSmall(into, others, n.operations, i+1) {
		n.set(&into[i], n.operations[i].onDecimals(n.get(into[i]), n.get(others[i])))
	}
}

// combineSmall goes from an index up to the first number that needs onDecimals. Its loop has no call, so it stays in registers.
func combineSmall(into, others []packed, operations []operation, i int) (next int) {
	others, operations = others[:len(into)], operations[:len(into)]
	for ; uint(i) < uint(len(into)); i++ {
		both, ok := operations[i].onPacked(into[i], others[i])
		if !ok {
			break
		}
		into[i] = both
	}
	return i
}

// onPacked is onDecimals for when integer arithmetic will do.
func (op operation) onPacked(a, b packed) (both packed, ok bool) {
	tag := b & wideTag
	if a&wideTag != tag || tag == wideTag {
		return a | b, b == 0 || a == 0 && tag != wideTag
	}
	switch op {
	case lowest:
		return min(a, b), true
	case highest:
		return max(a, b), true
	}
	both = a + b - tag
	return both, (both^a)&(both^b) >= 0 // Else it overflowed.
}

// onDecimals needs b to be a number; a may be none.
func (op operation) onDecimals(a, b Decimal) Decimal {
	if op == total || a.form == nil {
		return a.plus(b)
	}
	// The longer of 1.5 and 1.50 wins, so that the order of arrival cannot show.
	if order := b.compare(a); order == 0 && b.form.scale > a.form.scale || order != 0 && (order > 0) == (op == highest) {
		return b
	}
	return a
}

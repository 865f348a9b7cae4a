package windowing

type sums struct{ number }

func newSum(_ Aggregate, n *numbers) column { return &sums{n.reserve()} }

func (c *sums) add(r row, value *Value, _ moment) {
	if number, fits := pack(value.number); fits {
		c.fold(c.at(r), number)
	} else {
		c.addDecimal(c.at(r), value.number)
	}
}

func (c *sums) merge(into row, from []row) {
	total := c.at(into)
	for _, r := range from {
		c.fold(total, *c.at(r))
	}
}

func (c *sums) fold(total *packed, other packed) {
	addend := other - other.tag()
	switch sum := *total + addend; {
	case total.isLike(other) && (sum > *total) == (addend > 0):
		*total = sum
	case *total == 0 && other.tag() != wideTag:
		*total = other
	case other != 0:
		c.addDecimal(total, c.numbers.get(other))
	}
}

func (c *sums) addDecimal(total *packed, other Decimal) {
	c.numbers.set(total, c.numbers.get(*total).plus(other))
}

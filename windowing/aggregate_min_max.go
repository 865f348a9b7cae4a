package windowing

type extremes struct {
	number
	highest bool
}

func newMin(_ Aggregate, n *numbers) column { return &extremes{n.reserve(), false} }
func newMax(_ Aggregate, n *numbers) column { return &extremes{n.reserve(), true} }

func (c *extremes) add(r row, value *Value, _ moment) {
	if number, fits := pack(value.number); fits {
		c.fold(c.at(r), number)
	} else {
		c.offer(c.at(r), value.number)
	}
}

func (c *extremes) merge(into row, from []row) {
	best := c.at(into)
	for _, r := range from {
		c.fold(best, *c.at(r))
	}
}

func (c *extremes) fold(best *packed, other packed) {
	switch {
	case best.isLike(other) && c.highest:
		*best = max(*best, other)
	case best.isLike(other):
		*best = min(*best, other)
	case *best == 0 && other.tag() != wideTag:
		*best = other
	case other != 0:
		c.offer(best, c.numbers.get(other))
	}
}

func (c *extremes) offer(best *packed, other Decimal) {
	if *best == 0 || c.beats(other, c.numbers.get(*best)) {
		c.numbers.set(best, other)
	}
}

// beats prefers the longer of 1.5 and 1.50, so that the order of arrival cannot show.
func (c *extremes) beats(a, b Decimal) bool {
	if order := a.compare(b); order != 0 {
		return (order > 0) == c.highest
	}
	return a.form.scale > b.form.scale
}

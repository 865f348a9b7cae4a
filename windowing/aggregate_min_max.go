package windowing

type extremes struct {
	number
	highest bool
}

func newMin(_ Aggregate, n *numbers) column { return &extremes{n.reserve(), false} }
func newMax(_ Aggregate, n *numbers) column { return &extremes{n.reserve(), true} }

func (c *extremes) add(r row, value *Value, _ moment) { c.offer(c.at(r), value.number) }

func (c *extremes) merge(into row, from []row) {
	best := c.at(into)
	for _, r := range from {
		c.offer(best, *c.at(r))
	}
}

func (c *extremes) offer(best *Decimal, other Decimal) {
	switch {
	case best.form == other.form && c.highest:
		best.units = max(best.units, other.units)
	case best.form == other.form:
		best.units = min(best.units, other.units)
	case best.form == nil || other.form != nil && c.beats(other, *best):
		*best = other
	}
}

// beats prefers the longer of 1.5 and 1.50, so that the order of arrival cannot show.
func (c *extremes) beats(a, b Decimal) bool {
	if order := a.compare(b); order != 0 {
		return (order > 0) == c.highest
	}
	return a.form.scale > b.form.scale
}

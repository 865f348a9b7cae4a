package windowing

type extremes struct {
	decimals
	highest bool
}

func newMin(Aggregate) column { return &extremes{} }
func newMax(Aggregate) column { return &extremes{highest: true} }

func (c *extremes) add(r row, value *Value, _ moment) { c.at[r] = c.pick(c.at[r], value.number) }

func (c *extremes) merge(into row, from []row) {
	best := c.at[into]
	for _, r := range from {
		best = c.pick(best, c.at[r])
	}
	c.at[into] = best
}

func (c *extremes) pick(a, b Decimal) Decimal {
	if a.form != b.form {
		return c.pickRescaled(a, b)
	}
	if c.highest {
		return Decimal{max(a.units, b.units), a.form}
	}
	return Decimal{min(a.units, b.units), a.form}
}

func (c *extremes) pickRescaled(a, b Decimal) Decimal {
	if a.form == nil {
		return b
	}
	if b.form == nil {
		return a
	}
	// Of 1.5 and 1.50 the longer wins, so that the order of arrival cannot show.
	order := a.compare(b)
	if order == 0 && a.form.scale > b.form.scale || order != 0 && (order > 0) == c.highest {
		return a
	}
	return b
}

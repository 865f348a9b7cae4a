package windowing

type sums struct{ number }

func newSum(_ Aggregate, n *numbers) column { return &sums{n.reserve()} }

func (c *sums) add(r row, value *Value, _ moment) { c.at(r).add(value.number) }

func (c *sums) merge(into row, from []row) {
	total := c.at(into)
	for _, r := range from {
		total.add(*c.at(r))
	}
}

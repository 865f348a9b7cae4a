package windowing

type sums struct{ decimals }

func newSum(Aggregate) column { return &sums{} }

func (c *sums) add(r row, value *Value, _ moment) { c.at[r] = c.at[r].plus(value.number) }

func (c *sums) merge(into row, from []row) {
	total := c.at[into]
	for _, r := range from {
		total = total.plus(c.at[r])
	}
	c.at[into] = total
}

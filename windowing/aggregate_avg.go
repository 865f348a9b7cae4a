package windowing

import "example.com/tidemark/internal/store/wire"

type average struct {
	sum   Decimal
	count int64
}

type averages struct{ rows[average] }

func newAverage(Aggregate, *numbers) column { return &averages{} }

func (c *averages) add(r row, value *Value, _ moment) {
	c.at[r] = average{c.at[r].sum.plus(value.number), c.at[r].count + 1}
}

func (c *averages) merge(into row, from []row) {
	for _, r := range from {
		c.at[into] = average{c.at[into].sum.plus(c.at[r].sum), c.at[into].count + c.at[r].count}
	}
}

func (c *averages) bytesOf(r row) int { return c.at[r].sum.bytes() }

func (c *averages) decimal(r row) Decimal {
	if c.at[r].sum.IsNull() {
		return Decimal{}
	}
	return c.at[r].sum.dividedBy(c.at[r].count)
}

func (c *averages) render(out []byte, r row) []byte { return c.decimal(r).AppendJSON(out) }

func (c *averages) encode(out []byte, r row) []byte {
	return wire.AppendInts(c.at[r].sum.encode(out), c.at[r].count)
}

func (c *averages) decode(r row, in *wire.Reader) {
	c.at[r] = average{decodeDecimal(in), in.Int()}
	if c.at[r].count < 0 || (c.at[r].count == 0) != (c.at[r].sum.form == nil) {
		in.Fail()
	}
}

package windowing

import (
	"strconv"

	"example.com/tidemark/internal/wire"
)

type counts struct{ rows[int64] }

func newCount(Aggregate) column { return &counts{} }

func (c *counts) add(r row, _ *Value, _ moment) { c.at[r]++ }

func (c *counts) merge(into row, from []row) {
	total := c.at[into]
	for _, r := range from {
		total += c.at[r]
	}
	c.at[into] = total
}

func (c *counts) render(out []byte, r row) []byte { return strconv.AppendInt(out, c.at[r], 10) }
func (c *counts) encode(out []byte, r row) []byte { return wire.AppendInts(out, c.at[r]) }
func (c *counts) decode(r row, in *wire.Reader)   { c.at[r] = in.Int() }

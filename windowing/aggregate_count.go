package windowing

import (
	"strconv"

	"example.com/tidemark/internal/wire"
)

// counts uses only the units of its number.
type counts struct{ number }

const oneEvent packed = 1 << tagBits

func newCount(_ Aggregate, n *numbers) column { return &counts{n.reserve()} }

func (c *counts) add(r row, _ *Value, _ moment) { *c.at(r) += oneEvent }
func (c *counts) fold(total *packed, _ packed)  { *total += oneEvent }

func (c *counts) merge(into row, from []row) {
	total := c.at(into)
	for _, r := range from {
		*total += *c.at(r)
	}
}

func (c *counts) render(out []byte, r row) []byte { return strconv.AppendInt(out, c.at(r).units(), 10) }
func (c *counts) encode(out []byte, r row) []byte { return wire.AppendInts(out, c.at(r).units()) }
func (c *counts) decode(r row, in *wire.Reader)   { *c.at(r) = packed(in.Int()) * oneEvent }

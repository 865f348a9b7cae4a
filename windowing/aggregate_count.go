package windowing

import (
	"strconv"

	"example.com/tidemark/internal/store/wire"
)

// counts is a sum of packed numbers that have no tag.
type counts struct{ number }

const oneEvent packed = 1 << tagBits

func newCount(_ Aggregate, n *numbers) column { return &counts{n.reserve(total)} }

func (c *counts) add(r row, _ *Value, _ moment) { *c.at(r) += oneEvent }

func (c *counts) decimal(r row) Decimal           { return NewDecimal(c.at(r).units(), 0) }
func (c *counts) render(out []byte, r row) []byte { return strconv.AppendInt(out, c.at(r).units(), 10) }
func (c *counts) encode(out []byte, r row) []byte { return wire.AppendInts(out, c.at(r).units()) }
func (c *counts) decode(r row, in *wire.Reader)   { *c.at(r) = packed(in.Int()) * oneEvent }

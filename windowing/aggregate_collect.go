package windowing

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"
)

// lists names each element by its moment and then its value, so names sort in event order.
type lists struct {
	bags
	name []byte
	// longest is the most bytes that a list has had.
	longest int
}

const momentSize = 16

func newCollect(Aggregate, *numbers) column { return &lists{} }

func (c *lists) add(r row, value *Value, at moment) {
	c.name = binary.BigEndian.AppendUint64(c.name[:0], uint64(at.time)^1<<63)
	c.name = binary.BigEndian.AppendUint64(c.name, uint64(at.arrival))
	c.name = append(c.name, value.json...)
	addElement(&c.bags, r, c.name, 1)
	c.longest = max(c.longest, c.at[r].nameBytes)
}

// LongestLists is about the most bytes that Add has given to the collect aggregates of
// one slice or session. A result needs that much again, in one piece.
func (w *Windows) LongestLists() (bytes int64) {
	for _, c := range w.table.columns {
		if collect, ok := c.(*lists); ok {
			bytes += int64(collect.longest)
		}
	}
	return bytes
}

func (c *lists) growth(r row, value *Value, _ moment) int {
	return c.growthBy(r, momentSize+len(value.json))
}

func (c *lists) admit(merged []row, _ *Value, maxValues int) error {
	if maxValues != 0 && c.sizeOf(merged) >= maxValues {
		return tooManyValues(maxValues)
	}
	return nil
}

func (c *lists) list(r row) iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		ordered := slices.Clone(c.elementsOf(r))
		slices.SortFunc(ordered, func(a, b element) int { return strings.Compare(a.name, b.name) })
		for _, e := range ordered {
			if !yield(e.name[min(momentSize, len(e.name)):], 1) {
				return
			}
		}
	}
}

func (c *lists) render(out []byte, r row) []byte {
	if len(c.elementsOf(r)) == 0 {
		return append(out, "null"...)
	}
	// Growing by steps would leave several copies of a long list to the collector.
	out = append(slices.Grow(out, c.at[r].nameBytes), '[')
	for value := range c.list(r) {
		out = append(append(out, value...), ',')
	}
	return append(out[:len(out)-1], ']')
}

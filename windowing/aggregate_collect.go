package windowing

import (
	"encoding/binary"
	"slices"
	"strings"
)

// lists names each element by its moment and then its value, so names sort in event order.
type lists struct {
	bags
	name []byte
}

const momentSize = 16

func newCollect(Aggregate, *numbers) column { return &lists{} }

func (c *lists) add(r row, value *Value, at moment) {
	c.name = binary.BigEndian.AppendUint64(c.name[:0], uint64(at.time)^1<<63)
	c.name = binary.BigEndian.AppendUint64(c.name, uint64(at.arrival))
	c.name = append(c.name, value.json...)
	addElement(&c.bags, r, c.name, 1)
}

func (c *lists) admit(merged []row, _ *Value, maxValues int) error {
	if maxValues != 0 && c.sizeOf(merged) >= maxValues {
		return tooManyValues(maxValues)
	}
	return nil
}

func (c *lists) render(out []byte, r row) []byte {
	ordered := slices.Clone(c.elementsOf(r))
	if len(ordered) == 0 {
		return append(out, "null"...)
	}
	slices.SortFunc(ordered, func(a, b element) int { return strings.Compare(a.name, b.name) })
	out = append(out, '[')
	for _, e := range ordered {
		out = append(append(out, e.name[min(momentSize, len(e.name)):]...), ',')
	}
	return append(out[:len(out)-1], ']')
}

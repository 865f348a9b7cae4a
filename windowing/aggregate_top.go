package windowing

import (
	"iter"
	"strconv"
)

type tops struct {
	bags
	k int
}

func newTop(aggregate Aggregate, _ *numbers) column {
	return &tops{bags{storesCounts: true}, aggregate.K}
}

func (c *tops) leaders(r row) []element {
	b := c.at[r]
	if b == nil {
		return nil
	}
	if b.ranking == nil {
		b.ranking = newRanking(b)
	}
	return b.ranking.leaders(c.k)
}

// summarise keeps the leaders. A fired window's counts only rise, so no other
// value can pass them but by an event, which updateSummary is told of.
func (c *tops) summarise(into, from row) {
	leaders := c.leaders(from)
	c.clear(into)
	for _, e := range leaders {
		addElement(&c.bags, into, e.name, e.count)
	}
}

func (c *tops) updateSummary(r row, value []byte, occurrences int64) {
	addElement(&c.bags, r, value, occurrences-c.countOf(r, value))
	if len(c.elementsOf(r))/2 > c.k {
		c.summarise(r, r)
	}
}

func (c *tops) list(r row) iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for _, e := range c.leaders(r) {
			if !yield(e.name, e.count) {
				return
			}
		}
	}
}

func (c *tops) render(out []byte, r row) []byte {
	if len(c.elementsOf(r)) == 0 {
		return append(out, "null"...)
	}
	out = append(out, '[')
	for value, count := range c.list(r) {
		out = append(append(out, `{"value":`...), value...)
		out = strconv.AppendInt(append(out, `,"count":`...), count, 10)
		out = append(out, "},"...)
	}
	return append(out[:len(out)-1], ']')
}

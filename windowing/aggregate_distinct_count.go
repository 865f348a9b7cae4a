package windowing

import "strconv"

type distinctCounts struct{ bags }

func newDistinctCount(Aggregate, *numbers) column { return &distinctCounts{} }

func (c *distinctCounts) render(out []byte, r row) []byte {
	return strconv.AppendInt(out, int64(len(c.elementsOf(r))), 10)
}

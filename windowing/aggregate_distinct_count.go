package windowing

import "iter"

type distinctCounts struct{ bags }

func newDistinctCount(Aggregate, *numbers) column { return &distinctCounts{} }

func (c *distinctCounts) distinct(r row) int {
	if b := c.at[r]; b != nil {
		return len(b.elements) + b.omitted
	}
	return 0
}

func (c *distinctCounts) summarise(into, from row) { c.at[into] = &bag{omitted: c.distinct(from)} }

func (c *distinctCounts) updateSummary(r row, _ []byte, occurrences int64) {
	if occurrences == 1 {
		c.at[r].omitted++
	}
}

func (c *distinctCounts) decimal(r row) Decimal { return NewDecimal(int64(c.distinct(r)), 0) }

func (c *distinctCounts) render(out []byte, r row) []byte { return c.decimal(r).AppendJSON(out) }

func (c *distinctCounts) list(r row) iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		for _, e := range c.elementsOf(r) {
			if !yield(e.name, 1) {
				return
			}
		}
	}
}

package windowing

import "iter"

type distinctCounts struct{ bags }

func newDistinctCount(Aggregate, *numbers) column { return &distinctCounts{} }

func (c *distinctCounts) decimal(r row) Decimal { return NewDecimal(int64(len(c.elementsOf(r))), 0) }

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

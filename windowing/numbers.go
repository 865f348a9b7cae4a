package windowing

import "example.com/tidemark/internal/wire"

// numbers stores the aggregates that are one Decimal each. Those of a row lie
// side by side, so that an event costs one cache miss and not one for each.
type numbers struct {
	all   []Decimal
	width int
}

// number is one aggregate's place in each row.
type number struct {
	numbers *numbers
	index   int
}

// reserve is called before there are rows.
func (n *numbers) reserve() number {
	n.width++
	return number{n, n.width - 1}
}

func (n *numbers) of(r row) []Decimal { return n.all[int(r)*n.width:][:n.width] }

func (n *numbers) grow()       { n.all = append(n.all, make([]Decimal, n.width)...) }
func (n *numbers) clear(r row) { clear(n.of(r)) }

func (n *numbers) keep(kept []row) {
	all := make([]Decimal, 0, len(kept)*n.width)
	for _, old := range kept {
		all = append(all, n.of(old)...)
	}
	n.all = all
}

func (c *number) at(r row) *Decimal { return &c.numbers.all[int(r)*c.numbers.width+c.index] }

func (c *number) render(out []byte, r row) []byte { return c.at(r).AppendJSON(out) }
func (c *number) encode(out []byte, r row) []byte { return c.at(r).encode(out) }
func (c *number) decode(r row, in *wire.Reader)   { *c.at(r) = decodeDecimal(in) }

package windowing

import (
	"unsafe"

	"example.com/tidemark/internal/store/wire"
)

// numbers stores the aggregates that are one number each. Those of a row lie
// side by side, so that an event costs one cache miss and not one for each.
type numbers struct {
	all []packed
	// operations has one for each number of a row.
	operations []operation
	width      int
	// wide holds the numbers that cannot be packed. Each belongs to one of all, or is listed in unused.
	wide   []Decimal
	unused []int64
}

// number is one aggregate's place in each row.
type number struct {
	numbers *numbers
	index   int
}

// reserve is called before there are rows.
func (n *numbers) reserve(op operation) number {
	n.operations = append(n.operations, op)
	n.width++
	return number{n, n.width - 1}
}

func (n *numbers) of(r row) []packed { return n.all[int(r)*n.width:][:n.width] }

func (n *numbers) get(p packed) Decimal {
	if p.tag() == wideTag {
		return n.wide[p.units()]
	}
	return p.unpack()
}

func (n *numbers) set(p *packed, d Decimal) {
	n.drop(p)
	if d.form == nil {
		return
	}
	if small, fits := pack(d); fits {
		*p = small
		return
	}
	place := int64(len(n.wide))
	if last := len(n.unused) - 1; last >= 0 {
		place, n.unused = n.unused[last], n.unused[:last]
		n.wide[place] = d
	} else {
		n.wide = append(n.wide, d)
	}
	*p = packed(place<<tagBits | wideTag)
}

func (n *numbers) drop(p *packed) {
	if p.tag() == wideTag {
		n.wide[p.units()], n.unused = Decimal{}, append(n.unused, p.units())
	}
	*p = 0
}

func (n *numbers) grow() { n.all = append(roomFor(n.width, n.all), make([]packed, n.width)...) }

func (n *numbers) clear(r row) {
	all := n.of(r)
	for i := range all {
		n.drop(&all[i])
	}
}

// zero is clear for a row with no wide numbers.
func (n *numbers) zero(r row) { clear(n.of(r)) }

func (n *numbers) merge(into row, from []row) {
	for _, r := range from {
		n.combine(into, n.of(r))
	}
}

func (n *numbers) keep(kept []row) {
	old := *n
	*n = numbers{all: make([]packed, 0, len(kept)*n.width), operations: n.operations, width: n.width}
	for _, r := range kept {
		n.all = append(n.all, old.of(r)...)
	}
	for i, p := range n.all {
		if p.tag() == wideTag {
			n.all[i] = 0
			n.set(&n.all[i], old.get(p))
		}
	}
}

func (n *numbers) rowBytes() int { return n.width * int(unsafe.Sizeof(packed(0))) }

func (n *numbers) bytesOf(r row) (bytes int) {
	for _, p := range n.of(r) {
		if p.tag() == wideTag {
			bytes += int(unsafe.Sizeof(Decimal{})) + n.get(p).bytes()
		}
	}
	return bytes
}

func (c *number) at(r row) *packed      { return &c.numbers.all[int(r)*c.numbers.width+c.index] }
func (c *number) decimal(r row) Decimal { return c.numbers.get(*c.at(r)) }

func (c *number) render(out []byte, r row) []byte { return c.decimal(r).AppendJSON(out) }
func (c *number) encode(out []byte, r row) []byte { return c.decimal(r).encode(out) }
func (c *number) decode(r row, in *wire.Reader)   { c.numbers.set(c.at(r), decodeDecimal(in)) }

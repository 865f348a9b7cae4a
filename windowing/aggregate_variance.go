package windowing

import (
	"math/big"

	"example.com/tidemark/internal/store/wire"
)

// spread keeps exact sums. So the textbook formula, which cancels badly in
// floats, loses nothing here, and the order of merging cannot show.
type spread struct {
	count        int64
	sum, squares Decimal
}

func (s spread) plus(other spread) spread {
	return spread{s.count + other.count, s.sum.plus(other.sum), s.squares.plus(other.squares)}
}

// variance is (n·Σx² − (Σx)²) ÷ (n·(n − 1)), in units at a scale that is at least twice the sum's.
func (s spread) variance(scale int) (numerator, denominator *big.Int) {
	n := big.NewInt(s.count)
	numerator = s.squares.largeAt(scale)
	numerator.Mul(numerator, n).Sub(numerator, s.sum.squared().largeAt(scale))
	// Only damaged state gives a negative one, whose root would panic.
	return numerator.Abs(numerator), n.Mul(n, big.NewInt(s.count-1))
}

type spreads struct {
	rows[spread]
	// root makes it a standard deviation.
	root bool
}

func newVariance(Aggregate, *numbers) column { return &spreads{} }
func newStddev(Aggregate, *numbers) column   { return &spreads{root: true} }

func (c *spreads) add(r row, value *Value, _ moment) {
	c.at[r] = c.at[r].plus(spread{1, value.number, value.number.squared()})
}

func (c *spreads) merge(into row, from []row) {
	for _, r := range from {
		c.at[into] = c.at[into].plus(c.at[r])
	}
}

func (c *spreads) bytesOf(r row) int { return c.at[r].sum.bytes() + c.at[r].squares.bytes() }

// decimal rounds to extraDecimals more than the values have, or for a variance than their squares have.
func (c *spreads) decimal(r row) Decimal {
	s := c.at[r]
	if s.count < 2 {
		return Decimal{}
	}
	// Each branch finds the floor of twice the answer, from which (x + 1) ÷ 2 is the nearest whole number.
	var twice *big.Int
	scale := s.sum.form.scale + extraDecimals
	if c.root {
		numerator, denominator := s.variance(2 * scale)
		twice = numerator.Sqrt(numerator.Quo(numerator.Lsh(numerator, 2), denominator))
	} else {
		scale += s.sum.form.scale
		numerator, denominator := s.variance(scale)
		twice = numerator.Quo(numerator.Lsh(numerator, 1), denominator)
	}
	return fromLarge(twice.Rsh(twice.Add(twice, big.NewInt(1)), 1), scale).Trimmed()
}

func (c *spreads) render(out []byte, r row) []byte { return c.decimal(r).AppendJSON(out) }

func (c *spreads) encode(out []byte, r row) []byte {
	s := c.at[r]
	return s.squares.encode(s.sum.encode(wire.AppendInts(out, s.count)))
}

func (c *spreads) decode(r row, in *wire.Reader) {
	s := spread{in.Int(), decodeDecimal(in), decodeDecimalUpTo(2*maxScale, in)}
	switch {
	case s == spread{}:
	case s.count <= 0 || s.sum.IsNull() || s.squares.IsNull() || s.squares.form.scale != 2*s.sum.form.scale:
		in.Fail()
	default:
		c.at[r] = s
	}
}

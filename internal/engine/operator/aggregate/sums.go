package aggregate

import (
	"fmt"
	"math"
	"math/big"
	"strings"

	"example.com/tidemark/internal/expr"
)

// exact is a decimal of any size. Floats are summed as the decimals that spell
// them, so neither the order of the rows nor their leaving a frame can show.
type exact struct {
	units expr.Value
	scale int
}

// exactOf takes a finite number.
func exactOf(v expr.Value, t *expr.Type) exact {
	if !t.IsApproximate() {
		return exact{v, t.Scale}
	}
	units, scale := expr.FloatToUnits(v.Float())
	return exact{units, scale}
}

func (x exact) plus(y exact) exact {
	scale := max(x.scale, y.scale)
	return exact{expr.AddUnits(expr.Rescale(x.units, scale-x.scale), expr.Rescale(y.units, scale-y.scale)), scale}
}

func (x exact) times(y exact) exact {
	return exact{expr.MultiplyUnits(x.units, y.units), x.scale + y.scale}
}

func whole(n int64) exact { return exact{units: expr.IntValue(n)} }

// over is the float nearest to x ÷ divisor.
func (x exact) over(divisor exact) float64 {
	if divisor == whole(1) {
		return expr.UnitsToFloat(x.units, x.scale)
	}
	f, _ := new(big.Rat).SetFrac(x.units.Units(), expr.Rescale(divisor.units, x.scale).Units()).Float64()
	return f
}

// sums is the state of SUM, AVG, and the variances.
type sums struct {
	*sumsCall
	count        int64
	sum, squares exact
	// above counts Infinity, and below −Infinity. A NaN is in both.
	above, below int64
}

// sumsCall is what the sums of all partitions share.
type sumsCall struct {
	family        family
	name          string
	input, output expr.Type
}

func newSums(c *Call) *sums {
	return &sums{sumsCall: &sumsCall{family: c.family(), name: c.Name, input: c.Args[0].Type, output: c.Type}}
}

// beyond says which of the two counts a value belongs in. It is finite if in neither.
func beyond(v expr.Value, t *expr.Type) (above, below bool) {
	if !t.IsApproximate() {
		return false, false
	}
	return !(v.Float() <= math.MaxFloat64), !(v.Float() >= -math.MaxFloat64)
}

func (s *sums) Add(v expr.Value) bool {
	s.change(v, 1)
	return false
}

func (s *sums) Remove(v expr.Value) { s.change(v, -1) }

func (s *sums) change(v expr.Value, sign int64) {
	s.count += sign
	if s.changeSmall(v, sign) {
		return
	}
	above, below := beyond(v, &s.input)
	if above {
		s.above += sign
	}
	if below {
		s.below += sign
	}
	if above || below {
		return
	}
	x := exactOf(v, &s.input)
	signed := x.times(whole(sign))
	s.sum = s.sum.plus(signed)
	if s.family == spreading {
		s.squares = s.squares.plus(signed.times(x))
	}
}

func (s *sums) Summary() expr.Value {
	return expr.CompositeValue([]expr.Value{
		expr.IntValue(s.count), expr.IntValue(s.above), expr.IntValue(s.below),
		s.sum.units, expr.IntValue(int64(s.sum.scale)), s.squares.units, expr.IntValue(int64(s.squares.scale)),
	})
}

func (s *sums) Resume(summary expr.Value) bool {
	// The square of the smallest float has fewer digits after the point than this.
	const maxScale = 1000
	v := summary.Parts(nil)
	if len(v) != 7 || uint64(v[4].Int()) > maxScale || uint64(v[6].Int()) > maxScale {
		return false
	}
	s.count, s.above, s.below = v[0].Int(), v[1].Int(), v[2].Int()
	s.sum, s.squares = exact{v[3], int(v[4].Int())}, exact{v[5], int(v[6].Int())}
	return true
}

func (s *sums) Result() (expr.Value, error) {
	switch {
	case s.count == 0:
		return expr.Value{}, nil
	case s.above > 0 && s.below > 0 || s.family == spreading && s.above+s.below > 0:
		return expr.FloatValue(math.NaN()), nil
	case s.above > 0 || s.below > 0:
		return expr.FloatValue(math.Inf(int(s.above - s.below))), nil
	case s.isSmallDecimalSum():
		return s.sum.units, nil
	case s.family == summing:
		return s.quotient(s.sum, whole(1))
	case s.family == averaging:
		return s.quotient(s.sum, whole(s.count))
	}
	return s.spread()
}

// quotient divides by a whole number, as the result's type does.
func (s *sums) quotient(x, divisor exact) (expr.Value, error) {
	switch {
	case s.output.IsApproximate():
		return expr.FloatOfKind(x.over(divisor), s.output.Kind), nil
	case s.output.Kind == expr.Decimal:
		return expr.FitPrecision(expr.DivideUnits(x.units, divisor.units, s.output.Scale-x.scale), s.output.Precision), nil
	}
	v := expr.QuotientUnits(x.units, divisor.units)
	if !expr.FitsInteger(v, s.output.Kind) {
		return expr.Value{}, fmt.Errorf("%s is %s, which is out of the range of %s: CAST its argument to a wider type", s.name, v.Units(), s.output)
	}
	return v, nil
}

// spread is (Σx² − (Σx)² ÷ n) ÷ n, or ÷ (n − 1) for a sample, or the root of that.
func (s *sums) spread() (expr.Value, error) {
	n, freedom := whole(s.count), whole(s.count)
	if strings.HasSuffix(s.name, "_SAMP") {
		freedom = whole(s.count - 1)
	}
	if freedom == whole(0) {
		return expr.Value{}, nil
	}
	correction := s.sum.times(s.sum).times(whole(-1))
	numerator, denominator := s.squares.times(n).plus(correction), n.times(freedom)
	if s.output.IsInteger() {
		// Flink truncates at each division.
		numerator = s.squares.plus(exact{units: expr.QuotientUnits(correction.units, n.units)})
		numerator, denominator = exact{units: expr.QuotientUnits(numerator.units, freedom.units)}, whole(1)
	}
	if strings.HasPrefix(s.name, "VAR") {
		return s.quotient(numerator, denominator)
	}
	if s.output.IsApproximate() {
		return expr.FloatOfKind(math.Sqrt(numerator.over(denominator)), s.output.Kind), nil
	}
	// The root is found to one more digit than is needed, and rounded from that.
	scale := s.output.Scale + 1
	square := expr.QuotientUnits(expr.Rescale(numerator.units, 2*scale-numerator.scale), denominator.units).Units()
	root := exact{expr.UnitsValue(square.Sqrt(square.Abs(square))), scale}
	if s.output.IsInteger() {
		return s.quotient(root, whole(10))
	}
	return s.quotient(root, whole(1))
}

package windowing

import (
	"cmp"
	"math"
	"math/big"
	"math/bits"
)

// Decimal is an exact number, units ÷ 10^scale, that keeps its trailing zeros.
// The zero Decimal is no number, and is written as null.
type Decimal struct {
	units int64
	form  *form
}

// form sits behind a pointer to keep a Decimal at two words. Numbers that fit
// in units share smallForms.
type form struct {
	scale int
	large *big.Int // replaces units when set; never modified
}

const maxScale = MaxDigits + MaxExponent

// extraDecimals is how many decimals a division adds.
const extraDecimals = 16

// smallForms reaches the scale of a variance, which divides squares.
var smallForms = func() (forms [2*maxScale + extraDecimals + 1]form) {
	for scale := range forms {
		forms[scale].scale = scale
	}
	return forms
}()

var powersOfTen = func() (powers [19]int64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1] * 10
	}
	return powers
}()

func fromLarge(units *big.Int, scale int) Decimal {
	if units.IsInt64() {
		return Decimal{units.Int64(), &smallForms[scale]}
	}
	return Decimal{form: &form{scale: scale, large: units}}
}

func largePowerOfTen(exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}

// largeAt gives the units at a scale no lower than d's, for the caller to keep.
func (d Decimal) largeAt(scale int) *big.Int {
	units := d.form.large
	if units == nil {
		units = big.NewInt(d.units)
	}
	if scale == d.form.scale {
		return new(big.Int).Set(units)
	}
	factor := largePowerOfTen(scale - d.form.scale)
	return factor.Mul(factor, units)
}

// smallAt is largeAt for when the answer fits.
func (d Decimal) smallAt(scale int) (units int64, fits bool) {
	shift := scale - d.form.scale
	if d.form.large != nil || shift >= len(powersOfTen) {
		return 0, false
	}
	limit := math.MaxInt64 / powersOfTen[shift]
	return d.units * powersOfTen[shift], -limit <= d.units && d.units <= limit
}

func (d Decimal) plus(e Decimal) Decimal {
	if d.form == nil {
		return e
	}
	if e.form == nil {
		return d
	}
	scale := max(d.form.scale, e.form.scale)
	a, aFits := d.smallAt(scale)
	b, bFits := e.smallAt(scale)
	if sum := a + b; aFits && bFits && (sum > a) == (b > 0) {
		return Decimal{sum, &smallForms[scale]}
	}
	sum := d.largeAt(scale)
	return fromLarge(sum.Add(sum, e.largeAt(scale)), scale)
}

// compare orders two numbers by value.
func (d Decimal) compare(e Decimal) int {
	scale := max(d.form.scale, e.form.scale)
	a, aFits := d.smallAt(scale)
	b, bFits := e.smallAt(scale)
	if aFits && bFits {
		return cmp.Compare(a, b)
	}
	return d.largeAt(scale).Cmp(e.largeAt(scale))
}

// dividedBy rounds to the nearest number with 16 more decimals than d, and
// drops those of them that are trailing zeros.
func (d Decimal) dividedBy(count int64) Decimal {
	if quotient, fits := d.smallQuotient(count); fits {
		return quotient
	}
	scale := min(d.form.scale+extraDecimals, maxScale)
	units := d.largeAt(scale)
	units.Add(units, big.NewInt(int64(units.Sign())*(count/2)))
	return fromLarge(units.Quo(units, big.NewInt(count)), scale).trimmedTo(d.form.scale)
}

// smallQuotient is dividedBy with no allocation, for when the answer fits in an int64.
func (d Decimal) smallQuotient(count int64) (quotient Decimal, fits bool) {
	if d.form.large != nil || d.units == math.MinInt64 || d.form.scale+extraDecimals > maxScale {
		return Decimal{}, false
	}
	size := max(d.units, -d.units)
	high, low := bits.Mul64(uint64(size%count), uint64(powersOfTen[extraDecimals]))
	low, carry := bits.Add64(low, uint64(count/2), 0)
	rounded, _ := bits.Div64(high+carry, low, uint64(count))
	fraction := Decimal{int64(rounded), &smallForms[extraDecimals]}.Trimmed()
	shift := powersOfTen[fraction.form.scale]
	if size/count > (math.MaxInt64-fraction.units)/shift {
		return Decimal{}, false
	}
	units := (size/count*shift + fraction.units) * int64(cmp.Compare(d.units, 0))
	return Decimal{units, &smallForms[d.form.scale+fraction.form.scale]}, true
}

func (d Decimal) squared() Decimal {
	const largestRoot = 3_037_000_499 // of the largest int64
	if d.form.large == nil && -largestRoot <= d.units && d.units <= largestRoot {
		return Decimal{d.units * d.units, &smallForms[2*d.form.scale]}
	}
	units := d.largeAt(d.form.scale)
	return fromLarge(units.Mul(units, units), 2*d.form.scale)
}

// Trimmed drops the trailing zeros of the fraction, so that equal numbers have one spelling.
func (d Decimal) Trimmed() Decimal { return d.trimmedTo(0) }

func (d Decimal) trimmedTo(scale int) Decimal {
	for d.form != nil && d.form.scale > scale {
		if d.form.large != nil {
			tenth, rest := new(big.Int).QuoRem(d.form.large, big.NewInt(10), new(big.Int))
			if rest.Sign() != 0 {
				break
			}
			d = fromLarge(tenth, d.form.scale-1)
			continue
		}
		if d.units%10 != 0 {
			break
		}
		d = Decimal{d.units / 10, &smallForms[d.form.scale-1]}
	}
	return d
}

func (d Decimal) fraction() *big.Rat {
	return new(big.Rat).SetFrac(d.largeAt(d.form.scale), largePowerOfTen(d.form.scale))
}

// float may round twice. Stored quantile bins are numbered by it, so it cannot change.
func (d Decimal) float() float64 {
	if d.form.large == nil && d.form.scale < len(powersOfTen) {
		return float64(d.units) / float64(powersOfTen[d.form.scale])
	}
	nearest, _ := d.fraction().Float64()
	return nearest
}

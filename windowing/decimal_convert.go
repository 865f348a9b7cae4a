package windowing

import (
	"math/big"
	"strconv"
)

// NewDecimal is units ÷ 10^scale. It panics unless scale is from 0 to MaxDigits + MaxExponent.
func NewDecimal(units int64, scale int) Decimal {
	return Decimal{units, &smallForms[:maxScale+1][scale]}
}

// NewBigDecimal is NewDecimal for units of any size, which it copies.
func NewBigDecimal(units *big.Int, scale int) Decimal {
	return fromLarge(new(big.Int).Set(units), NewDecimal(0, scale).form.scale)
}

// IsNull reports whether d is no number.
func (d Decimal) IsNull() bool { return d.form == nil }

// Units gives the number as units ÷ 10^scale, unless it is null or its units pass an int64.
func (d Decimal) Units() (units int64, scale int, ok bool) {
	if d.form == nil || d.form.large != nil {
		return 0, 0, false
	}
	return d.units, d.form.scale, true
}

// BigUnits is Units for a number of any size. The units are the caller's to keep, and nil for null.
func (d Decimal) BigUnits() (units *big.Int, scale int) {
	if d.form == nil {
		return nil, 0
	}
	return d.largeAt(d.form.scale), d.form.scale
}

// Float64 is the nearest float64, an infinity past their range, and 0 for null.
func (d Decimal) Float64() float64 {
	const largestExact = 1 << 53
	if d.form == nil {
		return 0
	}
	if -largestExact <= d.units && d.units <= largestExact {
		return d.float()
	}
	// Converting the units and then dividing would round twice.
	var room [32]byte
	nearest, _ := strconv.ParseFloat(string(d.AppendJSON(room[:0])), 64)
	return nearest
}

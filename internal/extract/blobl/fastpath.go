package blobl

import (
	"math"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/shortnumber"
)

// maxShortNumber keeps the digits and the power of ten exact as floats, so their quotient is rounded as ParseFloat rounds.
const maxShortNumber = 15

// shortNumber reads a few digits with at most one point, and gives Other for any other text.
func shortNumber(text string) (Kind, expr.Value) {
	units, decimals, ok := shortnumber.Parse([]byte(text))
	if !ok || len(text) > maxShortNumber {
		return Other, expr.Value{}
	}
	if decimals == 0 {
		return Int, expr.IntValue(units)
	}
	return Float, expr.FloatValue(float64(units) / math.Pow10(decimals))
}

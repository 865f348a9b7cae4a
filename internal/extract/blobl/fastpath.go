package blobl

import (
	"math"

	"example.com/tidemark/internal/expr"
)

// maxShortNumber keeps the digits and the power of ten exact as floats, so their quotient is rounded as ParseFloat rounds.
const maxShortNumber = 15

// shortNumber reads a few digits with at most one point, and gives Other for any other text.
func shortNumber(text string) (Kind, expr.Value) {
	if len(text) == 0 || len(text) > maxShortNumber {
		return Other, expr.Value{}
	}
	units, decimals := int64(0), 0
	for i := range len(text) {
		switch c := text[i]; {
		case c-'0' <= 9:
			units = 10*units + int64(c-'0')
		case c == '.' && decimals == 0 && i < len(text)-1:
			decimals = len(text) - 1 - i
		default:
			return Other, expr.Value{}
		}
	}
	if decimals == 0 {
		return Int, expr.IntValue(units)
	}
	return Float, expr.FloatValue(float64(units) / math.Pow10(decimals))
}

package windowing

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"strconv"

	"example.com/tidemark/internal/shortnumber"
)

// Limits on one number. They cover every float64, and keep a short text such
// as 1e999999999 from filling the memory.
const (
	MaxDigits   = 400
	MaxExponent = 400
)

// Why ParseDecimal refuses a text.
var (
	ErrNotNumber   = errors.New("not a number")
	ErrNumberLimit = fmt.Errorf("past the limit of %d digits or an exponent of ±%d", MaxDigits, MaxExponent)
)

// ParseDecimal reads an optional sign, digits with an optional point, and an optional exponent.
func ParseDecimal(text []byte) (Decimal, error) {
	if units, scale, ok := shortnumber.Parse(text); ok {
		return Decimal{units, &smallForms[scale]}, nil
	}
	return parseAnyDecimal(text)
}

func parseAnyDecimal(text []byte) (Decimal, error) {
	negative := len(text) > 0 && text[0] == '-'
	if negative || len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	var units int64
	digits, point, end := 0, -1, 0
	for ; end < len(text); end++ {
		if digit := text[end] - '0'; digit <= 9 {
			units = units*10 + int64(digit)
			digits++
		} else if text[end] == '.' && point < 0 {
			point = end
		} else {
			break
		}
	}
	if digits == 0 {
		return Decimal{}, ErrNotNumber
	}
	scale := 0
	if point >= 0 {
		scale = end - point - 1
	}
	if negative {
		units = -units
	}
	fits := digits < len(powersOfTen)
	if end == len(text) && fits {
		return Decimal{units, &smallForms[scale]}, nil
	}
	exponent, err := parseExponent(text[end:])
	if err != nil {
		return Decimal{}, err
	}
	scale -= exponent
	if zeros := max(-scale, 0); digits+zeros < len(powersOfTen) {
		return Decimal{units * powersOfTen[zeros], &smallForms[scale+zeros]}, nil
	}
	return parseLong(negative, text[:end], scale)
}

// parseLong finishes a number that may not fit in an int64. Its scale may be negative.
func parseLong(negative bool, mantissa []byte, scale int) (Decimal, error) {
	whole, fraction, _ := bytes.Cut(mantissa, []byte{'.'})
	if len(whole)+len(fraction) > MaxDigits {
		return Decimal{}, ErrNumberLimit
	}
	units, _ := new(big.Int).SetString(string(whole)+string(fraction), 10)
	if negative {
		units.Neg(units)
	}
	if scale < 0 {
		return fromLarge(units.Mul(units, largePowerOfTen(-scale)), 0), nil
	}
	return fromLarge(units, scale), nil
}

func parseExponent(text []byte) (int, error) {
	if len(text) == 0 {
		return 0, nil
	}
	if text[0] != 'e' && text[0] != 'E' {
		return 0, ErrNotNumber
	}
	exponent, err := strconv.Atoi(string(text[1:]))
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, ErrNotNumber
	}
	if err != nil || exponent < -MaxExponent || exponent > MaxExponent {
		return 0, ErrNumberLimit
	}
	return exponent, nil
}

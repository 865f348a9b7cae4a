package windowing

import (
	"encoding/binary"
	"math/bits"
)

// AppendJSON appends the number in plain digits, with no exponent.
func (d Decimal) AppendJSON(out []byte) []byte {
	if d.form == nil {
		return append(out, "null"...)
	}
	if d.form.large != nil || d.form.scale >= len(powersOfTen) {
		return append(out, d.fraction().FloatString(d.form.scale)...)
	}
	rest := uint64(d.units)
	if d.units < 0 {
		out, rest = append(out, '-'), -rest
	}
	if rest < shortUnits && d.form.scale < shortDigits {
		return appendShort(out, rest, d.form.scale)
	}
	// Digits come last first, until there is one before the point.
	var text [len(powersOfTen) + 1]byte
	first := len(text)
	for decimals := d.form.scale; rest > 0 || decimals >= 0; decimals-- {
		if decimals == 0 && first < len(text) {
			first--
			text[first] = '.'
		}
		first--
		text[first], rest = '0'+byte(rest%10), rest/10
	}
	return append(out, text[first:]...)
}

// String is the text of AppendJSON.
func (d Decimal) String() string { return string(d.AppendJSON(nil)) }

// A short number has fewer units than shortUnits, and a scale below shortDigits.
const shortDigits, shortUnits = 8, 100_000_000

// appendShort writes up to eight digits with no loop, whose end the processor would mispredict.
func appendShort(out []byte, units uint64, scale int) []byte {
	digits := eightDigits(units)
	zeros := min(bits.TrailingZeros64(digits)/8, 7-scale)
	text := digits | 0x3030303030303030
	out = binary.LittleEndian.AppendUint64(out, text>>(8*zeros))[:len(out)+8-scale-zeros]
	if scale == 0 {
		return out
	}
	return binary.LittleEndian.AppendUint64(append(out, '.'), text>>(8*(8-scale)))[:len(out)+1+scale]
}

// eightDigits puts a digit in each byte, the first in the lowest. It splits the
// number in two, and then all the parts at once, twice, dividing by multiplying.
func eightDigits(number uint64) uint64 {
	fours := number/10_000 | number%10_000<<32
	hundreds := (fours * 10_486 >> 20) & 0x0000007f0000007f
	twos := hundreds | (fours-hundreds*100)<<16
	tens := (twos * 103 >> 10) & 0x000f000f000f000f
	return tens | (twos-tens*10)<<8
}

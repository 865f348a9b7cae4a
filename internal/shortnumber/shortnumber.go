// Package shortnumber reads and writes the commonest numbers, such as 1234 and 19.99, a word at a time.
// A loop over the digits costs more, since the processor mispredicts where it ends.
package shortnumber

import (
	"encoding/binary"
	"math/bits"
)

// MaxBytes is the length of the longest text that Parse reads, whose digits always fit an int64.
const MaxBytes = 18

const (
	ones  = 0x0101010101010101
	point = '.' ^ '0'
)

// Parse reads digits, with perhaps a point between two of them. The number is units ÷ 10^scale.
func Parse(text []byte) (units int64, scale int, ok bool) {
	size := uint(len(text))
	if size < 4 || size > 8 {
		return parseByByte(text)
	}
	// Two loads that overlap put the text at the end of a word, after zeros.
	start := 8 * (8 - size) & 63
	digits := uint64(binary.LittleEndian.Uint32(text)^ones>>32*'0')<<start | uint64(binary.LittleEndian.Uint32(text[size-4:])^ones>>32*'0')<<32
	if others := (digits | (digits + ones*(0x80-10))) & (ones << 7); others != 0 {
		at := uint(bits.TrailingZeros64(others)) & 56
		if others&(others-1) != 0 || byte(digits>>at) != point || at == start || at == 56 {
			return 0, 0, false
		}
		whole := digits & (1<<at - 1)
		digits, scale = digits^whole^point<<at|whole<<8, int(7-at/8)
	}
	pairs := (digits * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	fours := (pairs * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return int64(fours * (10_000<<32 + 1) >> 32), scale, true
}

func parseByByte(text []byte) (units int64, scale int, ok bool) {
	if len(text) == 0 || len(text) > MaxBytes {
		return 0, 0, false
	}
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			units = 10*units + int64(c-'0')
		case c == '.' && scale == 0 && i > 0 && i < len(text)-1:
			scale = len(text) - 1 - i
		default:
			return 0, 0, false
		}
	}
	return units, scale, true
}

package shortnumber

import (
	"encoding/binary"
	"math/bits"
)

// CanAppend reports that units ÷ 10^scale has at most eight digits. The scale is not negative.
func CanAppend(units uint64, scale int) bool { return units < 100_000_000 && scale < 8 }

// Append writes a number that CanAppend with no loop, whose end the processor would mispredict.
func Append(out []byte, units uint64, scale int) []byte {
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

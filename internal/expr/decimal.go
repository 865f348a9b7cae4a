package expr

import (
	"bytes"
	"cmp"
	"math"
	"math/big"
	"math/bits"
	"strconv"
)

// A DECIMAL is held as its units: the number times ten to its type's scale.
// Units that fit an int64 are held as an integer is, and take no allocation.
// Others are wide: number is their sign, and text their magnitude.

var powersOfTen = func() (powers [19]int64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 10 * powers[i-1]
	}
	return powers
}()

// bigPowersOfTen covers the scale of a product or a quotient of any two decimals.
var bigPowersOfTen = func() (powers [2*MaxPrecision + 1]*big.Int) {
	powers[0] = big.NewInt(1)
	for i := 1; i < len(powers); i++ {
		powers[i] = new(big.Int).Mul(powers[i-1], big.NewInt(10))
	}
	return powers
}()

// bigPowerOfTen must not be written to.
func bigPowerOfTen(exponent int) *big.Int {
	if exponent < len(bigPowersOfTen) {
		return bigPowersOfTen[exponent]
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}

// UnitsValue is the DECIMAL that has these units.
func UnitsValue(units *big.Int) Value {
	if units.IsInt64() {
		return IntValue(units.Int64())
	}
	return Value{int64(units.Sign()), borrowString(units.Bytes()), true}
}

// IsWide reports a DECIMAL whose units pass an int64. Those of any other are its Int.
func (v Value) IsWide() bool { return v.text != "" }

// Units are a DECIMAL's or an integer's, and are the caller's to keep.
func (v Value) Units() *big.Int {
	if !v.IsWide() {
		return big.NewInt(v.number)
	}
	units := new(big.Int).SetBytes(borrowBytes(v.text))
	if v.number < 0 {
		units.Neg(units)
	}
	return units
}

// FitPrecision is a DECIMAL, or as in Flink NULL if it has more digits than this.
func FitPrecision(v Value, precision int) Value {
	switch {
	case v.IsWide() && v.Units().CmpAbs(bigPowersOfTen[precision]) >= 0:
		return Value{}
	case precision < len(powersOfTen) && magnitude(v.number) >= uint64(powersOfTen[precision]):
		return Value{}
	}
	return v
}

// Rescale moves the point of a DECIMAL's units to the right by so many digits,
// or to the left if that is negative. Halves round away from zero.
func Rescale(v Value, digits int) Value {
	switch {
	case digits == 0:
		return v
	case digits < 0:
		return DivideUnits(v, IntValue(1), digits)
	case digits < len(powersOfTen):
		return MultiplyUnits(v, IntValue(powersOfTen[digits]))
	}
	return MultiplyUnits(v, UnitsValue(bigPowerOfTen(digits)))
}

func addInts(a, b int64) (sum int64, ok bool) {
	sum = a + b
	return sum, (sum^a)&(sum^b) >= 0
}

func subtractInts(a, b int64) (difference int64, ok bool) {
	difference = a - b
	return difference, (a^b)&(a^difference) >= 0
}

func multiplyInts(a, b int64) (product int64, ok bool) {
	high, low := bits.Mul64(magnitude(a), magnitude(b))
	product = a * b
	return product, high == 0 && (low <= math.MaxInt64 || low == 1<<63 && (a < 0) != (b < 0))
}

// AddUnits is the exact sum of two decimals of one scale.
func AddUnits(a, b Value) Value {
	if sum, ok := addInts(a.number, b.number); ok && !a.IsWide() && !b.IsWide() {
		return IntValue(sum)
	}
	units := a.Units()
	return UnitsValue(units.Add(units, b.Units()))
}

// negateUnits is a decimal with the other sign.
func negateUnits(v Value) Value { return MultiplyUnits(v, IntValue(-1)) }

// MultiplyUnits is the exact product, whose scale is the sum of the two.
func MultiplyUnits(a, b Value) Value {
	if product, ok := multiplyInts(a.number, b.number); ok && !a.IsWide() && !b.IsWide() {
		return IntValue(product)
	}
	units := a.Units()
	return UnitsValue(units.Mul(units, b.Units()))
}

// DivideUnits is a × 10^digits ÷ b, which must not be zero. Halves round away from zero.
func DivideUnits(a, b Value, digits int) Value {
	if quotient, ok := divideInts(a.number, b.number, digits); ok && !a.IsWide() && !b.IsWide() {
		return IntValue(quotient)
	}
	dividend, divisor := a.Units(), b.Units()
	if digits >= 0 {
		dividend.Mul(dividend, bigPowerOfTen(digits))
	} else {
		divisor.Mul(divisor, bigPowerOfTen(-digits))
	}
	away := big.NewInt(int64(dividend.Sign() * divisor.Sign()))
	quotient, remainder := dividend.QuoRem(dividend, divisor, new(big.Int))
	if remainder.Lsh(remainder, 1).CmpAbs(divisor) >= 0 {
		quotient.Add(quotient, away)
	}
	return UnitsValue(quotient)
}

func divideInts(a, b int64, digits int) (quotient int64, ok bool) {
	if max(digits, -digits) >= len(powersOfTen) {
		return 0, false
	}
	high, low := bits.Mul64(magnitude(a), uint64(powersOfTen[max(digits, 0)]))
	overflow, divisor := bits.Mul64(magnitude(b), uint64(powersOfTen[max(-digits, 0)]))
	if overflow != 0 || high >= divisor {
		return 0, false
	}
	whole, remainder := bits.Div64(high, low, divisor)
	if whole >= math.MaxInt64 {
		return 0, false
	}
	if remainder >= divisor-remainder {
		whole++
	}
	if (a < 0) != (b < 0) {
		return -int64(whole), true
	}
	return int64(whole), true
}

// remainderUnits has the sign of a. Both have one scale, and b is not zero.
func remainderUnits(a, b Value) Value {
	if !a.IsWide() && !b.IsWide() {
		return IntValue(a.number % b.number)
	}
	units := a.Units()
	return UnitsValue(units.Rem(units, b.Units()))
}

// QuotientUnits is a ÷ b, which must not be zero, truncated toward zero.
func QuotientUnits(a, b Value) Value {
	if !a.IsWide() && !b.IsWide() && b.number != -1 {
		return IntValue(a.number / b.number)
	}
	units := a.Units()
	return UnitsValue(units.Quo(units, b.Units()))
}

// truncateUnits drops so many digits, toward zero.
func truncateUnits(v Value, digits int) Value { return QuotientUnits(v, Rescale(IntValue(1), digits)) }

func compareUnits(a, b Value) int {
	if !a.IsWide() && !b.IsWide() {
		return cmp.Compare(a.number, b.number)
	}
	return a.Units().Cmp(b.Units())
}

// UnitsToFloat is the float nearest to a DECIMAL.
func UnitsToFloat(v Value, scale int) float64 {
	// Both are exact as floats, so their quotient is rounded once.
	if !v.IsWide() && (scale == 0 || magnitude(v.number) <= 1<<53 && scale < len(powersOfTen)) {
		return float64(v.number) / float64(powersOfTen[scale])
	}
	f, _ := new(big.Rat).SetFrac(v.Units(), bigPowerOfTen(scale)).Float64()
	return f
}

// FloatToUnits is the shortest decimal that reads back as f, which must be finite. Its scale is not negative.
func FloatToUnits(f float64) (units Value, scale int) {
	var buffer [32]byte
	units, scale, _ = parseUnits(strconv.AppendFloat(buffer[:0], f, 'e', -1, 64))
	return Rescale(units, max(-scale, 0)), max(scale, 0)
}

func appendDecimal(out []byte, v Value, scale int) []byte {
	var buffer [MaxPrecision + 2]byte
	digits := strconv.AppendUint(buffer[:0], magnitude(v.number), 10)
	if v.IsWide() {
		digits = bytes.TrimPrefix(v.Units().Append(nil, 10), []byte("-"))
	}
	if v.number < 0 {
		out = append(out, '-')
	}
	whole := len(digits) - scale
	if whole > 0 {
		out = append(out, digits[:whole]...)
	} else {
		out = append(out, '0')
	}
	if scale == 0 {
		return out
	}
	out = append(out, '.')
	for ; whole < 0; whole++ {
		out = append(out, '0')
	}
	return append(out, digits[whole:]...)
}

// maxNumberLength bounds a number's text and its exponent, so that 1e999999999 cannot fill the memory.
const maxNumberLength = 1000

// parseUnits reads a sign, digits with a point, and an exponent. The scale is negative for a number such as 1e3.
func parseUnits(text []byte) (units Value, scale int, ok bool) {
	isNegative := len(text) > 0 && text[0] == '-'
	if isNegative || len(text) > 0 && text[0] == '+' {
		text = text[1:]
	}
	var n int64
	count, point, end := 0, -1, 0
	for ; end < len(text); end++ {
		if digit := text[end] - '0'; digit <= 9 {
			n, count = n*10+int64(digit), count+1
		} else if text[end] == '.' && point < 0 {
			point = end
		} else {
			break
		}
	}
	if count == 0 || count > maxNumberLength {
		return Value{}, 0, false
	}
	if point >= 0 {
		scale = count - point
	}
	if end < len(text) {
		exponent, err := strconv.Atoi(string(text[end+1:]))
		if text[end]|0x20 != 'e' || err != nil || exponent > maxNumberLength || exponent < -maxNumberLength {
			return Value{}, 0, false
		}
		scale -= exponent
	}
	units = IntValue(n)
	if count >= len(powersOfTen) {
		wide, _ := new(big.Int).SetString(string(bytes.Replace(text[:end], []byte("."), nil, 1)), 10)
		units = UnitsValue(wide)
	}
	if isNegative {
		units = negateUnits(units)
	}
	return units, scale, true
}

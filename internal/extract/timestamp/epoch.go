package timestamp

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
)

type unit struct {
	format, name string
	// decimals is how many places of a fraction are whole nanoseconds.
	decimals int
}

var units = [...]unit{
	{"unix", "seconds", 9},
	{"unix_ms", "milliseconds", 6},
	{"unix_us", "microseconds", 3},
	{"unix_ns", "nanoseconds", 0},
}

var (
	errUnit = errors.New("its size does not tell what this number counts: set timestamp_format to unix, unix_ms, unix_us or unix_ns, " +
		"or to a pattern such as %Y%m%d")
	errDigitsOfDate = errors.New("it may be a date or milliseconds: set timestamp_format to %Y%m%d%H%M or unix_ms")
)

// epoch is a decimal number kept as digits, since a float would lose nanoseconds.
type epoch struct {
	negative        bool
	whole, fraction []byte
	exponent        int
}

func parseEpoch(text []byte) (number epoch, ok bool) {
	c := cursor{text: text}
	number.negative = c.take('-')
	if !number.negative {
		c.take('+')
	}
	number.whole = c.digits()
	if c.take('.') {
		number.fraction = c.digits()
	}
	if len(number.whole)+len(number.fraction) == 0 {
		return number, false
	}
	if c.take('e') || c.take('E') {
		// Past the range of an int32, ParseInt gives the nearest end, which serves as well.
		exponent, err := strconv.ParseInt(string(c.rest()), 10, 31)
		number.exponent = int(exponent)
		return number, !errors.Is(err, strconv.ErrSyntax)
	}
	return number, c.done()
}

func (e *epoch) digit(i int) uint64 {
	if i < len(e.whole) {
		return uint64(e.whole[i] - '0')
	}
	i -= len(e.whole)
	if i < len(e.fraction) {
		return uint64(e.fraction[i] - '0')
	}
	return 0
}

// leadingZeros also reports whether there is nothing else.
func (e *epoch) leadingZeros() (zeros int, all bool) {
	count := len(e.whole) + len(e.fraction)
	for zeros < count && e.digit(zeros) == 0 {
		zeros++
	}
	return zeros, zeros == count
}

// in rounds down to a nanosecond, so that a stamp stays in its window.
func (e *epoch) in(u *unit) (int64, error) {
	first, isZero := e.leadingZeros()
	if isZero {
		return 0, nil
	}
	point := len(e.whole) + e.exponent + u.decimals
	if point-first > 19 {
		return 0, errRange
	}
	var nanos uint64
	whole := e.whole[:max(0, min(point, len(e.whole)))]
	for _, digit := range whole {
		nanos = nanos*10 + uint64(digit-'0')
	}
	for i := len(whole); i < point; i++ {
		nanos = nanos*10 + e.digit(i)
	}
	if !e.negative {
		if nanos > math.MaxInt64 {
			return 0, errRange
		}
		return int64(nanos), nil
	}
	for i := max(point, first); i < len(e.whole)+len(e.fraction); i++ {
		if e.digit(i) != 0 {
			nanos++
			break
		}
	}
	if nanos > 1<<63 {
		return 0, errRange
	}
	return int64(-nanos), nil
}

// likelyUnit is the unit that puts the number over three years from 1970 and
// within about three centuries of it. At most one does.
func (e *epoch) likelyUnit() *unit {
	zeros, isZero := e.leadingZeros()
	for i := range units {
		if digits := len(e.whole) - zeros + e.exponent + units[i].decimals; !isZero && (digits == 18 || digits == 19) {
			return &units[i]
		}
	}
	return nil
}

func (e *epoch) bySize() (int64, error) {
	u := e.likelyUnit()
	if u == nil {
		return 0, errUnit
	}
	const minutes = "200601021504"
	if len(e.whole) == len(minutes) && e.whole[0] <= '2' && !e.negative {
		if t, err := time.Parse(minutes, string(e.whole)); err == nil && t.Year() >= 1900 && t.Year() < 2100 {
			return 0, errDigitsOfDate
		}
	}
	return e.in(u)
}

func (u *unit) parse(text []byte) (int64, error) {
	number, ok := parseEpoch(text)
	if !ok {
		return 0, fmt.Errorf("not a number of %s, which timestamp_format: %s expects", u.name, u.format)
	}
	nanos, err := number.in(u)
	if err != nil {
		return 0, fmt.Errorf("as %s it is %w%s", u.name, err, u.advice(&number))
	}
	return nanos, nil
}

func (u *unit) advice(number *epoch) string {
	if likely := number.likelyUnit(); likely != nil && likely != u {
		return fmt.Sprintf("; it looks like %s: set timestamp_format: %s", likely.name, likely.format)
	}
	return "; check timestamp_format"
}

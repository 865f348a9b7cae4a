package timestamp

import (
	"bytes"
	"fmt"
	"math"
	"time"
)

const (
	year = int64(365 * 24 * time.Hour)
	// coarsestDecimals is the precision, as a power of ten in nanoseconds, from which a stamp is called rounded: 1,000 seconds.
	coarsestDecimals = 12
)

// Suspects quickly tells whether Suspicion may have something to say about a stamp that f has read.
func (f *Format) Suspects(text []byte, nanos int64) bool {
	switch size := len(text); {
	case f.pattern != nil || f.foreign != nil:
		return false
	case f.unit != nil && nanos >= 0 && nanos < year:
		return true
	case size > 4 && (text[size-3]|0x20 == 'e' || text[size-4]|0x20 == 'e'):
		return true
	default:
		// Ticks of 100 ns read as the 1970s or 1990, and the digits of a date and hour as after 2030.
		return f.unit == nil && (size == 18 && nanos < 22*year || size == 10 && nanos > 60*year)
	}
}

// Suspicion gives the likelier reading of a stamp that f has read, or else nothing.
func (f *Format) Suspicion(text []byte, nanos int64) string {
	text = bytes.TrimSpace(text)
	number, isNumber := parseEpoch(text)
	if !isNumber {
		return ""
	}
	u := f.unit
	if u == nil {
		u = number.likelyUnit()
	} else if nanos >= 0 && nanos < year {
		return fmt.Sprintf("as %s it falls in 1970%s", u.name, u.advice(&number))
	}
	if decimals := number.exponent - len(number.fraction) + u.decimals; decimals >= coarsestDecimals {
		return fmt.Sprintf("it has lost digits, as when a spreadsheet saves a long number, and may be off by %s: export it again with that column as text",
			time.Duration(math.Pow10(min(decimals, 18))/2))
	}
	asRead := fmt.Sprintf("it is read as %s since 1970, which is %s, but ", u.name, minuteOf(nanos))
	if hour, err := time.Parse("2006010215", string(text)); err == nil && isRecent(hour) {
		return asRead + fmt.Sprintf(`as a date and hour it is %s: for that, set timestamp_format: "%%Y%%m%%d%%H"`, minuteOf(hour.UnixNano()))
	}
	if other := foreignReading(text); other != "" {
		return asRead + other
	}
	return ""
}

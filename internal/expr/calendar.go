package expr

import (
	"errors"
	"math"
	"time"
)

const (
	millisecond = int64(time.Millisecond)
	second      = int64(time.Second)
	minute      = int64(time.Minute)
	hour        = int64(time.Hour)
	day         = 24 * hour
)

var (
	errTimestampRange = errors.New("the timestamp is outside the years 1678 to 2261")
	errDateRange      = errors.New("the date is outside the years 0 to 9999")
)

func floorDiv(a, b int64) int64 { return a/b + a%b>>63 }
func floorMod(a, b int64) int64 { return a%b + a%b>>63&b }

// WallClock is what the clock of a zone shows at an instant, as a TIMESTAMP. A nil zone is UTC.
func WallClock(instant int64, zone *time.Location) int64 {
	if zone == nil || zone == time.UTC {
		return instant
	}
	return instant + offsetAt(instant, zone)
}

func offsetAt(instant int64, zone *time.Location) int64 {
	_, offset := time.Unix(0, instant).In(zone).Zone()
	return int64(offset) * second
}

// instantOf undoes WallClock. As in Java, a time that is shown twice is the
// earlier, and one that is skipped moves on by the length of the gap.
func instantOf(wall int64, zone *time.Location) int64 {
	if zone == nil || zone == time.UTC {
		return wall
	}
	before, after := wall-offsetAt(wall-day, zone), wall-offsetAt(wall+day, zone)
	if WallClock(before, zone) != wall && WallClock(after, zone) == wall {
		return after
	}
	return before
}

func dateOf(days int64) time.Time { return time.Unix(days*(day/second), 0).UTC() }

func daysOf(year int, month time.Month, dayOfMonth int) int64 {
	return time.Date(year, month, dayOfMonth, 0, 0, 0, 0, time.UTC).Unix() / (day / second)
}

// addMonths keeps the day of the month, or takes the last if the month is too short.
func addMonths(days, months int64) int64 {
	year, month, dayOfMonth := dateOf(days).Date()
	const outOfAnyRange = 20_000 * 12
	month += time.Month(max(min(months, outOfAnyRange), -outOfAnyRange))
	return min(daysOf(year, month, dayOfMonth), daysOf(year, month+1, 0))
}

var firstDate, lastDate = daysOf(0, 1, 1), daysOf(9999, 12, 31)

func dateValue(days int64) (Value, error) {
	if days < firstDate || days > lastDate {
		return Value{}, errDateRange
	}
	return IntValue(days), nil
}

// timestampValue leaves room at both ends of an int64, so that no zone's offset can overflow.
func timestampValue(nanos int64, ok bool) (Value, error) {
	if !ok || magnitude(nanos) > uint64(math.MaxInt64-2*day) {
		return Value{}, errTimestampRange
	}
	return IntValue(nanos), nil
}

func timestampOn(days, clock int64) (Value, error) {
	midnight, inRange := multiplyInts(days, day)
	nanos, ok := addInts(midnight, clock)
	return timestampValue(nanos, inRange && ok)
}

// truncateTime drops the digits after the second that are beyond a precision.
func truncateTime(nanos int64, precision int) int64 {
	if precision == 3 {
		return nanos - floorMod(nanos, millisecond) // A constant divisor is several times as quick.
	}
	return nanos - floorMod(nanos, powersOfTen[9-precision])
}

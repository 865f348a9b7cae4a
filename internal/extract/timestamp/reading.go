package timestamp

import (
	"bytes"
	"errors"
	"fmt"
	"time"
)

const (
	secondsPerHour = 3600
	secondsPerDay  = 24 * secondsPerHour
)

var errNoZone = errors.New("it has no zone, so it may be UTC or the time in window.timezone: set timestamp_timezone")

// abbreviations holds the offsets, in hours, of the names that mean one thing
// the world over. CST, IST, BST and PST, among others, do not.
var abbreviations = map[string]float64{
	"WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "WAT": 1, "CAT": 2, "SAST": 2, "EAT": 3,
	"HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AWST": 8, "ACST": 9.5, "ACDT": 10.5, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
	"EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PDT": -7, "AKST": -9, "AKDT": -8, "HST": -10,
}

func isUniversal(name []byte) bool {
	if len(name) == 1 {
		return name[0]|0x20 == 'z'
	}
	return bytes.EqualFold(name, []byte("UTC")) || bytes.EqualFold(name, []byte("GMT")) || string(name) == "UT"
}

// reading is what a clock and a calendar showed, and what the stamp says of their zone.
type reading struct {
	year, month, day, hour, minute, second, nanos int

	hasOffset bool
	offset    int // seconds east of UTC
	zoneName  []byte
}

func (r *reading) instant(zone *time.Location) (int64, error) {
	endOfDay := r.hour == 24 && r.minute == 0 && r.second == 0 && r.nanos == 0
	if !isDate(r.year, r.month, r.day) || r.hour > 23 && !endOfDay || r.minute > 59 || r.second > 60 {
		return 0, errDate
	}
	wall := wallSeconds(r.year, r.month, r.day, r.hour, r.minute, r.second)
	offset := r.offset
	if !r.hasOffset {
		var err error
		offset, err = offsetAt(wall, r.zoneName, zone)
		if err != nil {
			return 0, err
		}
	}
	seconds := wall - int64(offset)
	if r.second == 60 {
		// Unix time has no room for a leap second, so it becomes the last instant of its minute.
		if seconds%secondsPerHour != 0 {
			return 0, errDate
		}
		return join(seconds-1, int64(time.Second-1))
	}
	return join(seconds, int64(r.nanos))
}

var monthLengths = [...]int{31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func isDate(year, month, day int) bool {
	return uint(month-1) < 12 && day >= 1 &&
		(day <= monthLengths[month-1] || day == 29 && year%4 == 0 && (year%100 != 0 || year%400 == 0))
}

// wallSeconds is time.Date(..., time.UTC).Unix() for a valid date, at a fraction of the cost.
func wallSeconds(year, month, day, hour, minute, second int) int64 {
	// Years start in March, so a leap day is the last, and 400 years early, so none is negative.
	y, m := uint32(year+400), uint32(month)
	if m < 3 {
		y, m = y-1, m+12
	}
	const daysToEpoch = 865_566
	days := int64(365*y+y/4-y/100+y/400+(153*(m-3)+2)/5) + int64(day) - daysToEpoch
	return days*secondsPerDay + int64(hour*secondsPerHour+minute*60+second)
}

// offsetAt finds the offset of a clock that shows wall, under the abbreviation name if there is one.
// time.Date cannot serve: it does not say which of two occurrences it picks.
func offsetAt(wall int64, name []byte, zone *time.Location) (int, error) {
	if len(name) == 0 && zone == time.UTC {
		return 0, nil
	}
	if zone != nil {
		at := func(seconds int64) (string, int) { return time.Unix(seconds, 0).In(zone).Zone() }
		_, before := at(wall - secondsPerDay)
		_, after := at(wall + secondsPerDay)
		// A time repeats when the offset falls, so the earlier offset is the first occurrence.
		for _, offset := range [...]int{before, after} {
			if actualName, actual := at(wall - int64(offset)); actual == offset && (len(name) == 0 || actualName == string(name)) {
				return offset, nil
			}
		}
		if len(name) == 0 {
			return before, nil // a skipped time, from a clock that was not yet put forward
		}
	}
	if len(name) == 0 {
		return 0, errNoZone
	}
	if hours, ok := abbreviations[string(name)]; ok {
		return int(hours * secondsPerHour), nil
	}
	return 0, fmt.Errorf("the zone %.8q is ambiguous or unknown: set timestamp_timezone to a zone that uses it on that date, such as America/Chicago for CST", string(name))
}

// Package timestamp reads timestamps as nanoseconds since the Unix epoch. It takes
// only what has one reading, and says which setting would settle the rest.
package timestamp

import (
	"bytes"
	"errors"
	"math"
	"time"
)

var (
	errRange = errors.New("outside the range of times, which is the years 1678 to 2261")
	errDate  = errors.New("no such date or time of day")
	errShape = errors.New("not a timestamp with one reading: set timestamp_format to its strftime pattern, such as %d/%m/%Y %H:%M:%S")
	errWords = errors.New("not a timestamp, since it has no digit: if its row is a total, a note or a repeated header, remove that row; if not, check the field, or set timestamp_format")
)

// Format reads the stamps of one timestamp_format. It is safe for concurrent use.
type Format struct {
	zone    *time.Location
	unit    *unit
	foreign *foreignEpoch
	pattern *pattern
}

// NewFormat takes auto, one of NumericFormats or a strftime pattern.
// Stamps without a zone are read in zone, and refused when it is nil.
func NewFormat(format string, zone *time.Location) (*Format, error) {
	if format == "auto" || format == "" {
		return Auto(zone), nil
	}
	for i := range units {
		if units[i].format == format {
			return &Format{unit: &units[i]}, nil
		}
	}
	for i := range foreignEpochs {
		if foreignEpochs[i].format == format {
			return &Format{zone: zone, foreign: &foreignEpochs[i]}, nil
		}
	}
	compiled, err := compilePattern(format)
	if err != nil {
		return nil, err
	}
	return &Format{zone: zone, pattern: compiled}, nil
}

// Auto is the format auto.
func Auto(zone *time.Location) *Format { return &Format{zone: zone} }

// Parse reads a stamp, given as text or as the digits of a number.
// An error gives the cause, and leaves it to the caller to quote the text.
func (f *Format) Parse(text []byte) (int64, error) {
	switch {
	case f.unit != nil:
		return f.unit.parse(bytes.TrimSpace(text))
	case f.foreign != nil:
		return f.foreign.parse(bytes.TrimSpace(text), f.zone)
	case f.pattern != nil:
		return f.pattern.parse(string(bytes.TrimSpace(text)), f.zone)
	}
	if nanos, ok := parseCommon(text, f.zone == time.UTC); ok {
		return nanos, nil
	}
	text = bytes.TrimSpace(text)
	if number, ok := parseEpoch(text); ok {
		nanos, err := number.bySize()
		if errors.Is(err, errUnit) {
			if other := foreignReading(text); other != "" {
				return 0, errors.New("it is too small to count from 1970, but " + other)
			}
		}
		return nanos, err
	}
	return parseWritten(text, f.zone)
}

// FromTime converts a time, unless it is out of range.
func FromTime(t time.Time) (int64, error) { return join(t.Unix(), int64(t.Nanosecond())) }

// join adds a fraction, from zero to just under a second, to whole seconds.
func join(seconds, nanos int64) (int64, error) {
	const last, first = math.MaxInt64 / int64(time.Second), math.MinInt64/int64(time.Second) - 1
	total := seconds*int64(time.Second) + nanos
	if seconds < first || seconds > last || (total < 0) != (seconds < 0) {
		return 0, errRange
	}
	return total, nil
}

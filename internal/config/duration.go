package config

import (
	"errors"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"example.com/tidemark/windowing"
)

var (
	durationTerm = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([^\d.]*)`)
	calendarUnit = regexp.MustCompile(`^\+?(\d+)(w|mo)$`)

	errNotDuration = errors.New("is not a duration: write a number and a unit (ns, us, ms, s, m, h, d or w), such as 30s or 1d12h")
	errTooLong     = errors.New("is over the limit of 50 years: shorten it")
)

// ParseDuration reads a duration as Go does, and also takes d for 24 hours and w for 7 days.
// An error is worded to follow the text that caused it.
func ParseDuration(text string) (time.Duration, error) {
	rest, negative := strings.CutPrefix(text, "-")
	if !negative {
		rest = strings.TrimPrefix(rest, "+")
	}
	if rest == "0" {
		return 0, nil
	}
	var total time.Duration
	for more := true; more; more = rest != "" {
		term := durationTerm.FindStringSubmatch(rest)
		if term == nil {
			return 0, errNotDuration
		}
		length, err := parseTerm(term[1], term[2])
		if err != nil {
			return 0, err
		}
		total += length
		if total > windowing.MaxDuration {
			return 0, errTooLong
		}
		rest = rest[len(term[0]):]
	}
	if negative {
		return -total, nil
	}
	return total, nil
}

func parseTerm(number, unit string) (time.Duration, error) {
	scale := int64(1)
	switch unit {
	case "d":
		unit, scale = "h", 24
	case "w":
		unit, scale = "h", 7*24
	case "mo":
		return 0, errors.New("has months, which vary in length: only a window's size, slide, step and split_every take them, whole and alone, such as 3mo; otherwise use days, such as 31d")
	case "y":
		return 0, errors.New("has years, which are no unit: write 12mo for a window, and 365d elsewhere")
	}
	if _, err := time.ParseDuration("1" + unit); err != nil {
		return 0, errNotDuration
	}
	length, err := time.ParseDuration(number + unit)
	if err != nil || int64(length) > int64(windowing.MaxDuration)/scale {
		return 0, errTooLong
	}
	return time.Duration(int64(length) * scale), nil
}

// parsePeriod reads a duration, or whole weeks or months of the calendar.
func parsePeriod(text string) (windowing.Period, error) {
	match := calendarUnit.FindStringSubmatch(text)
	if match == nil {
		length, err := ParseDuration(text)
		return windowing.Period{Duration: length}, err
	}
	count, err := strconv.Atoi(match[1])
	switch {
	case err != nil || count > math.MaxInt16:
		return windowing.Period{}, errTooLong
	case match[2] == "w":
		return windowing.Period{Weeks: count}, nil
	default:
		return windowing.Period{Months: count}, nil
	}
}

package printable

import (
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// day is the unit that time.Duration lacks: it writes 470 days as 11280h0m0s.
const day = 24 * time.Hour

// Duration writes a length of time exactly, as a config does.
func Duration(d time.Duration) string {
	switch {
	case d < 0:
		return "-" + Duration(-max(d, -1<<63+1))
	case d >= day && d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	case d >= day:
		return fmt.Sprintf("%dd%s", d/day, Duration(d%day))
	}
	text := strings.Replace(d.String(), "µ", "u", 1)
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// Roughly writes a length of time to about three figures.
func Roughly(d time.Duration) string {
	for _, scale := range []struct{ from, unit time.Duration }{
		{day, time.Hour},
		{time.Hour, time.Minute},
		{time.Minute, time.Second},
		{10 * time.Second, 100 * time.Millisecond},
		{time.Second, 10 * time.Millisecond},
		{100 * time.Millisecond, time.Millisecond},
		{time.Millisecond, 100 * time.Microsecond},
	} {
		if d.Abs() >= scale.from {
			return Duration(d.Round(scale.unit))
		}
	}
	return Duration(d)
}

// Brief writes a length of time in one unit, for a label or a sentence on the status page.
func Brief(d time.Duration) string {
	size, name := time.Millisecond, "ms"
	switch {
	case d >= 2*day:
		size, name = day, "d"
	case d >= time.Hour:
		size, name = time.Hour, "h"
	case d >= time.Minute:
		size, name = time.Minute, "min"
	case d >= time.Second:
		size, name = time.Second, "s"
	}
	value := float64(d) / float64(size)
	if value >= 10 {
		return fmt.Sprintf("%.0f %s", value, name)
	}
	return humanize.FtoaWithDigits(value+0.05, 1) + " " + name // FtoaWithDigits truncates.
}

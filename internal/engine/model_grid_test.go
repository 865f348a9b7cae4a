package engine_test

import (
	"time"

	"example.com/tidemark/windowing"
)

const day = 24 * time.Hour

// calendar numbers seconds, days, weeks or months with package time alone.
type calendar struct {
	// length is that of an average unit.
	length time.Duration
	start  func(n int) int64
	period func(units int) windowing.Period
}

func seconds(offset time.Duration) calendar {
	return calendar{
		time.Second,
		func(n int) int64 { return time.Unix(int64(n), 0).Add(offset).UnixNano() },
		func(units int) windowing.Period { return period(time.Duration(units) * time.Second) },
	}
}

func days(zone *time.Location, hour int) calendar {
	return calendar{
		day,
		func(n int) int64 { return time.Date(1970, 1, 1+n, hour, 0, 0, 0, zone).UnixNano() },
		func(units int) windowing.Period { return period(time.Duration(units) * day) },
	}
}

func weeks(zone *time.Location, hour int) calendar {
	return calendar{
		7 * day,
		func(n int) int64 { return time.Date(1969, 12, 29+7*n, hour, 0, 0, 0, zone).UnixNano() },
		func(units int) windowing.Period { return windowing.Period{Weeks: units} },
	}
}

func months(zone *time.Location, hour int) calendar {
	return calendar{
		730 * time.Hour,
		func(n int) int64 { return time.Date(1970, time.Month(1+n), 1, hour, 0, 0, 0, zone).UnixNano() },
		func(units int) windowing.Period { return windowing.Period{Months: units} },
	}
}

// unitOf is the number of the unit that holds t.
func (c calendar) unitOf(t int64) int {
	n := int(t / int64(c.length))
	for c.start(n) > t {
		n--
	}
	for c.start(n+1) <= t {
		n++
	}
	return n
}

// layout lists the windows that hold a time, in order of their ends.
type layout func(t int64) []windowing.Window

func (c calendar) sliding(size, slide int) layout {
	return func(t int64) (windows []windowing.Window) {
		unit := c.unitOf(t)
		for first := unit - size + 1; first <= unit; first++ {
			if first%slide == 0 {
				windows = append(windows, windowing.Window{Start: c.start(first), End: c.start(first + size)})
			}
		}
		return windows
	}
}

func cumulative(periods, steps layout) layout {
	return func(t int64) (windows []windowing.Window) {
		for whole := periods(t)[0]; t < whole.End; {
			t = steps(t)[0].End
			windows = append(windows, windowing.Window{Start: whole.Start, End: t})
		}
		return windows
	}
}

package expr

import (
	"fmt"
	"strings"
	"time"
)

func timeFunctions() []function {
	return []function{
		{"EXTRACT", "kx", "EXTRACT(field FROM t)", "A `BIGINT`: the `YEAR`, `QUARTER`, `MONTH`, `WEEK`, `DAY`, `DOY`, `DOW`, `ISODOW`, `ISOYEAR`, `HOUR`, `MINUTE`, `SECOND`, `MILLISECOND`, `MICROSECOND`, `NANOSECOND`, `EPOCH`, `DECADE`, `CENTURY` or `MILLENNIUM`. The `EPOCH` of a `TIMESTAMP_LTZ` is its instant's, where Flink adds the zone's offset.", bindExtract},
		{"YEAR", "x", "YEAR(t)", "The year.", extracts("YEAR")},
		{"QUARTER", "x", "QUARTER(t)", "The quarter, from 1 to 4.", extracts("QUARTER")},
		{"MONTH", "x", "MONTH(t)", "The month, from 1 to 12.", extracts("MONTH")},
		{"WEEK", "x", "WEEK(t)", "The ISO week, from 1 to 53.", extracts("WEEK")},
		{"DAYOFYEAR", "x", "DAYOFYEAR(t)", "The day of the year, from 1.", extracts("DOY")},
		{"DAYOFMONTH,DAY", "x", "DAYOFMONTH(t)", "The day of the month.", extracts("DAY")},
		{"DAYOFWEEK", "x", "DAYOFWEEK(t)", "The day of the week, where Sunday is 1.", extracts("DOW")},
		{"HOUR", "x", "HOUR(t)", "The hour, from 0 to 23.", extracts("HOUR")},
		{"MINUTE", "x", "MINUTE(t)", "The minute.", extracts("MINUTE")},
		{"SECOND", "x", "SECOND(t)", "The second.", extracts("SECOND")},
		{"LAST_DAY", "t", "LAST_DAY(t)", "The last `DATE` of the month.", bindLastDay},
		{"TIMESTAMPADD", "kit", "TIMESTAMPADD(unit, count, t)", "`t` plus so many units. A day that a month lacks becomes its last.", bindTimestampAdd},
		{"TIMESTAMPDIFF", "ktt", "TIMESTAMPDIFF(unit, from, to)", "The whole units from one time to the other, as an `INT`.", bindTimestampDiff},
		{"DATE_FORMAT", "xs", "DATE_FORMAT(t, pattern)", "The time in a Java pattern, such as `'yyyy-MM-dd HH:mm:ss.SSS'`.", bindDateFormat},
		{"TO_DATE", "s|s", "TO_DATE(s [, pattern])", "A `DATE`, by default from `yyyy-MM-dd`. It is NULL if the text does not fit.", parsesTime(Of(Date))},
		{"DATE", "x", "DATE(x)", "`CAST(x AS DATE)`.", func(c *call) (*Expr, error) { return c.Cast(c.args[0], Of(Date)) }},
		{"TO_TIMESTAMP", "s|s", "TO_TIMESTAMP(s [, pattern])", "A `TIMESTAMP(3)`, by default from `yyyy-MM-dd HH:mm:ss`. It is NULL if the text does not fit.", parsesTime(Of(Timestamp))},
		{"TO_TIMESTAMP_LTZ", "x|xs", "TO_TIMESTAMP_LTZ(n [, digits]); TO_TIMESTAMP_LTZ(s [, pattern [, zone]])", "An instant from milliseconds since 1970, from seconds if `digits` is 0, or from text. It keeps the fraction of a `DECIMAL`, which Flink drops.", bindToInstant},
		{"UNIX_TIMESTAMP", "s|s", "UNIX_TIMESTAMP(s [, pattern])", "The seconds since 1970 of a time in the query's zone. It is the least `BIGINT` if the text does not fit.", bindUnixTimestamp},
		{"FROM_UNIXTIME", "n|s", "FROM_UNIXTIME(seconds [, pattern])", "The text of a time in the query's zone.", bindFromUnixTime},
		{"CONVERT_TZ", "sss", "CONVERT_TZ(s, from, to)", "The text of a time in one zone, as the clock of another shows it.", bindConvertZone},
	}
}

// splitTime gives the days and the time of day that the clock shows for a value of any kind of time.
func (b Builder) splitTime(v Value, kind Kind) (days, clock int64) {
	switch kind {
	case Date:
		return v.number, 0
	case TimestampLTZ:
		v.number = WallClock(v.number, b.Zone)
	}
	return floorDiv(v.number, day), floorMod(v.number, day)
}

func ofDate(f func(time.Time) int) func(days, clock int64) int64 {
	return func(days, _ int64) int64 { return int64(f(dateOf(days))) }
}

// ofClock counts one unit within another.
func ofClock(unit, within int64) func(days, clock int64) int64 {
	return func(_, clock int64) int64 { return clock % within / unit }
}

var timeFields = map[string]func(days, clock int64) int64{
	"MILLENNIUM": ofDate(func(t time.Time) int { return (t.Year() + 999) / 1000 }),
	"CENTURY":    ofDate(func(t time.Time) int { return (t.Year() + 99) / 100 }),
	"DECADE":     ofDate(func(t time.Time) int { return t.Year() / 10 }),
	"YEAR":       ofDate(time.Time.Year),
	"QUARTER":    ofDate(func(t time.Time) int { return (int(t.Month()) + 2) / 3 }),
	"MONTH":      ofDate(func(t time.Time) int { return int(t.Month()) }),
	"ISOYEAR":    ofDate(isoYear),
	"WEEK":       ofDate(isoWeek),
	"DAY":        ofDate(time.Time.Day),
	"DOY":        ofDate(time.Time.YearDay),
	"DOW":        ofDate(func(t time.Time) int { return int(t.Weekday()) + 1 }),
	"ISODOW":     ofDate(func(t time.Time) int { return (int(t.Weekday())+6)%7 + 1 }),
	"EPOCH":      func(days, clock int64) int64 { return days*(day/second) + clock/second },
	"HOUR":       ofClock(hour, day), "MINUTE": ofClock(minute, hour), "SECOND": ofClock(second, minute),
	"MILLISECOND": ofClock(millisecond, second), "MICROSECOND": ofClock(int64(time.Microsecond), second), "NANOSECOND": ofClock(1, second),
}

func isoYear(t time.Time) int {
	year, _ := t.ISOWeek()
	return year
}

func isoWeek(t time.Time) int {
	_, week := t.ISOWeek()
	return week
}

func extracts(field string) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) { return c.Call("EXTRACT", StringLiteral(field), c.args[0]) }
}

func bindExtract(c *call) (*Expr, error) {
	name, t := unitName(c.args[0].Value.text), c.args[1].Type
	field, known := timeFields[name]
	switch {
	case !known:
		return nil, fmt.Errorf("%s is not a field of a time: use YEAR, MONTH, DAY, DOW, HOUR, MINUTE, SECOND, EPOCH or the like", c.args[0].Value.text)
	case t.isInterval():
		return c.bindIntervalField(name)
	case !t.hasDate() && t.Kind != Time:
		return nil, fmt.Errorf("the %s of %s cannot be taken: CAST it to TIMESTAMP(3) or DATE first", name, t)
	case name == "EPOCH" && t.Kind == TimestampLTZ:
		t.Kind = Timestamp
	}
	return c.gives(Of(BigInt), dyadic(func(_, v Value) (Value, error) { return IntValue(field(c.splitTime(v, t.Kind))), nil }))
}

func (c *call) bindIntervalField(name string) (*Expr, error) {
	t, length := timeUnits[name].interval()
	if length == 0 || t.Kind != c.args[1].Type.Kind {
		return c.mismatch()
	}
	within := map[string]int64{"MONTH": 12, "HOUR": 24, "MINUTE": 60, "SECOND": 60}[name]
	return c.gives(Of(BigInt), dyadic(func(_, v Value) (Value, error) {
		if within == 0 {
			return IntValue(v.number / length), nil
		}
		return IntValue(v.number / length % within), nil
	}))
}

func bindLastDay(c *call) (*Expr, error) {
	kind := c.args[0].Type.Kind
	return c.gives(Of(Date), unary(func(v Value) (Value, error) {
		days, _ := c.splitTime(v, kind)
		year, month, _ := dateOf(days).Date()
		return IntValue(daysOf(year, month+1, 0)), nil
	}))
}

// bindTimeRounding is FLOOR and CEIL of a time.
func (c *call) bindTimeRounding(direction int64) (*Expr, error) {
	t := c.args[0].Type
	unit, err := unitNamed(c.args[1].Value.text)
	if err != nil {
		return nil, err
	}
	if !t.hasDate() && (t.Kind != Time || unit.months != 0 || unit.nanos >= day) {
		return c.mismatch()
	}
	return c.gives(t, dyadic(func(v, _ Value) (Value, error) {
		days, clock := c.splitTime(v, t.Kind)
		days, rounded := unit.round(days, clock, direction)
		switch {
		case t.Kind == Date:
			return dateValue(days)
		case t.Kind == Time:
			return IntValue(rounded % day), nil
		case unit.months == 0 && unit.nanos < day:
			// Going by the offset keeps apart the two hours that a clock shows alike when it is set back.
			return timestampValue(v.number+rounded-clock, true)
		}
		wall, err := timestampOn(days, rounded)
		if err == nil && t.Kind == TimestampLTZ {
			wall.number = instantOf(wall.number, c.Zone)
		}
		return wall, err
	}))
}

// round moves a time to the start of its unit, or in direction 1 to the next start unless it is at one.
// The clock may come out as a whole day. As in Flink, weeks start on Sunday.
func (u timeUnit) round(days, clock, direction int64) (roundedDays, roundedClock int64) {
	var start, next int64
	switch {
	case u.months != 0:
		year, month, _ := dateOf(days).Date()
		months := int64(year)*12 + int64(month) - 1
		if u.months > timeUnits["DECADE"].months {
			months -= 12 // Centuries start with their year 1.
		}
		start = daysOf(year, month-time.Month(floorMod(months, u.months)), 1)
		next = addMonths(start, u.months)
	case u.nanos >= day:
		const sinceSunday = 4 // On the first day of 1970.
		start = days - floorMod(days+sinceSunday, u.nanos/day)
		next = start + u.nanos/day
	case direction > 0:
		return days, clock + floorMod(-clock, u.nanos)
	default:
		return days, clock - clock%u.nanos
	}
	if direction > 0 && (days != start || clock != 0) {
		return next, 0
	}
	return start, 0
}

func bindTimestampAdd(c *call) (*Expr, error) {
	unit, err := unitNamed(c.args[0].Value.text)
	if err != nil {
		return nil, err
	}
	t, length := unit.interval()
	interval, err := c.Call("*", Constant(IntValue(length), t), c.args[1])
	if err != nil {
		return nil, err
	}
	from := c.args[2]
	if from.Type.Kind == Date && unit.nanos%day != 0 {
		from = c.widened(from, Type{Kind: Timestamp, Precision: 6})
	}
	return c.Call("+", from, interval)
}

func bindTimestampDiff(c *call) (*Expr, error) {
	unit, err := unitNamed(c.args[0].Value.text)
	if err != nil {
		return nil, err
	}
	t, err := c.unify(c.args[1:])
	if err != nil {
		return nil, err
	}
	result := Of(Int)
	if unit.nanos != 0 && unit.nanos < second {
		result = Of(BigInt)
	}
	scale := IntValue(1)
	if t.Kind == Date {
		scale = IntValue(day)
	}
	return c.gives(result, variadic(func(v []Value) (Value, error) {
		if unit.months != 0 {
			return IntValue(c.monthsBetween(v[1], v[2], t.Kind) / unit.months), nil
		}
		nanos := MultiplyUnits(AddUnits(v[2], negateUnits(v[1])), scale)
		return result.checkRange(QuotientUnits(nanos, IntValue(unit.nanos)))
	}))
}

// monthsBetween is the most months that can be added to the earlier time without passing the later.
func (b Builder) monthsBetween(from, to Value, kind Kind) int64 {
	if to.number < from.number {
		return -b.monthsBetween(to, from, kind)
	}
	fromDays, fromClock := b.splitTime(from, kind)
	toDays, toClock := b.splitTime(to, kind)
	start, end := dateOf(fromDays), dateOf(toDays)
	months := int64(end.Year()-start.Year())*12 + int64(end.Month()-start.Month())
	if reached := addMonths(fromDays, months); reached > toDays || reached == toDays && fromClock > toClock {
		return months - 1
	}
	return months
}

// LoadZone takes a name such as Europe/Berlin or UTC, or an offset such as GMT+08:00 or +08:00.
func LoadZone(name string) (*time.Location, error) {
	offset := strings.TrimPrefix(strings.TrimPrefix(name, "GMT"), "UTC")
	if seconds, rest, ok := cutOffset(offset); ok && rest == "" {
		return time.FixedZone(name, seconds), nil
	}
	// The zone Local would make answers depend on the machine.
	if zone, err := time.LoadLocation(name); err == nil && name != "" && name != "Local" {
		return zone, nil
	}
	return nil, fmt.Errorf("%s is not a time zone: use a name such as Europe/Berlin, or an offset such as GMT+08:00", excerpt(name))
}

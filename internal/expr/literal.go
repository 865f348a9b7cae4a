package expr

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
)

// NullLiteral is a bare NULL.
func NullLiteral() *Expr { return Constant(Value{}, Of(Null)) }

// BoolLiteral is TRUE or FALSE.
func BoolLiteral(b bool) *Expr { return Constant(BoolValue(b), Of(Boolean)) }

// StringLiteral takes the text without its quotes.
func StringLiteral(text string) *Expr { return Constant(TextValue(text), Of(String)) }

func intLiteral(n int64) *Expr { return Constant(IntValue(n), Of(Int)) }

// NumberLiteral is an INT or a BIGINT, a DECIMAL if it has a point, and a DOUBLE if it has an exponent.
func NumberLiteral(text string) (*Expr, error) {
	units, scale, ok := parseUnits([]byte(text))
	switch {
	case !ok:
		return nil, fmt.Errorf("%s is not a number", excerpt(text))
	case strings.ContainsAny(text, "eE"):
		v, err := parseFloat(text, Double)
		return Constant(v, Of(Double)), err
	case scale == 0 && FitsInteger(units, Int):
		return Constant(units, Of(Int)), nil
	case scale == 0 && FitsInteger(units, BigInt):
		return Constant(units, Of(BigInt)), nil
	}
	// Flink counts the zero before the point of 0.5.
	precision := max(len(strings.TrimPrefix(units.Units().String(), "-")), min(scale+1, MaxPrecision))
	if max(precision, scale) > MaxPrecision {
		return nil, fmt.Errorf("a number has at most %d digits: write it with an exponent, as a DOUBLE", MaxPrecision)
	}
	return Constant(units, DecimalOf(precision, scale)), nil
}

// TimeLiteral is DATE, TIME or TIMESTAMP before a string. Its precision is the digits that it has.
func (b Builder) TimeLiteral(kind Kind, text string) (*Expr, error) {
	_, fraction, _ := strings.Cut(text, ".")
	t := Type{Kind: kind, Precision: min(len(fraction)-len(strings.TrimLeft(fraction, "0123456789")), 9)}
	v, err := castFromText(t, b.Zone)(TextValue(text))
	return Constant(v, t), err
}

// timeUnit is a number of months or of nanoseconds.
type timeUnit struct{ months, nanos int64 }

var timeUnits = map[string]timeUnit{
	"MILLENNIUM": {months: 12000}, "CENTURY": {months: 1200}, "DECADE": {months: 120},
	"YEAR": {months: 12}, "QUARTER": {months: 3}, "MONTH": {months: 1},
	"WEEK": {nanos: 7 * day}, "DAY": {nanos: day}, "HOUR": {nanos: hour}, "MINUTE": {nanos: minute}, "SECOND": {nanos: second},
	"MILLISECOND": {nanos: millisecond}, "MICROSECOND": {nanos: int64(time.Microsecond)}, "NANOSECOND": {nanos: 1},
}

func unitName(word string) string { return strings.TrimSuffix(strings.ToUpper(word), "S") }

func unitNamed(word string) (timeUnit, error) {
	unit, ok := timeUnits[unitName(word)]
	if !ok {
		return unit, fmt.Errorf("%s is not a unit of time: use YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE, SECOND or MILLISECOND", word)
	}
	return unit, nil
}

func (u timeUnit) interval() (Type, int64) {
	if u.months != 0 {
		return Of(Months), u.months
	}
	return Of(Interval), u.nanos
}

var intervalSeparator = regexp.MustCompile(`[-: ]+`)

// IntervalLiteral is INTERVAL 'text' from TO to, where to is empty if there is one unit.
func IntervalLiteral(text, from, to string) (*Expr, error) {
	names := []string{from}
	if to != "" {
		order := []string{"YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"}
		first, last := slices.Index(order, unitName(from)), slices.Index(order, unitName(to))
		if first < 0 || last <= first || first < 2 && last >= 2 {
			return nil, fmt.Errorf("an interval cannot run from %s to %s: use YEAR TO MONTH, or units from DAY to SECOND", from, to)
		}
		names = order[first : last+1]
	}
	digits, isNegative := strings.CutPrefix(strings.TrimPrefix(strings.TrimSpace(text), "+"), "-")
	fields := intervalSeparator.Split(digits, -1)
	var t Type
	total := IntValue(0)
	for i, name := range names {
		unit, err := unitNamed(name)
		if err != nil {
			return nil, err
		}
		count, scale, ok := parseUnits([]byte(fields[min(i, len(fields)-1)]))
		if !ok || len(fields) != len(names) || scale != 0 && unit.nanos != second {
			return nil, fmt.Errorf("%s is not an interval in these units: write it as INTERVAL '90' MINUTE, '1.5' SECOND or '1 12:30' DAY TO MINUTE", excerpt(text))
		}
		kind, length := unit.interval()
		t, total = kind, AddUnits(total, Rescale(MultiplyUnits(count, IntValue(length)), -scale))
	}
	if total.IsWide() || t.Kind == Months && !FitsInteger(total, Int) {
		return nil, fmt.Errorf("the interval %s is too long: the limit is 292 years", excerpt(text))
	}
	if isNegative {
		total = negateUnits(total)
	}
	return Constant(total, t), nil
}

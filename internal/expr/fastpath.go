package expr

import "example.com/tidemark/internal/shortnumber"

// Plain is a quicker Text for ASCII text, such as a JSON number or a string
// with no escapes. It reports false for any text that it leaves to Text.
func (r *Reader) Plain(text []byte) (Value, bool) {
	switch kind := r.t.Kind; {
	case kind == String:
		return BorrowText(text), true
	case len(text) == 0 || text[0] <= ' ' || text[len(text)-1] <= ' ':
		return Value{}, false
	case kind >= TinyInt && kind <= Decimal:
		units, ok := r.plainUnits(text)
		return IntValue(units), ok
	case kind == Float || kind == Double:
		if units, scale, ok := shortnumber.Parse(text); ok && kind == Double && units <= 1<<53 {
			return FloatValue(UnitsToFloat(IntValue(units), scale)), true
		}
		v, err := parseFloat(borrowString(text), kind)
		return v, err == nil
	case kind == TimestampLTZ || kind == Timestamp && r.isUTC:
		nanos, err := r.inZone.Parse(text)
		return IntValue(truncateTime(nanos, r.t.Precision)), err == nil
	}
	return Value{}, false
}

// plainUnits takes a number that fits an int64 and its type, and needs no rounding.
func (r *Reader) plainUnits(text []byte) (units int64, ok bool) {
	isNegative := text[0] == '-'
	if isNegative {
		text = text[1:]
	}
	units, scale, ok := shortnumber.Parse(text)
	whole := len(text) - scale - min(scale, 1)
	if !ok || scale > r.t.Scale || whole+r.t.Scale >= len(powersOfTen) {
		return 0, false
	}
	units *= powersOfTen[r.t.Scale-scale]
	if isNegative {
		units = -units
	}
	if r.t.Kind == Decimal {
		return units, whole+r.t.Scale <= r.t.Precision
	}
	return units, FitsInteger(IntValue(units), r.t.Kind)
}

package expr

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"time"

	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/internal/shortnumber"
)

// AppendJSON appends a value as a result shows it.
func (t *Type) AppendJSON(out []byte, v Value) []byte {
	switch {
	case !v.present:
		return append(out, "null"...)
	case t.Kind >= TinyInt && t.Kind <= Decimal && !v.IsWide() && shortnumber.CanAppend(uint64(v.number), t.Scale):
		return shortnumber.Append(out, uint64(v.number), t.Scale)
	case t.Kind == String:
		return jsonscan.AppendQuoted(out, borrowBytes(v.text))
	case t.Kind == Timestamp:
		return append(appendTimestamp(append(out, '"'), v.number, 'T', t.Precision), '"')
	case t.Kind == TimestampLTZ:
		return append(appendTimestamp(append(out, '"'), v.number, 'T', t.Precision), 'Z', '"')
	case t.isComposite():
		return t.appendCompositeJSON(out, v)
	case t.Kind > String || t.IsApproximate() && !isFinite(v.Float()):
		return append(t.AppendText(append(out, '"'), v, nil), '"')
	case t.Kind == Boolean:
		return strconv.AppendBool(out, v.Bool())
	}
	return t.AppendText(out, v, nil)
}

func (t *Type) appendCompositeJSON(out []byte, v Value) []byte {
	brackets := "{}"
	if t.Kind == Array {
		brackets = "[]"
	}
	out = append(out, brackets[0])
	for i, part := range v.eachPart {
		field := &t.Fields[i%len(t.Fields)]
		isMapKey := t.Kind == Map && i%2 == 0
		if i > 0 && (isMapKey || t.Kind != Map) {
			out = append(out, ',')
		}
		switch {
		case isMapKey:
			out = append(jsonscan.AppendQuoted(out, field.Type.AppendText(nil, part, nil)), ':')
			continue
		case t.Kind == Row:
			out = append(jsonscan.AppendQuoted(out, borrowBytes(field.Name)), ':')
		}
		out = field.Type.AppendJSON(out, part)
	}
	return append(out, brackets[1])
}

// AppendText appends a value as a cast to STRING spells it. A nil zone is UTC.
func (t *Type) AppendText(out []byte, v Value, zone *time.Location) []byte {
	if !v.present {
		return append(out, "NULL"...)
	}
	switch t.Kind {
	case Boolean:
		return append(out, [...]string{"FALSE", "TRUE"}[v.number&1]...)
	case Decimal:
		return appendDecimal(out, v, t.Scale)
	case Float:
		return appendFloat(out, v.Float(), 32)
	case Double:
		return appendFloat(out, v.Float(), 64)
	case String:
		return append(out, v.text...)
	case Date:
		return appendDate(out, v.number)
	case Time:
		return appendClock(out, v.number, t.Precision)
	case Timestamp:
		return appendTimestamp(out, v.number, ' ', t.Precision)
	case TimestampLTZ:
		return appendTimestamp(out, WallClock(v.number, zone), ' ', t.Precision)
	case Interval:
		length := int64(magnitude(v.number))
		return appendClock(fmt.Appendf(out, "%c%d ", signOf(v), length/day), length%day, 3)
	case Months:
		return fmt.Appendf(out, "%c%d-%02d", signOf(v), magnitude(v.number)/12, magnitude(v.number)%12)
	case Array, Map, Row:
		return t.appendCompositeText(out, v, zone)
	}
	return strconv.AppendInt(out, v.number, 10)
}

func signOf(v Value) byte {
	if v.number < 0 {
		return '-'
	}
	return '+'
}

func (t *Type) appendCompositeText(out []byte, v Value, zone *time.Location) []byte {
	brackets := [...]string{Array: "[]", Map: "{}", Row: "()"}[t.Kind]
	out = append(out, brackets[0])
	for i, part := range v.eachPart {
		if t.Kind == Map && i%2 == 1 {
			out = append(out, '=')
		} else if i > 0 {
			out = append(out, ", "...)
		}
		out = t.Fields[i%len(t.Fields)].Type.AppendText(out, part, zone)
	}
	return append(out, brackets[1])
}

func isFinite(f float64) bool { return f-f == 0 }

// appendFloat spells a float as Java does: 1.0, 1.0E7 and Infinity.
func appendFloat(out []byte, f float64, size int) []byte {
	switch {
	case math.IsNaN(f):
		return append(out, "NaN"...)
	case math.IsInf(f, 1):
		return append(out, "Infinity"...)
	case math.IsInf(f, -1):
		return append(out, "-Infinity"...)
	}
	format := byte('e')
	if f == 0 || math.Abs(f) >= 1e-3 && math.Abs(f) < 1e7 {
		format = 'f'
	}
	var buffer [32]byte
	digits, exponent, hasExponent := bytes.Cut(strconv.AppendFloat(buffer[:0], f, format, -1, size), []byte("e"))
	out = append(out, digits...)
	if bytes.IndexByte(digits, '.') < 0 {
		out = append(out, ".0"...)
	}
	if !hasExponent {
		return out
	}
	power, _ := strconv.ParseInt(string(exponent), 10, 64)
	return strconv.AppendInt(append(out, 'E'), power, 10)
}

func appendTimestamp(out []byte, nanos int64, separator byte, precision int) []byte {
	return appendClock(append(appendDate(out, floorDiv(nanos, day)), separator), floorMod(nanos, day), precision)
}

func appendDate(out []byte, days int64) []byte {
	year, month, dayOfMonth := dateOf(days).Date()
	out = append(appendPadded(out, int64(year), 4), '-')
	return appendTwoDigits(append(appendTwoDigits(out, int64(month)), '-'), int64(dayOfMonth))
}

func appendClock(out []byte, nanos int64, precision int) []byte {
	out = append(appendTwoDigits(out, nanos/hour), ':')
	out = append(appendTwoDigits(out, nanos/minute%60), ':')
	out = appendTwoDigits(out, nanos/second%60)
	if precision == 0 {
		return out
	}
	return appendPadded(append(out, '.'), nanos%second/powersOfTen[9-precision], precision)
}

func appendTwoDigits(out []byte, n int64) []byte { return append(out, byte('0'+n/10), byte('0'+n%10)) }

// appendPadded puts zeros before a number that is not negative, up to a width.
func appendPadded(out []byte, n int64, width int) []byte {
	switch { // Every timestamp has a year, and most have milliseconds.
	case width == 4 && n < 10_000:
		return appendTwoDigits(appendTwoDigits(out, n/100), n%100)
	case width == 3 && n < 1000:
		return appendTwoDigits(append(out, byte('0'+n/100)), n%100)
	}
	for ; width > 1 && (width > len(powersOfTen) || n < powersOfTen[width-1]); width-- {
		out = append(out, '0')
	}
	return strconv.AppendInt(out, n, 10)
}

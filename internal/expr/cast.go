package expr

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"time"
	"unicode/utf8"
)

const opTryCast = "TRY_CAST"

// conversion changes a value that is not NULL.
type conversion = func(Value) (Value, error)

// Cast is CAST(e AS to).
func (b Builder) Cast(e *Expr, to Type) (*Expr, error) {
	if e.Type.Equal(to) {
		return e, nil
	}
	if b.conversion(e.Type, to) == nil {
		return nil, cannotCast(e.Type, to)
	}
	from := e.Type
	return newExpr(OpCast, to, []*Expr{e}, func(args []Eval) Eval { return unary(b.conversion(from, to))(args) }), nil
}

// TryCast is Cast, but gives NULL where that would fail.
func (b Builder) TryCast(e *Expr, to Type) (*Expr, error) {
	from := e.Type
	if b.conversion(from, to) == nil {
		return nil, cannotCast(from, to)
	}
	return newExpr(opTryCast, to, []*Expr{e}, func(args []Eval) Eval {
		convert := b.conversion(from, to)
		return unary(func(v Value) (Value, error) {
			converted, _ := convert(v)
			return converted, nil
		})(args)
	}), nil
}

func cannotCast(from, to Type) error {
	advice := ""
	switch {
	case from.IsNumeric() && to.IsTimestamp():
		advice = ": use TO_TIMESTAMP_LTZ(x, 3) for milliseconds, or TO_TIMESTAMP_LTZ(x, 0) for seconds"
	case from.IsTimestamp() && to.IsNumeric():
		advice = ": use UNIX_TIMESTAMP(CAST(x AS STRING)) or EXTRACT(EPOCH FROM x)"
	}
	return fmt.Errorf("%s cannot be cast to %s%s", from, to, advice)
}

func unchanged(v Value) (Value, error) { return v, nil }

// conversion is nil if there is no such cast. It is for one goroutine at a time.
func (b Builder) conversion(from, to Type) conversion {
	switch {
	case from.Kind == Null || from.Equal(to):
		return unchanged
	case to.Kind == String:
		return castToText(from, to, b.Zone)
	case from.Kind == String && !to.isComposite() && !to.isInterval():
		return castFromText(to, b.Zone)
	case from.Kind == Boolean && to.IsNumeric():
		return castNumber(Of(TinyInt), to)
	case from.IsInteger() && to.Kind == Boolean:
		return func(v Value) (Value, error) { return BoolValue(v.Bool()), nil }
	case from.IsNumeric() && to.IsNumeric():
		return castNumber(from, to)
	case from.isComposite() && from.Kind == to.Kind && len(from.Fields) == len(to.Fields):
		return b.castParts(from, to)
	case from.hasDate() && to.hasDate(), from.Kind == Time && to.IsTimestamp(), to.Kind == Time && (from.Kind == Time || from.IsTimestamp()):
		return castTime(from, to, b.Zone)
	}
	return nil
}

func castToText(from, to Type, zone *time.Location) conversion {
	if from.Kind == String && to.Precision == 0 {
		return unchanged
	}
	var buffer []byte
	return func(v Value) (Value, error) {
		buffer = from.AppendText(buffer[:0], v, zone)
		if to.Precision > 0 {
			buffer = buffer[:runeOffset(borrowString(buffer), int64(to.Precision))]
		}
		if to.Padded {
			for range min(to.Precision, maxTextLength) - utf8.RuneCount(buffer) {
				buffer = append(buffer, ' ')
			}
		}
		return BorrowText(buffer), nil
	}
}

// maxTextLength bounds the characters of a string that a function makes from a count, such as REPEAT's.
const maxTextLength = 16 << 20

// runeOffset is where the text's first so many characters end.
func runeOffset(text string, count int64) int {
	for offset := range text {
		if count <= 0 {
			return offset
		}
		count--
	}
	return len(text)
}

func castFromText(to Type, zone *time.Location) conversion {
	reader := NewReader(to, zone)
	parse := reader.parse
	if to.IsExact() {
		parse = func(text []byte) (Value, error) { return castTextToExact(text, &to) }
	}
	return func(v Value) (Value, error) {
		text := bytes.TrimSpace(borrowBytes(v.text))
		if len(text) == 0 {
			return Value{}, cannotRead(text, to, errors.New("it is empty"))
		}
		parsed, err := parse(text)
		if err != nil {
			return Value{}, cannotRead(text, to, err)
		}
		return parsed, nil
	}
}

// castTextToExact follows Flink: '1.9' is the integer 1, and a DECIMAL that overflows is NULL.
func castTextToExact(text []byte, to *Type) (Value, error) {
	units, scale, ok := parseUnits(text)
	switch {
	case !ok || to.Kind != Decimal && bytes.ContainsAny(text, "eE"):
		return Value{}, ErrNotNumber
	case to.Kind == Decimal:
		return FitPrecision(Rescale(units, to.Scale-scale), to.Precision), nil
	}
	whole := truncateUnits(units, scale)
	if !FitsInteger(whole, to.Kind) {
		return Value{}, errOutOfRange
	}
	return whole, nil
}

func castNumber(from, to Type) conversion {
	outOfRange := func(v Value) (Value, error) {
		return Value{}, fmt.Errorf("%s is out of the range of %s", from.AppendText(nil, v, nil), to)
	}
	switch {
	case to.IsApproximate() && from.IsApproximate():
		return func(v Value) (Value, error) { return FloatOfKind(v.Float(), to.Kind), nil }
	case to.IsApproximate():
		return func(v Value) (Value, error) { return FloatOfKind(UnitsToFloat(v, from.Scale), to.Kind), nil }
	case to.Kind == Decimal && from.IsExact():
		return func(v Value) (Value, error) { return FitPrecision(Rescale(v, to.Scale-from.Scale), to.Precision), nil }
	case to.Kind == Decimal:
		return func(v Value) (Value, error) {
			if !isFinite(v.Float()) {
				return outOfRange(v)
			}
			units, scale := FloatToUnits(v.Float())
			return FitPrecision(Rescale(units, to.Scale-scale), to.Precision), nil
		}
	case from.IsExact():
		return func(v Value) (Value, error) {
			if whole := truncateUnits(v, from.Scale); FitsInteger(whole, to.Kind) {
				return whole, nil
			}
			return outOfRange(v)
		}
	}
	return func(v Value) (Value, error) {
		if whole := IntValue(int64(v.Float())); math.Abs(v.Float()) < 1<<63 && FitsInteger(whole, to.Kind) {
			return whole, nil
		}
		return outOfRange(v)
	}
}

// FloatOfKind is a DOUBLE, or for that kind the nearest FLOAT.
func FloatOfKind(f float64, kind Kind) Value {
	if kind == Float {
		return FloatValue(float64(float32(f)))
	}
	return FloatValue(f)
}

// castTime goes by way of the wall clock, unless both types are instants.
func castTime(from, to Type, zone *time.Location) conversion {
	return func(v Value) (Value, error) {
		nanos := v.number
		switch {
		case from.Kind == Date:
			midnight, err := timestampOn(v.number, 0)
			if err != nil {
				return Value{}, err
			}
			nanos = midnight.number
		case from.Kind == TimestampLTZ && to.Kind != TimestampLTZ:
			nanos = WallClock(nanos, zone)
		}
		switch {
		case to.Kind == Date:
			return IntValue(floorDiv(nanos, day)), nil
		case to.Kind == Time:
			nanos = floorMod(nanos, day)
		case to.Kind == TimestampLTZ && from.Kind != TimestampLTZ:
			nanos = instantOf(nanos, zone)
		}
		return IntValue(truncateTime(nanos, to.Precision)), nil
	}
}

func (b Builder) castParts(from, to Type) conversion {
	conversions := make([]conversion, len(from.Fields))
	for i := range conversions {
		conversions[i] = b.conversion(from.part(i), to.part(i))
		if conversions[i] == nil {
			return nil
		}
	}
	return func(v Value) (Value, error) {
		parts := v.Parts(nil)
		for i, part := range parts {
			if !part.present {
				continue
			}
			converted, err := conversions[i%len(conversions)](part)
			if err != nil {
				return Value{}, err
			}
			parts[i] = converted.Clone()
		}
		if to.Kind == Map {
			return mapValue(parts), nil
		}
		return CompositeValue(parts), nil
	}
}

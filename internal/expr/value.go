package expr

import (
	"math"
	"strings"
	"unsafe"
)

// Value is a value of some Type. The zero Value is NULL. Two values of one type
// are the same exactly when they are ==.
type Value struct {
	// number is an integer, a decimal's units, a float's bits, or a time.
	number int64
	// text is a string, the magnitude of a decimal whose units pass an int64, or
	// the parts of a composite value as AppendStored writes them.
	text    string
	present bool
}

// BoolValue is a BOOLEAN.
func BoolValue(b bool) Value {
	if b {
		return IntValue(1)
	}
	return IntValue(0)
}

// IntValue is the value whose Int is n.
func IntValue(n int64) Value { return Value{number: n, present: true} }

// FloatValue is a DOUBLE, or a FLOAT if f was rounded to one.
func FloatValue(f float64) Value {
	if math.IsNaN(f) {
		f = math.NaN() // One spelling, so that NaNs group together.
	}
	return IntValue(int64(math.Float64bits(f)))
}

// TextValue is a STRING.
func TextValue(text string) Value { return Value{text: text, present: true} }

// BorrowText is a STRING that is valid while the bytes stay as they are.
func BorrowText(text []byte) Value { return TextValue(borrowString(text)) }

func borrowString(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

// borrowBytes gives bytes that must not be written to.
func borrowBytes(text string) []byte { return unsafe.Slice(unsafe.StringData(text), len(text)) }

// CompositeValue is a ROW of its fields, an ARRAY of its elements, or a MAP of keys and values in turn.
func CompositeValue(parts []Value) Value { return BorrowText(AppendStored(nil, parts)) }

// IsNull reports whether v is NULL.
func (v Value) IsNull() bool { return !v.present }

// Bool reports whether a BOOLEAN is TRUE. It is false for NULL.
func (v Value) Bool() bool { return v.number != 0 }

// Int is an integer, the nanoseconds of a timestamp, TIME or Interval, the days
// of a DATE since 1970, or a number of Months.
func (v Value) Int() int64 { return v.number }

// Float is a FLOAT or a DOUBLE.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.number)) }

// Text is a STRING.
func (v Value) Text() string { return v.text }

// Parts appends what CompositeValue was given.
func (v Value) Parts(into []Value) []Value {
	parts, _ := ReadStored(into, v.text)
	return parts
}

// WithText is the same value, given a copy of the bytes of its Text, which it borrows.
func (v Value) WithText(copied []byte) Value {
	v.text = borrowString(copied)
	return v
}

// Clone is a copy that borrows nothing.
func (v Value) Clone() Value {
	v.text = strings.Clone(v.text)
	return v
}

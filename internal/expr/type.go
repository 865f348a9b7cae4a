package expr

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is a type without its parameters.
type Kind uint8

// The kinds. Numeric ones are in the order in which they widen.
const (
	// Null is the type of a bare NULL, which fits any other.
	Null Kind = iota
	Boolean
	TinyInt
	SmallInt
	Int
	BigInt
	Decimal
	Float
	Double
	String
	Date
	Time
	// Timestamp is a wall clock's reading, held as if that clock were UTC's.
	Timestamp
	// TimestampLTZ is an instant, shown in the query's zone.
	TimestampLTZ
	// Interval is a length of time, from days down to fractions of a second.
	Interval
	// Months is an interval of years and months.
	Months
	Array
	Map
	Row
)

var kindNames = [...]string{
	"NULL", "BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "DECIMAL", "FLOAT", "DOUBLE", "STRING",
	"DATE", "TIME", "TIMESTAMP", "TIMESTAMP_LTZ", "INTERVAL DAY TO SECOND", "INTERVAL YEAR TO MONTH", "ARRAY", "MAP", "ROW",
}

func (k Kind) String() string { return kindNames[k] }

// MaxPrecision is the most digits that a DECIMAL has.
const MaxPrecision = 38

// Type is a SQL type. Every type has a null.
type Type struct {
	Kind Kind
	// Precision is a DECIMAL's digits, a time's digits after the second, or a
	// string's greatest length, where zero is no limit.
	Precision int
	// Scale is a DECIMAL's digits after the point.
	Scale int
	// Padded makes a string CHAR(n): a cast to it adds spaces.
	Padded bool
	// Fields are a ROW's fields, an ARRAY's element, or a MAP's key and value.
	Fields []Field
}

// Field is a name and a type.
type Field struct {
	Name string
	Type Type
}

// Of is the type of a kind that needs no parameters. Timestamps get milliseconds.
func Of(kind Kind) Type {
	if kind == Timestamp || kind == TimestampLTZ {
		return Type{Kind: kind, Precision: 3}
	}
	return Type{Kind: kind}
}

// DecimalOf is DECIMAL(precision, scale).
func DecimalOf(precision, scale int) Type {
	return Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// ArrayOf is ARRAY<element>.
func ArrayOf(element Type) Type { return Type{Kind: Array, Fields: []Field{{Type: element}}} }

// MapOf is MAP<key, value>.
func MapOf(key, value Type) Type { return Type{Kind: Map, Fields: []Field{{Type: key}, {Type: value}}} }

// RowOf is ROW<fields>.
func RowOf(fields ...Field) Type { return Type{Kind: Row, Fields: fields} }

// IsInteger reports TINYINT, SMALLINT, INT and BIGINT.
func (t Type) IsInteger() bool { return t.Kind >= TinyInt && t.Kind <= BigInt }

// IsExact reports the integers and DECIMAL.
func (t Type) IsExact() bool { return t.Kind >= TinyInt && t.Kind <= Decimal }

// IsApproximate reports FLOAT and DOUBLE.
func (t Type) IsApproximate() bool { return t.Kind == Float || t.Kind == Double }

// IsNumeric reports every type of number.
func (t Type) IsNumeric() bool { return t.Kind >= TinyInt && t.Kind <= Double }

// IsTimestamp reports TIMESTAMP and TIMESTAMP_LTZ.
func (t Type) IsTimestamp() bool { return t.Kind == Timestamp || t.Kind == TimestampLTZ }

func (t Type) hasDate() bool     { return t.Kind == Date || t.IsTimestamp() }
func (t Type) isInterval() bool  { return t.Kind == Interval || t.Kind == Months }
func (t Type) isComposite() bool { return t.Kind >= Array }

// part is the type of a composite value's part at an index. A map's keys and values alternate.
func (t Type) part(index int) Type { return t.Fields[index%len(t.Fields)].Type }

// Equal reports whether two types are the same in every parameter.
func (t Type) Equal(other Type) bool {
	return t.Kind == other.Kind && t.Precision == other.Precision && t.Scale == other.Scale && t.Padded == other.Padded &&
		slices.EqualFunc(t.Fields, other.Fields, func(a, b Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

// String spells the type as SQL does.
func (t Type) String() string {
	switch {
	case t.Kind == Decimal:
		return fmt.Sprintf("DECIMAL(%d, %d)", t.Precision, t.Scale)
	case t.Kind == Time || t.IsTimestamp():
		return fmt.Sprintf("%s(%d)", t.Kind, t.Precision)
	case t.Padded:
		return fmt.Sprintf("CHAR(%d)", t.Precision)
	case t.Kind == String && t.Precision > 0:
		return fmt.Sprintf("VARCHAR(%d)", t.Precision)
	case t.isComposite():
		parts := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			parts[i] = strings.TrimSpace(field.Name + " " + field.Type.String())
		}
		return fmt.Sprintf("%s<%s>", t.Kind, strings.Join(parts, ", "))
	}
	return t.Kind.String()
}

// asDecimal is the DECIMAL that holds every value of an exact type.
func (t Type) asDecimal() Type {
	if t.Kind == Decimal {
		return t
	}
	return DecimalOf([...]int{TinyInt: 3, SmallInt: 5, Int: 10, BigInt: 19}[t.Kind], 0)
}

// CommonType is the type that holds the values of all, as for the branches of a CASE or a UNION.
func CommonType(types ...Type) (Type, error) {
	var common Type
	for _, t := range types {
		wider, ok := widen(common, t)
		if !ok {
			return Type{}, fmt.Errorf("%s and %s have no common type: CAST one to the other", common, t)
		}
		common = wider
	}
	return common, nil
}

func widen(a, b Type) (Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Kind == Null || a.Equal(b) || a.IsInteger() && b.IsInteger():
		return b, true
	case a.IsExact() && b.Kind == Decimal:
		a = a.asDecimal()
		whole := max(a.Precision-a.Scale, b.Precision-b.Scale)
		scale := min(max(a.Scale, b.Scale), MaxPrecision-whole)
		return DecimalOf(whole+scale, scale), true
	case a.Kind == Decimal && b.IsApproximate():
		return Of(Double), true
	case a.IsNumeric() && b.IsApproximate():
		return b, true
	case a.Kind == String && b.Kind == String:
		return Of(String), true
	case a.hasDate() && b.hasDate(), a.Kind == Time && b.Kind == Time:
		return Type{Kind: b.Kind, Precision: max(a.Precision, b.Precision)}, true
	case a.Kind != b.Kind || len(a.Fields) != len(b.Fields):
		return Type{}, false
	}
	fields := slices.Clone(a.Fields)
	for i := range fields {
		wider, ok := widen(fields[i].Type, b.Fields[i].Type)
		if !ok {
			return Type{}, false
		}
		fields[i].Type = wider
	}
	return Type{Kind: a.Kind, Fields: fields}, true
}

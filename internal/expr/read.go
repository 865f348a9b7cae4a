package expr

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/internal/extract/timestamp"
)

// Reader reads the values of one column. It is for one goroutine at a time. A
// value borrows the bytes that it was read from, and nothing of the Reader's.
type Reader struct {
	t     Type
	zone  *time.Location
	isUTC bool
	// inZone and inUTC differ in how they read a stamp that names no zone.
	inZone, inUTC timestamp.Series
	parts         []*Reader
	// scanner finds a ROW's fields, which are at its slots.
	scanner *jsonscan.Scanner
	slots   []int
}

// NewReader takes the query's zone. Nil is UTC.
func NewReader(t Type, zone *time.Location) *Reader {
	if zone == nil {
		zone = time.UTC
	}
	r := &Reader{t: t, zone: zone, isUTC: zone == time.UTC}
	if t.hasDate() {
		r.inZone, r.inUTC = timestamp.Auto(zone).NewSeries(), timestamp.Auto(time.UTC).NewSeries()
	}
	paths := &jsonscan.Paths{}
	for _, field := range t.Fields {
		r.parts = append(r.parts, NewReader(field.Type, zone))
		r.slots = append(r.slots, paths.Add(field.Name))
	}
	if t.Kind == Row {
		r.scanner = jsonscan.NewScanner(paths)
	}
	return r
}

// JSON reads a value that is known to be valid JSON. No bytes at all are NULL.
// A string is read as Text reads it, and a STRING takes any other value as its JSON.
func (r *Reader) JSON(raw []byte) (Value, error) {
	switch {
	case len(raw) == 0 || raw[0] == 'n':
		return Value{}, nil
	case raw[0] == '"':
		return r.Text(unquote(raw))
	case r.t.Kind == String && (raw[0] == '{' || raw[0] == '['):
		var compact bytes.Buffer
		err := json.Compact(&compact, raw)
		return BorrowText(compact.Bytes()), err
	}
	return r.Text(raw)
}

func unquote(quoted []byte) []byte {
	text := quoted[1 : len(quoted)-1]
	for _, c := range text {
		if c == '\\' || c >= 0x80 {
			return jsonscan.AppendUnquoted(make([]byte, 0, len(text)), quoted)
		}
	}
	return text
}

// Text reads a value from its text, such as a CSV cell or a message's metadata.
// Blank text is NULL for any type but STRING.
func (r *Reader) Text(text []byte) (Value, error) {
	if r.t.Kind == String {
		return BorrowText(text), nil
	}
	text = bytes.TrimSpace(text)
	if len(text) == 0 {
		return Value{}, nil
	}
	v, err := r.parse(text)
	if err != nil {
		return Value{}, cannotRead(text, r.t, err)
	}
	return v, nil
}

// Instant is the value of a timestamp column at an instant. Any other column gets its milliseconds.
func (r *Reader) Instant(nanos int64) Value {
	switch r.t.Kind {
	case Timestamp:
		return IntValue(truncateTime(WallClock(nanos, r.zone), r.t.Precision))
	case TimestampLTZ:
		return IntValue(truncateTime(nanos, r.t.Precision))
	}
	v, _ := r.Text(strconv.AppendInt(nil, floorDiv(nanos, millisecond), 10))
	return v
}

func cannotRead(text []byte, t Type, cause error) error {
	return fmt.Errorf("cannot read %s as %s: %w", excerpt(string(text)), t, cause)
}

// excerpt quotes the start of a user's text, for an error.
func excerpt(text string) string {
	const limit = 60
	if len(text) > limit {
		return strconv.Quote(strings.ToValidUTF8(text[:limit], "")) + "…"
	}
	return strconv.Quote(text)
}

// ErrNotNumber is the cause for a text that no numeric type can read.
var ErrNotNumber = errors.New("it is not a number")

var (
	errNotWhole   = errors.New("it has a fraction: declare the column as DECIMAL or DOUBLE")
	errOutOfRange = errors.New("it is out of that type's range")
)

func (r *Reader) parse(text []byte) (Value, error) {
	switch r.t.Kind {
	case Boolean:
		return parseBoolean(borrowString(text))
	case TinyInt, SmallInt, Int, BigInt, Decimal:
		return parseExact(text, &r.t)
	case Float, Double:
		return parseFloat(borrowString(text), r.t.Kind)
	case Date:
		return r.parseDate(text)
	case Time:
		return parseClock(borrowString(text), r.t.Precision)
	case Timestamp:
		wall, err := r.parseWallClock(text)
		return IntValue(truncateTime(wall, r.t.Precision)), err
	case TimestampLTZ:
		instant, err := r.inZone.Parse(text)
		return IntValue(truncateTime(instant, r.t.Precision)), err
	case Row:
		return r.parseRow(text)
	case Array, Map:
		return r.parseCollection(text)
	}
	return Value{}, errors.New("a column cannot have that type")
}

func parseBoolean(text string) (Value, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "1":
		return BoolValue(true), nil
	case "false", "f", "no", "n", "0":
		return BoolValue(false), nil
	}
	return Value{}, errors.New("it is neither true nor false")
}

// parseExact rounds to a DECIMAL's scale, as Flink does, but refuses what Flink would make NULL or cut short.
func parseExact(text []byte, t *Type) (Value, error) {
	units, scale, ok := parseUnits(text)
	if !ok {
		return Value{}, ErrNotNumber
	}
	v := Rescale(units, t.Scale-scale)
	switch {
	case t.Kind == Decimal && !FitPrecision(v, t.Precision).present, t.Kind != Decimal && !FitsInteger(v, t.Kind):
		return Value{}, errOutOfRange
	case t.Kind != Decimal && scale > 0 && Rescale(v, scale) != units:
		return Value{}, errNotWhole
	}
	return v, nil
}

// FitsInteger reports whether units are in the range of a kind of integer.
func FitsInteger(v Value, kind Kind) bool {
	unused := 64 - 8<<(kind-TinyInt)
	return !v.IsWide() && v.number<<unused>>unused == v.number
}

func parseFloat(text string, kind Kind) (Value, error) {
	size := 64
	if kind == Float {
		size = 32
	}
	f, err := strconv.ParseFloat(text, size)
	if err != nil && !math.IsInf(f, 0) {
		return Value{}, ErrNotNumber
	}
	return FloatValue(f), nil
}

// parseWallClock takes a stamp with no zone as it stands, and moves any other to the query's zone.
func (r *Reader) parseWallClock(text []byte) (int64, error) {
	nanos, err := r.inUTC.Parse(text)
	if err != nil || r.isUTC {
		return nanos, err
	}
	if instant, err := r.inZone.Parse(text); err == nil && instant == nanos {
		return WallClock(instant, r.zone), nil
	}
	return nanos, nil
}

func (r *Reader) parseDate(text []byte) (Value, error) {
	if date, err := time.Parse("2006-1-2", borrowString(text)); err == nil {
		return IntValue(daysOf(date.Date())), nil
	}
	wall, err := r.parseWallClock(text)
	return IntValue(floorDiv(wall, day)), err
}

func parseClock(text string, precision int) (Value, error) {
	layout := "15:4:5"
	if strings.Count(text, ":") == 1 {
		layout = "15:4"
	}
	clock, err := time.Parse(layout, text)
	if err != nil {
		return Value{}, errors.New("write it as 23:59:59")
	}
	return IntValue(truncateTime(int64(clock.Sub(dateOf(firstDate))), precision)), nil
}

func (r *Reader) parseRow(text []byte) (Value, error) {
	if text[0] != '{' || r.scanner.Scan(text) != nil {
		return Value{}, errors.New("it is not a JSON object")
	}
	parts := make([]byte, 0, len(text))
	for i, slot := range r.slots {
		var raw []byte
		if token := r.scanner.Tokens[slot]; token.Kind != jsonscan.Missing {
			raw = text[token.Start:token.End]
		}
		part, err := r.parts[i].JSON(raw)
		if err != nil {
			return Value{}, fmt.Errorf("field %s: %w", r.t.Fields[i].Name, err)
		}
		parts = appendStored(parts, &part)
	}
	return BorrowText(parts), nil
}

func (r *Reader) parseCollection(text []byte) (Value, error) {
	opening, name := byte('['), "array"
	if r.t.Kind == Map {
		opening, name = '{', "object"
	}
	if text[0] != opening || !json.Valid(text) {
		return Value{}, errors.New("it is not a JSON " + name)
	}
	var parts []Value
	for raw := range jsonMembers(text) {
		part, err := r.parts[len(parts)%len(r.parts)].JSON(raw)
		if err != nil {
			return Value{}, err
		}
		parts = append(parts, part)
	}
	if r.t.Kind == Map {
		return mapValue(parts), nil
	}
	return CompositeValue(parts), nil
}

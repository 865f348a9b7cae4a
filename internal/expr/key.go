package expr

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"
)

// The first byte of a key. These are for ever, since keys are stored.
const (
	// keyEnd follows the parts of a composite value, so a shorter one sorts first.
	keyEnd  = 0x00
	keyNull = 0x01
	// keyText starts a string or a composite value.
	keyText = 0x02
	// keyZero is the number 0. Any other has its count of bytes added, or taken away if it is negative.
	keyZero     = 0x80
	keyNullLast = 0xff
)

// AppendKey appends bytes that sort as the values do, with NULL first. No key
// is the start of another, so several can be joined. The integers and DECIMALs
// of one scale share their keys.
func (t *Type) AppendKey(out []byte, v Value) []byte {
	switch {
	case !v.present:
		return append(out, keyNull)
	case t.Kind == String:
		return AppendTextKey(out, v.text)
	case t.IsApproximate():
		return AppendIntKey(out, orderedBits(v))
	case t.isComposite():
		out = append(out, keyText)
		for i, part := range v.eachPart {
			out = t.Fields[i%len(t.Fields)].Type.AppendKey(out, part)
		}
		return append(out, keyEnd)
	case v.text == "":
		return AppendIntKey(out, v.number)
	}
	// A wide decimal's count starts above any int64's.
	start := len(out) + 1
	out = append(append(out, byte(keyZero+v.number*int64(1+len(v.text)))), v.text...)
	if v.number < 0 {
		invert(out[start:])
	}
	return out
}

// orderedBits is an integer that sorts as a float does. Both zeros give 0, and NaN is greatest.
func orderedBits(v Value) int64 {
	if v.number < 0 {
		return math.MinInt64 - v.number
	}
	return v.number
}

// AppendIntKey is AppendKey for a BIGINT.
func AppendIntKey(out []byte, n int64) []byte {
	size := (bits.Len64(magnitude(n)) + 7) / 8
	head := keyZero + size
	if n < 0 {
		head = keyZero - size
		n-- // The low bytes of n − 1 are the inverse of the magnitude's.
	}
	out = binary.BigEndian.AppendUint64(append(out, byte(head)), uint64(n)<<(64-8*size))
	return out[:len(out)-8+size]
}

// AppendTextKey is AppendKey for a STRING. Bytes 0 and 1 are escaped, so that 0 can end it.
func AppendTextKey(out []byte, text string) []byte {
	out = append(out, keyText)
	start := 0
	for i := range len(text) {
		if text[i] <= 1 {
			out = append(append(out, text[start:i]...), 1, text[i]+1)
			start = i + 1
		}
	}
	return append(append(out, text[start:]...), keyEnd)
}

var keyUnescaper = strings.NewReplacer("\x01\x01", "\x00", "\x01\x02", "\x01")

// ReadKey reads what AppendKey wrote at the start of data, which the value
// borrows. It reports false if the data is damaged.
func (t *Type) ReadKey(data string) (v Value, rest string, ok bool) {
	switch {
	case data == "":
		return Value{}, "", false
	case data[0] == keyNull:
		return Value{}, data[1:], true
	case t.Kind == String:
		text, rest, ok := strings.Cut(data[1:], "\x00")
		if strings.IndexByte(text, 1) >= 0 {
			text = keyUnescaper.Replace(text)
		}
		return TextValue(text), rest, ok
	case t.isComposite():
		return t.readCompositeKey(data[1:])
	}
	v, rest, ok = readNumberKey(data)
	if t.IsApproximate() {
		v.number = orderedBits(v)
	}
	return v, rest, ok
}

func readNumberKey(data string) (v Value, rest string, ok bool) {
	count := int64(data[0]) - keyZero
	size := int(magnitude(count))
	isWide := size > 8
	if isWide {
		size--
	}
	if len(data) <= size {
		return Value{}, "", false
	}
	digits, rest := data[1:1+size], data[1+size:]
	if isWide && count > 0 {
		return Value{1, digits, true}, rest, true
	}
	if isWide {
		return Value{-1, string(invert([]byte(digits))), true}, rest, true
	}
	n := count >> 63
	for i := range size {
		n = n<<8 | int64(digits[i])
	}
	return IntValue(n - count>>63), rest, true
}

func (t *Type) readCompositeKey(data string) (v Value, rest string, ok bool) {
	var parts []byte
	for i := 0; data != ""; i++ {
		if data[0] == keyEnd {
			return BorrowText(parts), data[1:], true
		}
		part, rest, ok := t.Fields[i%len(t.Fields)].Type.ReadKey(data)
		if !ok {
			break
		}
		parts, data = appendStored(parts, &part), rest
	}
	return Value{}, "", false
}

func invert(data []byte) []byte {
	for i := range data {
		data[i] = ^data[i]
	}
	return data
}

func magnitude(n int64) uint64 {
	if n < 0 {
		return -uint64(n)
	}
	return uint64(n)
}

// AppendKeys joins the keys of some columns of a row. The types are the whole row's.
func AppendKeys(out []byte, types []Type, row []Value, columns []int) []byte {
	for _, i := range columns {
		out = types[i].AppendKey(out, row[i])
	}
	return out
}

// SortKey is one term of an ORDER BY.
type SortKey struct {
	Column                int
	Descending, NullsLast bool
}

// AppendSortKeys appends bytes that sort as an ORDER BY sorts the rows.
func AppendSortKeys(out []byte, types []Type, row []Value, keys []SortKey) []byte {
	for _, key := range keys {
		v, start := row[key.Column], len(out)
		if !v.present && key.NullsLast {
			out = append(out, keyNullLast)
			continue
		}
		out = types[key.Column].AppendKey(out, v)
		if v.present && key.Descending {
			invert(out[start:])
		}
	}
	return out
}

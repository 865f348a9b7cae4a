package expr

import (
	"encoding/binary"
	"math/bits"
)

// The first byte of a stored value. These are for ever.
const (
	storedNull = iota
	// storedNumber is followed by a varint.
	storedNumber
	// storedText is followed by a length and the text.
	storedText
	// storedBoth is followed by a varint, a length and the text.
	storedBoth
)

// AppendStored appends values in a compact form that needs no types to be read.
func AppendStored(out []byte, values []Value) []byte {
	for i := range values {
		out = appendStored(out, &values[i])
	}
	return out
}

func appendStored(out []byte, v *Value) []byte {
	switch {
	case !v.present:
		return append(out, storedNull)
	case v.text == "":
		return binary.AppendVarint(append(out, storedNumber), v.number)
	case v.number == 0:
		out = append(out, storedText)
	default:
		out = binary.AppendVarint(append(out, storedBoth), v.number)
	}
	return append(binary.AppendUvarint(out, uint64(len(v.text))), v.text...)
}

// StoredSize is how many bytes AppendStored appends.
func StoredSize(values []Value) int {
	varintSize := func(n uint64) int { return (bits.Len64(n|1) + 6) / 7 }
	size := len(values)
	for _, v := range values {
		if v.present && (v.text == "" || v.number != 0) {
			size += varintSize(uint64(v.number<<1 ^ v.number>>63))
		}
		if v.text != "" {
			size += varintSize(uint64(len(v.text))) + len(v.text)
		}
	}
	return size
}

// ReadStored appends the values that AppendStored wrote, which borrow data. It
// reports false if the data is damaged.
func ReadStored(into []Value, data string) (values []Value, ok bool) {
	for data != "" {
		into = append(into, Value{})
		size := into[len(into)-1].readStored(data)
		if size == 0 {
			return into[:len(into)-1], false
		}
		data = data[size:]
	}
	return into, true
}

// readStored reads the first value of data into v, which must be NULL. data is not empty, and the size is zero if it is damaged.
// It writes in place, since copying a value that has just been written stalls the processor.
func (v *Value) readStored(data string) (size int) {
	form := data[0]
	if form > storedBoth {
		return 0
	}
	v.present, size = form != storedNull, 1
	if form&storedNumber != 0 {
		number, length := binary.Varint(borrowBytes(data[size:]))
		if length <= 0 {
			return 0
		}
		v.number, size = number, size+length
	}
	if form&storedText != 0 {
		count, length := binary.Uvarint(borrowBytes(data[size:]))
		if length <= 0 || count > uint64(len(data)-size-length) {
			return 0
		}
		size += length + int(count)
		v.text = data[size-int(count) : size]
	}
	return size
}

// eachPart yields the parts of a composite value, each with its index.
func (v Value) eachPart(yield func(int, Value) bool) {
	for i, data := 0, v.text; data != ""; i++ {
		var part Value
		size := part.readStored(data)
		if size == 0 || !yield(i, part) {
			return
		}
		data = data[size:]
	}
}

// Part is the part of a composite value at an index, or NULL if there is none.
func (v Value) Part(index int) Value {
	for i, part := range v.eachPart {
		if i == index {
			return part
		}
	}
	return Value{}
}

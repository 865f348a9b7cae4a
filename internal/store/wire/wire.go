// Package wire holds the few encodings that stored state is made of.
package wire

import (
	"encoding/binary"
	"errors"
)

// ErrDamaged means that bytes are not what was written.
var ErrDamaged = errors.New("stored entry is damaged")

// AppendInts appends each number as a varint.
func AppendInts(out []byte, numbers ...int64) []byte {
	for _, number := range numbers {
		out = binary.AppendVarint(out, number)
	}
	return out
}

// AppendBool appends a flag.
func AppendBool(out []byte, flag bool) []byte {
	if flag {
		return AppendInts(out, 1)
	}
	return AppendInts(out, 0)
}

// AppendBytes appends text after its length.
func AppendBytes[T string | []byte](out []byte, text T) []byte {
	return append(AppendInts(out, int64(len(text))), text...)
}

// Reader reads what the Append functions wrote. After a failure it gives zero
// values, so a decoder checks once, with Finish.
type Reader struct {
	rest    []byte
	damaged bool
}

// NewReader reads from data, which it borrows.
func NewReader(data []byte) *Reader { return &Reader{rest: data} }

// Int reads a number.
func (r *Reader) Int() int64 {
	number, size := binary.Varint(r.rest)
	if size <= 0 {
		r.Fail()
		return 0
	}
	r.rest = r.rest[size:]
	return number
}

// Bool reads a flag.
func (r *Reader) Bool() bool { return r.Int() != 0 }

// Count reads the length of a list whose items take at least a byte each.
func (r *Reader) Count() int {
	count := r.Int()
	if count < 0 || count > int64(len(r.rest)) {
		r.Fail()
		return 0
	}
	return int(count)
}

// Bytes reads text, without copying it.
func (r *Reader) Bytes() []byte {
	size := r.Count()
	text := r.rest[:size:size]
	r.rest = r.rest[size:]
	return text
}

// Rest takes all that is unread.
func (r *Reader) Rest() []byte {
	rest := r.rest
	r.rest = nil
	return rest
}

// Fail marks the data as damaged, for a decoder that has read an impossible value.
func (r *Reader) Fail() { r.rest, r.damaged = nil, true }

// Finish returns ErrDamaged unless the data was read whole and without failure.
func (r *Reader) Finish() error {
	if r.damaged || len(r.rest) > 0 {
		return ErrDamaged
	}
	return nil
}

// More reports whether anything is unread.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Prefixed puts a prefix before each key that is visited. It takes over the prefix's bytes.
func Prefixed(prefix []byte, visit func(key, value []byte)) func(key, value []byte) {
	size := len(prefix)
	return func(key, value []byte) {
		prefix = append(prefix[:size], key...)
		visit(prefix, value)
	}
}

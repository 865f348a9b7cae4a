package jsonscan

import (
	"bytes"
	"encoding/binary"
)

const wordBytes = 8

// shape is the last flat object that was scanned: the text between its values,
// and where each value goes. The documents of a stream mostly have one shape,
// so comparing a few words stands in for scanning names and looking them up.
type shape struct {
	// The last of members has no value, only the text that closes the object.
	members []member
	// leading and trailing count the spaces around the object.
	leading, trailing int
	hasLineEnd        bool
}

type member struct {
	// before runs from the end of the last value to the start of this one. Quotes count as between values.
	before []byte
	// words holds its first bytes, under masks.
	words, masks [2]uint64
	kind         Kind
	// slot is negative for a value that nobody wants.
	slot int
}

func newMember(before []byte, kind Kind, slot int) member {
	m := member{before: bytes.Clone(before), kind: kind, slot: slot}
	var padded [2 * wordBytes]byte
	size := copy(padded[:], before)
	for i := range m.words {
		m.masks[i] = 1<<(8*max(size-i*wordBytes, 0)) - 1
		m.words[i] = binary.LittleEndian.Uint64(padded[i*wordBytes:])
	}
	return m
}

// match fills tokens if text starts with an object of this shape, with plain
// strings and numbers in the same places. It returns where that ends, or zero.
func (s *shape) match(text []byte, tokens []Token) (end int) {
	at, members := 0, s.members
	for i := range members {
		m := &members[i]
		if at+2*wordBytes <= len(text) && len(m.before) <= 2*wordBytes {
			if (wordAt(text, at)&m.masks[0]^m.words[0])|(wordAt(text, at+wordBytes)&m.masks[1]^m.words[1]) != 0 {
				return 0
			}
		} else if !bytes.HasPrefix(text[at:], m.before) {
			return 0
		}
		at += len(m.before)

		start := at
		switch m.kind {
		case PlainString:
			// This is skipPlain, but a call for each string would cost as much as the skipping.
			for ; ; at += wordBytes {
				if at+wordBytes > len(text) {
					at = skipPlain(text, at)
					break
				}
				if marks := unplain(wordAt(text, at)); marks != 0 {
					at += firstMarked(marks)
					break
				}
			}
			if m.slot >= 0 {
				tokens[m.slot] = Token{PlainString, start - 1, at + 1}
			}
		case Number:
			var ok bool
			at, ok = skipNumber(text, at)
			if !ok {
				return 0
			}
			if m.slot >= 0 {
				tokens[m.slot] = Token{Number, start, at}
			}
		}
	}
	return at
}

// learn takes the shape of a document that is known to be JSON. Only an object
// of plain strings and numbers, with plain names, has one.
func (s *shape) learn(doc []byte, root *node) {
	var members []member
	last, at := 0, skipSpace(doc, 0)
	for byteAt(doc, at) == ',' || byteAt(doc, at) == '{' && members == nil {
		nameStart := skipSpace(doc, at+1) + 1
		nameEnd := skipPlain(doc, nameStart)
		if byteAt(doc, nameStart-1) != '"' || byteAt(doc, nameEnd) != '"' {
			return
		}
		slot := -1
		if child := root.member(doc[nameStart:nameEnd]); child != nil {
			slot = child.slot
		}
		start := skipSpace(doc, skipSpace(doc, nameEnd+1)+1)
		kind := Number
		var end int
		var ok bool
		if byteAt(doc, start) == '"' {
			kind, start = PlainString, start+1
			end = skipPlain(doc, start)
			at, ok = end+1, byteAt(doc, end) == '"'
		} else {
			end, ok = skipNumber(doc, start)
			at = end
		}
		if !ok {
			return
		}
		members = append(members, newMember(doc[last:start], kind, slot))
		last, at = end, skipSpace(doc, at)
	}
	if len(members) > 0 {
		members = append(members, newMember(doc[last:], Missing, -1))
		*s = shape{members, skipSpace(doc, 0), len(doc) - at - 1, bytes.ContainsAny(doc, "\r\n")}
	}
}

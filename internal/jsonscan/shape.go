package jsonscan

import "encoding/binary"

const wordBytes = 8

// shape is the last flat object that was scanned: the text between its values,
// and where each value goes. The documents of a stream mostly have one shape,
// so comparing a few words stands in for scanning names and looking them up.
type shape struct {
	members []member
	// closing is the text after the last value.
	closing string
	// leading and trailing count the spaces around the object.
	leading, trailing int
}

type member struct {
	// before runs from the end of the last value to the start of this one. Quotes count as between values.
	before string
	// words holds its first bytes, under masks.
	words, masks [2]uint64
	isString     bool
	// slot is negative for a value that nobody wants.
	slot int
}

func newMember(before []byte, isString bool, slot int) member {
	m := member{before: string(before), isString: isString, slot: slot}
	var padded [2 * wordBytes]byte
	size := copy(padded[:], before)
	for i := range m.words {
		m.masks[i] = 1<<(8*max(size-i*wordBytes, 0)) - 1
		m.words[i] = binary.LittleEndian.Uint64(padded[i*wordBytes:])
	}
	return m
}

// match fills tokens if doc has this shape, and plain strings and numbers in the same places.
func (s *shape) match(doc []byte, tokens []Token) bool {
	at := 0
	for i := range s.members {
		m, rest := &s.members[i], doc[at:]
		if len(rest) >= 2*wordBytes && len(m.before) <= 2*wordBytes {
			if (binary.LittleEndian.Uint64(rest)&m.masks[0]^m.words[0])|(binary.LittleEndian.Uint64(rest[wordBytes:])&m.masks[1]^m.words[1]) != 0 {
				return false
			}
		} else if len(rest) < len(m.before) || string(rest[:len(m.before)]) != m.before {
			return false
		}
		at += len(m.before)

		var ok bool
		kind, start, quote := Number, at, 0
		if m.isString {
			kind, quote, at = PlainString, 1, skipPlain(doc, at)
		} else if at, ok = skipNumber(doc, at); !ok {
			return false
		}
		if m.slot >= 0 {
			token := &tokens[m.slot]
			token.Kind, token.Start, token.End = kind, start-quote, at+quote
		}
	}
	return len(s.members) > 0 && string(doc[at:]) == s.closing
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
		isString, ok := byteAt(doc, start) == '"', false
		var end int
		if isString {
			start++
			end = skipPlain(doc, start)
			at, ok = end+1, byteAt(doc, end) == '"'
		} else {
			end, ok = skipNumber(doc, start)
			at = end
		}
		if !ok {
			return
		}
		members = append(members, newMember(doc[last:start], isString, slot))
		last, at = end, skipSpace(doc, at)
	}
	*s = shape{members, string(doc[last:]), skipSpace(doc, 0), len(doc) - at - 1}
}

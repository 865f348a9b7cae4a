package jsonscan

import (
	"bytes"
	"slices"
)

const wordBytes, vectorBytes = 8, 16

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

// member is some fixed text, and the value after it. A long name is several members, of which only the last has a value.
type member struct {
	// fixed runs from the end of the last value to the start of this one. Quotes count as between values.
	// It is padded with zeros, and so is mask.
	fixed, mask [vectorBytes]byte
	size        int
	kind        Kind
	// slot is negative for a value that nobody wants.
	slot int
}

func appendMembers(members []member, fixed []byte, kind Kind, slot int) []member {
	for piece := range slices.Chunk(fixed, vectorBytes) {
		m := member{size: len(piece)}
		for i, c := range piece {
			m.fixed[i], m.mask[i] = c, 0xff
		}
		members = append(members, m)
	}
	last := &members[len(members)-1]
	last.kind, last.slot = kind, slot
	return members
}

// matchWords fills tokens if text starts with an object of these members, with plain
// strings and numbers in the same places. It returns where that ends, or zero.
func matchWords(members []member, text []byte, tokens []Token) (end int) {
	at := 0
	for i := range members {
		m := &members[i]
		if at+vectorBytes <= len(text) {
			first, second := wordAt(text, at)&wordAt(m.mask[:], 0), wordAt(text, at+wordBytes)&wordAt(m.mask[:], wordBytes)
			if first != wordAt(m.fixed[:], 0) || second != wordAt(m.fixed[:], wordBytes) {
				return 0
			}
		} else if !bytes.HasPrefix(text[at:], m.fixed[:m.size]) {
			return 0
		}
		at += m.size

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
		members = appendMembers(members, doc[last:start], kind, slot)
		last, at = end, skipSpace(doc, at)
	}
	if len(members) > 0 {
		members = appendMembers(members, doc[last:], Missing, -1)
		*s = shape{members, skipSpace(doc, 0), len(doc) - at - 1, bytes.ContainsAny(doc, "\r\n")}
	}
}

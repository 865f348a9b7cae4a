package jsonscan

import (
	"bytes"
	"slices"
)

const wordBytes, vectorBytes = 8, 16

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

// matchWords fills tokens if text has these members from a place on, with plain
// strings and numbers in the same places. It returns where they end, or zero.
func matchWords(members []member, text []byte, at int, tokens []Token) (end int) {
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

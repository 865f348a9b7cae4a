package jsonscan

import (
	"bytes"
)

// shape is an object that was scanned: the text between its values, and where each value goes. The documents
// of a stream mostly have one shape, so comparing a few words stands in for scanning names and looking them up.
type shape struct {
	// segments lie between the loose values. The last ends with the text that closes the object.
	segments []segment
	// kinds has, by name, the kind of each value that is not loose, and Missing for each that is.
	kinds map[string]Kind
	// kindsVary is set if a wanted value is loose, so that its token's kind can differ from one match to the next.
	kindsVary bool
	// leading and trailing count the spaces around the object.
	leading, trailing int
	hasLineEnd        bool
}

// segment is some members, and then a loose value: one that is scanned as in any document,
// since it is not always a plain string, or not always a number.
type segment struct {
	// The last of members has no value, only the text before the loose one.
	members []member
	// loose is nil for a value that nobody wants.
	loose *node
}

// RepeatsShape reports that each of Tokens has the Kind that it had for the document before.
// It may be false when they do.
func (s *Scanner) RepeatsShape() bool { return s.repeats }

// matchShape returns where the document at the start of text ends, or zero if that has another shape.
func (s *Scanner) matchShape(text []byte) (end int, hasLineEnd bool) {
	if !s.matched { // Else the same tokens are filled again.
		clear(s.Tokens)
	}
	hasLineEnd = s.shape.hasLineEnd
	for i := range s.shape.segments {
		g, start := &s.shape.segments[i], end
		if end = matchVectors(g.members, text, start, s.Tokens); end == 0 {
			end = matchWords(g.members, text, start, s.Tokens)
		}
		if end == 0 || i == len(s.shape.segments)-1 {
			break
		}
		if g.loose != nil {
			g.loose.forget(s.Tokens)
		}
		start = end
		if end = max(s.value(text, start, g.loose, 1), 0); end == 0 {
			break
		}
		hasLineEnd = hasLineEnd || (text[start] == '{' || text[start] == '[') && bytes.IndexByte(text[start:end], '\n') >= 0
	}
	s.Tokens[s.paths.root.slot] = Token{Object, s.shape.leading, end - s.shape.trailing}
	s.matched, s.repeats = end > 0, s.matched && end > 0
	if s.shape.kindsVary {
		for i := range s.Tokens {
			kind := s.Tokens[i].Kind
			s.lastKinds[i], s.repeats = kind, s.repeats && kind == s.lastKinds[i]
		}
	}
	return end, hasLineEnd
}

// noteMiss follows the scan of a document that did not match. Learning allocates, so a stream of many shapes does it rarely.
func (s *Scanner) noteMiss(doc []byte) {
	const rarest = 256
	if s.misses++; s.misses&(s.misses-1) == 0 || s.misses%rarest == 0 {
		s.learn(doc)
	}
}

// learn takes the shape of a document that is known to be JSON. Only an object with plain names, each once, has one.
// A value stays loose, and becomes so if the last shape had another kind there.
func (s *Scanner) learn(doc []byte) {
	learnt := shape{kinds: map[string]Kind{}}
	var members []member
	last, at := 0, skipSpace(doc, 0)
	for byteAt(doc, at) == ',' || byteAt(doc, at) == '{' && last == 0 {
		nameStart := skipSpace(doc, at+1) + 1
		nameEnd := skipPlain(doc, nameStart)
		if byteAt(doc, nameStart-1) != '"' || byteAt(doc, nameEnd) != '"' {
			return
		}
		name, start := doc[nameStart:nameEnd], skipSpace(doc, skipSpace(doc, nameEnd+1)+1)
		if _, isRepeated := learnt.kinds[string(name)]; isRepeated {
			return
		}
		child, end := s.paths.root.member(name), s.value(doc, start, nil, 1)
		kind, slot := plainKind(doc[start:end]), -1
		if was, isKnown := s.shape.kinds[string(name)]; isKnown && was != kind {
			kind = Missing
		}
		learnt.kinds[string(name)], at = kind, skipSpace(doc, end)
		if child != nil {
			slot = child.slot
		}
		switch kind {
		case PlainString:
			members, last = appendMembers(members, doc[last:start+1], kind, slot), end-1
		case Number:
			members, last = appendMembers(members, doc[last:start], kind, slot), end
		default:
			learnt.segments = append(learnt.segments, segment{appendMembers(members, doc[last:start], Missing, -1), child})
			members, last, learnt.kindsVary = nil, end, learnt.kindsVary || child != nil
		}
	}
	if last > 0 {
		learnt.segments = append(learnt.segments, segment{members: appendMembers(members, doc[last:], Missing, -1)})
		learnt.leading, learnt.trailing, learnt.hasLineEnd = skipSpace(doc, 0), len(doc)-at-1, bytes.ContainsAny(doc, "\r\n")
		s.shape = learnt
	}
}

// plainKind is PlainString or Number for such a value, and Missing for any other.
func plainKind(value []byte) Kind {
	switch {
	case value[0] == '"' && skipPlain(value, 1) == len(value)-1:
		return PlainString
	case value[0] == '-' || value[0]-'0' <= 9:
		return Number
	}
	return Missing
}

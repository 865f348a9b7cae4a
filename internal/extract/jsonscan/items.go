package jsonscan

import "iter"

// Items yields the members of an object, or the elements of an array, that Scan has accepted.
// Each name and value is JSON text within doc, and an element's name is nil.
func Items(doc []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		var s Scanner
		at := skipSpace(doc, 0)
		isObject := doc[at] == '{'
		next := func() []byte {
			start := skipSpace(doc, at+1)
			end := s.value(doc, start, nil, 0)
			at = skipSpace(doc, end)
			return doc[start:end:end]
		}
		if first := doc[skipSpace(doc, at+1)]; first == '}' || first == ']' {
			return
		}
		for doc[at] != '}' && doc[at] != ']' {
			var name []byte
			if isObject {
				name = next()
			}
			if !yield(name, next()) {
				return
			}
		}
	}
}

// KindOf takes the text of a value that Scan has accepted.
func KindOf(text []byte) Kind {
	switch text[0] {
	case '{':
		return Object
	case '[':
		return Array
	case 't':
		return True
	case 'f':
		return False
	case 'n':
		return Null
	case '"':
		if skipPlain(text, 1) == len(text)-1 {
			return PlainString
		}
		return String
	}
	return Number
}

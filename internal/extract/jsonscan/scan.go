package jsonscan

import (
	"errors"
	"fmt"
)

// MaxDepth is how deeply objects and arrays may nest.
const MaxDepth = 128

// Why a document is refused, apart from a misplaced byte.
var (
	ErrTooDeep    = fmt.Errorf("nested deeper than the limit of %d levels", MaxDepth)
	errUnfinished = errors.New("it ends before the value does")
	ErrSeveral    = errors.New("a second value follows the first")
)

// Scanner reads one document at a time.
type Scanner struct {
	// Tokens holds what the last successful Scan found, by slot.
	Tokens []Token

	paths     *Paths
	unescaped []byte
	err       error
	shape     shape
	// matched says that the shape filled Tokens last, and misses counts the documents that did not have it.
	matched bool
	misses  uint
	// repeats says that the shape filled Tokens for the document before too, with the same kinds.
	repeats   bool
	lastKinds []Kind
}

// NewScanner returns a scanner for paths, which must not be added to afterwards.
func NewScanner(paths *Paths) *Scanner {
	return &Scanner{paths: paths, Tokens: make([]Token, paths.Len()), lastKinds: make([]Kind, paths.Len())}
}

// Scan checks that doc is one JSON value, and fills Tokens.
func (s *Scanner) Scan(doc []byte) error {
	if end, _ := s.matchShape(doc); end > 0 && end == len(doc) {
		return nil
	}
	s.matched, s.repeats = false, false
	clear(s.Tokens)
	end := s.value(doc, skipSpace(doc, 0), &s.paths.root, 0)
	if end < 0 {
		return s.err
	}
	if next := skipSpace(doc, end); next < len(doc) {
		if doc[next] == '{' || doc[next] == '[' {
			return ErrSeveral
		}
		s.fail(doc, next)
		return s.err
	}
	s.noteMiss(doc)
	return nil
}

// The methods below take the position of a value's first byte and return the
// one after its last, or a negative number once err is set. A nil node wants nothing.

func (s *Scanner) fail(doc []byte, at int) int {
	s.err = errUnfinished
	if at < len(doc) {
		s.err = fmt.Errorf("unexpected %q at byte %d", doc[at:at+1], at+1)
	}
	return -1
}

func (s *Scanner) value(doc []byte, start int, wanted *node, depth int) int {
	var kind Kind
	var end int
	ok := true
	switch byteAt(doc, start) {
	case '"':
		kind, end = PlainString, skipPlain(doc, start+1)
		if byteAt(doc, end) == '"' {
			end++
		} else {
			kind = String
			end, ok = skipString(doc, end)
		}
	case '{':
		kind, end = Object, s.object(doc, start, wanted, depth+1)
	case '[':
		kind, end = Array, s.array(doc, start, wanted, depth+1)
	case 't':
		kind = True
		end, ok = skipWord(doc, start, "true")
	case 'f':
		kind = False
		end, ok = skipWord(doc, start, "false")
	case 'n':
		kind = Null
		end, ok = skipWord(doc, start, "null")
	default:
		kind = Number
		end, ok = skipNumber(doc, start)
	}
	if !ok {
		return s.fail(doc, end)
	}
	if wanted != nil {
		s.Tokens[wanted.slot] = Token{kind, start, end}
	}
	return end
}

func (s *Scanner) object(doc []byte, at int, wanted *node, depth int) int {
	if depth > MaxDepth {
		s.err = ErrTooDeep
		return -1
	}
	at = skipSpace(doc, at+1)
	if byteAt(doc, at) == '}' {
		return at + 1
	}
	for {
		var child *node
		child, at = s.name(doc, at, wanted)
		if at < 0 {
			return at
		}
		if child != nil && child.children != nil {
			child.forget(s.Tokens)
		}
		at = s.value(doc, skipSpace(doc, at), child, depth)
		if at < 0 {
			return at
		}
		at = skipSpace(doc, at)
		switch byteAt(doc, at) {
		case ',':
			at = skipSpace(doc, at+1)
		case '}':
			return at + 1
		default:
			return s.fail(doc, at)
		}
	}
}

// name reads a member's name and its colon, and finds the member among parent's.
func (s *Scanner) name(doc []byte, start int, parent *node) (child *node, next int) {
	if byteAt(doc, start) != '"' {
		return nil, s.fail(doc, start)
	}
	end := skipPlain(doc, start+1)
	name := doc[start+1 : end]
	if byteAt(doc, end) == '"' {
		end++
	} else {
		var ok bool
		end, ok = skipString(doc, end)
		if !ok {
			return nil, s.fail(doc, end)
		}
		s.unescaped = AppendUnquoted(s.unescaped[:0], doc[start:end])
		name = s.unescaped
	}
	end = skipSpace(doc, end)
	if byteAt(doc, end) != ':' {
		return nil, s.fail(doc, end)
	}
	if parent != nil {
		child = parent.member(name)
	}
	return child, end + 1
}

func (s *Scanner) array(doc []byte, at int, wanted *node, depth int) int {
	if depth > MaxDepth {
		s.err = ErrTooDeep
		return -1
	}
	at = skipSpace(doc, at+1)
	if byteAt(doc, at) == ']' {
		return at + 1
	}
	for index := 0; ; index++ {
		var child *node
		if wanted != nil {
			child = wanted.element(index)
		}
		at = s.value(doc, at, child, depth)
		if at < 0 {
			return at
		}
		at = skipSpace(doc, at)
		switch byteAt(doc, at) {
		case ',':
			at = skipSpace(doc, at+1)
		case ']':
			return at + 1
		default:
			return s.fail(doc, at)
		}
	}
}

// byteAt gives zero past the end, which is valid nowhere in JSON.
func byteAt(doc []byte, at int) byte {
	if uint(at) < uint(len(doc)) {
		return doc[at]
	}
	return 0
}

func skipSpace(doc []byte, at int) int {
	for uint(at) < uint(len(doc)) && doc[at] <= ' ' && (doc[at] == ' ' || doc[at] == '\t' || doc[at] == '\r' || doc[at] == '\n') {
		at++
	}
	return at
}

func skipWord(doc []byte, at int, word string) (end int, ok bool) {
	for i := range len(word) {
		if byteAt(doc, at+i) != word[i] {
			return at + i, false
		}
	}
	return at + len(word), true
}

// notDigits marks the bytes of a word that are not digits. After one that is not ASCII it may mark a digit too.
func notDigits(word uint64) (marks uint64) {
	digits := word ^ ones*'0'
	// The addition sets the high bit of a byte that is over nine.
	return (digits | (digits + ones*(0x80-10))) & highs
}

func skipDigits(doc []byte, at int) int {
	for ; at+wordBytes <= len(doc); at += wordBytes {
		if marks := notDigits(wordAt(doc, at)); marks != 0 {
			return at + firstMarked(marks)
		}
	}
	for uint(at) < uint(len(doc)) && doc[at]-'0' <= 9 {
		at++
	}
	return at
}

func skipNumber(doc []byte, at int) (end int, ok bool) {
	if byteAt(doc, at) == '-' {
		at++
	}
	if byteAt(doc, at) == '0' {
		end = at + 1
	} else {
		end = skipDigits(doc, at)
	}
	if end == at {
		return end, false
	}
	if byteAt(doc, end) == '.' {
		at = end + 1
		end = skipDigits(doc, at)
		if end == at {
			return end, false
		}
	}
	if byteAt(doc, end)|0x20 == 'e' {
		at = end + 1
		if byteAt(doc, at) == '+' || byteAt(doc, at) == '-' {
			at++
		}
		end = skipDigits(doc, at)
	}
	return end, end > at
}

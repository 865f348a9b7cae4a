package jsonscan

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// The letters that may follow a backslash, apart from u, and what each stands for.
const (
	escapeLetters = `"\/bfnrt`
	escapedBytes  = "\"\\/\b\f\n\r\t"
)

// ones and highs have the lowest and the highest bit of each byte of a word.
const ones, highs = 0x0101010101010101, 0x8080808080808080

func wordAt(doc []byte, at int) uint64 {
	return binary.LittleEndian.Uint64(doc[at : at+wordBytes : at+wordBytes])
}

// unplain marks the first quote, backslash, control or non-ASCII byte of eight, and may mark later bytes.
func unplain(word uint64) (marks uint64) {
	// A subtraction sets the high bit of the first byte that is too small for it. Swapping the quote with
	// the space puts it next to the control bytes. A byte that is not ASCII keeps its bit in one of the two.
	return ((word ^ ones*('"'^' ') - ones*(' '+1)) | (word ^ ones*'\\' - ones)) & highs
}

func firstMarked(marks uint64) int { return bits.TrailingZeros64(marks) >> 3 }

// skipPlain finds the next byte that unplain would mark.
func skipPlain(doc []byte, at int) int {
	for ; at+wordBytes <= len(doc); at += wordBytes {
		if marks := unplain(wordAt(doc, at)); marks != 0 {
			return at + firstMarked(marks)
		}
	}
	for at < len(doc) && doc[at] >= ' ' && doc[at] < utf8.RuneSelf && doc[at] != '"' && doc[at] != '\\' {
		at++
	}
	return at
}

// skipString goes from inside a string to just past its closing quote.
func skipString(doc []byte, at int) (end int, ok bool) {
	for {
		switch c := byteAt(doc, at); {
		case c == '"':
			return at + 1, true
		case c < ' ':
			return at, false
		case c >= utf8.RuneSelf:
			at++
		case c != '\\':
			at = skipPlain(doc, at)
		case strings.IndexByte(escapeLetters, byteAt(doc, at+1)) >= 0:
			at += 2
		case unicodeEscape(doc[at:]) >= 0:
			at += 6
		default:
			return at + 1, false
		}
	}
}

// unicodeEscape reads the \uXXXX that text starts with, or gives a negative number.
func unicodeEscape(text []byte) rune {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	var code rune
	for _, c := range text[2:6] {
		switch {
		case c-'0' <= 9:
			code = code<<4 | rune(c-'0')
		case c|0x20-'a' <= 5:
			code = code<<4 | rune(c|0x20-'a'+10)
		default:
			return -1
		}
	}
	return code
}

// AppendUnquoted appends the value of a string that Scan has accepted. As in
// encoding/json, invalid UTF-8 and lone surrogates become U+FFFD.
func AppendUnquoted(out, quoted []byte) []byte {
	for text := quoted[1 : len(quoted)-1]; len(text) > 0; {
		plain := skipPlain(text, 0)
		out, text = append(out, text[:plain]...), text[plain:]
		if len(text) == 0 {
			break
		}
		char, size := utf8.DecodeRune(text)
		if char == '\\' {
			char, size = unescape(text)
		}
		out, text = utf8.AppendRune(out, char), text[size:]
	}
	return out
}

func unescape(text []byte) (char rune, size int) {
	if text[1] != 'u' {
		return rune(escapedBytes[strings.IndexByte(escapeLetters, text[1])]), 2
	}
	char = unicodeEscape(text)
	if !utf16.IsSurrogate(char) {
		return char, 6
	}
	if pair := utf16.DecodeRune(char, unicodeEscape(text[6:])); pair != utf8.RuneError {
		return pair, 12
	}
	return utf8.RuneError, 6
}

// AppendQuoted appends text as a JSON string, escaping only what JSON requires.
// Text that is not UTF-8 has each high byte written as \u00XX, a spelling that
// no valid text gets, so different bytes never give the same JSON.
func AppendQuoted(out, text []byte) []byte {
	if IsPlain(text) {
		return append(append(append(out, '"'), text...), '"')
	}
	const hex = "0123456789abcdef"
	valid := utf8.Valid(text)
	out = append(out, '"')
	for _, c := range text {
		if c >= ' ' && c != '"' && c != '\\' && (c < utf8.RuneSelf || valid) {
			out = append(out, c)
		} else if i := strings.IndexByte(escapedBytes, c); i >= 0 {
			out = append(out, '\\', escapeLetters[i])
		} else {
			out = append(out, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
	}
	return append(out, '"')
}

// IsPlain reports a text that is a PlainString once it is put in quotes.
func IsPlain(text []byte) bool { return skipPlain(text, 0) == len(text) }

// IsASCII reports a text with no high byte.
func IsASCII(text []byte) bool {
	var all uint64
	for ; len(text) >= wordBytes; text = text[wordBytes:] {
		all |= wordAt(text, 0)
	}
	for _, c := range text {
		all |= uint64(c)
	}
	return all&highs == 0
}

package extract

import (
	"encoding/json"
	"errors"

	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/windowing"
)

// maxNameBytes limits a key, source, partition or id, as JSON.
const maxNameBytes = 16 << 10

var errTooLong = errors.New("too long")

// canonicalizer writes values as JSON in which equal values have the same bytes.
type canonicalizer struct {
	// keepZeros writes 59.70 as it came, and not as 59.7.
	keepZeros bool
	maxBytes  int
}

// CanonicalKey spells a key, given as JSON, as the engine has it.
func CanonicalKey(text []byte) ([]byte, error) {
	if !json.Valid(text) {
		return nil, errors.New("not JSON")
	}
	var scratch arena
	v := scratch.valueOf(jsonscan.Decode(text))
	return nameCanonicalizer.append(nil, v, &scratch, 0)
}

// isCanonical spots the common values that can be used as they are.
func (v *value) isCanonical() bool {
	if v.kind != isNumber {
		return v.kind == isQuoted || v.isCanonicalTree
	}
	return isCanonicalNumber(v.text)
}

func isCanonicalNumber(text []byte) bool {
	for _, c := range text {
		if c-'0' > 9 {
			return false
		}
	}
	return len(text) > 0 && len(text) <= windowing.MaxDigits && text[0] != '0'
}

// append writes v to out, which holds nothing but the value so far. The arena is scratch space.
func (c canonicalizer) append(out []byte, v value, scratch *arena, depth int) ([]byte, error) {
	if v.kind != isNumber && v.kind != isTree && len(out)+len(v.text) > c.maxBytes {
		return out, errTooLong
	}
	var err error
	switch v.kind {
	case isNull:
		out = append(out, "null"...)
	case isBool, isQuoted:
		out = append(out, v.text...)
	case isString, isTime:
		out = jsonscan.AppendQuoted(out, v.text)
	case isNumber:
		var number windowing.Decimal
		number, err = windowing.ParseDecimal(v.text)
		if !c.keepZeros {
			number = number.Trimmed()
		}
		out = number.AppendJSON(out)
	case isTree:
		out, err = c.appendTree(out, v, scratch, depth+1)
	}
	if err == nil && len(out) > c.maxBytes {
		err = errTooLong
	}
	return out, err
}

package extract

import (
	"encoding/json"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"

	"example.com/tidemark/internal/extract/jsonscan"
)

type kind uint8

const (
	// isNull is also a missing field, as it is in Bloblang.
	isNull kind = iota
	isBool
	isNumber
	isString
	// isQuoted is a string whose text, in its quotes, is already canonical JSON.
	isQuoted
	// isTime has its text in RFC 3339.
	isTime
	// isTree is an object or an array.
	isTree
)

// value is what a mapping gives, whichever way it was read.
type value struct {
	kind kind
	// isForeign marks what Bloblang holds in another Go type than JSON gives, and may treat in another way.
	isForeign bool
	// isCanonicalTree marks a tree whose text is already canonical JSON.
	isCanonicalTree bool
	text            []byte
	// native is the time.Time of isTime, and the map or slice of an isTree that has no text.
	native any
}

// set writes each field in place, which is several times quicker than copying a whole value.
func (v *value) set(k kind, text []byte) {
	v.kind, v.isForeign, v.isCanonicalTree, v.text, v.native = k, false, false, text, nil
}

// content is the text of a scalar, without quotes.
func (v *value) content() []byte {
	if v.kind == isQuoted {
		return v.text[1 : len(v.text)-1]
	}
	return v.text
}

func (v *value) isTrue() bool { return v.kind == isBool && v.text[0] == 't' }

func (v *value) isText() bool { return v.kind == isString || v.kind == isQuoted }

func (v *value) isEmpty() bool { return v.kind == isNull || v.isText() && len(v.content()) == 0 }

// String shows the value in an error.
func (v *value) String() string {
	switch v.kind {
	case isNull:
		return "null"
	case isTree:
		const mostDecoded = 1 << 16
		tree := v.native
		if len(v.text) > mostDecoded {
			return quote(v.text)
		} else if tree == nil {
			tree = jsonscan.Decode(v.text)
		}
		text, _ := json.Marshal(tree) // If this fails, the error around it still names the field.
		return quote(text)
	}
	return quote(v.content())
}

// quote clips a user's text, and escapes whatever a terminal would act on.
func quote(text []byte) string {
	const most = 80
	if len(text) <= most {
		return strconv.Quote(string(text))
	}
	end := most
	for end > most-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return strconv.Quote(string(text[:end])) + "..."
}

// arena holds the bytes that events borrow. Growing leaves earlier slices valid.
type arena []byte

// keep adopts grown, which is the arena with something appended, and returns that something.
func (a *arena) keep(grown []byte) []byte {
	added := grown[len(*a):len(grown):len(grown)]
	*a = grown
	return added
}

// valueOfJSON takes a value that has been scanned.
func (a *arena) valueOfJSON(text []byte, kind jsonscan.Kind) value {
	switch kind {
	case jsonscan.PlainString:
		return value{kind: isQuoted, text: text}
	case jsonscan.Number:
		return value{kind: isNumber, text: text}
	case jsonscan.String:
		return value{kind: isString, text: a.keep(jsonscan.AppendUnquoted(*a, text))}
	case jsonscan.True, jsonscan.False:
		return value{kind: isBool, text: text}
	case jsonscan.Object, jsonscan.Array:
		return value{kind: isTree, text: text}
	default:
		return value{}
	}
}

// valueOf takes what Bloblang, metadata or a structured message holds.
func (a *arena) valueOf(held any) value {
	switch held := held.(type) {
	case nil:
		return value{}
	case string:
		return value{kind: isString, text: a.keep(append(*a, held...))}
	case bool:
		return value{kind: isBool, text: a.keep(strconv.AppendBool(*a, held))}
	case json.Number:
		return value{kind: isNumber, text: a.keep(append(*a, held...))}
	case int64:
		return a.integer(held)
	}
	v := a.valueOfForeign(held)
	v.isForeign = true
	return v
}

func (a *arena) valueOfForeign(held any) value {
	switch held := held.(type) {
	case []byte:
		return value{kind: isString, text: held}
	case int:
		return a.integer(int64(held))
	case int32:
		return a.integer(int64(held))
	case uint64:
		return value{kind: isNumber, text: a.keep(strconv.AppendUint(*a, held, 10))}
	case float32:
		return value{kind: isNumber, text: a.keep(strconv.AppendFloat(*a, float64(held), 'f', -1, 32))}
	case float64:
		return value{kind: isNumber, text: a.keep(strconv.AppendFloat(*a, held, 'f', -1, 64))}
	case time.Time:
		return value{kind: isTime, text: a.keep(held.AppendFormat(*a, time.RFC3339Nano)), native: held}
	}
	switch held.(type) {
	case map[string]any, []any:
		return value{kind: isTree, native: held}
	}
	// Another plugin's own type means what it would once serialised.
	text, err := json.Marshal(held)
	if err != nil {
		return a.valueOf(fmt.Sprint(held))
	}
	return a.valueOf(jsonscan.Decode(text))
}

func (a *arena) integer(n int64) value {
	return value{kind: isNumber, text: a.keep(strconv.AppendInt(*a, n, 10))}
}

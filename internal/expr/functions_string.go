package expr

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

func stringFunctions() []function {
	return []function{
		{"||", "xx", "a || b", "The two joined, or NULL if either is. A value that is not a string is cast to one.", joining(0, variadic, concat)},
		{"CONCAT", "x*", "CONCAT(a, b, …)", "The same, for any number.", joining(0, variadic, concat)},
		{"CONCAT_WS", "s|x*", "CONCAT_WS(separator, a, b, …)", "Those that are not NULL, with a separator between them.", joining(1, unlessFirstIsNull, concatWithSeparator)},
		{"CHAR_LENGTH,CHARACTER_LENGTH,LENGTH", "s", "CHAR_LENGTH(s)", "The number of characters.", measures(func(v []Value) int { return utf8.RuneCountInString(v[0].text) })},
		{"UPPER,UCASE", "s", "UPPER(s)", "In upper case.", changesCase('a', cases.Upper)},
		{"LOWER,LCASE", "s", "LOWER(s)", "In lower case.", changesCase('A', cases.Lower)},
		{"INITCAP", "s", "INITCAP(s)", "Each run of ASCII letters and digits with its first in upper case, and the rest in lower.", builds(initCap)},
		{"BTRIM,TRIM", "s|s", "TRIM([BOTH|LEADING|TRAILING] [characters] FROM s); TRIM(s); BTRIM(s [, characters])", "Without spaces, or any of the characters, at its ends.", trims(strings.Trim)},
		{"LTRIM", "s|s", "LTRIM(s [, characters])", "The same, at the start.", trims(strings.TrimLeft)},
		{"RTRIM", "s|s", "RTRIM(s [, characters])", "The same, at the end.", trims(strings.TrimRight)},
		{"SUBSTRING,SUBSTR", "si|i", "SUBSTRING(s FROM start [FOR length]); SUBSTR(s, start [, length])", "Part of a string, counted from 1, or from the end if `start` is negative.", picks(substring)},
		{"LEFT", "si", "LEFT(s, n)", "The first `n` characters.", picks(func(v []Value) Value { return TextValue(head(v[0].text, v[1].number)) })},
		{"RIGHT", "si", "RIGHT(s, n)", "The last `n` characters.", picks(func(v []Value) Value { return TextValue(tail(v[0].text, v[1].number)) })},
		{"POSITION,LOCATE", "ss|i", "POSITION(part IN s); LOCATE(part, s [, start])", "Where a part first occurs, counted from 1, or 0.", measures(position)},
		{"INSTR", "ss", "INSTR(s, part)", "The same.", func(c *call) (*Expr, error) { return c.Call("POSITION", c.args[1], c.args[0]) }},
		{"STARTSWITH,STARTS_WITH", "ss", "STARTSWITH(s, prefix)", "Whether it starts so.", tests(strings.HasPrefix)},
		{"ENDSWITH,ENDS_WITH", "ss", "ENDSWITH(s, suffix)", "Whether it ends so.", tests(strings.HasSuffix)},
		{"REPLACE", "sss", "REPLACE(s, old, new)", "With each `old` replaced.", bindLimited(replace)},
		{"TRANSLATE,TRANSLATE3", "sss", "TRANSLATE(s, from, to)", "With each character of `from` replaced by that of `to` at its place, or removed.", builds(translate)},
		{"OVERLAY", "ssi|i", "OVERLAY(s PLACING part FROM start [FOR length])", "With some characters replaced.", builds(overlay)},
		{"LPAD", "sis", "LPAD(s, length, padding)", "Padded at the start, or cut, to a length.", pads(true)},
		{"RPAD", "sis", "RPAD(s, length, padding)", "Padded at the end, or cut, to a length.", pads(false)},
		{"REPEAT", "si", "REPEAT(s, n)", "The string `n` times.", bindLimited(repeat)},
		{"REVERSE", "s", "REVERSE(s)", "The characters backwards.", builds(reverse)},
		{"SPLIT_INDEX", "ssi", "SPLIT_INDEX(s, separator, index)", "One of the pieces between separators, counted from 0, or NULL.", picks(splitIndex)},
		{"ASCII", "s", "ASCII(s)", "The number of the first byte, or 0.", measures(func(v []Value) int { return int(int8((v[0].text + "\x00")[0])) })},
		{"CHR", "i", "CHR(n)", "The character whose number is `n` modulo 256.", builds(character)},
		{"IS_DIGIT", "s", "IS_DIGIT(s)", "Whether it is all digits. This and the next two are FALSE for NULL and `''`.", checksText(allRunes(unicode.IsDigit))},
		{"IS_ALPHA", "s", "IS_ALPHA(s)", "Whether it is all letters.", checksText(allRunes(unicode.IsLetter))},
		{"IS_DECIMAL", "s", "IS_DECIMAL(s)", "Whether it is a number.", checksText(isNumber)},
	}
}

func builds(f func(out []byte, v []Value) []byte) func(*call) (*Expr, error) {
	return returns(String, building(variadic, f))
}

func picks(f func(v []Value) Value) func(*call) (*Expr, error) {
	return returns(String, variadic(func(v []Value) (Value, error) { return f(v), nil }))
}

func measures(f func(v []Value) int) func(*call) (*Expr, error) {
	return returns(Int, variadic(func(v []Value) (Value, error) { return IntValue(int64(f(v))), nil }))
}

func tests(f func(a, b string) bool) func(*call) (*Expr, error) {
	return returns(Boolean, dyadic(func(a, b Value) (Value, error) { return BoolValue(f(a.text, b.text)), nil }))
}

func checksText(f func(string) bool) func(*call) (*Expr, error) {
	return returns(Boolean, nullable(func(v []Value) (Value, error) { return BoolValue(v[0].text != "" && f(v[0].text)), nil }))
}

func allRunes(passes func(rune) bool) func(string) bool {
	return func(text string) bool { return strings.TrimLeftFunc(text, passes) == "" }
}

func isNumber(text string) bool {
	_, _, ok := parseUnits(borrowBytes(strings.TrimSpace(text)))
	return ok
}

func unlessFirstIsNull(f func([]Value) (Value, error)) compiler {
	return nullable(func(v []Value) (Value, error) {
		if !v[0].present {
			return Value{}, nil
		}
		return f(v)
	})
}

// joining casts the arguments from an index on to strings.
func joining(from int, shape func(func([]Value) (Value, error)) compiler, join func([]byte, []Value) []byte) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		for i := from; i < len(c.args); i++ {
			if c.args[i].Type.isComposite() {
				return c.mismatch()
			}
			c.args[i] = c.widened(c.args[i], Of(String))
		}
		return c.gives(Of(String), building(shape, join))
	}
}

func concat(out []byte, v []Value) []byte {
	for _, part := range v {
		out = append(out, part.text...)
	}
	return out
}

func concatWithSeparator(out []byte, v []Value) []byte {
	separator := ""
	for _, part := range v[1:] {
		if part.present {
			out, separator = append(append(out, separator...), part.text...), v[0].text
		}
	}
	return out
}

// changesCase flips the 26 letters from one on. Text that is not ASCII goes to a caser, which knows that ß becomes SS.
func changesCase(from byte, newCaser func(language.Tag, ...cases.Option) cases.Caser) func(*call) (*Expr, error) {
	return returns(String, func(args []Eval) Eval {
		caser := newCaser(language.Und)
		return building(variadic, func(out []byte, v []Value) []byte {
			out = append(out, v[0].text...)
			for i, c := range out {
				if c >= utf8.RuneSelf {
					return append(out[:0], caser.String(v[0].text)...)
				}
				if c-from < 26 {
					out[i] = c ^ 0x20
				}
			}
			return out
		})(args)
	})
}

func initCap(out []byte, v []Value) []byte {
	inWord := false
	for _, c := range borrowBytes(v[0].text) {
		isLetter := c|0x20-'a' < 26
		if isLetter && inWord {
			c |= 0x20
		} else if isLetter {
			c &^= 0x20
		}
		out, inWord = append(out, c), isLetter || c-'0' < 10
	}
	return out
}

func trims(trim func(text, characters string) string) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		c.orDefault(1, StringLiteral(" "))
		return c.gives(Of(String), dyadic(func(a, b Value) (Value, error) { return TextValue(trim(a.text, b.text)), nil }))
	}
}

func head(text string, count int64) string { return text[:runeOffset(text, count)] }
func skip(text string, count int64) string { return text[runeOffset(text, count):] }

func tail(text string, count int64) string {
	return skip(text, int64(utf8.RuneCountInString(text))-max(count, 0))
}

func substring(v []Value) Value {
	text, start := v[0].text, v[1].number
	switch {
	case len(v) > 2 && v[2].number < 0:
		return Value{}
	case start >= 0:
		text = skip(text, start-1)
	case start < -int64(utf8.RuneCountInString(text)):
		text = ""
	default:
		text = tail(text, -start)
	}
	if len(v) > 2 {
		text = head(text, v[2].number)
	}
	return TextValue(text)
}

func position(v []Value) int {
	part, text, from := v[0].text, v[1].text, 0
	if len(v) > 2 && part != "" {
		from = runeOffset(text, max(v[2].number, 1)-1)
	}
	at := strings.Index(text[from:], part)
	if at < 0 {
		return 0
	}
	return utf8.RuneCountInString(text[:from+at]) + 1
}

var errTextTooLong = fmt.Errorf("the string would pass the limit of %d MiB", maxTextLength>>20)

// bindLimited binds a function whose result can be far longer than its arguments.
func bindLimited(f func(out []byte, v []Value) ([]byte, error)) func(*call) (*Expr, error) {
	return returns(String, func(args []Eval) Eval {
		buffer := []byte{} // A nil result is NULL.
		return variadic(func(v []Value) (Value, error) {
			text, err := f(buffer[:0], v)
			if text == nil {
				return Value{}, err
			}
			buffer = text
			return BorrowText(text), nil
		})(args)
	})
}

func replace(out []byte, v []Value) ([]byte, error) {
	old, replacement := v[1].text, v[2].text
	if growth := len(replacement) - len(old); growth > 0 && growth*strings.Count(v[0].text, old) > maxTextLength {
		return nil, errTextTooLong
	}
	if old == "" {
		return append(out, strings.ReplaceAll(v[0].text, old, replacement)...), nil
	}
	between := ""
	for piece := range strings.SplitSeq(v[0].text, old) {
		out, between = append(append(out, between...), piece...), replacement
	}
	return out, nil
}

func repeat(out []byte, v []Value) ([]byte, error) {
	if v[0].text == "" || v[1].number <= 0 {
		return out, nil
	}
	if v[1].number > int64(maxTextLength/len(v[0].text)) {
		return nil, errTextTooLong
	}
	for range v[1].number {
		out = append(out, v[0].text...)
	}
	return out, nil
}

func pads(atStart bool) func(*call) (*Expr, error) {
	return bindLimited(func(out []byte, v []Value) ([]byte, error) {
		length, padding := v[1].number, v[2].text
		switch {
		case length < 0 || padding == "":
			return nil, nil
		case length > maxTextLength:
			return nil, errTextTooLong
		}
		before, after := head(v[0].text, length), ""
		missing := length - int64(utf8.RuneCountInString(before))
		if atStart {
			before, after = after, before
		}
		out = append(out, before...)
		for ; missing > 0; missing -= int64(utf8.RuneCountInString(padding)) {
			out = append(out, head(padding, missing)...)
		}
		return append(out, after...), nil
	})
}

func translate(out []byte, v []Value) []byte {
	from, to := v[1].text, v[2].text
	for _, r := range v[0].text {
		if at := strings.IndexRune(from, r); at >= 0 {
			out = append(out, head(skip(to, int64(utf8.RuneCountInString(from[:at]))), 1)...)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

func overlay(out []byte, v []Value) []byte {
	text, part, start := v[0].text, v[1].text, v[2].number
	if start < 1 || start > int64(utf8.RuneCountInString(text)) {
		return append(out, text...)
	}
	length := int64(utf8.RuneCountInString(part))
	if len(v) > 3 {
		length = v[3].number
	}
	return append(append(append(out, head(text, start-1)...), part...), skip(skip(text, start-1), length)...)
}

func reverse(out []byte, v []Value) []byte {
	for text := v[0].text; text != ""; {
		_, size := utf8.DecodeLastRuneInString(text)
		out, text = append(out, text[len(text)-size:]...), text[:len(text)-size]
	}
	return out
}

func splitIndex(v []Value) Value {
	if v[0].text == "" {
		return Value{}
	}
	remaining := v[2].number
	for piece := range strings.SplitSeq(v[0].text, v[1].text) {
		if remaining == 0 {
			return TextValue(piece)
		}
		remaining--
	}
	return Value{}
}

func character(out []byte, v []Value) []byte {
	if v[0].number < 0 {
		return out
	}
	return utf8.AppendRune(out, rune(v[0].number&0xff))
}

package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"
)

func patternFunctions() []function {
	return []function{
		{"LIKE", "ss|k", "s [NOT] LIKE pattern [ESCAPE c]", "Whether all of `s` fits, where `%` is any text and `_` one character.", bindLike},
		{"SIMILAR TO", "ss|k", "s [NOT] SIMILAR TO pattern [ESCAPE c]", "The same, with a regular expression's alternatives, groups, classes and repeats.", bindLike},
		{"REGEXP,REGEXP_LIKE", "ss", "REGEXP(s, regex)", "Whether any part matches. The syntax is RE2's: Java's without lookaround and backreferences.", searches(Of(Boolean), matches)},
		{"REGEXP_EXTRACT", "ss|i", "REGEXP_EXTRACT(s, regex [, group])", "The first match, or one of its groups, or NULL.", searches(Of(String), extractGroup)},
		{"REGEXP_SUBSTR", "ss", "REGEXP_SUBSTR(s, regex)", "The first match, or NULL.", searches(Of(String), extractGroup)},
		{"REGEXP_EXTRACT_ALL", "ss|i", "REGEXP_EXTRACT_ALL(s, regex [, group])", "An array of group 1, or another, of each match.", searches(ArrayOf(Of(String)), extractAll)},
		{"REGEXP_COUNT", "ss", "REGEXP_COUNT(s, regex)", "The number of matches. Unlike in Flink, an empty match right after another is not one, here and in `REGEXP_REPLACE`.", searches(Of(Int), countMatches)},
		{"REGEXP_INSTR", "ss", "REGEXP_INSTR(s, regex)", "Where the first match starts, counted from 1, or 0.", searches(Of(Int), findMatch)},
		{"REGEXP_REPLACE", "sss", "REGEXP_REPLACE(s, regex, new)", "With each match replaced. As in Flink, `$1` in `new` is only text.", searches(Of(String), replaceMatches)},
	}
}

func compileRegexp(pattern string) (*regexp.Regexp, error) {
	re, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%w: the syntax is RE2's, which has no lookaround, backreferences or possessive repeats", err)
	}
	return re, nil
}

func searches(t Type, f func(re *regexp.Regexp, v []Value) (Value, error)) func(*call) (*Expr, error) {
	return func(c *call) (*Expr, error) {
		return bindPrepared(c, t, 1, compileRegexp, func(_ *[]byte, re *regexp.Regexp, v []Value) (Value, error) { return f(re, v) })
	}
}

func matches(re *regexp.Regexp, v []Value) (Value, error) {
	return BoolValue(re.MatchString(v[0].text)), nil
}

// groupOf is NULL for a group that the pattern lacks, or that took no part in the match.
func groupOf(text string, match []int, group int64) Value {
	if group < 0 || group >= int64(len(match)/2) || match[2*group] < 0 {
		return Value{}
	}
	return TextValue(text[match[2*group]:match[2*group+1]])
}

func argumentOr(v []Value, index int, fallback int64) int64 {
	if index < len(v) {
		return v[index].number
	}
	return fallback
}

func extractGroup(re *regexp.Regexp, v []Value) (Value, error) {
	return groupOf(v[0].text, re.FindStringSubmatchIndex(v[0].text), argumentOr(v, 2, 0)), nil
}

func extractAll(re *regexp.Regexp, v []Value) (Value, error) {
	group := argumentOr(v, 2, 1)
	if group < 0 || group > int64(re.NumSubexp()) {
		return Value{}, nil
	}
	var found []Value
	for _, match := range re.FindAllStringSubmatchIndex(v[0].text, -1) {
		found = append(found, groupOf(v[0].text, match, group))
	}
	return CompositeValue(found), nil
}

func countMatches(re *regexp.Regexp, v []Value) (Value, error) {
	return IntValue(int64(len(re.FindAllStringIndex(v[0].text, -1)))), nil
}

func findMatch(re *regexp.Regexp, v []Value) (Value, error) {
	match := re.FindStringIndex(v[0].text)
	if match == nil {
		return IntValue(0), nil
	}
	return IntValue(int64(utf8.RuneCountInString(v[0].text[:match[0]]) + 1)), nil
}

func replaceMatches(re *regexp.Regexp, v []Value) (Value, error) {
	text, replacement := v[0].text, v[2].text
	if len(text)*len(replacement) > maxTextLength && len(re.FindAllStringIndex(text, -1))*len(replacement) > maxTextLength {
		return Value{}, errTextTooLong
	}
	return TextValue(re.ReplaceAllLiteralString(text, replacement)), nil
}

func bindLike(c *call) (*Expr, error) {
	escape := rune(-1)
	if len(c.args) == 3 {
		characters := []rune(c.args[2].Value.text)
		if len(characters) != 1 {
			return nil, errors.New("ESCAPE takes one character")
		}
		escape = characters[0]
	}
	compile := func(pattern string) (func(string) bool, error) { return compileLike(pattern, escape, c.name != "LIKE") }
	if pattern := c.args[1]; pattern.IsConstant() && pattern.Value.present {
		fits, err := compile(pattern.Value.text)
		if err != nil {
			return nil, err
		}
		return c.gives(Of(Boolean), unary(func(v Value) (Value, error) { return BoolValue(fits(v.text)), nil }))
	}
	return bindPrepared(c, Of(Boolean), 1, compile, func(_ *[]byte, fits func(string) bool, v []Value) (Value, error) {
		return BoolValue(fits(v[0].text)), nil
	})
}

// compileLike needs a regular expression only for a pattern that has more than text and %.
func compileLike(pattern string, escape rune, isSimilar bool) (fits func(string) bool, err error) {
	var source strings.Builder
	pieces, isPlain, isEscaped := []string{""}, !isSimilar, false
	for _, r := range pattern {
		switch {
		case !isEscaped && r == escape:
			isEscaped = true
			continue
		case !isEscaped && r == '%':
			source.WriteString(".*")
			pieces = append(pieces, "")
		case !isEscaped && r == '_':
			source.WriteString(".")
			isPlain = false
		case !isEscaped && isSimilar && strings.ContainsRune("|*+?(){}[]^", r):
			source.WriteRune(r)
		default:
			source.WriteString(regexp.QuoteMeta(string(r)))
			pieces[len(pieces)-1] += string(r)
		}
		isEscaped = false
	}
	switch {
	case isEscaped:
		return nil, fmt.Errorf("the pattern %s ends with its ESCAPE character", excerpt(pattern))
	case isPlain:
		return func(text string) bool { return hasPieces(text, pieces) }, nil
	}
	re, err := compileRegexp("(?s)^(?:" + source.String() + ")$")
	if err != nil {
		return nil, err
	}
	return re.MatchString, nil
}

// hasPieces reports whether a text is the pieces with anything between them.
func hasPieces(text string, pieces []string) bool {
	last := len(pieces) - 1
	text, found := strings.CutPrefix(text, pieces[0])
	if last == 0 {
		return found && text == ""
	}
	for i := 1; found && i < last; i++ {
		_, text, found = strings.Cut(text, pieces[i])
	}
	return found && strings.HasSuffix(text, pieces[last])
}

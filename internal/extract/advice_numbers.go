package extract

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"example.com/tidemark/internal/host"
	"example.com/tidemark/windowing"
)

var (
	groupedDigits = regexp.MustCompile(`^[-+]?\d{1,3}(,\d{3})+\.\d*$|^[-+]?\d{1,3}(,\d{3}){2,}$`)
	eitherComma   = regexp.MustCompile(`^[-+]?[1-9]\d{0,2},\d{3}$`)
	decimalComma  = regexp.MustCompile(`^[-+]?[\d.]*,\d+$`)
	inBrackets    = regexp.MustCompile(`^[^\d(]*\([^()]*\d[^()]*\)\D*$`)
	trailingMinus = regexp.MustCompile(`^[^-]*\d[^-\d]*-$`)
	otherMinus    = regexp.MustCompile(`^\D*?([−–—－])\D*\d`)
	debitOrCredit = regexp.MustCompile(`(?i)\d\s*(CR|DR)$`)
	notNumeric    = regexp.MustCompile(`[^-+\d.,]+`)
)

// notNumber adds the likely fix to the reason why a value is no number.
func (t *readTask) notNumber(v *value, cause error) error {
	var advice string
	switch {
	case !errors.Is(cause, windowing.ErrNotNumber):
	case v.kind == isBool:
		advice = "to count the true ones, use a count with a check"
	case v.kind == isTree:
		advice = "map one field or element of it"
	case v.kind == isTime:
		advice = "convert it in the mapping, such as with .ts_unix()"
	case t.isCSV():
		advice = notationAdvice(v.content(), mappingFix(""))
	default:
		// Other events may hold a number or a null here, on which a method of strings would fail.
		advice = notationAdvice(v.content(), mappingFix(`.or("").string()`))
	}
	return advised(cause, advice)
}

func (t *readTask) isCSV() bool {
	_, isRow := t.message.MetaGetMut(metaHeaderLine)
	return isRow || host.IsCSVRow(t.message.Message)
}

// numberFix words a change to a number's text, in Bloblang or in SQL.
type numberFix interface {
	// replace takes each text and then its replacement.
	replace(pairs ...string) string
	moveMinusToFront() string
	skip() string
}

// mappingFix holds the methods that make a value a string.
type mappingFix string

func (f mappingFix) replace(pairs ...string) string {
	methods := string(f)
	for pair := range slices.Chunk(pairs, 2) {
		methods += fmt.Sprintf(".replace_all(%q, %q)", pair[0], pair[1])
	}
	return "add " + methods + " to the mapping"
}

func (f mappingFix) moveMinusToFront() string {
	return "add " + string(f) + `.re_replace_all("^(.*)-$", "-$1") to the mapping`
}

func (mappingFix) skip() string { return "give the aggregate a check or map them to null" }

// notationAdvice looks for a sign first, since stripping it as a unit would turn a refund into a sale.
func notationAdvice(content []byte, fix numberFix) string {
	text := string(bytes.TrimSpace(content))
	switch unit := notNumeric.FindString(text); {
	case inBrackets.MatchString(text):
		return "brackets mark a negative amount, so " + fix.replace("(", "-", ")", "")
	case trailingMinus.MatchString(text):
		return "a minus at the end marks a negative amount, so " + fix.moveMinusToFront()
	case otherMinus.MatchString(text):
		return "it is negative, with a typographic minus, so " + fix.replace(otherMinus.FindStringSubmatch(text)[1], "-")
	case debitOrCredit.MatchString(text):
		return "CR or DR marks a negative amount, so give it that sign, and do not just strip the letters"
	case groupedDigits.MatchString(text):
		return "to drop the thousands separators, " + fix.replace(",", "")
	case eitherComma.MatchString(text):
		return "its comma may mark thousands or decimals: for thousands, " + fix.replace(",", "") + "; for decimals, " + fix.replace(",", ".")
	case decimalComma.MatchString(text) && strings.Contains(text, "."):
		return "for a decimal comma after dots, " + fix.replace(".", "", ",", ".") + ", but only if no value has a decimal point"
	case decimalComma.MatchString(text):
		return "for a decimal comma, " + fix.replace(",", ".")
	case strings.ContainsFunc(unit, unicode.IsDigit):
		return "its digits are not 0 to 9, so replace them"
	case strings.ContainsAny(text, "0123456789") && unit != "" && len(unit) < 20:
		return "to strip the currency, unit or separator, " + fix.replace(unit, "")
	}
	return "to skip such values, " + fix.skip()
}

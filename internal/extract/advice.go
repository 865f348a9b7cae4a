package extract

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/internal/host"
	"example.com/tidemark/internal/observe/printable"
	"example.com/tidemark/windowing"
)

// Advice is a promise: test/files follows each piece, and expects the right number.

const encodingAdvice = "read the file with the event_file scanner, and set its encoding, such as windows-1252, or utf-16le for UTF-16"

// bytesAdvice is for a text that is not text.
func bytesAdvice(text []byte) string {
	switch {
	case bytes.HasPrefix(text, []byte("\x1f\x8b")):
		return "it is compressed with gzip, so read it with the event_file scanner"
	case bytes.HasPrefix(text, []byte("\x28\xb5\x2f\xfd")):
		return "it is compressed with zstd, so read it through the decompress scanner"
	case bytes.IndexByte(text, 0) >= 0 || !utf8.Valid(text):
		return "it is not UTF-8 text, so " + encodingAdvice
	}
	return ""
}

// formatAdvice is for a text that is not JSON.
func (t *readTask) formatAdvice() string {
	text := bytes.TrimSpace(t.doc.text)
	if advice := bytesAdvice(text); advice != "" {
		return advice
	}
	isSeveral := errors.Is(t.doc.notJSON, jsonscan.ErrSeveral)
	switch {
	case bytes.Contains(text, []byte("}\r{")):
		return "its lines end in CR alone, so read it with the event_file scanner"
	case isSeveral && !t.plan.lines:
		return "if each line is an event, set unarchive: lines"
	case isSeveral, len(text) == 1, bytes.HasSuffix(text, []byte("},")):
		return "if the file is not one event to a line, read it with the event_file scanner and format: json"
	case !bytes.ContainsAny(text[:1], "{[") && len(bytes.TrimFunc(text, unicode.IsLetter)) > 0:
		return "if the file is CSV, read it with the event_file scanner; if that finds no header, set header_line and delimiter, or name the cells with columns"
	}
	return ""
}

// members gives the names of the open document, if it is an object.
func (t *readTask) members() (names []string, isObject bool) {
	if !t.doc.scanned {
		object, isObject := t.doc.tree.(map[string]any)
		return sortedNames(object), isObject
	}
	if t.scanner.Tokens[t.plan.whole].Kind != jsonscan.Object {
		return nil, false
	}
	for name := range jsonscan.Items(t.doc.text) {
		names = append(names, string(jsonscan.AppendUnquoted(nil, name)))
	}
	slices.Sort(names)
	return slices.Compact(names), true
}

func sortedNames(object map[string]any) []string { return slices.Sorted(maps.Keys(object)) }

// fieldsPresent goes after the news that a field is missing. It says what the event does have, and which setting may be at fault.
func (t *readTask) fieldsPresent() string {
	names, isObject := t.members()
	_, isArray := t.doc.tree.([]any)
	if isArray || t.doc.scanned && t.scanner.Tokens[t.plan.whole].Kind == jsonscan.Array {
		return "; the event is an array: if it lists events, read the file with the event_file scanner and format: json, or split it with an unarchive processor, format: json_array"
	}
	if !isObject {
		return ""
	}
	all := strings.Join(names, ", ")
	list := quote([]byte(all))
	headerLine, isRow := metaInteger(t.message.Message, metaHeaderLine)
	switch {
	case strings.ContainsAny(all, "\x00\ufffd"):
		return "; the event's fields are " + list + ", which is not UTF-8 text: " + encodingAdvice
	case host.IsCSVRow(t.message.Message):
		return "; the first line of the CSV must be its header, and it names " + list + ": the event_file scanner skips a title, and takes columns for a file with no header"
	case isRow && headerLine > 0:
		return fmt.Sprintf("; the header on line %d names %s: if that is not the header, set header_line or delimiter, or columns if there is none", headerLine, list)
	case t.doc.scanned:
		return "; the event's fields are " + list + prefixed("; ", pathAdvice(t.doc.text))
	}
	return "; the event's fields are " + list
}

func prefixed(prefix, text string) string {
	if text == "" {
		return ""
	}
	return prefix + text
}

// pathAdvice takes a document that has been scanned.
func pathAdvice(document []byte) string {
	path, _ := largestArrayOfObjects(bytes.TrimSpace(document), 3)
	if path == nil {
		return ""
	}
	return fmt.Sprintf("if it holds the events, read the file with the event_file scanner and path: %.100s", printable.Escape(strings.Join(path, ".")))
}

func largestArrayOfObjects(object []byte, depth int) (path []string, size int) {
	if depth == 0 || object[0] != '{' {
		return nil, 0
	}
	for name, text := range jsonscan.Items(object) {
		below, itsSize := largestArrayOfObjects(text, depth-1)
		if text[0] == '[' && bytes.TrimSpace(text[1:])[0] == '{' {
			itsSize = len(text)
		}
		if itsSize > size {
			path, size = append([]string{string(jsonscan.AppendUnquoted(nil, name))}, below...), itsSize
		}
	}
	return path, size
}

// nearMiss tells of a member that the open document has in place of a path: one name with dots in it, or another spelling.
func (t *readTask) nearMiss(path []string) string {
	names, _ := t.members()
	wanted := strings.Join(path, ".")
	if len(path) > 1 && slices.Contains(names, wanted) {
		return fmt.Sprintf("the event has one field named %q, with a dot in its name: write this.%[1]q", wanted)
	}
	for _, name := range names {
		if name != wanted && strings.EqualFold(norm.NFC.String(strings.TrimSpace(name)), norm.NFC.String(wanted)) {
			return fmt.Sprintf("the event spells that field %+q: write this.%+[1]q", name)
		}
	}
	return ""
}

// absenceOf goes after the news that a mapping gave nothing.
func (t *readTask) absenceOf(m *mapping) string {
	for _, f := range m.fields {
		if t.has(f) {
			continue
		}
		if cause := t.nearMiss(f.path); cause != "" {
			return "; " + cause
		}
	}
	return t.fieldsPresent()
}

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
		advice = spellingAdvice(string(bytes.TrimSpace(v.content())), "")
	default:
		// Other events may hold a number or a null here, on which a method of strings would fail.
		advice = spellingAdvice(string(bytes.TrimSpace(v.content())), `.or("").string()`)
	}
	return advised(cause, advice)
}

func (t *readTask) isCSV() bool {
	_, isRow := t.message.MetaGetMut(metaHeaderLine)
	return isRow || host.IsCSVRow(t.message.Message)
}

// spellingAdvice looks for a sign first, since stripping it as a unit would turn a refund into a sale.
func spellingAdvice(text, asString string) string {
	replace := func(old, with string) string { return fmt.Sprintf(".replace_all(%q, %q)", old, with) }
	switch unit := notNumeric.FindString(text); {
	case inBrackets.MatchString(text):
		return "brackets mark a negative amount, so add " + asString + replace("(", "-") + replace(")", "") + " to the mapping"
	case trailingMinus.MatchString(text):
		return "a minus at the end marks a negative amount, so add " + asString + `.re_replace_all("^(.*)-$", "-$1") to the mapping`
	case otherMinus.MatchString(text):
		return "it is negative, with a typographic minus, so add " + asString + replace(otherMinus.FindStringSubmatch(text)[1], "-") + " to the mapping"
	case debitOrCredit.MatchString(text):
		return "CR or DR marks a negative amount, so give it that sign in the mapping, and do not just strip the letters"
	case groupedDigits.MatchString(text):
		return "drop the thousands separators in the mapping, with " + asString + replace(",", "")
	case eitherComma.MatchString(text):
		return "its comma may mark thousands or decimals, so use " + asString + replace(",", "") + " or " + asString + replace(",", ".") + " in the mapping"
	case decimalComma.MatchString(text) && strings.Contains(text, "."):
		return "for a decimal comma after dots, add " + asString + replace(".", "") + replace(",", ".") + " to the mapping, but only if no value has a decimal point"
	case decimalComma.MatchString(text):
		return "for a decimal comma, add " + asString + replace(",", ".") + " to the mapping"
	case strings.ContainsFunc(unit, unicode.IsDigit):
		return "its digits are not 0 to 9, so replace them in the mapping"
	case strings.ContainsAny(text, "0123456789") && unit != "" && len(unit) < 20:
		return "strip the currency, unit or separator in the mapping, with " + asString + replace(unit, "")
	}
	return "to skip such values, give the aggregate a check or map them to null"
}

var plainName = regexp.MustCompile(`^\w+$`)

// spell writes a path as a mapping would.
func spell(path []string) string {
	text := "this"
	for _, name := range path {
		if !plainName.MatchString(name) {
			name = strconv.Quote(name)
		}
		text += "." + name
	}
	return text
}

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
func (t *readTask) nearMiss(f *field) string {
	names, _ := t.members()
	wanted := strings.Join(f.path, ".")
	if len(f.path) > 1 && slices.Contains(names, wanted) {
		return fmt.Sprintf("the event has one field named %q, with a dot in its name: write this.%[1]q", wanted)
	}
	for _, name := range names {
		switch {
		case name == wanted || !strings.EqualFold(norm.NFC.String(strings.TrimSpace(name)), norm.NFC.String(wanted)):
		case f.reader.column != nil:
			return fmt.Sprintf("the event spells that field %+q: name the column %s", name, printable.Escape(identifier(name)))
		default:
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
		if cause := t.nearMiss(f); cause != "" {
			return "; " + cause
		}
	}
	return t.fieldsPresent()
}

var plainName = regexp.MustCompile(`^\w+$`)

// String names the field as its reader does.
func (f *field) String() string {
	if f.reader.column != nil {
		return identifier(f.path[0])
	}
	return bloblangPath(f.path)
}

// bloblangPath writes a path as a mapping would.
func bloblangPath(path []string) string {
	text := "this"
	for _, name := range path {
		if !plainName.MatchString(name) {
			name = strconv.Quote(name)
		}
		text += "." + name
	}
	return text
}

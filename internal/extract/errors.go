package extract

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/extract/eventfile"
	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/internal/host"
	"example.com/tidemark/internal/observe/printable"
	"example.com/tidemark/windowing"
)

var (
	errNoContent = errors.New("there is no content")
	errChunk     = errors.New("the message holds several lines, as the line_chunks scanner makes them: set unarchive: lines")
	errNotUTF8   = errors.New("the event is not UTF-8, so some of its characters are lost: convert the file, for example with iconv -f latin1 -t utf-8")
)

func badValue(m *mapping, v *value, cause error) error {
	return fmt.Errorf("%s: cannot use %s: %w", m.field, v.String(), cause)
}

func tooLarge(text []byte, size, limit int) error {
	advice := encodingAdvice(text)
	if advice == "" && bytes.Contains(text, []byte("}\n{")) {
		advice = "if each line is an event, set unarchive: lines"
	}
	return advised(fmt.Errorf("the event %s has %d bytes, over limits.max_event_bytes (%d)", quote(text), size, limit), advice)
}

func cutLine(text []byte, size int64) error {
	return fmt.Errorf("the line %s has %d bytes, more than line_chunks keeps or limits.max_event_bytes can allow", quote(text), size)
}

// flagged words an error from upstream. It advises catch only where that gives the right number.
func flagged(message *service.Message, err error) error {
	var unreadable *eventfile.Error
	var misshapen *csv.ParseError
	switch {
	case errors.As(err, &unreadable):
		return err
	case errors.As(err, &misshapen):
		return fmt.Errorf("the csv scanner could not read the row: %w: mend it, and read the file with the event_file scanner", err)
	case isChunkMessage(message):
		return fmt.Errorf("a processor before event_window failed, since it saw a chunk of many lines and not one event: %w: "+
			"remove the processor, and drop events with event_window's filter, or change them in its mappings", err)
	}
	return fmt.Errorf("the message came flagged with an error: %w: to count it all the same, put a catch processor before event_window", err)
}

// isChunkMessage spots several lines from one of our scanners.
func isChunkMessage(message *service.Message) bool {
	if _, numbered := message.MetaGetMut(MetaLineNumber); !numbered || !message.HasBytes() {
		return false
	}
	text, _ := message.AsBytes() // It fails only for a message that has no bytes yet.
	return bytes.Contains(bytes.TrimSpace(text), []byte{'\n'})
}

func advised(err error, advice string) error {
	if advice == "" {
		return err
	}
	return fmt.Errorf("%w: %s", err, advice)
}

// unreadable says why a mapping has no this.
func (t *readTask) unreadable(m *mapping) error {
	if t.doc.refusal != nil {
		return t.doc.refusal
	}
	text := t.doc.text
	advice := encodingAdvice(text)
	switch {
	case advice != "":
	case bytes.Contains(text, []byte("}\r{")):
		advice = `its lines end in CR alone, so read it with the lines scanner and custom_delimiter: "\r"`
	case errors.Is(t.doc.notJSON, jsonscan.ErrSeveral) && !t.plan.lines:
		advice = "if each line is an event, set unarchive: lines"
	case errors.Is(t.doc.notJSON, jsonscan.ErrSeveral), errors.Is(t.doc.notJSON, jsonscan.ErrUnfinished) && len(bytes.TrimSpace(text)) == 1:
		advice = "if the file is not one event to a line, read it with the json_documents scanner"
	case !bytes.ContainsAny(text, "{}[]:") && bytes.ContainsAny(text, ",;\t"):
		advice = "if the file is CSV, read it with the csv scanner"
	}
	return advised(fmt.Errorf("%s: the event %s is not JSON (%w)", m.field, quote(text), t.doc.notJSON), advice)
}

// encodingAdvice recognises files that are not UTF-8 text by their first bytes.
func encodingAdvice(text []byte) string {
	starts := func(prefix string) bool { return bytes.HasPrefix(text, []byte(prefix)) }
	switch {
	case starts("\x1f\x8b"):
		return "it is compressed with gzip, so read it through the decompress scanner"
	case starts("\x28\xb5\x2f\xfd"):
		return "it is compressed with zstd, so read it through the decompress scanner"
	case starts("\xff\xfe"), starts("\xfe\xff"),
		len(text) >= 4 && (text[0] == 0 && text[2] == 0) != (text[1] == 0 && text[3] == 0):
		return "it looks like UTF-16, so convert the file, for example with iconv -f utf-16 -t utf-8"
	}
	return ""
}

// bloblangError clips and escapes the cause, which may repeat the user's text.
func (t *readTask) bloblangError(m *mapping, err error) error {
	event := value{kind: isString, text: t.doc.text}
	if t.doc.structured {
		event = value{kind: isTree, native: t.doc.tree}
	}
	return advised(fmt.Errorf("%s: cannot map the event %s: %s", m.field, event.String(), printable.Clip(err.Error(), 300)), encodingAdvice(t.doc.text))
}

// missing lists the fields that the event does have, since the usual cause is a misspelling.
func (t *readTask) missing(m *mapping) error {
	return fmt.Errorf("%s: %s is missing, null or empty%s", m.field, quote([]byte(strings.TrimSpace(m.text))), t.fieldsPresent())
}

func (t *readTask) fieldsPresent() string {
	tree := t.doc.tree
	if t.doc.scanned {
		tree = jsonscan.Decode(t.doc.text)
	}
	switch tree := tree.(type) {
	case map[string]any:
		if host.IsCSVRow(t.message.Message) {
			return "; the first line of the CSV must be its header, and it names " + quote([]byte(strings.Join(sortedNames(tree), ", ")))
		}
		return "; the event's fields are " + quote([]byte(strings.Join(sortedNames(tree), ", ")))
	case []any:
		return "; the event is an array: if it lists events, split it first with an unarchive processor, format: json_array"
	}
	return ""
}

func sortedNames(object map[string]any) []string { return slices.Sorted(maps.Keys(object)) }

var (
	groupedDigits = regexp.MustCompile(`^[-+]?\d{1,3}(,\d{3})+\.\d*$|^[-+]?\d{1,3}(,\d{3}){2,}$`)
	eitherComma   = regexp.MustCompile(`^[-+]?[1-9]\d{0,2},\d{3}$`)
	decimalComma  = regexp.MustCompile(`^[-+]?[\d.]*,\d+$`)
)

// notNumber adds the likely fix to the reason why a value is no number.
func notNumber(v *value, cause error) error {
	text := bytes.TrimSpace(v.content())
	var advice string
	switch {
	case !errors.Is(cause, windowing.ErrNotNumber):
	case v.kind == isBool:
		advice = "to count the true ones, use a count with a check"
	case v.kind == isTree:
		advice = "map one field or element of it"
	case v.kind == isTime:
		advice = "convert it in the mapping, such as with .ts_unix()"
	case groupedDigits.Match(text):
		advice = `drop the thousands separators in the mapping, with .replace_all(",", "")`
	case eitherComma.Match(text):
		advice = `its comma may mark thousands or decimals, so use .replace_all(",", "") or .replace_all(",", ".") in the mapping`
	case decimalComma.Match(text) && bytes.ContainsRune(text, '.'):
		advice = `for a decimal comma after dots, add .replace_all(".", "").replace_all(",", ".") to the mapping, but only if no value has a decimal point`
	case decimalComma.Match(text):
		advice = `for a decimal comma, add .replace_all(",", ".") to the mapping`
	case bytes.ContainsAny(text, "0123456789"):
		advice = `strip the currency or unit in the mapping, such as with .trim("$")`
	default:
		advice = "to skip such values, give the aggregate a check or map them to null"
	}
	return advised(cause, advice)
}

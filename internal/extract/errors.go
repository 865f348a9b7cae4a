package extract

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/extract/eventfile"
	"example.com/tidemark/internal/host"
	"example.com/tidemark/internal/observe/printable"
)

var (
	errNoContent = errors.New("there is no content")
	errChunk     = errors.New("the message holds several lines, as the event_file and line_chunks scanners make them: set unarchive: lines")
	errNotUTF8   = errors.New("it is not UTF-8, so some of its characters are lost: " + encodingAdvice)
)

func badValue(m *mapping, v *value, cause error) error {
	return fmt.Errorf("%s: cannot use %s: %w", m.field, v.String(), cause)
}

func (t *readTask) tooLarge(text []byte, size int) error {
	advice := bytesAdvice(text)
	switch {
	case advice != "":
	case bytes.Contains(text, []byte("}\n{")):
		advice = "if each line is an event, set unarchive: lines"
	case text[0] == '[':
		advice = "if it lists events, read the file with the event_file scanner and format: json"
	case t.scanner.Scan(text) == nil:
		advice = pathAdvice(text)
	}
	return advised(fmt.Errorf("the event %s has %d bytes, over limits.max_event_bytes (%d)", quote(text), size, t.plan.maxBytes), advice)
}

func cutLine(text []byte, size int64) error {
	return fmt.Errorf("the line %s has %d bytes, more than a scanner keeps or limits.max_event_bytes can allow: if it holds an array of events, read the file with the event_file scanner and its path", quote(text), size)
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
	return fmt.Errorf("the message came flagged with an error: %w: to count it all the same, clear the error with a catch processor", err)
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
	return advised(fmt.Errorf("%s: the event %s is not JSON (%w)", m.field, quote(t.doc.text), t.doc.notJSON), t.formatAdvice())
}

// bloblangError clips and escapes the cause, which may repeat the user's text.
func (t *readTask) bloblangError(m *mapping, err error) error {
	event := value{kind: isString, text: t.doc.text}
	if t.doc.structured {
		event = value{kind: isTree, native: t.doc.tree}
	}
	advice := bytesAdvice(t.doc.text)
	if host.IsTextForNumber(err) {
		advice = "if the text is a number, as in a CSV, add .number() to its field"
	}
	return advised(fmt.Errorf("%s: cannot map the event %s: %s", m.field, event.String(), printable.Clip(err.Error(), 300)), advice)
}

// missing lists the fields that the event does have, since the usual cause is a misspelling.
func (t *readTask) missing(m *mapping) error {
	return fmt.Errorf("%s: %s is missing, null or empty%s", m.field, quote([]byte(strings.TrimSpace(m.text))), t.absenceOf(m))
}

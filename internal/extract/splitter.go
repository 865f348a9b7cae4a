package extract

import (
	"bytes"
	"strconv"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/host"
)

// A task is large enough to be worth a hand-off, and small enough to stay in a core's cache.
const (
	taskBytes  = 32 << 10
	taskEvents = 512
	// mostPooledBytes keeps one huge event's memory from being held for ever.
	mostPooledBytes = 1 << 20
)

// span is a whole message, or some of its lines.
type span struct {
	message *service.Message
	// text is nil for a message that is read in its structured form.
	text       []byte
	structured bool
	// firstLine is zero unless lines are events.
	firstLine int64
	// lines is at most how many there are.
	lines int
	// continues marks a span that is not the first of its message.
	continues bool

	// The read task sets these.
	use          fieldUse
	events       int
	hasOwnOffset bool
}

// splitter divides a batch among read tasks.
type splitter struct {
	batch service.MessageBatch
	lines bool
	// rest is what is left of a message that was too large for the last task.
	rest span
}

func (sp *splitter) done() bool { return len(sp.batch) == 0 && len(sp.rest.text) == 0 }

// next appends the spans of one task.
func (sp *splitter) next(spans []span) []span {
	for size, events := 0, 0; size < taskBytes && events < taskEvents && !sp.done(); {
		s := sp.rest
		if len(s.text) == 0 {
			s, sp.batch = sp.open(sp.batch[0]), sp.batch[1:]
		}
		events++
		if sp.lines && !s.structured {
			end, lines := firstLines(s.text)
			sp.rest = span{message: s.message, text: s.text[end:], firstLine: s.firstLine + int64(lines), continues: true}
			s.text = s.text[:end]
			s.lines = lines + 1
			events += lines
		}
		size += len(s.text)
		spans = append(spans, s)
	}
	return spans
}

func (sp *splitter) open(message *service.Message) span {
	s := span{message: message, structured: message.HasStructured() && (!message.HasBytes() || host.IsCSVRow(message))}
	if !s.structured && message.HasBytes() {
		s.text, _ = message.AsBytes() // It fails only for a message that has no bytes yet.
	}
	if sp.lines {
		s.firstLine = 1
		if number, ok := metaInteger(message, MetaLineNumber); ok && number > 0 {
			s.firstLine = number
		}
	}
	return s
}

// firstLines takes about a task's worth of whole lines, and counts their line ends.
func firstLines(text []byte) (end, lines int) {
	for size := taskBytes; ; size /= 2 {
		end = len(text)
		if size < len(text) {
			if i := bytes.IndexByte(text[size:], '\n'); i >= 0 {
				end = size + i + 1
			}
		}
		lines = bytes.Count(text[:end], []byte{'\n'})
		if lines <= taskEvents {
			return end, lines
		}
	}
}

// metaInteger also reads text, which is what metadata is after a trip through a broker.
func metaInteger(message *service.Message, name string) (int64, bool) {
	switch held, _ := message.MetaGetMut(name); number := held.(type) {
	case nil:
		return 0, false
	case int64:
		return number, true
	case int:
		return int64(number), true
	}
	text, ok := message.MetaGet(name)
	if !ok {
		return 0, false
	}
	number, err := strconv.ParseInt(text, 10, 64)
	return number, err == nil
}

package extract

import (
	"bytes"
	"strconv"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/extract/blocks"
)

// A part is large enough to be worth a hand-off, and small enough to stay in a core's cache.
const (
	partBytes         = 32 << 10
	partEvents        = 512
	partsAheadPerCore = 4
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

	// Reading sets these two.
	events       int
	hasOwnOffset bool
}

// cutter divides a batch among parts.
type cutter struct {
	batch service.MessageBatch
	lines bool
	// rest is what is left of a message that was too large for the last part.
	rest span
}

func (c *cutter) done() bool { return len(c.batch) == 0 && len(c.rest.text) == 0 }

// next appends the spans of one part.
func (c *cutter) next(spans []span) []span {
	for size, events := 0, 0; size < partBytes && events < partEvents && !c.done(); {
		s := c.rest
		if len(s.text) == 0 {
			s, c.batch = c.open(c.batch[0]), c.batch[1:]
		}
		events++
		if c.lines && !s.structured {
			end, lines := firstLines(s.text)
			c.rest = span{message: s.message, text: s.text[end:], firstLine: s.firstLine + int64(lines), continues: true}
			s.text = s.text[:end]
			s.lines = lines + 1
			events += lines
		}
		size += len(s.text)
		spans = append(spans, s)
	}
	return spans
}

func (c *cutter) open(message *service.Message) span {
	s := span{message: message, structured: message.HasStructured() && (!message.HasBytes() || isRow(message))}
	if !s.structured && message.HasBytes() {
		s.text, _ = message.AsBytes() // never fails
	}
	if c.lines {
		blocks.UseUp(message) // Events only borrow from it.
		s.firstLine = 1
		if number, ok := metaInteger(message, MetaLineNumber); ok && number > 0 {
			s.firstLine = number
		}
	}
	return s
}

// firstLines takes about a part's worth of whole lines, and counts their line ends.
func firstLines(text []byte) (end, lines int) {
	for size := partBytes; ; size /= 2 {
		end = len(text)
		if size < len(text) {
			if i := bytes.IndexByte(text[size:], '\n'); i >= 0 {
				end = size + i + 1
			}
		}
		if lines = bytes.Count(text[:end], []byte{'\n'}); lines <= partEvents {
			return end, lines
		}
	}
}

// metaInteger also reads text, which is what metadata is after a trip through a broker.
func metaInteger(message *service.Message, name string) (int64, bool) {
	switch held, _ := message.MetaGetMut(name); number := held.(type) {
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

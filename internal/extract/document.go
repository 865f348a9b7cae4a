package extract

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/internal/host"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/partitions/lineage"
)

const byteOrderMark = "\ufeff"

// message is what the lines of one message have in common.
type message struct {
	*service.Message
	// cutFrom is the size of the line, if the scanner kept only its start.
	cutFrom int64
	// flagged rejects a message that failed upstream, since its content may be half-made.
	flagged error
	// ownOffset is the offset, if it belongs to the message and not to a line.
	ownOffset    int64
	hasOwnOffset bool
	// log is nil unless the offset is that of a Kafka record.
	log *lineage.Log
	// use covers the lines that have been read.
	use fieldUse
	// scratch is a copy for Bloblang, which caches its parse in the message that it reads.
	scratch *service.Message
}

// document is the content of one event, as text or as a tree.
type document struct {
	text       []byte
	tree       any
	structured bool
	// scanned says that text is JSON, and that the scanner holds its tokens.
	scanned bool
	line    int64
	// refusal rejects the event whatever its mappings are. They then see no content.
	refusal error
	// notJSON rejects the event if a mapping reads this.
	notJSON error
	// inScratch says that message.scratch holds this document.
	inScratch bool
}

// Failure is the error that a message was flagged with upstream, if that rejects it.
func Failure(message *service.Message) error {
	if err := message.GetError(); err != nil && !host.IsInterruptedSleep(err) {
		return err
	}
	return nil
}

func (t *readTask) openMessage(s *span) {
	t.message = message{Message: s.message}
	t.message.cutFrom, _ = metaInteger(s.message, MetaCutLine)
	if err := Failure(s.message); err != nil {
		t.message.flagged = flagged(s.message, err)
	}
	for i := range t.plan.metadata {
		t.lookUp(&t.plan.metadata[i], &t.metadata[i])
	}
	if t.plan.hasKafkaOffsets {
		origin, _ := partitions.OriginOf(s.message)
		t.message.log = origin.Log
	}
	if t.plan.lines && t.plan.offset != nil {
		// An offset that needs neither content nor a line number is the message's.
		t.doc = document{refusal: errNoContent}
		offset, err := t.readOffset()
		t.message.ownOffset, t.message.hasOwnOffset, s.hasOwnOffset = offset, err == nil, err == nil
	}
	if !s.continues {
		t.warnings.checkMessage(s.message)
	}
}

func (t *readTask) lookUp(l *lookup, v *value) {
	v.set(isNull, nil)
	if l.way == byMetadataText {
		if text, _ := t.message.MetaGet(l.name); text != "" {
			v.set(isString, t.arena.keep(append(t.arena, text...)))
		}
		return
	}
	held, found := t.message.MetaGetMut(l.name)
	if number, isInt := held.(int); isInt { // Such are Kafka's offsets, for which valueOf's copies would be most of the cost.
		v.set(isNumber, t.arena.keep(strconv.AppendInt(t.arena, int64(number), 10)))
		v.isForeign = true
	} else if found {
		*v = t.arena.valueOf(held)
	}
}

// openText reports false for a blank text, which is no event.
func (t *readTask) openText(text []byte, line int64) bool {
	size := len(text)
	if size == 0 || text[0] != '{' {
		text = bytes.TrimPrefix(text, []byte(byteOrderMark))
		if len(bytes.TrimSpace(text)) == 0 && t.message.cutFrom == 0 {
			return false
		}
	}
	t.doc = document{text: text, line: line}
	switch {
	case t.message.cutFrom > 0:
		t.doc.refusal = cutLine(text, t.message.cutFrom)
	case t.message.flagged != nil:
		t.doc.refusal = t.message.flagged
	case !t.plan.lines && t.isChunk(text):
		t.doc.refusal = errChunk
	case size > t.plan.maxBytes:
		t.doc.refusal = t.tooLarge(text, size)
	case t.plan.readsContent:
		if err := t.scanner.Scan(text); err == nil {
			t.doc.scanned = true
			if t.scanner.Tokens[t.plan.revision].Kind != jsonscan.Missing {
				t.checkRevision()
			}
		} else if errors.Is(err, jsonscan.ErrTooDeep) {
			t.doc.refusal = fmt.Errorf("the event %s is %w", quote(text), err)
		} else {
			t.doc.notJSON = err
		}
	case t.isResult() && t.scanner.Scan(text) == nil:
		t.checkRevision()
	}
	return true
}

// isChunk spots what line_chunks makes, which would otherwise count as one event.
func (t *readTask) isChunk(text []byte) bool {
	if bytes.IndexByte(bytes.TrimSpace(text), '\n') < 0 {
		return false
	}
	_, numbered := t.message.MetaGetMut(MetaLineNumber)
	return numbered && t.scanner.Scan(text) != nil
}

// openTree reports false for an empty row, which is no event.
func (t *readTask) openTree(line int64) bool {
	tree, _ := t.message.AsStructured() // The tree exists, so this neither parses nor fails.
	t.doc = document{tree: tree, structured: true, line: line}
	if host.IsCSVRow(t.message.Message) {
		if isEmptyRow(tree) {
			return false
		}
		t.doc.tree, t.doc.refusal = t.plan.tidyRow(tree), t.plan.checkHeader(tree)
	}
	if t.message.flagged != nil {
		t.doc.refusal = cmp.Or(t.doc.refusal, t.message.flagged)
	} else if size, tooDeep := measure(tree, 1); tooDeep {
		t.doc.refusal = fmt.Errorf("the event is %w", jsonscan.ErrTooDeep)
	} else if size > t.plan.maxBytes {
		t.doc.refusal = fmt.Errorf("the event has at least %d bytes, over limits.max_event_bytes (%d)", size, t.plan.maxBytes)
	} else if walk(tree, "revision") != nil {
		t.checkRevision()
	}
	return true
}

// measure gives a lower bound on the size of a tree as JSON.
func measure(tree any, depth int) (size int, tooDeep bool) {
	add := func(child any) {
		tooDeep = tooDeep || depth > jsonscan.MaxDepth
		if !tooDeep {
			var more int
			more, tooDeep = measure(child, depth+1)
			size += more + 1
		}
	}
	switch tree := tree.(type) {
	case string:
		return len(tree) + 2, false
	case []byte:
		return len(tree) + 2, false
	case map[string]any:
		for name, child := range tree {
			size += len(name) + 3
			add(child)
		}
	case []any:
		for _, child := range tree {
			add(child)
		}
	default:
		return 1, false
	}
	return size, tooDeep || depth > jsonscan.MaxDepth
}

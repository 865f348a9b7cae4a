package extract

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/extract/jsonscan"
)

const (
	byteOrderMark = "\ufeff"
	// sleepCutShort is what the sleep processor flags on a sound message at shutdown.
	sleepCutShort = "processor stopped"
)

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
	if err := message.GetError(); err != nil && err.Error() != sleepCutShort {
		return err
	}
	return nil
}

func (p *part) openMessage(s *span) {
	p.message = message{Message: s.message}
	p.message.cutFrom, _ = metaInteger(s.message, MetaCutLine)
	if err := Failure(s.message); err != nil {
		p.message.flagged = fmt.Errorf("the message came flagged with an error: %w: to count it all the same, put a catch processor before event_window", err)
	}
	for i := range p.plan.metadata {
		p.metadata[i] = p.lookUp(&p.plan.metadata[i])
	}
	if p.plan.lines && p.plan.offset != nil {
		// An offset that needs neither content nor a line number is the message's.
		p.doc = document{refusal: errNoContent}
		offset, err := p.readOffset()
		p.message.ownOffset, p.message.hasOwnOffset, s.hasOwnOffset = offset, err == nil, err == nil
	}
	if !s.continues {
		p.warnings.checkMessage(s.message)
	}
}

func (p *part) lookUp(l *lookup) value {
	if l.way == byMetadataText {
		if text, _ := p.message.MetaGet(l.name); text != "" {
			return value{kind: isString, text: p.arena.keep(append(p.arena, text...))}
		}
	} else if held, ok := p.message.MetaGetMut(l.name); ok {
		return p.arena.valueOf(held)
	}
	return value{}
}

// openText reports false for a blank text, which is no event.
func (p *part) openText(text []byte, line int64) bool {
	size := len(text)
	if size == 0 || text[0] != '{' {
		text = bytes.TrimPrefix(text, []byte(byteOrderMark))
		if len(bytes.TrimSpace(text)) == 0 && p.message.cutFrom == 0 {
			return false
		}
	}
	p.doc = document{text: text, line: line}
	switch {
	case p.message.cutFrom > 0:
		p.doc.refusal = cutLine(text, p.message.cutFrom)
	case p.message.flagged != nil:
		p.doc.refusal = p.message.flagged
	case !p.plan.lines && p.isChunk(text):
		p.doc.refusal = errChunk
	case size > p.plan.maxBytes:
		p.doc.refusal = tooLarge(text, size, p.plan.maxBytes)
	case p.plan.readsContent:
		if err := p.scanner.Scan(text); err == nil {
			p.doc.scanned = true
			if p.scanner.Tokens[p.plan.revision].Kind != jsonscan.Missing {
				p.checkRevision()
			}
		} else if errors.Is(err, jsonscan.ErrTooDeep) {
			p.doc.refusal = fmt.Errorf("the event %s is %w", quote(text), err)
		} else {
			p.doc.notJSON = err
		}
	case p.isResult() && p.scanner.Scan(text) == nil:
		p.checkRevision()
	}
	return true
}

// isChunk spots what line_chunks makes, which would otherwise count as one event.
func (p *part) isChunk(text []byte) bool {
	_, numbered := p.message.MetaGetMut(MetaLineNumber)
	return numbered && bytes.IndexByte(bytes.TrimSpace(text), '\n') >= 0 && p.scanner.Scan(text) != nil
}

// openTree reports false for an empty row, which is no event.
func (p *part) openTree(line int64) bool {
	tree, _ := p.message.AsStructured() // it is there, so this neither parses nor fails
	p.doc = document{tree: tree, structured: true, line: line}
	if isRow(p.message.Message) {
		if isEmptyRow(tree) {
			return false
		}
		p.doc.tree, p.doc.refusal = p.plan.tidyRow(tree), p.plan.checkHeader(tree)
	}
	if p.message.flagged != nil {
		p.doc.refusal = cmp.Or(p.doc.refusal, p.message.flagged)
	} else if size, tooDeep := measure(tree, 1); tooDeep {
		p.doc.refusal = fmt.Errorf("the event is %w", jsonscan.ErrTooDeep)
	} else if size > p.plan.maxBytes {
		p.doc.refusal = fmt.Errorf("the event has at least %d bytes, over limits.max_event_bytes (%d)", size, p.plan.maxBytes)
	} else if walk(tree, "revision") != nil {
		p.checkRevision()
	}
	return true
}

// measure gives a lower bound on the size of a tree as JSON.
func measure(tree any, depth int) (size int, tooDeep bool) {
	add := func(child any) {
		if tooDeep = tooDeep || depth > jsonscan.MaxDepth; !tooDeep {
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

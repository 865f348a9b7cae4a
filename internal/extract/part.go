package extract

import (
	"slices"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/windowing"
)

// part is the work of one goroutine at a time: some spans, their events, and all the memory that those borrow.
type part struct {
	plan     *plan
	warnings *warnings
	ready    chan struct{}

	spans  []span
	events []engine.Event
	values []windowing.Value
	arena  arena
	// plain comes before events, and holds the first lines of the first span.
	plain plainLines

	scanner *jsonscan.Scanner
	spelt   []byte
	// metadata has the current message's value for each of plan.metadata.
	metadata []value
	message  message
	doc      document
}

func newPart(plan *plan, warnings *warnings) *part {
	return &part{
		plan: plan, warnings: warnings, ready: make(chan struct{}, 1), plain: newPlainLines(plan),
		scanner: jsonscan.NewScanner(&plan.paths), metadata: make([]value, len(plan.metadata)),
	}
}

func (p *part) reset() {
	clear(p.spans)
	p.spans, p.events, p.values, p.arena = p.spans[:0], p.events[:0], p.values[:0], p.arena[:0]
	p.plain.reset()
	p.message, p.doc = message{}, document{}
}

func (p *part) read() {
	for i := range p.spans {
		s := &p.spans[i]
		before := len(p.events)
		p.openMessage(s)
		switch {
		case s.structured:
			if p.openTree(s.firstLine) {
				p.addEvent(nil)
			}
		case !p.plan.lines:
			if p.openText(s.text, 0) {
				p.addEvent(nil)
			}
		default:
			taken, rest := 0, s.text
			if i == 0 && p.plan.plain {
				taken, rest = p.readPlainLines(s)
			}
			if len(rest) > 0 {
				p.reserve(s.lines - taken)
				p.readLines(rest, s.firstLine+int64(taken))
			}
		}
		s.events = len(p.events) - before
	}
}

// reserve leaves less room to spare than append would, which adds up when many parts are read ahead.
func (p *part) reserve(events int) {
	if len(p.events) == 0 && cap(p.events) < events {
		events += events / 16
		p.events, p.values = make([]engine.Event, 0, events), make([]windowing.Value, 0, events*len(p.plan.aggregates))
	}
}

func (p *part) readLines(text []byte, number int64) {
	for ; len(text) > 0; number++ {
		var line []byte
		if line, text = jsonscan.CutLine(text); p.openText(line, number) {
			p.addEvent(line)
		}
	}
}

// addEvent reads the open document.
func (p *part) addEvent(text []byte) {
	p.events = append(p.events, engine.Event{})
	e := &p.events[len(p.events)-1]
	e.Text, e.Line = text, p.doc.line

	first, end := len(p.values), len(p.values)+len(p.plan.aggregates)
	p.values = slices.Grow(p.values, end-first)[:end]
	e.Values = p.values[first:end:end]

	if err := p.fill(e); err != nil {
		*e = engine.Event{
			Err: err, Text: e.Text, Line: e.Line,
			Partition: e.Partition, Offset: e.Offset, HasOffset: e.HasOffset, SharesOffset: e.SharesOffset,
		}
	}
}

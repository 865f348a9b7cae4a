package extract

import (
	"slices"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/windowing"
)

// readTask is the work of one goroutine at a time: some spans, their events, and all the memory that those borrow.
type readTask struct {
	plan     *plan
	warnings *warnings
	ready    chan struct{}

	spans   []span
	events  []engine.Event
	values  []windowing.Value
	columns []expr.Value
	arena   arena
	// lastUsed has the lengths of some slices before the last reset.
	lastUsed struct{ events, columns, handoffs int }
	// packed comes before events, and holds the first lines of the first span, or else the first messages.
	packed   packedRun
	plain    plainRows
	prepared prepared

	scanner   *jsonscan.Scanner
	rows      []rowReader
	canonical []byte
	// evaluators has one for each of plan.mappings.
	evaluators []evaluator
	// metadata has the current message's value for each of plan.metadata.
	metadata []value
	message  message
	doc      document
}

func newReadTask(plan *plan, warnings *warnings) *readTask {
	t := &readTask{
		plan: plan, warnings: warnings, ready: make(chan struct{}, 1), evaluators: make([]evaluator, len(plan.mappings)),
		scanner: jsonscan.NewScanner(&plan.paths), metadata: make([]value, len(plan.metadata)), rows: newRowReaders(plan.query),
	}
	t.packed, t.prepared.keep, t.prepared.pack = newPackedRun(plan, t.rows), t.keepHandoff, t.noteReached
	return t
}

func (t *readTask) reset() {
	clear(t.spans)
	clearBeyond(t.events, &t.lastUsed.events)
	clearBeyond(t.columns, &t.lastUsed.columns)
	clearBeyond(t.prepared.handoffs, &t.lastUsed.handoffs)
	t.spans, t.events, t.values, t.arena = t.spans[:0], t.events[:0], t.values[:0], t.arena[:0]
	t.columns, t.prepared.handoffs = t.columns[:0], t.prepared.handoffs[:0]
	t.packed.reset()
	t.plain.reset()
	t.message, t.doc = message{}, document{}
}

// clearBeyond clears what an earlier, longer use of a slice has left. That borrows from its message, and would keep it in memory.
func clearBeyond[T any](items []T, lastUsed *int) {
	clear(items[len(items):max(len(items), *lastUsed)])
	*lastUsed = len(items)
}

func (t *readTask) read() {
	for i := range t.spans {
		s := &t.spans[i]
		before := len(t.events)
		t.openMessage(s)
		switch {
		case s.structured:
			if t.openTree(s.firstLine) {
				t.addEvent(nil)
			}
		case !t.plan.lines:
			isPacked := i == len(t.packed.starts) && t.packMessage(s)
			if !isPacked && t.openText(s.text, 0) {
				t.addEvent(nil)
			}
		default:
			taken, rest := 0, s.text
			if i == 0 {
				taken, rest = t.packLines(s)
			}
			if len(rest) > 0 {
				t.reserve(s.lines - taken)
				t.readLines(rest, s.firstLine+int64(taken))
			}
		}
		s.events, s.use = len(t.events)-before, t.message.use
	}
}

// reserve leaves less room to spare than append would, which adds up when many tasks are read ahead.
func (t *readTask) reserve(events int) {
	if len(t.events) == 0 && !t.plan.hasPlainRows && cap(t.events) < events {
		events += events / 16
		t.events, t.values = make([]engine.Event, 0, events), make([]windowing.Value, 0, events*len(t.plan.aggregates))
	}
}

func (t *readTask) readLines(text []byte, number int64) {
	for len(text) > 0 {
		var line []byte
		line, text = jsonscan.CutLine(text)
		isEvent := t.openText(line, number)
		number++
		if isEvent {
			t.addEvent(line)
		}
		if isEvent && t.plan.hasPlainRows {
			text, number = t.readPlainRows(text, number)
		}
	}
}

// addEvent reads the open document.
func (t *readTask) addEvent(text []byte) {
	t.events = append(t.events, engine.Event{})
	e := &t.events[len(t.events)-1]
	e.Text, e.Line = text, t.doc.line

	first, end := len(t.values), len(t.values)+len(t.plan.aggregates)
	t.values = slices.Grow(t.values, end-first)[:end]
	e.Values = t.values[first:end:end]

	if t.warnings.isSurveying() {
		t.survey()
	}
	if err := t.fill(e); err == nil {
		t.noteFields(t.plan.ignoredIn(e))
		if t.plan.query != nil && !e.Unread && !e.Filtered {
			t.prepare(e)
		}
	} else {
		*e = engine.Event{
			Err: err, Text: e.Text, Line: e.Line,
			Partition: e.Partition, Offset: e.Offset, Log: e.Log, HasOffset: e.HasOffset, SharesOffset: e.SharesOffset,
		}
	}
}

package extract

import (
	"slices"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/internal/extract/timestamp"
	"example.com/tidemark/windowing"
)

// FastPath applies some packed events, from an index on, and returns the index of the first that it leaves.
type FastPath func(packed *windowing.PackedEvents, from int) (next int)

// fastPathApplies decides, for the whole program, whether lines are packed and offered to a FastPath.
// A packed event holds only a stamp, a key and numbers, each from a path. A setting that
// needs more of an event must be listed here, or packed events would bypass it.
func (p *plan) fastPathApplies(cfg *config.Config) bool {
	if cfg.PartitionsFrom != "" || cfg.Engine.PerSource || cfg.Engine.ProcessingTime {
		return false
	}
	for _, m := range []*mapping{p.filter, p.source, p.watermark, p.arrival, p.id, p.offset} {
		if m != nil {
			return false
		}
	}
	for _, a := range p.aggregates {
		if a.check != nil || a.value != nil && (a.value.way != byPath || a.input != windowing.InputNumber) {
			return false
		}
	}
	return p.formatErr == nil && p.timestamp != nil && p.timestamp.way == byPath && (p.key == nil || p.key.way == byPath)
}

// packing is the fast path's part of a plan.
type packing struct {
	// numbers lists the different numbers that are read from a line.
	numbers []*mapping
	// reads gives each aggregate's place in numbers, or -1 if it takes none.
	reads []int
}

// planPacking returns nil if the fast path does not apply.
func (p *plan) planPacking(cfg *config.Config) *packing {
	if !p.fastPathApplies(cfg) {
		return nil
	}
	var k packing
	for _, a := range p.aggregates {
		index := -1
		if a.value != nil {
			index = slices.IndexFunc(k.numbers, a.value.same)
			if index < 0 {
				index, k.numbers = len(k.numbers), append(k.numbers, a.value)
			}
		}
		k.reads = append(k.reads, index)
	}
	return &k
}

// packedLines is the events of some consecutive lines. They take so little
// memory that they do not push the windows out of the CPU's cache.
type packedLines struct {
	events *windowing.PackedEvents
	// starts has where each line starts in its span.
	starts []int

	stamps timestamp.Series
	// numbers are those of the line being read, and unpacked is the event being visited.
	numbers  []windowing.Decimal
	unpacked [1]engine.Event
}

func newPackedLines(plan *plan) packedLines {
	if plan.packing == nil {
		return packedLines{}
	}
	return packedLines{
		events: windowing.NewPackedEvents(plan.packing.reads), stamps: plan.format.NewSeries(),
		numbers: make([]windowing.Decimal, len(plan.packing.numbers)),
	}
}

func (l *packedLines) reset() {
	if len(l.starts) > 0 {
		l.events.Reset()
	}
	l.starts, l.unpacked[0].Text = l.starts[:0], nil
}

// deliver offers the events to the fast path, and unpacks and visits each one that it leaves.
func (l *packedLines) deliver(s *span, out *visitor) {
	for i := 0; i < len(l.starts); i++ {
		if out.fastPath != nil {
			i = out.fastPath(l.events, i)
		}
		if i == len(l.starts) {
			return
		}
		event := &l.unpacked[0]
		*event = engine.Event{Event: event.Event, Line: s.firstLine + int64(i)}
		event.Text, _ = jsonscan.CutLine(s.text[l.starts[i]:])
		l.events.Load(i, &event.Event)
		out.visit(s.message, l.unpacked[:])
	}
}

// packLines packs the first lines of a span, straight from their tokens. It
// stops at the first line that is unusual in any way, and leaves that to fill.
func (t *readTask) packLines(s *span) (taken int, rest []byte) {
	// Only fill notes that a mapping has found a value. Packing before then would have the field called misspelt.
	isUnproven := func(m *mapping) bool { return m != nil && !m.found.Load() }
	if t.message.cutFrom > 0 || t.message.flagged != nil || isUnproven(t.plan.key) || slices.ContainsFunc(t.plan.packing.numbers, isUnproven) {
		return 0, s.text
	}
	for rest = s.text; len(rest) > 0; {
		line, after, isJSON := t.scanner.ScanLine(rest)
		if !isJSON || len(line) > t.plan.maxBytes || !t.packLine(line) {
			break
		}
		t.packed.starts = append(t.packed.starts, len(s.text)-len(rest))
		rest = after
	}
	return len(t.packed.starts), rest
}

func (t *readTask) packLine(line []byte) bool {
	plan, tokens := t.plan, t.scanner.Tokens
	stamp := &tokens[plan.timestamp.slot]
	start, end := stamp.Start, stamp.End
	if stamp.Kind == jsonscan.PlainString {
		start, end = start+1, end-1
	} else if stamp.Kind != jsonscan.Number {
		return false
	}
	at, err := t.packed.stamps.Parse(line[start:end])
	if err != nil || plan.format.Suspects(at) || tokens[plan.revision].Kind != jsonscan.Missing {
		return false
	}

	var key []byte
	if plan.key != nil {
		token := &tokens[plan.key.slot]
		key = line[token.Start:token.End]
		isCanonical := token.Kind == jsonscan.PlainString || token.Kind == jsonscan.Number && (&value{kind: isNumber, text: key}).isCanonical()
		if !isCanonical || len(key) > maxNameBytes {
			return false
		}
	}

	numbers := t.packed.numbers
	for i, m := range plan.packing.numbers {
		token := &tokens[m.slot]
		if token.Kind != jsonscan.Number {
			return false
		}
		numbers[i], err = windowing.ParseDecimal(line[token.Start:token.End])
		if err != nil {
			return false
		}
	}
	return t.packed.events.Append(at, key, numbers)
}

package extract

import (
	"slices"

	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/windowing"
)

// isPlain reports the commonest sort of config: a stamp, a key and numbers, each from a path.
func (p *plan) isPlain() bool {
	others := []*mapping{p.source, p.watermark, p.arrival, p.id, p.offset}
	for _, m := range others {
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

// planNumbers lists the different numbers that a plain plan reads, and which of them each aggregate takes.
func (p *plan) planNumbers() {
	for _, a := range p.aggregates {
		index := -1
		if a.value != nil {
			index = slices.IndexFunc(p.numbers, func(m *mapping) bool { return m.slot == a.value.slot })
			if index < 0 {
				index, p.numbers = len(p.numbers), append(p.numbers, a.value)
			}
		}
		p.reads = append(p.reads, index)
	}
}

// readPlainLines reads the first lines of a span into p.plain, straight from
// their tokens. It stops at anything unusual, and fill then decides.
func (t *readTask) readPlainLines(s *span) (taken int, rest []byte) {
	// Only fill notes that a mapping has found something.
	isUnproven := func(m *mapping) bool { return m != nil && !m.found.Load() }
	if t.message.cutFrom > 0 || t.message.flagged != nil || isUnproven(t.plan.key) || slices.ContainsFunc(t.plan.numbers, isUnproven) {
		return 0, s.text
	}
	for rest = s.text; len(rest) > 0; {
		line, after, isJSON := t.scanner.ScanLine(rest)
		if !isJSON || len(line) > t.plan.maxBytes || !t.appendPlain(line) {
			break
		}
		t.plain.starts = append(t.plain.starts, len(s.text)-len(rest))
		rest = after
	}
	return len(t.plain.starts), rest
}

func (t *readTask) appendPlain(line []byte) bool {
	plan, tokens := t.plan, t.scanner.Tokens
	stamp := &tokens[plan.timestamp.slot]
	start, end := stamp.Start, stamp.End
	if stamp.Kind == jsonscan.PlainString {
		start, end = start+1, end-1
	} else if stamp.Kind != jsonscan.Number {
		return false
	}
	at, err := t.plain.stamps.Parse(line[start:end])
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

	numbers := t.plain.numbers
	for i, m := range plan.numbers {
		token := &tokens[m.slot]
		if token.Kind != jsonscan.Number {
			return false
		}
		numbers[i], err = windowing.ParseDecimal(line[token.Start:token.End])
		if err != nil {
			return false
		}
	}
	return t.plain.run.Append(at, key, numbers)
}

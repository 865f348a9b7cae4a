package extract

import (
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/jsonscan"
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

// fillPlain is fill for a plain plan, straight from the tokens, in half the
// time. It gives up at anything unusual, and fill then decides.
func (p *part) fillPlain(e *engine.Event) bool {
	plan, tokens, text := p.plan, p.scanner.Tokens, p.doc.text
	stamp := &tokens[plan.timestamp.slot]
	start, end := stamp.Start, stamp.End
	if stamp.Kind == jsonscan.PlainString {
		start, end = start+1, end-1
	} else if stamp.Kind != jsonscan.Number {
		return false
	}
	var err error
	if e.Time, err = plan.format.Parse(text[start:end]); err != nil || plan.format.Suspects(e.Time) {
		return false
	}

	if m := plan.key; m != nil {
		key := &tokens[m.slot]
		e.Key = text[key.Start:key.End:key.End]
		isCanonical := key.Kind == jsonscan.PlainString || key.Kind == jsonscan.Number && (&value{kind: isNumber, text: e.Key}).isCanonical()
		if !isCanonical || len(e.Key) > maxNameBytes || !m.found.Load() {
			return false
		}
	}

	var number windowing.Decimal
	parsed := -1
	for i := range plan.aggregates {
		m := plan.aggregates[i].value
		if m == nil {
			e.Values[i] = windowing.Present()
			continue
		}
		if m.slot != parsed {
			token := &tokens[m.slot]
			if token.Kind != jsonscan.Number || !m.found.Load() {
				return false
			}
			if number, err = windowing.ParseDecimal(text[token.Start:token.End]); err != nil {
				return false
			}
			parsed = m.slot
		}
		e.Values[i] = windowing.Number(number)
	}
	return true
}

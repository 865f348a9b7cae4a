package extract

import (
	"slices"

	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/windowing"
)

// packLines packs the first lines of a span. It stops at the first line that
// is unusual in any way, such as one to reject, and leaves that to fill.
func (t *readTask) packLines(s *span) (taken int, rest []byte) {
	if t.message.cutFrom > 0 || t.message.flagged != nil || t.warnings.isSurveying() {
		return 0, s.text
	}
	t.doc = document{scanned: true}
	borrowed, isPlain := len(t.arena), false
	for rest = s.text; len(rest) > 0; {
		line, after, isJSON := t.scanner.ScanLine(rest)
		if !isJSON || len(line) > t.plan.maxBytes {
			break
		}
		// The fields of such a line have been looked at in the one before.
		isRepeat := len(t.packed.starts) > 0 && t.scanner.RepeatsShape()
		if !isRepeat || !isPlain || !t.packPlainLine(line) {
			t.doc.text, t.doc.line, t.doc.inScratch = line, s.firstLine+int64(len(t.packed.starts)), false
			if !t.packLine() {
				break
			}
		}
		if !isRepeat {
			t.noteFields(0)
			isPlain = t.hasPlainShape()
		}
		t.packed.starts = append(t.packed.starts, len(s.text)-len(rest))
		t.arena, rest = t.arena[:borrowed], after // A packed event borrows nothing.
	}
	return len(t.packed.starts), rest
}

// hasPlainShape reports whether packPlainLine can take lines with the shape of the one just packed.
func (t *readTask) hasPlainShape() bool {
	plan := t.plan
	if plan.query != nil {
		return len(t.rows[0].computed) == 0
	}
	gives := func(m *mapping, kind jsonscan.Kind) bool {
		return m.way == byPath && t.scanner.Tokens[m.slot].Kind == kind
	}
	isOther := func(m sharedMapping) bool { return !gives(m.mapping, jsonscan.Number) }
	return plan.filter == nil && len(plan.packing.checks)+len(plan.packing.counted) == 0 && t.plainText(plan.timestamp) != nil &&
		(plan.key == nil || gives(plan.key, jsonscan.PlainString)) && !slices.ContainsFunc(plan.packing.numbers, isOther)
}

// packPlainLine is packLine for a line whose every mapping is a path to a plain value.
func (t *readTask) packPlainLine(line []byte) bool {
	plan, tokens := t.plan, t.scanner.Tokens
	if plan.query != nil {
		return t.packPlainRow(line)
	}
	stamp := withoutQuotes(line[tokens[plan.timestamp.slot].Start:tokens[plan.timestamp.slot].End])
	at, err := t.packed.stamps.Parse(stamp)
	if err != nil || plan.format.Suspects(stamp, at) {
		return false
	}
	var key []byte
	if m := plan.key; m != nil {
		key = line[tokens[m.slot].Start:tokens[m.slot].End]
	}
	numbers := t.packed.numbers
	for i := range numbers {
		token := &tokens[plan.packing.numbers[i].slot]
		numbers[i], err = windowing.ParseDecimal(line[token.Start:token.End])
		if err != nil {
			return false
		}
	}
	return len(key) <= maxNameBytes && t.packed.events.AppendSkipping(at, key, numbers, 0)
}

// packLine takes the commonest values straight from their tokens, and any other as fill does.
func (t *readTask) packLine() bool {
	plan := t.plan
	if plan.query != nil {
		return t.packRow()
	}
	at, ok := t.packTime()
	if !ok || t.scanner.Tokens[plan.revision].Kind != jsonscan.Missing {
		return false
	}
	if plan.filter != nil {
		passes, err := t.check(plan.filter)
		if err == nil && !passes {
			t.packed.events.AppendFiltered(at)
		}
		if !passes {
			return err == nil
		}
	}
	key, ok := t.packKey()
	if !ok {
		return false
	}
	skipped, ok := t.packConditions()
	if !ok {
		return false
	}
	for i := range plan.packing.numbers {
		number := &plan.packing.numbers[i]
		t.packed.numbers[i] = windowing.Decimal{}
		if number.aggregates&^skipped != 0 && !t.packNumber(number.mapping, &t.packed.numbers[i]) {
			return false
		}
	}
	return t.packed.events.AppendSkipping(at, key, t.packed.numbers, skipped)
}

// plainText is the text of a number, or of a plain string with its quotes, that a path gives. It is nil for any other value.
func (t *readTask) plainText(m *mapping) []byte {
	if m.way != byPath {
		return nil
	}
	token := &t.scanner.Tokens[m.slot]
	if token.Kind != jsonscan.PlainString && token.Kind != jsonscan.Number {
		return nil
	}
	return t.doc.text[token.Start:token.End]
}

func withoutQuotes(text []byte) []byte {
	if text[0] == '"' {
		return text[1 : len(text)-1]
	}
	return text
}

func (t *readTask) packTime() (at int64, ok bool) {
	plan := t.plan
	if text := t.plainText(plan.timestamp); text != nil {
		text = withoutQuotes(text)
		at, err := t.packed.stamps.Parse(text)
		if err == nil && !plan.format.Suspects(text, at) {
			return at, true
		}
	}
	at, _, err := t.readStamp(plan.timestamp, plan.format, true)
	return at, err == nil
}

func (t *readTask) packKey() (key []byte, ok bool) {
	m := t.plan.key
	if m == nil {
		return nil, true
	}
	if text := t.plainText(m); text != nil && text[0] == '"' && len(text) <= maxNameBytes && m.found.Load() {
		return text, true
	}
	key, err := t.readKey()
	return key, err == nil
}

// packConditions gives a bit for each aggregate whose check is false, or that counts a field that is empty.
func (t *readTask) packConditions() (skipped uint64, ok bool) {
	for _, check := range t.plan.packing.checks {
		passes, err := t.check(check.mapping)
		if err != nil {
			return 0, false
		}
		if !passes {
			skipped |= check.aggregates
		}
	}
	for _, counted := range t.plan.packing.counted {
		if counted.aggregates&^skipped == 0 {
			continue
		}
		var v value
		if t.readWatched(counted.mapping, &v) != nil {
			return 0, false
		}
		if v.isEmpty() {
			skipped |= counted.aggregates
		}
	}
	return skipped, true
}

// packNumber leaves out as it is for a value that aggregates skip.
func (t *readTask) packNumber(m *mapping, out *windowing.Decimal) (ok bool) {
	if text := t.plainText(m); text != nil && m.found.Load() {
		if number, err := windowing.ParseDecimal(withoutQuotes(text)); err == nil {
			*out = number
			return true
		}
	}
	number, _, err := t.readNumber(m)
	*out = number
	return err == nil
}

package extract

import (
	"bytes"
	"slices"

	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/windowing"
)

func (t *readTask) mayPack() bool {
	return t.plan.packing != nil && t.message.cutFrom == 0 && t.message.flagged == nil && !t.warnings.isSurveying()
}

// packLines packs the first lines of a span. It stops at the first line that
// is unusual in any way, such as one to reject, and leaves that to fill.
func (t *readTask) packLines(s *span) (taken int, rest []byte) {
	if !t.mayPack() {
		return 0, s.text
	}
	for rest = s.text; len(rest) > 0; {
		line, after, isJSON := t.scanner.ScanLine(rest)
		if !isJSON || !t.packScanned(line, s.firstLine+int64(len(t.packed.starts)), len(s.text)-len(rest)) {
			break
		}
		rest = after
	}
	return len(t.packed.starts), rest
}

// packMessage is packLines for a message that is one event.
func (t *readTask) packMessage(s *span) bool {
	if !t.mayPack() || len(s.text) > t.plan.maxBytes || t.scanner.Scan(s.text) != nil || !t.packScanned(s.text, 0, 0) {
		return false
	}
	if t.plan.mayReadFiles && t.message.use == (fieldUse{}) { // It may be the first of its file.
		t.noteFields(0)
	}
	return true
}

// packScanned packs the document whose tokens the scanner has. start is its offset in its span.
func (t *readTask) packScanned(text []byte, line int64, start int) bool {
	run, borrowed := &t.packed, len(t.arena)
	// The fields of such a document have been looked at in the one before.
	isRepeat := len(run.starts) > 0 && t.scanner.RepeatsShape()
	if len(run.starts) == 0 {
		t.doc = document{scanned: true}
	}
	t.doc.text, t.doc.line, t.doc.inScratch = text, line, false
	if len(text) > t.plan.maxBytes || t.plan.offset != nil && !t.continuesOffsets() {
		return false
	}
	if isPacked := isRepeat && run.isPlain && t.packPlain(text) || t.packAny(); !isPacked {
		return false
	}
	if !isRepeat {
		t.noteFields(0)
		run.isPlain = t.hasPlainShape()
	}
	if t.plan.offset != nil {
		run.Offsets = append(run.Offsets, run.position.Offset)
	}
	run.starts = append(run.starts, start)
	t.arena = t.arena[:borrowed] // A packed event borrows nothing.
	return true
}

// continuesOffsets reads a position, and reports whether it follows those of the run in one partition.
func (t *readTask) continuesOffsets() bool {
	run, read := &t.packed, &t.packed.position
	if t.message.hasOwnOffset || t.readPosition(read) != nil {
		return false
	}
	if len(run.Offsets) == 0 {
		run.Partition, run.Log = append(run.Partition[:0], read.Partition...), read.Log
		return true
	}
	return read.Offset > run.Offsets[len(run.Offsets)-1] && read.Log == run.Log && bytes.Equal(read.Partition, run.Partition)
}

// hasPlainShape reports whether packPlain can take documents with the shape of the one just packed.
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

// packPlain is packAny for a document whose every mapping is a path to a plain value.
func (t *readTask) packPlain(line []byte) bool {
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
	return len(key) <= maxNameBytes && t.packed.AppendSkipping(at, key, numbers, 0)
}

// packAny takes the commonest values straight from their tokens, and any other as fill does.
func (t *readTask) packAny() bool {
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
			t.packed.AppendFiltered(at)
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
	return t.packed.AppendSkipping(at, key, t.packed.numbers, skipped)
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

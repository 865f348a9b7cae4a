package extract

import (
	"strconv"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/extract/blobl"
	"example.com/tidemark/internal/extract/jsonscan"
)

// Most compiled mappings read only plain strings and numbers. Checks and keys then
// go straight from the scanner's tokens to their answers, with no value in between.

// loadPlain sets the inputs of a compiled mapping, and gives its result for their kinds. That is nil unless all are plain fields.
func (t *readTask) loadPlain(m *mapping) (*compiledMapping, *blobl.Result) {
	c := &t.evaluators[m.index].compiledMapping
	if m.way != byExpression || !t.doc.scanned || c.row == nil {
		return nil, nil
	}
	var all kinds
	for i, input := range m.inputs {
		if input.way != byPath {
			return nil, nil
		}
		token, kind := &t.scanner.Tokens[input.slot], blobl.String
		switch token.Kind {
		case jsonscan.PlainString:
			c.row[i] = expr.BorrowText(t.doc.text[token.Start+1 : token.End-1])
		case jsonscan.Number:
			kind, c.row[i] = blobl.Number(expr.BorrowText(t.doc.text[token.Start:token.End]).Text())
		default:
			return nil, nil
		}
		all |= kinds(kind) << (kindBits * i)
	}
	return c, c.variantFor(m.simple, all)
}

// checkPlain is a quicker check. Unless isDone, the caller must run check.
func (t *readTask) checkPlain(m *mapping) (passes, isDone bool) {
	c, result := t.loadPlain(m)
	if result == nil || result.Shape != blobl.Computed || result.Kind != blobl.Bool {
		return false, false
	}
	computed, err := result.Eval(c.row)
	return computed.Bool(), err == nil
}

// plainKey is a quicker readKey for strings, whole numbers and arrays of those. It is nil for any other.
func (t *readTask) plainKey(m *mapping) []byte {
	c, result := t.loadPlain(m)
	if result == nil || !m.found.Load() {
		return nil
	}
	grown := t.appendPlain(t.arena, m, c, result)
	if grown == nil || len(grown)-len(t.arena) > maxNameBytes {
		return nil
	}
	return t.arena.keep(grown)
}

// appendPlain appends a result as canonical JSON, or gives nil.
func (t *readTask) appendPlain(out []byte, m *mapping, c *compiledMapping, result *blobl.Result) []byte {
	switch result.Shape {
	case blobl.Copied:
		token := &t.scanner.Tokens[m.inputs[result.Input].slot]
		if text := t.doc.text[token.Start:token.End]; token.Kind == jsonscan.PlainString || isCanonicalNumber(text) {
			return append(out, text...)
		}
	case blobl.Array:
		separator := byte('[')
		for _, part := range result.Parts {
			if out = t.appendPlain(append(out, separator), m, c, part); out == nil {
				return nil
			}
			separator = ','
		}
		if len(result.Parts) > 0 {
			return append(out, ']')
		}
	case blobl.Computed, blobl.Chosen:
		switch computed, err := result.Eval(c.row); {
		case err != nil:
		case result.Shape == blobl.Chosen && computed.Bool():
			return t.appendPlain(out, m, c, result.Parts[0])
		case result.Shape == blobl.Chosen:
			return t.appendPlain(out, m, c, result.Parts[1])
		case result.Kind == blobl.Int:
			return strconv.AppendInt(out, computed.Int(), 10)
		case result.Kind == blobl.String && jsonscan.IsPlain([]byte(computed.Text())):
			return append(append(append(out, '"'), computed.Text()...), '"')
		}
	case blobl.Object:
	}
	return nil
}

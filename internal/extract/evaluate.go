package extract

import (
	"strconv"
	"unicode/utf8"

	"example.com/tidemark/internal/extract/jsonscan"
)

// evaluator is what one read task keeps for one mapping.
type evaluator struct {
	compiledMapping
	// members is the document that Bloblang is given.
	members map[string]any
}

// evaluate sets v to what m gives for the open document.
func (t *readTask) evaluate(m *mapping, v *value) error {
	if err := t.checkText(m); err != nil {
		return err
	}
	switch {
	case m.way != byBloblang && m.way != byExpression:
		if !t.lookUpInput(&m.lookup, v) {
			return t.unreadable(m)
		}
	case m.way == byBloblang || !t.compute(m, v):
		result, err := t.runBloblang(m)
		if err != nil {
			return t.failed(m, err)
		}
		*v = t.arena.valueOf(result)
	}
	return nil
}

// checkText refuses a field that is not UTF-8. JSON is read with U+FFFD for each
// invalid byte, which would merge different keys and make a check false.
func (t *readTask) checkText(m *mapping) error {
	if !t.doc.scanned {
		return nil
	}
	for _, f := range m.fields {
		if token := &t.scanner.Tokens[f.slot]; token.Kind >= jsonscan.String && !utf8.Valid(t.doc.text[token.Start:token.End]) {
			return badValue(m, &value{kind: isString, text: withoutQuotes(t.doc.text[token.Start:token.End])}, errNotUTF8)
		}
	}
	return nil
}

// lookUpInput reports false for a path, if the document has no content to find it in.
func (t *readTask) lookUpInput(l *lookup, v *value) bool {
	switch {
	case l.way == byPath && (t.doc.refusal != nil || t.doc.notJSON != nil):
		return false
	case l.way == byPath:
		t.find(l.slot, l.path, v)
	case l.way != byLineNumber:
		*v = t.metadata[l.slot]
	case t.doc.line > 0:
		*v = t.arena.integer(t.doc.line)
	default:
		*v = value{}
	}
	return true
}

func (t *readTask) find(slot int, path []string, v *value) {
	if t.doc.structured {
		*v = t.arena.valueOf(walk(t.doc.tree, path...))
		return
	}
	switch token := &t.scanner.Tokens[slot]; token.Kind {
	case jsonscan.Missing:
		v.set(isNull, nil)
	case jsonscan.PlainString:
		v.set(isQuoted, t.doc.text[token.Start:token.End:token.End])
	case jsonscan.Number:
		v.set(isNumber, t.doc.text[token.Start:token.End:token.End])
	default:
		*v = t.arena.valueOfJSON(t.doc.text[token.Start:token.End:token.End], token.Kind)
	}
}

func walk(tree any, path ...string) any {
	for _, name := range path {
		switch parent := tree.(type) {
		case map[string]any:
			tree = parent[name]
		case []any:
			index, err := strconv.Atoi(name)
			if err != nil || index < 0 || index >= len(parent) {
				return nil
			}
			tree = parent[index]
		default:
			return nil
		}
	}
	return tree
}

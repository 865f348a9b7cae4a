package extract

import (
	"strconv"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/internal/host"
)

// evaluate sets v to what m gives for the open document.
func (t *readTask) evaluate(m *mapping, v *value) error {
	switch m.way {
	case byPath:
		if t.doc.refusal != nil || t.doc.notJSON != nil {
			return t.unreadable(m)
		}
		t.find(m.slot, m.path, v)
	case byMetadata, byMetadataText:
		*v = t.metadata[m.slot]
	case byLineNumber:
		*v = (value{})
		if t.doc.line > 0 {
			*v = t.arena.integer(t.doc.line)
		}
	case byBloblang:
		result, err := m.program.run(t.forBloblang())
		if err != nil {
			return t.failed(m, err)
		}
		*v = t.arena.valueOf(result)
	}
	return nil
}

func (t *readTask) find(slot int, path []string, v *value) {
	if t.doc.structured {
		*v = t.arena.valueOf(walk(t.doc.tree, path...))
		return
	}
	token := &t.scanner.Tokens[slot]
	if token.Kind == jsonscan.Missing || token.Kind == jsonscan.Null {
		*v = value{}
		return
	}
	text := t.doc.text[token.Start:token.End:token.End]
	switch token.Kind {
	case jsonscan.PlainString:
		v.kind, v.text = isQuoted, text
	case jsonscan.Number:
		v.kind, v.text = isNumber, text
	case jsonscan.String:
		v.kind, v.text = isString, t.arena.keep(jsonscan.AppendUnquoted(t.arena, text))
	case jsonscan.True, jsonscan.False:
		v.kind, v.text = isBool, text
	default:
		*v = value{kind: isTree, native: jsonscan.Decode(text)}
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

func (t *readTask) forBloblang() *service.Message {
	if t.message.scratch == nil {
		t.message.scratch = t.message.Copy()
	}
	scratch := t.message.scratch
	if t.doc.inScratch {
		return scratch
	}
	t.doc.inScratch = true
	switch {
	case t.doc.refusal != nil:
		scratch.SetBytes(nil)
	case t.doc.structured:
		scratch.SetStructured(t.doc.tree)
	case t.doc.scanned && t.plan.wantsTree && !t.plan.wantsText:
		scratch.SetStructured(jsonscan.Decode(t.doc.text))
	default:
		scratch.SetBytes(t.doc.text)
	}
	if t.doc.line > 0 {
		scratch.MetaSetMut(MetaLineNumber, t.doc.line)
	} else if t.plan.lines {
		scratch.MetaDelete(MetaLineNumber)
	}
	return scratch
}

// failed words a Bloblang error, as a path lookup would if the cause is the content.
func (t *readTask) failed(m *mapping, err error) error {
	if t.doc.refusal != nil || t.doc.notJSON != nil && host.IsUnparsedContent(err) {
		return t.unreadable(m)
	}
	return t.bloblangError(m, err)
}

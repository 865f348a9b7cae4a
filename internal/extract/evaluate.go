package extract

import (
	"strconv"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/extract/jsonscan"
)

// evaluate sets v to what m gives for the open document.
func (p *part) evaluate(m *mapping, v *value) error {
	switch m.way {
	case byPath:
		if p.doc.refusal != nil || p.doc.notJSON != nil {
			return p.unreadable(m)
		}
		p.find(m.slot, m.path, v)
	case byMetadata, byMetadataText:
		*v = p.metadata[m.slot]
	case byLineNumber:
		if *v = (value{}); p.doc.line > 0 {
			*v = p.arena.integer(p.doc.line)
		}
	case byBloblang:
		result, err := m.program.run(p.forBloblang())
		if err != nil {
			return p.failed(m, err)
		}
		*v = p.arena.valueOf(result)
	}
	return nil
}

func (p *part) find(slot int, path []string, v *value) {
	if p.doc.structured {
		*v = p.arena.valueOf(walk(p.doc.tree, path...))
		return
	}
	token := &p.scanner.Tokens[slot]
	if token.Kind == jsonscan.Missing || token.Kind == jsonscan.Null {
		*v = value{}
		return
	}
	text := p.doc.text[token.Start:token.End:token.End]
	switch token.Kind {
	case jsonscan.PlainString:
		v.kind, v.text = isQuoted, text
	case jsonscan.Number:
		v.kind, v.text = isNumber, text
	case jsonscan.String:
		v.kind, v.text = isString, p.arena.keep(jsonscan.AppendUnquoted(p.arena, text))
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

func (p *part) forBloblang() *service.Message {
	if p.message.scratch == nil {
		p.message.scratch = p.message.Copy()
	}
	scratch := p.message.scratch
	if p.doc.inScratch {
		return scratch
	}
	p.doc.inScratch = true
	switch {
	case p.doc.refusal != nil:
		scratch.SetBytes(nil)
	case p.doc.structured:
		scratch.SetStructured(p.doc.tree)
	case p.doc.scanned && p.plan.wantsTree && !p.plan.wantsText:
		scratch.SetStructured(jsonscan.Decode(p.doc.text))
	default:
		scratch.SetBytes(p.doc.text)
	}
	if p.doc.line > 0 {
		scratch.MetaSetMut(MetaLineNumber, p.doc.line)
	} else if p.plan.lines {
		scratch.MetaDelete(MetaLineNumber)
	}
	return scratch
}

// failed words a Bloblang error, as the fast path would if the cause is the content.
func (p *part) failed(m *mapping, err error) error {
	if p.doc.refusal != nil || p.doc.notJSON != nil && strings.Contains(err.Error(), "unable to reference message as structured") {
		return p.unreadable(m)
	}
	return p.bloblangError(m, err)
}

package extract

import (
	"strings"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/extract/jsonscan"
)

// runBloblang gives a mapping only the members that it reads, where its text tells which those are.
func (t *readTask) runBloblang(m *mapping) (any, error) {
	if m.reads.Whole || !t.doc.scanned || t.scanner.Tokens[t.plan.whole].Kind != jsonscan.Object {
		return m.program.run(t.wholeMessage())
	}
	members := t.decodeMembers(m)
	if m.program.wrapped && !m.reads.NeedsMessage {
		// A query needs no message, but words its errors in another way, so a failure runs again below.
		if wrapper, err := m.program.executor.Query(members); err == nil {
			return unwrap(wrapper), nil
		}
	}
	scratch := t.scratchMessage()
	scratch.SetStructured(members)
	t.doc.inScratch = false
	return m.program.run(scratch)
}

// decodeMembers uses its map again. No result holds it, since the mapping never reads this alone.
func (t *readTask) decodeMembers(m *mapping) map[string]any {
	e := &t.evaluators[m.index]
	if e.members == nil {
		e.members = map[string]any{}
	}
	for i, name := range m.reads.Names {
		if token := &t.scanner.Tokens[m.memberSlots[i]]; token.Kind != jsonscan.Missing {
			e.members[name] = jsonscan.Decode(t.doc.text[token.Start:token.End])
		} else {
			delete(e.members, name)
		}
	}
	return e.members
}

// scratchMessage has the metadata of the open document.
func (t *readTask) scratchMessage() *service.Message {
	if t.message.scratch == nil {
		t.message.scratch = t.message.Copy()
	}
	scratch := t.message.scratch
	if t.doc.line > 0 {
		scratch.MetaSetMut(MetaLineNumber, t.doc.line)
	} else if t.plan.lines {
		scratch.MetaDelete(MetaLineNumber)
	}
	return scratch
}

func (t *readTask) wholeMessage() *service.Message {
	if t.doc.inScratch {
		return t.message.scratch
	}
	scratch := t.scratchMessage()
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
	return scratch
}

// failed words a Bloblang error, as a path lookup would if the cause is the content.
func (t *readTask) failed(m *mapping, err error) error {
	if t.doc.refusal != nil || t.doc.notJSON != nil && strings.Contains(err.Error(), "unable to reference message as structured") {
		return t.unreadable(m)
	}
	return t.bloblangError(m, err)
}

func unwrap(wrapper any) any {
	if list, _ := wrapper.([]any); len(list) > 0 {
		return list[0]
	}
	return nil
}

// program runs a mapping in Bloblang.
//
// Bloblang hands a result over as a message, in which null and "null" are the
// same bytes. So the mapping is compiled again, to put its result in an array.
type program struct {
	executor *bloblang.Executor
	// wrapped is false for a mapping that only compiles as it is, such as from "file".
	wrapped bool
}

func newProgram(m *config.Mapping) program {
	for _, text := range []string{m.Text + "\nroot = [root]", "root = [\n" + m.Text + "\n]"} {
		if executor, err := bloblang.Parse(text); err == nil {
			return program{executor: executor, wrapped: true}
		}
	}
	return program{executor: m.Executor}
}

// run gives nil if the mapping deletes its result or assigns none.
func (p program) run(message *service.Message) (any, error) {
	if !p.wrapped {
		return p.runAsItIs(message)
	}
	result, err := message.BloblangQuery(p.executor)
	if err != nil || result == nil {
		return nil, err
	}
	wrapper, err := result.AsStructured()
	return unwrap(wrapper), err
}

func (p program) runAsItIs(message *service.Message) (any, error) {
	// Mapping onto an empty message shows when nothing was assigned.
	onto := message.Copy()
	onto.SetBytes(nil)
	result, err := onto.BloblangMutateFrom(p.executor, message)
	if err != nil || result == nil {
		return nil, err
	}
	if result.HasStructured() {
		return result.AsStructured()
	}
	text, err := result.AsBytes()
	if text == nil || string(text) == "null" {
		return nil, err
	}
	return text, err
}

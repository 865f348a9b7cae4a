package extract

import (
	"errors"
	"reflect"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/internal/host"
)

// runBloblang gives a mapping only the members that it reads, where its text tells which those are.
func (t *readTask) runBloblang(m *mapping) (any, error) {
	if m.reads.Whole || !t.doc.scanned || t.scanner.Tokens[t.plan.whole].Kind != jsonscan.Object {
		return m.program.run(t.wholeMessage())
	}
	members := t.decodeMembers(m)
	if !m.reads.NeedsMessage {
		// A query needs no message, but words its errors in another way, so a failure runs again below.
		switch result, err := m.program.asWritten.Query(members); {
		case errors.Is(err, bloblang.ErrRootDeleted), err == nil && isSameObject(result, members):
			return nil, nil
		case err == nil:
			return result, nil
		}
	}
	scratch := t.scratchMessage()
	scratch.SetStructured(members)
	t.doc.inScratch = false
	return m.program.run(scratch)
}

// isSameObject spots a query that assigned nothing, and so gave back its document.
func isSameObject(result any, document map[string]any) bool {
	object, isObject := result.(map[string]any)
	return isObject && reflect.ValueOf(object).UnsafePointer() == reflect.ValueOf(document).UnsafePointer()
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
	if t.doc.refusal != nil || t.doc.notJSON != nil && host.IsContentNotJSON(err) {
		return t.unreadable(m)
	}
	return t.bloblangError(m, err)
}

// program runs a mapping in Bloblang.
//
// Bloblang hands a result over as a message, in which null and "null" are the
// same bytes. So the mapping is compiled again, to put its result in an array.
type program struct {
	asWritten *bloblang.Executor
	// wrapped is nil for a mapping that only compiles as it is, such as from "file".
	wrapped *bloblang.Executor
}

func newProgram(m *config.Mapping) program {
	for _, text := range []string{m.Text + "\nroot = [root]", "root = [\n" + m.Text + "\n]"} {
		if wrapped, err := bloblang.Parse(text); err == nil {
			return program{m.Executor, wrapped}
		}
	}
	return program{asWritten: m.Executor}
}

// run gives nil if the mapping deletes its result or assigns none.
func (p program) run(message *service.Message) (any, error) {
	if p.wrapped == nil {
		return p.runAsItIs(message)
	}
	result, err := message.BloblangQuery(p.wrapped)
	if err != nil || result == nil {
		return nil, err
	}
	wrapper, err := result.AsStructured()
	if list, _ := wrapper.([]any); len(list) > 0 {
		return list[0], err
	}
	return nil, err
}

func (p program) runAsItIs(message *service.Message) (any, error) {
	// Mapping onto an empty message shows when nothing was assigned.
	onto := message.Copy()
	onto.SetBytes(nil)
	result, err := onto.BloblangMutateFrom(p.asWritten, message)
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

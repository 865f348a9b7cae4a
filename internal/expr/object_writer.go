package expr

import "example.com/tidemark/internal/extract/jsonscan"

// ObjectWriter writes rows as JSON objects. It is for one goroutine at a time.
type ObjectWriter struct{ members []objectMember }

type objectMember struct {
	Type
	isTimestamp bool
	// text starts with what comes before the value: a comma, the name and a colon. That is lead bytes long.
	text []byte
	lead int
	// last is the timestamp that text goes on with, unless it is NULL. The rows of a window share theirs.
	last Value
}

// NewObjectWriter takes the names and types of a row's first columns.
func NewObjectWriter(fields []Field) *ObjectWriter {
	w := &ObjectWriter{}
	for i, field := range fields {
		text := append(jsonscan.AppendQuoted([]byte(",")[:min(i, 1)], []byte(field.Name)), ':')
		w.members = append(w.members, objectMember{Type: field.Type, isTimestamp: field.Type.IsTimestamp(), text: text, lead: len(text)})
	}
	return w
}

// Append appends one object.
func (w *ObjectWriter) Append(out []byte, row []Value) []byte {
	out = append(out, '{')
	for i := range w.members {
		m, v := &w.members[i], &row[i]
		if !m.isTimestamp || !v.present {
			out = m.AppendJSON(append(out, m.text[:m.lead]...), *v)
			continue
		}
		if !m.last.present || m.last.number != v.number {
			m.text, m.last = m.AppendJSON(m.text[:m.lead], *v), *v
		}
		out = append(out, m.text...)
	}
	return append(out, '}')
}

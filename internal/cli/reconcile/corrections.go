package reconcile

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"slices"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

// encoder writes results whose values are text already. The engine's encoder writes the rest of each.
type encoder struct {
	frame *emit.Encoder
	// members holds `"name":` for each aggregate.
	members []string
}

func newEncoder(settings *engine.Config) *encoder {
	e := &encoder{frame: emit.NewEncoder(&engine.Config{Windows: settings.Windows})}
	for _, name := range settings.Names {
		quoted, _ := json.Marshal(name) // A string cannot fail.
		e.members = append(e.members, string(quoted)+":")
	}
	return e
}

func frameOf(r *result, timing windowing.Timing) *engine.Result {
	return &engine.Result{Source: r.source, Result: &windowing.Result{Window: r.Window, Key: r.key, Timing: timing, Revision: r.revision, Replaces: r.replaces}}
}

func (e *encoder) name(of id) string {
	return string(e.frame.AppendID(nil, frameOf(&result{id: of}, windowing.Final)))
}

// appendValues puts a comma before each member, and leaves out the unknown.
func (e *encoder) appendValues(out []byte, v values) []byte {
	for i, value := range v {
		if value != unknown {
			out = append(append(append(out, ','), e.members[i]...), value...)
		}
	}
	return out
}

func (e *encoder) write(out io.Writer, r *result, timing windowing.Timing) error {
	frame := e.frame.Append(nil, frameOf(r, timing))
	// The last is the field itself: ids come after it, but their quotes are escaped.
	at := bytes.LastIndex(frame, []byte(`,"timing":`))
	_, err := out.Write(append(append(e.appendValues(frame[:at:at], r.values), frame[at:]...), '\n'))
	return err
}

func (c *comparison) writeBatch(out io.Writer) error {
	e := newEncoder(c.settings)
	for _, of := range slices.SortedFunc(maps.Keys(c.wanted), inOrder) {
		if err := e.write(out, &result{id: of, values: c.wanted[of]}, windowing.Final); err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) writeCorrections(out io.Writer) error {
	e := newEncoder(c.settings)
	for _, correction := range c.corrections() {
		if err := e.write(out, correction, windowing.Correction); err != nil {
			return err
		}
	}
	return nil
}

// corrections gives each differing window the batch answer. A stream session goes
// by being named in the replaces of the batch session that it lies in. Any other
// window that batch lacks is emptied, and replaces itself.
func (c *comparison) corrections() []*result {
	byID := map[id]*result{}
	for _, d := range c.differences {
		target := d.id
		if d.whole != nil {
			target = *d.whole
		}
		if byID[target] == nil {
			byID[target] = &result{id: target, values: c.wanted[target]}
		}
		if c.wanted[d.id] == nil {
			byID[target].replaces = append(byID[target].replaces, d.Window)
		}
	}
	corrections := slices.SortedFunc(maps.Values(byID), func(a, b *result) int { return inOrder(a.id, b.id) })
	for _, r := range corrections {
		c.complete(r)
	}
	return corrections
}

// complete gives a correction a revision above all that it supersedes, and the form that emit.mode asks for.
func (c *comparison) complete(r *result) {
	if r.values == nil {
		r.values = c.sink.empty()
	}
	superseded := slices.Clone(r.replaces)
	if !slices.Contains(superseded, r.Window) {
		superseded = append(superseded, r.Window)
	}
	var totals []values
	for _, window := range superseded {
		if held := c.sink.rows[id{window, r.owner}]; held != nil {
			r.revision = max(r.revision, held.revision+1)
		}
		if total := c.held[id{window, r.owner}]; total != nil {
			totals = append(totals, total)
		}
	}
	if held := c.sink.rows[r.id]; held != nil {
		for _, by := range held.replacers { // The sink has dropped this window, so what took its place must go.
			r.revision = max(r.revision, by.revision+1)
			if by.Window != r.Window && !slices.Contains(r.replaces, by.Window) {
				r.replaces = append(r.replaces, by.Window)
			}
		}
	}
	if c.settings.Windows.Delta {
		r.values = c.sink.deltaTo(r.values, totals)
	}
}

package reconcile

import (
	"cmp"
	"slices"
	"strings"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

// owner is a key and a source, as canonical JSON. Either is empty if results have none.
type owner struct{ key, source string }

// id is what a window_id is made from.
type id struct {
	windowing.Window
	owner
}

// inOrder is the order in which an engine emits.
func inOrder(a, b id) int {
	return cmp.Or(cmp.Compare(a.End, b.End), strings.Compare(a.key, b.key), strings.Compare(a.source, b.source), cmp.Compare(a.Start, b.Start))
}

// result is one emission of one window.
type result struct {
	id
	values   values
	revision int64
	// replaces are windows of the same owner. A result that replaces itself is a deletion.
	replaces []windowing.Window
}

func resultOf(r *engine.Result, aggregates int) result {
	rendered := make(values, aggregates)
	var text []byte
	for i := range rendered {
		text = r.AppendValue(text[:0], i)
		rendered[i] = string(text)
	}
	return result{id{r.Window, owner{r.Key, r.Source}}, rendered, r.Revision, r.Replaces}
}

// row is what a sink has heard of one window.
type row struct {
	// values is nil for a window that is known only by being replaced.
	values   values
	revision int64
	// repeated marks two different results with the latest revision.
	repeated bool
	// replacers are the results that have named the window in replaces.
	replacers []replacer
	// deltas holds each revision, under emit.mode: delta.
	deltas []delta
}

type replacer struct {
	windowing.Window
	revision int64
}

type delta struct {
	revision int64
	values   values
}

// sink is the table that results make. Their order does not matter, nor do repeats.
type sink struct {
	rows map[id]*row
	// addsUp is set when results are deltas, to be combined as aggregates says.
	addsUp     bool
	aggregates []windowing.Aggregate
	notes      []string
}

func newSink(settings *engine.Config, addsUp bool) *sink {
	return &sink{rows: map[id]*row{}, addsUp: addsUp, aggregates: settings.Windows.Aggregates}
}

func (s *sink) row(of id) *row {
	r := s.rows[of]
	if r == nil {
		r = &row{revision: -1}
		s.rows[of] = r
	}
	return r
}

func (s *sink) add(r result) {
	held := s.row(r.id)
	if r.revision >= held.revision {
		held.repeated = r.revision == held.revision && (held.repeated || !s.same(held.values, r.values))
		held.values, held.revision = r.values, r.revision
	}
	if s.addsUp {
		held.deltas = append(held.deltas, delta{r.revision, r.values})
	}
	for _, window := range r.replaces {
		replaced := s.row(id{window, r.owner})
		replaced.replacers = append(replaced.replacers, replacer{r.Window, r.revision})
	}
}

// successor is the window that has taken this one's place: itself, if it was deleted.
// Revisions of different windows do not compare, so only a correction that names
// the replacer in turn, or that follows a deletion, brings a window back.
func (s *sink) successor(of id) (next id, replaced bool) {
	held := s.rows[of]
	for _, by := range held.replacers {
		next = id{by.Window, of.owner}
		if next == of && by.revision >= held.revision {
			return next, true
		}
		if next != of && !slices.ContainsFunc(s.rows[next].replacers, func(back replacer) bool { return back.Window == of.Window && back.revision > by.revision }) {
			return next, true
		}
	}
	return of, false
}

// table gives the values of each window that stands.
func (s *sink) table() map[id]values {
	table := make(map[id]values, len(s.rows))
	survivors := map[id]id{}
	for of, held := range s.rows {
		if !s.addsUp {
			if _, replaced := s.successor(of); !replaced && held.values != nil {
				table[of] = held.values
			}
		} else if survivor, stands := s.survivor(of, survivors); stands {
			slices.SortStableFunc(held.deltas, func(a, b delta) int { return cmp.Compare(a.revision, b.revision) })
			for _, d := range slices.CompactFunc(held.deltas, func(a, b delta) bool { return a.revision == b.revision }) {
				table[survivor] = s.combine(table[survivor], d.values)
			}
		}
	}
	return table
}

// survivor follows replacements to the session that now holds a window's deltas. It remembers them in survivors.
func (s *sink) survivor(of id, survivors map[id]id) (survivor id, stands bool) {
	var path []id
	for survivor = of; ; {
		if known, seen := survivors[survivor]; seen {
			survivor = known
			break
		}
		next, replaced := s.successor(survivor)
		if !replaced {
			break
		}
		survivors[survivor] = survivor // Ends the walk if results replace each other in a circle.
		path, survivor = append(path, survivor), next
	}
	for _, step := range path {
		survivors[step] = survivor
	}
	_, replaced := s.successor(survivor)
	return survivor, !replaced
}

package extract

import (
	"math"
	"strings"
	"sync"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract/jsonscan"
)

// missesBeforeWarning is how many events in a row must lack a field before it is called misspelt.
const missesBeforeWarning = 1000

// watch notes whether a field that may be absent ever has a value.
func (t *readTask) watch(m *mapping, v *value) {
	if m.found.Load() {
		return
	}
	if v.kind != isNull {
		m.found.Store(true)
		return
	}
	switch m.misses.Add(1) {
	case 1:
		m.absence.Store(new(t.absenceOf(m)))
	case missesBeforeWarning:
		t.warnings.neverFound(m)
	}
}

func (w *warnings) neverFound(m *mapping) {
	if absence := m.absence.Load(); absence != nil && !m.found.Swap(true) {
		w.log.Warnf("%s: %s has been missing or null in every event so far, so it is probably misspelt or was renamed%s.",
			m.field, quote([]byte(strings.TrimSpace(m.text))), *absence)
	}
}

// fieldUse has a bit for each of the first 64 of plan.fields.
type fieldUse struct {
	// had is set if some event had the field, and lacked if some event did not.
	had, lacked uint64
}

func (u *fieldUse) add(other fieldUse) {
	u.had |= other.had
	u.lacked |= other.lacked
}

func (t *readTask) has(f *field) bool {
	if t.doc.scanned {
		return t.scanner.Tokens[f.slot].Kind != jsonscan.Missing
	}
	return walk(t.doc.tree, f.path...) != nil
}

// ignoredIn has a bit for each field that an event need not have, since its table has no such column.
func (p *plan) ignoredIn(e *engine.Event) uint64 {
	switch {
	case p.query == nil:
		return 0
	case e.Unread:
		return math.MaxUint64
	}
	return ^p.query.tables[e.Table].fields
}

// noteFields looks at a document that became an event.
func (t *readTask) noteFields(ignored uint64) {
	if !t.doc.scanned && !t.doc.structured {
		return
	}
	var lacked uint64
	for i, f := range t.plan.fields {
		if ignored>>min(i, 63)&1 == 0 && !t.has(f) {
			lacked |= 1 << i
			t.examine(f)
		}
	}
	t.message.use.add(fieldUse{had: ^lacked &^ ignored, lacked: lacked})
}

// examine looks for a cause in the first event that lacks a field. A check on a missing field gives no null, so watch would not tell.
func (t *readTask) examine(f *field) {
	if f.examined.Load() || f.examined.Swap(true) {
		return
	}
	if cause := t.nearMiss(f); cause != "" {
		f.reader.found.Store(true) // One warning is enough.
		t.warnings.log.Warnf("%s: %s is missing, since %s.", f.reader.field, f.String(), cause)
	}
}

// fileFields finds a field that every event had, until a file in which none has it.
type fileFields struct {
	mu sync.Mutex
	// path names the file being read.
	path            string
	earlier, inFile fieldUse
}

// noteSpan takes the spans in order.
func (x *Extractor) noteSpan(s *span) {
	if s.use == (fieldUse{}) || !x.plan.mayReadFiles {
		return
	}
	path, isFile := s.message.MetaGet(MetaPath)
	if !isFile {
		return
	}
	x.files.mu.Lock()
	defer x.files.mu.Unlock()
	if path != x.files.path {
		x.endFile()
		x.files.path = path
	}
	x.files.inFile.add(s.use)
}

// endFile is called with the lock held.
func (x *Extractor) endFile() {
	files := &x.files
	gone := files.earlier.had &^ files.earlier.lacked & files.inFile.lacked &^ files.inFile.had
	for i, f := range x.plan.fields {
		if gone>>i&1 != 0 {
			x.warnings.log.Warnf("%s: every earlier event had %s, and no event of %s has it, so it is read as null there. The field was probably renamed or dropped.",
				f.reader.field, f.String(), quote([]byte(files.path)))
		}
	}
	files.earlier.add(files.inFile)
	files.inFile = fieldUse{}
}

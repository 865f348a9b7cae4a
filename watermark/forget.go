package watermark

import (
	"container/heap"
	"slices"
)

// Forget drops a source that will never speak again, so that it holds nothing back.
func (t *Tracker) Forget(name []byte) {
	s := t.sources[string(name)]
	if s == nil {
		return
	}
	if !s.idle() {
		t.byHeard.Remove(s.heardPlace)
		heap.Remove(&t.active, s.place)
	}
	if s.spoke {
		t.sourceBytes -= SourceBytes(s.name)
	}
	delete(t.sources, s.name)
	t.changed = slices.DeleteFunc(t.changed, func(other *source) bool { return other == s })
	t.forgotten, t.latest = append(t.forgotten, s.name), nil
	t.combine()
}

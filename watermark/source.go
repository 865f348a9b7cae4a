package watermark

import (
	"container/list"
	"iter"
	"time"
)

type source struct {
	name             string
	stamps, declared highWater
	watermark        int64
	// heard is the idle clock's reading when the source last showed life.
	heard time.Duration
	// place is the index in Tracker.active, and heardPlace the element of Tracker.byHeard, which is nil while idle.
	place      int
	heardPlace *list.Element
	changed    bool
	// spoke is set once it has sent an event, and so is stored.
	spoke bool
}

func (s *source) idle() bool { return s.heardPlace == nil }

// slowestFirst is a heap of sources by watermark.
type slowestFirst []*source

func (h slowestFirst) Len() int           { return len(h) }
func (h slowestFirst) Less(i, j int) bool { return h[i].watermark < h[j].watermark }

func (h slowestFirst) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].place, h[j].place = i, j
}

func (h *slowestFirst) Push(item any) {
	s := item.(*source)
	s.place, *h = len(*h), append(*h, s)
}

func (h *slowestFirst) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// Source describes one source.
type Source struct {
	Name string
	// Newest is the highest stamp that moved the source, and Watermark its own watermark. Either may be None.
	Newest, Watermark int64
	// Silent is the time on the idle clock since it was heard.
	Silent time.Duration
	Idle   bool
	// Doubted counts the latest stamps in a row that Config.MaxJump has kept from moving it.
	Doubted int
}

func (t *Tracker) describe(s *source) Source {
	return Source{s.name, s.stamps.highest, s.watermark, t.now - s.heard, s.idle(), max(len(s.stamps.doubted), len(s.declared.doubted))}
}

// Sources yields every source, in no order.
func (t *Tracker) Sources() iter.Seq[Source] {
	return func(yield func(Source) bool) {
		for _, s := range t.sources {
			if !yield(t.describe(s)) {
				return
			}
		}
	}
}

// Source describes the source of a name, if there is one.
func (t *Tracker) Source(name []byte) (Source, bool) {
	if s := t.sources[string(name)]; s != nil {
		return t.describe(s), true
	}
	return Source{}, false
}

// Slowest is the source that holds the watermark, unless all are idle. Of several, it is the first by name.
func (t *Tracker) Slowest() (Source, bool) {
	if len(t.active) == 0 {
		return Source{}, false
	}
	// Among equals the heap's order is an accident of history, and two reports would name different sources.
	slowest := t.active[0]
	for _, s := range t.active {
		if s.watermark == slowest.watermark && s.name < slowest.name {
			slowest = s
		}
	}
	return t.describe(slowest), true
}

// Count is the number of sources, and how many of them are idle.
func (t *Tracker) Count() (sources, idle int) { return len(t.sources), len(t.sources) - len(t.active) }

// Silence is the time on the idle clock since any source sent an event.
func (t *Tracker) Silence() time.Duration { return t.now - t.lastEvent }

// Waited is the time on the idle clock since the first source was heard.
//
// Deprecated: It serves only Tidemark's own packages.
func (t *Tracker) Waited() time.Duration { return t.now - t.firstHeard }

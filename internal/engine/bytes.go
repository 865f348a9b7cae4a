package engine

import (
	"math"

	"example.com/tidemark/watermark"
)

// The count of bytes covers the operators, the ids and the sources. It depends
// on what is stored alone, so the same events are refused whatever the restarts.

// shardBytes is the usual heap of a source's own tracker and empty graph.
const shardBytes = 2700

// budget is the count that Config.MaxStateBytes is held to. It is kept only under that limit.
type budget struct {
	// counted is the sum of each shard's count when it last changed.
	counted int64
	// reserved is what the event being applied will add once the operators have had it.
	reserved int64
}

func (s *shard) bytes() int64 {
	total := s.graph.Bytes()
	for i := range s.tables {
		t := &s.tables[i]
		total += t.ids.bytes + t.tracker.Bytes()
	}
	// A shard that is only awaited is not stored.
	if s.engine.config.PerSource && s.tables[0].tracker.Bytes() > 0 {
		total += shardBytes
	}
	return total
}

// LongestLists is about the size of the largest result that collect aggregates have made ready so far.
func (e *Engine) LongestLists() (bytes int64) {
	for _, s := range e.shards {
		for _, running := range s.graph.Operators() {
			bytes = max(bytes, running.Status().LongestLists)
		}
	}
	return bytes
}

// recount follows any change to a shard, so that no event has to look at them all.
func (s *shard) recount() {
	if s.engine.config.MaxStateBytes != 0 {
		s.setCounted(s.bytes())
	}
}

func (s *shard) setCounted(bytes int64) {
	s.engine.budget.counted += bytes - s.counted
	s.counted = bytes
}

func (e *Engine) room() int64 { return e.config.MaxStateBytes - e.budget.counted - e.budget.reserved }

func (s *shard) room() int64 {
	if s.engine.config.MaxStateBytes == 0 {
		return math.MaxInt64
	}
	s.recount()
	return s.engine.room()
}

// reserveSource reports whether there is room for the event's source. One that
// the watermark waits for always has room, or a full state would never drain.
func (e *Engine) reserveSource(event *Event) bool {
	bytes := watermark.SourceBytes(event.Source)
	if s := e.shards[string(e.shardName(event.Source))]; s != nil {
		tracker := s.tables[event.Table].tracker
		sources, _ := tracker.Count()
		if _, known := tracker.Source(event.Source); known || sources < max(e.config.Watermark.ExpectedSources, 1) {
			return true
		}
	}
	if e.config.PerSource {
		bytes += shardBytes
	}
	e.budget.reserved = bytes
	return len(e.shards) == 0 || e.room() >= 0
}

// reserveID reports whether there is room for the event's id.
func (s *shard) reserveID(event *Event) bool {
	if len(event.ID) == 0 || s.engine.config.MaxStateBytes == 0 {
		return true
	}
	s.engine.budget.reserved += idBytes + int64(len(event.ID)+len(event.Key))
	return s.room() >= 0
}

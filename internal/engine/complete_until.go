package engine

import (
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// A second component takes its watermark from the results of the first. So each result
// states a time that no later result of its origin is before: no window's start, no
// session's end, and no row's time attribute.
//
// While a firing lasts, that time is no later than the result's own, since others of the
// same window may follow. Only afterwards is it known which result was the last, and
// OnFired then gives the time that this one may state.

// OnFired has fired called after each firing that gave a result, with a
// CompleteUntil to replace that of the latest result.
func (e *Engine) OnFired(fired func(completeUntil int64)) { e.fired = fired }

// CompleteUntil is the lowest of all origins that have one, or watermark.None.
func (e *Engine) CompleteUntil() int64 {
	lowest := int64(watermark.None)
	for _, s := range e.shards {
		if until := s.completeUntil(); lowest == watermark.None || until != watermark.None && until < lowest {
			lowest = until
		}
	}
	return lowest
}

// origin names the results that one CompleteUntil speaks for.
func (s *shard) origin() string {
	if s.engine.config.isReceiver() {
		return s.engine.config.KeyPartition
	}
	return s.name
}

// completeUntil holds once the firing under way has ended.
func (s *shard) completeUntil() int64 {
	switch {
	case s.retainer != nil:
		return s.retainer.OpenFrom()
	case s.engine.config.BoundsRowTime:
		return s.graph.Watermark()
	}
	return watermark.None
}

// completeUntilAt holds from a window's result on, since a firing goes in order of time.
func (s *shard) completeUntilAt(window windowing.Window) int64 {
	if s.engine.config.Windows.Kind == windowing.Session {
		return min(window.End, s.completeUntil())
	}
	return min(window.Start, s.completeUntil())
}

// fire advances the graph.
func (s *shard) fire() {
	s.hasEmitted = false
	s.graph.Advance(s.advanced)
	if s.hasEmitted && !s.graph.Yielded() && s.engine.fired != nil {
		s.engine.fired(s.completeUntil())
	}
}

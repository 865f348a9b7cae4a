package engine

import "slices"

// DropSource stops waiting for a Kafka partition that is no longer read. If it
// has windows of its own, nothing else would close them, so they are flushed.
func (e *Engine) DropSource(source []byte) {
	e.finish()
	s := e.shards[string(e.shardName(source))]
	if s == nil {
		return
	}
	s.markChanged()
	for i := range s.tables {
		s.tables[i].tracker.Forget(source)
	}
	s.recount()
	s.advance()
	if e.config.PerSource {
		s.flush()
	}
}

// isDropped reports a shard whose own source has been dropped.
func (s *shard) isDropped() bool {
	if config := &s.engine.config; !config.PerSource || config.ProcessingTime {
		return false
	}
	return !slices.ContainsFunc(s.tables, func(t table) bool {
		sources, _ := t.tracker.Count()
		return sources > 0
	})
}

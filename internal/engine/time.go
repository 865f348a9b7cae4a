package engine

import (
	"maps"
	"slices"

	"example.com/tidemark/internal/engine/operator"
)

// SetClock sets the time for the events that follow. It is cheap enough for each of them.
func (e *Engine) SetClock(clock Clock) { e.clock = clock }

// Tick sets the time, and runs the timers of every shard.
func (e *Engine) Tick(clock Clock) {
	e.clock = clock
	e.Resume()
	if e.Busy() {
		return
	}
	for _, s := range e.shards {
		s.tick()
		if e.config.ForgetAfter != 0 && s.silence() >= e.config.ForgetAfter {
			e.forget(s)
		}
	}
}

func (e *Engine) forget(s *shard) {
	s.flush()
	e.finish()
	e.floors.forgotten = max(e.floors.forgotten, s.reach)
	for retainer := range operatorsThatAre[operator.Retainer](s) {
		retainer.Clear()
	}
	s.forgotten = true
	delete(e.shards, s.name)
	e.latest = nil
}

// Await makes the watermark wait for a source, whether or not it has spoken,
// and restarts its idle time.
func (e *Engine) Await(source []byte) {
	s := e.shardOf(source)
	if sources, _ := s.tracker.Count(); sources == 0 {
		s.tick() // Starts a new shard's clock.
	}
	s.tracker.Await(source)
	s.idleFlushed = false
}

// Flush emits all that waits for a watermark.
func (e *Engine) Flush() {
	e.finish()
	for _, s := range e.sortedShards() {
		s.flush()
	}
}

// RaiseWatermark moves every watermark up to t, also those of sources still to come.
func (e *Engine) RaiseWatermark(t int64) {
	e.finish()
	if !e.config.PerSource {
		e.shardOf(nil)
	}
	e.floors.cutoff = max(e.floors.cutoff, t)
	for _, s := range e.sortedShards() {
		s.tracker.Raise(t)
		s.advance()
	}
}

func (e *Engine) sortedShards() []*shard {
	shards := make([]*shard, 0, len(e.shards))
	for _, name := range slices.Sorted(maps.Keys(e.shards)) {
		shards = append(shards, e.shards[name])
	}
	return shards
}

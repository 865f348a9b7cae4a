package engine

import (
	"maps"
	"math"
	"slices"
	"time"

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

func (s *shard) tick() {
	config, clock := &s.engine.config, s.engine.clock
	s.ticked = clock.Idle
	for i := range s.tables {
		s.tables[i].tracker.Tick(clock.Idle)
	}
	if config.ProcessingTime {
		s.raise(clock.Wall)
	} else {
		s.advance()
	}
	// Nothing else will close the windows of an idle source that has its own watermark.
	if _, idle := s.tables[0].tracker.Count(); idle > 0 && config.PerSource && !config.Watermark.AdvanceWhenIdle && !s.idleFlushed {
		s.idleFlushed = true
		s.flush()
	}
}

// silence is how long a source with its own shard has been silent of its own accord.
func (s *shard) silence() time.Duration {
	tracker := s.tables[0].tracker
	if source, heard := tracker.Source([]byte(s.name)); heard {
		return source.Silent
	}
	return tracker.Silence()
}

func (e *Engine) forget(s *shard) {
	s.flush()
	e.finish()
	e.floors.forgotten = max(e.floors.forgotten, s.reach)
	for retainer := range operatorsThatAre[operator.Retainer](s) {
		retainer.Clear()
	}
	s.forgotten = true
	s.setCounted(0)
	delete(e.shards, s.name)
	e.latest = nil
}

// Await makes the watermark wait for a Kafka partition, whether or not it has spoken,
// and restarts its idle time.
func (e *Engine) Await(source []byte) {
	index, found := e.config.tableOfPartition(source)
	if !found {
		return
	}
	s := e.shardOf(source)
	tracker := s.tables[index].tracker
	if sources, _ := tracker.Count(); sources == 0 {
		s.tick() // Starts a new shard's clock.
	}
	tracker.Await(source)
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
		s.raise(t)
	}
}

// EndTable says that a table of a query has no more rows, so that nothing waits for it.
func (e *Engine) EndTable(index int) {
	e.finish()
	s := e.shardOf(nil)
	s.tables[index].tracker.Raise(math.MaxInt64)
	s.advance()
}

func (e *Engine) sortedShards() []*shard {
	shards := make([]*shard, 0, len(e.shards))
	for _, name := range slices.Sorted(maps.Keys(e.shards)) {
		shards = append(shards, e.shards[name])
	}
	return shards
}

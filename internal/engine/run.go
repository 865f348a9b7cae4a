package engine

import (
	"math"
	"time"

	"example.com/tidemark/windowing"
)

// ApplyRun is a quicker Apply for events with no source, id, offset or arrival.
// From an index on, it books those that are on time and move no watermark. It
// returns the index of the first other one, which the caller must Apply.
func (e *Engine) ApplyRun(run *windowing.Run, from int) (next int) {
	s := e.latest
	if s == nil || e.config.PerSource || e.config.ProcessingTime || s.ticked != e.clock.Idle {
		return from
	}
	highest := s.tracker.Settled(nil)
	latest := highest
	if e.config.Watermark.GuardFuture {
		latest = min(highest, e.clock.Wall)
	}
	if next = s.windows.AddRun(run, from, latest); next > from {
		s.markChanged()
	}
	for _, t := range run.Times()[from:next] {
		e.ledger.Lateness.add(time.Duration(min(uint64(highest-t), math.MaxInt64)))
	}
	e.ledger.Events[Counted] += int64(next - from)
	return next
}

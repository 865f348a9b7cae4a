package engine

import (
	"math"
	"time"

	"example.com/tidemark/windowing"
)

// ApplyPacked is a quicker Apply for events with no source, id, offset or arrival.
// From an index on, it books those that are on time and move no watermark. It
// returns the index of the first other one, which the caller must Apply.
func (e *Engine) ApplyPacked(events *windowing.PackedEvents, from int) (next int) {
	s := e.latest
	if s == nil || s.packer == nil || e.config.PerSource || e.config.ProcessingTime || s.ticked != e.clock.Idle || e.Busy() {
		return from
	}
	highest := s.tables[0].tracker.Settled(nil)
	latest := highest
	if e.config.Watermark.GuardFuture {
		latest = min(highest, e.clock.Wall)
	}
	next = s.packer.AddPacked(events, from, latest)
	if next > from {
		s.markChanged()
		s.recount()
	}
	for _, t := range events.Times()[from:next] {
		e.ledger.Lateness.add(time.Duration(min(uint64(highest-t), math.MaxInt64)))
	}
	filtered := 0
	if e.config.isQuery() { // A row that WHERE drops is counted.
		s.tables[0].rows += int64(next - from)
	} else {
		filtered = events.CountFiltered(from, next)
	}
	e.ledger.Events[Counted] += int64(next - from - filtered)
	e.ledger.Events[Filtered] += int64(filtered)
	return next
}

// PrefetchEvents is how many events to give Prefetch at a time.
const PrefetchEvents = windowing.MaxPrefetch

// Prefetch speeds up applying these events next. It changes nothing.
func (e *Engine) Prefetch(events []Event) {
	if e.config.PerSource || e.config.isQuery() || e.latest == nil || e.latest.packer == nil || len(events) < 2 {
		return
	}
	e.prefetched = e.prefetched[:0]
	for i := range events {
		e.prefetched = append(e.prefetched, &events[i].Event)
	}
	e.latest.packer.Prefetch(e.prefetched)
}

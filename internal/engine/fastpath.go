package engine

import (
	"math"
	"time"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/partitions/lineage"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// Packed is a run of events of one source, with no id, arrival or declared watermark.
type Packed struct {
	// PackedEvents is nil if the events are Prepared.
	*windowing.PackedEvents
	Prepared PreparedRows
	Table    int
	Source   []byte
	// Offsets is empty without dedupe by offset. Otherwise they rise, and all count in Partition and Log.
	Offsets   []int64
	Partition []byte
	Log       *lineage.Log
}

func (p *Packed) isPrepared() bool { return p.PackedEvents == nil }

// Times has the time of each event.
func (p *Packed) Times() []int64 {
	if p.isPrepared() {
		return p.Prepared.Times
	}
	return p.PackedEvents.Times()
}

// ApplyPacked is a quicker Apply. From an index on, it books the events that are new, on time and move the
// watermark past nothing that waits for it. It returns the index of the first other one, which the caller must Apply.
func (e *Engine) ApplyPacked(events *Packed, from int) (next int) {
	s := e.latest
	if s == nil || !s.takes(events) || s.name != string(e.shardName(events.Source)) || s.ticked != e.clock.Idle || e.Busy() ||
		e.config.ProcessingTime || e.config.sender != nil {
		return from
	}
	t := &s.tables[events.Table]
	highest := t.tracker.Settled(events.Source)
	if highest == watermark.None || s.notBefore > t.tracker.Watermark() || s.idleFlushed {
		return from
	}
	latest := s.latestQuietEvent(t, highest, events.isPrepared())
	var p *partition
	if len(events.Offsets) > 0 {
		if p = e.offsets.continuedBy(events, from); p == nil {
			return from
		}
	}
	if events.isPrepared() {
		next = s.processPrepared(events, from, latest)
	} else {
		next = s.packer.AddPacked(events.PackedEvents, from, latest)
	}
	if next == from {
		return from
	}
	for i := from; p != nil && i < next; i++ {
		e.offsets.record(p, events.Offsets[i], &e.ledger)
	}
	newest := highest
	for _, at := range events.Times()[from:next] {
		newest = max(newest, at)
		e.ledger.Lateness.add(time.Duration(min(uint64(newest-at), math.MaxInt64)))
	}
	s.markChanged()
	if newest > highest {
		t.tracker.Observe(events.Source, newest, e.clock.Wall)
		s.advance()
	}
	s.recount()
	filtered := 0
	if e.config.isQuery() { // A row that WHERE drops is counted.
		t.rows += int64(next - from)
	} else {
		filtered = events.CountFiltered(from, next)
	}
	e.ledger.Events[Counted] += int64(next - from - filtered)
	e.ledger.Events[Filtered] += int64(filtered)
	return next
}

// latestQuietEvent is the latest event time whose watermark makes nothing due, for a source with this highest time so far.
// Of a run of events up to it, the tracker needs only the newest.
func (s *shard) latestQuietEvent(t *table, highest int64, arePrepared bool) (latest int64) {
	policy, latest := &t.watermark, highest
	if operator.AddTime(highest, -int64(policy.Delay)) > t.tracker.Watermark() {
		latest = math.MaxInt64 // Another source holds the watermark back.
	} else if !arePrepared && !t.LateBehindWatermark && s.onlyPackerHolds() {
		latest = max(highest, operator.AddTime(s.packer.QuietUntil(), int64(policy.Delay)-1))
	}
	if policy.MaxJump != 0 {
		latest = min(latest, operator.AddTime(highest, int64(policy.MaxJump)-1))
	}
	if policy.GuardFuture {
		latest = min(latest, s.engine.clock.Wall)
	}
	return latest
}

// onlyPackerHolds reports that no later operator has rows that a watermark could make due.
func (s *shard) onlyPackerHolds() bool {
	for _, running := range s.graph.Operators() {
		if packer, _ := running.Operator.(operator.Packer); packer != s.packer && running.Status().Held > 0 {
			return false
		}
	}
	return true
}

func (s *shard) takes(events *Packed) bool {
	if events.isPrepared() {
		return s.graph.RefusesCleanly(events.Table)
	}
	return s.packer != nil
}

// continuedBy is the partition of the events from an index on, if all are past what it has seen, and otherwise nil.
func (o *offsets) continuedBy(events *Packed, from int) *partition {
	p := o.partitions[string(events.Partition)]
	if p == nil || events.Log != nil && *events.Log != p.log || events.Offsets[from] <= p.furthest() {
		return nil
	}
	return p
}

// PrefetchEvents is how many events to give Prefetch at a time.
const PrefetchEvents = windowing.MaxPrefetch

// Prefetch speeds up applying these events next. It changes nothing.
func (e *Engine) Prefetch(events []Event) {
	switch s := e.latest; {
	case e.config.PerSource || s == nil || len(events) < 2:
	case s.graph.Expects():
		for i := range events {
			s.graph.Expect(events[i].Table, events[i].Handoffs)
		}
		s.graph.PrefetchExpected()
	case s.packer != nil && !e.config.isQuery():
		e.prefetched = e.prefetched[:0]
		for i := range events {
			e.prefetched = append(e.prefetched, &events[i].Event)
		}
		s.packer.Prefetch(e.prefetched)
	}
}

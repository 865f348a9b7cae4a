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

// PreparedRows have been through their table's operator.Prefix.
type PreparedRows struct {
	Times []int64
	// Bounds has where the first row's handoffs start, and then where those of each row end.
	Bounds   []int
	Handoffs []operator.Handoff
}

// Of gives the handoffs of the rows from one index up to another.
func (r *PreparedRows) Of(from, to int) []operator.Handoff {
	return r.Handoffs[r.Bounds[from]:r.Bounds[to]]
}

// Times has the time of each event.
func (p *Packed) Times() []int64 {
	if p.PackedEvents == nil {
		return p.Prepared.Times
	}
	return p.PackedEvents.Times()
}

// ApplyPacked is a quicker Apply. From an index on, it books the events that are new, on time and
// make nothing due. It returns the index of the first other one, which the caller must Apply.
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
	latest := s.latestQuiet(t, highest, events.PackedEvents != nil)
	var p *partition
	if len(events.Offsets) > 0 {
		if p = e.offsets.continuedBy(events, from); p == nil {
			return from
		}
	}
	if events.PackedEvents == nil {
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

// latestQuiet is the latest time that the next events of a source can have if the tracker is to hear only
// of their newest, after the last. highest is that of the source so far.
func (s *shard) latestQuiet(t *table, highest int64, arePacked bool) (latest int64) {
	policy, latest := &t.watermark, highest
	if operator.AddTime(highest, -int64(policy.Delay)) > t.tracker.Watermark() {
		latest = math.MaxInt64 // Another source holds the watermark back.
	} else if arePacked && !t.LateBehindWatermark && s.onlyPackerHolds() {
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
	if events.PackedEvents == nil {
		return s.graph.RefusesCleanly(events.Table)
	}
	return s.packer != nil
}

// processPrepared is AddPacked for prepared rows. Unlike packed events they may emit, and it stops after one whose results were cut short.
func (s *shard) processPrepared(events *Packed, from int, latest int64) (next int) {
	t, rows := &s.tables[events.Table], &events.Prepared
	earliest := t.tracker.Watermark()
	if !s.engine.isInRange(earliest) || !s.engine.isInRange(latest) {
		return from
	}
	order := appendSourceOrder(s.row.Order[:0], events.Table, events.Source)
	for next = from; next < len(rows.Times); next++ {
		if next%PrefetchEvents == 0 && s.graph.Expects() {
			s.graph.Expect(events.Table, rows.Of(next, min(next+PrefetchEvents, len(rows.Times))))
			s.graph.PrefetchExpected()
		}
		if at := rows.Times[next]; at < earliest || at > latest {
			return next
		}
		handoffs := rows.Of(next, next+1)
		if len(handoffs) == 0 {
			continue
		}
		s.row.Order = appendPosition(order, t.rows+int64(next-from))
		switch s.graph.ProcessHandoffs(events.Table, handoffs, s.row.Order).Outcome {
		case windowing.Refused, windowing.Late:
			return next
		case windowing.PartlyLate:
			s.engine.ledger.PartlyLate++
		case windowing.Counted:
		}
		if s.graph.Yielded() {
			s.schedule()
			return next + 1
		}
	}
	return next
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

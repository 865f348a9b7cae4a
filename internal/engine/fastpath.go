package engine

import (
	"math"
	"time"

	"example.com/tidemark/internal/partitions/lineage"
	"example.com/tidemark/windowing"
)

// Packed is a run of events of one source, with no id, arrival or declared watermark.
type Packed struct {
	*windowing.PackedEvents
	Source []byte
	// Offsets is empty without dedupe by offset. Otherwise they rise, and all count in Partition and Log.
	Offsets   []int64
	Partition []byte
	Log       *lineage.Log
}

// ApplyPacked is a quicker Apply. From an index on, it books the events that are new, on time and
// move no watermark. It returns the index of the first other one, which the caller must Apply.
func (e *Engine) ApplyPacked(events *Packed, from int) (next int) {
	s := e.latest
	if s == nil || s.packer == nil || s.name != string(e.shardName(events.Source)) || s.ticked != e.clock.Idle || e.Busy() ||
		e.config.ProcessingTime || e.config.sender != nil {
		return from
	}
	tracker := s.tables[0].tracker
	highest := tracker.Settled(events.Source)
	if events.Times()[from] > highest || s.notBefore > tracker.Watermark() || s.idleFlushed {
		return from
	}
	var p *partition
	if len(events.Offsets) > 0 {
		if p = e.offsets.continuedBy(events, from); p == nil {
			return from
		}
	}
	latest := highest
	if e.config.Watermark.GuardFuture {
		latest = min(highest, e.clock.Wall)
	}
	next = s.packer.AddPacked(events.PackedEvents, from, latest)
	if next > from {
		s.markChanged()
		s.recount()
	}
	for i := from; p != nil && i < next; i++ {
		e.offsets.record(p, events.Offsets[i], &e.ledger)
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
	if e.config.PerSource || e.config.isQuery() || e.latest == nil || e.latest.packer == nil || len(events) < 2 {
		return
	}
	e.prefetched = e.prefetched[:0]
	for i := range events {
		e.prefetched = append(e.prefetched, &events[i].Event)
	}
	e.latest.packer.Prefetch(e.prefetched)
}

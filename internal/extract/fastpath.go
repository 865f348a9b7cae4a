package extract

import (
	"cmp"
	"slices"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/internal/extract/timestamp"
	"example.com/tidemark/windowing"
)

// FastPath applies some packed events, from an index on, and returns the index of the first that it leaves.
type FastPath func(packed *engine.Packed, from int) (next int)

// maxPackedAggregates is how many a packed event can skip.
const maxPackedAggregates = 63

// fastPathApplies decides, for the whole program, whether events are packed and offered to a FastPath.
// A packed event holds only a stamp, a key, numbers, which aggregates skip it, and an offset.
// A setting that needs more of an event must be listed here, or packed events would bypass it.
func (p *plan) fastPathApplies(cfg *config.Config) bool {
	if cfg.RepartitionTopic != "" || cfg.Engine.ProcessingTime || p.readsEnvelope() {
		return false
	}
	if p.query != nil {
		if !p.needsOnlyColumns() {
			return false
		}
		prefix := p.query.newPrefix(0)
		return prefix != nil && prefix.Packing != nil
	}
	for _, a := range p.aggregates {
		if a.input != windowing.InputNumber && a.input != windowing.InputPresence {
			return false
		}
	}
	// A line that cannot be packed is read again, which would move a mapping's counter twice.
	return p.formatErr == nil && p.timestamp != nil && !p.ordered && len(p.aggregates) <= maxPackedAggregates
}

// Packs reports whether events are packed and offered to a FastPath.
func (x *Extractor) Packs() bool { return x.plan.packing != nil }

// readsEnvelope reports a mapping for where an event came from, or when, other than its offset.
func (p *plan) readsEnvelope() bool {
	return cmp.Or(p.source, p.watermark, p.arrival, p.id) != nil
}

// needsOnlyColumns reports a query of one table, whose events are their rows and nothing more.
func (p *plan) needsOnlyColumns() bool {
	q := p.query
	return q != nil && q.newPrefix != nil && q.chooser == nil && p.filter == nil && p.formatErr == nil && p.offset == nil && !p.readsEnvelope()
}

// packing is the fast path's part of a plan. It lists each mapping once, however many aggregates have it.
type packing struct {
	// counted are the mappings of counts.
	numbers, checks, counted []sharedMapping
	// reads gives each aggregate's place in numbers, or -1 if it takes none.
	reads []int
}

type sharedMapping struct {
	*mapping
	// aggregates has a bit for each that has the mapping.
	aggregates uint64
}

func share(list *[]sharedMapping, m *mapping, aggregate int) (index int) {
	index = slices.IndexFunc(*list, func(other sharedMapping) bool { return m.same(other.mapping) })
	if index < 0 {
		index, *list = len(*list), append(*list, sharedMapping{mapping: m})
	}
	(*list)[index].aggregates |= 1 << aggregate
	return index
}

// planPacking returns nil if the fast path does not apply.
func (p *plan) planPacking(cfg *config.Config) *packing {
	if !p.fastPathApplies(cfg) {
		return nil
	}
	k := packing{reads: slices.Repeat([]int{-1}, len(p.aggregates))}
	for i, a := range p.aggregates {
		if a.check != nil {
			share(&k.checks, a.check, i)
		}
		if a.value != nil && a.input == windowing.InputNumber {
			k.reads[i] = share(&k.numbers, a.value, i)
		} else if a.value != nil {
			share(&k.counted, a.value, i)
		}
	}
	return &k
}

// packedRun is the events of some consecutive lines or messages. They take so
// little memory that they do not push the windows out of the CPU's cache.
type packedRun struct {
	engine.Packed
	// starts has where each event starts in its span.
	starts []int

	// isPlain says that packPlain can take documents with the shape of the last.
	isPlain bool
	stamps  timestamp.Series
	// numbers and position are those of the event being read, and unpacked is the one being visited.
	numbers  []windowing.Decimal
	position engine.Event
	unpacked [1]engine.Event
	// These hold what is unpacked of a query's row.
	isQuery bool
	loaded  windowing.Event
	handoff [1]operator.Handoff
}

func newPackedRun(plan *plan, rows []rowReader) (run packedRun) {
	switch {
	case plan.packing == nil:
	case plan.query != nil:
		run.PackedEvents, run.isQuery = rows[0].prefix.Packing.Events(), true
	default:
		run.PackedEvents, run.stamps = windowing.NewPackedEvents(plan.packing.reads), plan.format.NewSeries()
		run.numbers = make([]windowing.Decimal, len(plan.packing.numbers))
	}
	return run
}

func (l *packedRun) reset() {
	if len(l.starts) > 0 {
		l.Reset()
	}
	l.starts, l.Offsets, l.unpacked[0].Text, l.position.Partition = l.starts[:0], l.Offsets[:0], nil, nil
}

// deliver offers the events to the fast path, and unpacks and visits each one that it leaves.
func (l *packedRun) deliver(spans []span, areLines bool, out *visitor) {
	for i := 0; i < len(l.starts); i++ {
		if out.fastPath != nil {
			i = out.fastPath(&l.Packed, i)
		}
		if i == len(l.starts) {
			return
		}
		s, event := &spans[0], l.unpack(i)
		if areLines {
			event.Text, _ = jsonscan.CutLine(s.text[l.starts[i]:])
			event.Line = s.firstLine + int64(i)
		} else {
			s = &spans[i]
		}
		out.visit(s.message, l.unpacked[:])
	}
}

func (l *packedRun) unpack(index int) *engine.Event {
	event := &l.unpacked[0]
	*event = engine.Event{Event: event.Event, Filtered: l.CountFiltered(index, index+1) > 0}
	if len(l.Offsets) > 0 {
		event.Partition, event.Offset, event.Log, event.HasOffset = l.Partition, l.Offsets[index], l.Log, true
	}
	if l.isQuery {
		l.unpackRow(index, event)
	} else {
		l.Load(index, &event.Event)
	}
	if event.Filtered {
		event.Key = nil
		clear(event.Values)
	}
	return event
}

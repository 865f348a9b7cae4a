package windowing

import (
	"slices"

	"example.com/tidemark/internal/keytable"
)

// The fast path is for jobs whose aggregates are counts, sums, minima and maxima.
// It changes no result. Events come in as PackedEvents, fastpath_prefetch.go
// hides their cache misses, and fastpath_results.go carries the results out.

// PackedEvents holds events whose values are small numbers, in a fraction of the memory
// that Events take. One goroutine can fill a PackedEvents while another adds the one before.
//
// Deprecated: It serves only Tidemark's own packages.
type PackedEvents struct {
	times  []int64
	hashes []uint64
	// keyEnds has where each event's key ends in keys.
	keys    []byte
	keyEnds []int
	// numbers has width of them for each event.
	numbers []packed
	width   int
	reads   []int
	// skips has, for each event, a bit for each aggregate that gets no value from it, or else is filteredOut.
	skips []uint64
}

// filteredOut marks an event that joins no window.
const filteredOut = 1 << 63

// NewPackedEvents takes, for each aggregate, which of an event's numbers it reads, or -1 for Present.
//
// Deprecated: It serves only Tidemark's own packages.
func NewPackedEvents(reads []int) *PackedEvents {
	p := &PackedEvents{reads: slices.Clone(reads)}
	for _, read := range reads {
		p.width = max(p.width, read+1)
	}
	return p
}

// Append copies an event. It reports false if a number is missing, or is too long for a PackedEvents.
func (p *PackedEvents) Append(time int64, key []byte, numbers []Decimal) bool {
	return !slices.Contains(numbers, Decimal{}) && p.AppendSkipping(time, key, numbers, 0)
}

// AppendSkipping is Append for an event that gives some aggregates no value: those that read
// a zero Decimal, and those among the first 63 whose bit is set in skipped.
func (p *PackedEvents) AppendSkipping(time int64, key []byte, numbers []Decimal, skipped uint64) bool {
	if len(numbers) != p.width {
		return false
	}
	for _, number := range numbers {
		value, fits := packed(0), true
		if number.form != nil {
			value, fits = pack(number)
		}
		if !fits {
			p.numbers = p.numbers[:len(p.times)*p.width]
			return false
		}
		p.numbers = append(p.numbers, value)
	}
	p.skips = append(p.skips, skipped&^filteredOut)
	p.times = append(p.times, time)
	p.hashes = append(p.hashes, keytable.Hash(key))
	p.keys = append(p.keys, key...)
	p.keyEnds = append(p.keyEnds, len(p.keys))
	return true
}

// AppendFiltered adds an event that joins no window. AddPacked steps over it.
func (p *PackedEvents) AppendFiltered(time int64) {
	p.numbers = append(p.numbers, make([]packed, p.width)...)
	p.skips, p.times = append(p.skips, filteredOut), append(p.times, time)
	p.hashes, p.keyEnds = append(p.hashes, 0), append(p.keyEnds, len(p.keys))
}

// CountFiltered counts the events from one index up to another that AppendFiltered added.
func (p *PackedEvents) CountFiltered(from, to int) (count int) {
	for _, skipped := range p.skips[from:to] {
		count += int(skipped / filteredOut)
	}
	return count
}

// Times has the time of each event. It is borrowed until the PackedEvents changes.
func (p *PackedEvents) Times() []int64 { return p.times }

// Load sets an event to the one at an index, reusing its Values. The key is borrowed until the PackedEvents changes.
func (p *PackedEvents) Load(index int, event *Event) {
	event.Time, event.Key = p.times[index], p.Key(index)
	event.Values = slices.Grow(event.Values[:0], len(p.reads))[:len(p.reads)]
	for i, read := range p.reads {
		switch {
		case p.skips[index]>>i&1 != 0:
			event.Values[i] = Value{}
		case read >= 0:
			event.Values[i] = Number(p.numbers[index*p.width+read].unpack())
		default:
			event.Values[i] = Present()
		}
	}
}

// Reset empties the PackedEvents, and keeps its memory.
func (p *PackedEvents) Reset() {
	p.times, p.hashes, p.keys, p.keyEnds, p.numbers = p.times[:0], p.hashes[:0], p.keys[:0], p.keyEnds[:0], p.numbers[:0]
	p.skips = p.skips[:0]
}

// Key is that of the event at an index. It is borrowed until the PackedEvents changes.
func (p *PackedEvents) Key(index int) []byte {
	start, end := 0, p.keyEnds[index]
	if index > 0 {
		start = p.keyEnds[index-1]
	}
	return p.keys[start:end:end]
}

// loadPacked sets what an event adds to each number of a row.
func (p *PackedEvents) loadPacked(index int, values []packed) {
	skipped := p.skips[index]
	for i, read := range p.reads {
		switch {
		case skipped&1 != 0:
			values[i] = 0
		case read >= 0:
			values[i] = p.numbers[index*p.width+read]
		default:
			values[i] = oneEvent
		}
		skipped >>= 1
	}
}

// AddPacked is a quicker Add for packed events from an index on. It stops at
// the first that is behind the watermark, is after latest or would be refused,
// and returns its index. So those that it adds are Counted, and emit nothing.
//
// Deprecated: It serves only Tidemark's own packages.
func (w *Windows) AddPacked(events *PackedEvents, from int, latest int64) (next int) {
	w.catchUp()
	if w.pending.paused || !w.plan.takesNumbers || len(events.reads) != len(w.plan.inputs) {
		return from
	}
	earliest, latest := max(w.watermark, w.plan.earliest), min(latest, w.plan.latest)
	arePacked := w.keepsPacked(events)
	for next = from; next < len(events.times); next++ {
		if next%MaxPrefetch == 0 {
			end := min(next+MaxPrefetch, len(events.times))
			w.prefetch(events.hashes[next:end], events.times[next:end])
		}
		t := events.times[next]
		w.guessed = next % MaxPrefetch // An event that is left will come to Add next.
		if t < earliest || t > latest {
			return next
		}
		if events.skips[next] == filteredOut {
			continue
		}
		k, event := w.stateOf(events.Key(next)), addition{Event: &w.loaded}
		if arePacked {
			event.packed = w.packed
			events.loadPacked(next, event.packed)
			if c := w.joinedCell(k, t); c != nil {
				w.combinePacked(c.row, event.packed)
				w.recordArrival(k, c, t)
				continue
			}
			event.Time, event.Key = t, events.Key(next)
		} else {
			events.Load(next, event.Event)
		}
		if outcome, _ := w.addTo(k, event, nil); outcome == Refused {
			return next
		}
	}
	return next
}

// combinePacked counts a row's bytes only once some number has been too wide to pack.
func (w *Windows) combinePacked(r row, values []packed) {
	numbers := w.table.numbers
	if len(numbers.wide) > 0 {
		w.bytes -= w.bytesOf(r)
	}
	numbers.combine(r, values)
	if len(numbers.wide) > 0 {
		w.bytes += w.bytesOf(r)
	}
}

// keepsPacked reports that the values of the events are laid out as a row is.
func (w *Windows) keepsPacked(events *PackedEvents) bool {
	for i, read := range events.reads {
		if (read < 0) != (w.plan.inputs[i] == InputPresence) {
			return false
		}
	}
	return w.table.isAllNumbers()
}

// recentCell is the fast path for the commonest event: on time, and with nothing
// to do but join one of its key's two newest slices. It is nil for any other.
func (w *Windows) recentCell(k *keyState, t int64) *cell {
	if k == nil || !w.plan.plain || k.cells.isEmpty() {
		return nil
	}
	cells := k.cells.last
	c := &cells[len(cells)-1]
	if t < c.Start && len(cells) > 1 {
		c = &cells[len(cells)-2]
	}
	if max(c.Start, w.watermark, w.cursorsUntil) <= t && t < c.End {
		return c
	}
	return nil
}

// joinedCell is recentCell, or else the key's newest session if an event that is on time falls
// within it. That session has then grown to take the event, which must be added.
func (w *Windows) joinedCell(k *keyState, t int64) *cell {
	if w.plan.grid != nil {
		return w.recentCell(k, t)
	}
	if k == nil || k.cells.isEmpty() {
		return nil
	}
	c := k.cells.newest()
	if t < c.Start || t >= c.End {
		return nil
	}
	c.End = max(c.End, t+int64(w.plan.config.Gap))
	w.fireBy(k, c.End)
	return c
}

package windowing

import (
	"hash/maphash"
	"slices"
)

// Run holds events whose values are small numbers, in a fraction of the memory
// that Events take. One goroutine can fill a Run while another adds the one before.
type Run struct {
	times  []int64
	hashes []uint64
	// keyEnds has where each event's key ends in keys.
	keys    []byte
	keyEnds []int
	// values has one for each event and aggregate.
	values []packed
	reads  []int
	// numbers has room for those of one event.
	numbers []packed
}

// NewRun takes, for each aggregate, which of an event's numbers it reads, or -1 for Present.
func NewRun(reads []int) *Run {
	count := 0
	for _, read := range reads {
		count = max(count, read+1)
	}
	return &Run{reads: slices.Clone(reads), numbers: make([]packed, count)}
}

// Append copies an event. It reports false if a number is missing, or is too long for a Run.
func (r *Run) Append(time int64, key []byte, numbers []Decimal) bool {
	if len(numbers) != len(r.numbers) {
		return false
	}
	for i, number := range numbers {
		if number.form == nil {
			return false
		}
		var fits bool
		if r.numbers[i], fits = pack(number); !fits {
			return false
		}
	}
	values := r.values
	for _, read := range r.reads {
		value := oneEvent
		if read >= 0 {
			value = r.numbers[read]
		}
		values = append(values, value)
	}
	r.values = values
	r.times = append(r.times, time)
	r.hashes = append(r.hashes, maphash.Bytes(keySeed, key))
	r.keys = append(r.keys, key...)
	r.keyEnds = append(r.keyEnds, len(r.keys))
	return true
}

// Times has the time of each event. It is borrowed until the Run changes.
func (r *Run) Times() []int64 { return r.times }

// Load sets an event to the one at an index, reusing its Values. The key is borrowed until the Run changes.
func (r *Run) Load(index int, event *Event) {
	event.Time, event.Key = r.times[index], r.keyOf(index)
	event.Values = slices.Grow(event.Values[:0], len(r.reads))[:len(r.reads)]
	for i, value := range r.valuesOf(index) {
		if event.Values[i] = Number(value.unpack()); r.reads[i] < 0 {
			event.Values[i] = Present()
		}
	}
}

// Reset empties the Run, and keeps its memory.
func (r *Run) Reset() {
	r.times, r.hashes, r.keys, r.keyEnds, r.values = r.times[:0], r.hashes[:0], r.keys[:0], r.keyEnds[:0], r.values[:0]
}

func (r *Run) keyOf(index int) []byte {
	start, end := 0, r.keyEnds[index]
	if index > 0 {
		start = r.keyEnds[index-1]
	}
	return r.keys[start:end:end]
}

func (r *Run) valuesOf(index int) []packed { return r.values[index*len(r.reads):][:len(r.reads)] }

// AddRun is a quicker Add for the events of a run from an index on. It stops at
// the first that is behind the watermark, is after latest or would be refused,
// and returns its index. So those that it adds are Counted, and emit nothing.
func (w *Windows) AddRun(run *Run, from int, latest int64) (next int) {
	w.resume()
	if !w.plan.takesNumbers || len(run.reads) != len(w.plan.inputs) {
		return from
	}
	earliest, latest := max(w.watermark, w.plan.earliest), min(latest, w.plan.latest)
	arePacked := w.keepsPacked(run)
	for next = from; next < len(run.times); next++ {
		if next%MaxPrefetch == 0 {
			end := min(next+MaxPrefetch, len(run.times))
			w.prefetch(run.hashes[next:end], run.times[next:end])
		}
		t := run.times[next]
		if t < earliest || t > latest {
			return next
		}
		w.guessed = next % MaxPrefetch
		g, event := w.groupOf(run.keyOf(next)), addition{Event: &w.loaded}
		if arePacked {
			event.packed = run.valuesOf(next)
			if c := w.newestCell(g, t); c != nil {
				w.table.numbers.combine(c.row, event.packed)
				w.note(g, c, t)
				continue
			}
			event.Time, event.Key = t, run.keyOf(next)
		} else {
			run.Load(next, event.Event)
		}
		if outcome, _ := w.addTo(g, event, nil); outcome == Refused {
			return next
		}
	}
	return next
}

// keepsPacked reports that the values of a run's events are laid out as a row is.
func (w *Windows) keepsPacked(run *Run) bool {
	for i, read := range run.reads {
		if (read < 0) != (w.plan.inputs[i] == InputPresence) {
			return false
		}
	}
	return w.table.numbers.width == len(run.reads)
}

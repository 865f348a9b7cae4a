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
	// values has width of them for each event: Present, and then its numbers.
	values []packed
	width  int
	// places has each aggregate's place among those.
	places []int
}

// NewRun takes, for each aggregate, which of an event's numbers it reads, or -1 for Present.
func NewRun(reads []int) *Run {
	r := &Run{width: 1}
	for _, number := range reads {
		r.places, r.width = append(r.places, max(number+1, 0)), max(r.width, number+2)
	}
	return r
}

// Append copies an event. It reports false if a number is missing, or is too long for a Run.
func (r *Run) Append(time int64, key []byte, numbers []Decimal) bool {
	values := append(r.values, packedPresent)
	for _, number := range numbers {
		if number.form == nil {
			return false
		}
		value, fits := pack(number)
		if !fits {
			return false
		}
		values = append(values, value)
	}
	if len(values) != len(r.values)+r.width {
		return false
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
	event.Values = slices.Grow(event.Values[:0], len(r.places))[:len(r.places)]
	values := r.valuesOf(index)
	for i, place := range r.places {
		event.Values[i] = Number(values[place].unpack())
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

func (r *Run) valuesOf(index int) []packed { return r.values[index*r.width:][:r.width] }

// AddRun is a quicker Add for the events of a run from an index on. It stops at
// the first that is behind the watermark, is after latest or would be refused,
// and returns its index. So those that it adds are Counted, and emit nothing.
func (w *Windows) AddRun(run *Run, from int, latest int64) (next int) {
	w.resume()
	if !w.plan.takesNumbers || len(run.places) != len(w.plan.inputs) {
		return from
	}
	earliest, latest := max(w.watermark, w.plan.earliest), min(latest, w.plan.latest)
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
		g := w.groupOf(run.keyOf(next))
		if c := w.newestCell(g, t); c != nil && w.table.folders != nil {
			w.table.fold(c.row, run.valuesOf(next), run.places)
			w.note(g, c, t)
			continue
		}
		run.Load(next, &w.loaded)
		if outcome, _ := w.addTo(g, &w.loaded, nil); outcome == Refused {
			return next
		}
	}
	return next
}

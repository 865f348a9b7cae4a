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
	// numbers has width of them for each event.
	numbers []packed
	width   int
	reads   []int
}

// NewRun takes, for each aggregate, which of an event's numbers it reads, or -1 for Present.
func NewRun(reads []int) *Run {
	r := &Run{reads: slices.Clone(reads)}
	for _, read := range reads {
		r.width = max(r.width, read+1)
	}
	return r
}

// Append copies an event. It reports false if a number is missing, or is too long for a Run.
func (r *Run) Append(time int64, key []byte, numbers []Decimal) bool {
	if len(numbers) != r.width {
		return false
	}
	all := r.numbers
	for _, number := range numbers {
		if number.form == nil {
			return false
		}
		value, fits := pack(number)
		if !fits {
			return false
		}
		all = append(all, value)
	}
	r.numbers = all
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
	for i, read := range r.reads {
		if event.Values[i] = Present(); read >= 0 {
			event.Values[i] = Number(r.numbers[index*r.width+read].unpack())
		}
	}
}

// Reset empties the Run, and keeps its memory.
func (r *Run) Reset() {
	r.times, r.hashes, r.keys, r.keyEnds, r.numbers = r.times[:0], r.hashes[:0], r.keys[:0], r.keyEnds[:0], r.numbers[:0]
}

func (r *Run) keyOf(index int) []byte {
	start, end := 0, r.keyEnds[index]
	if index > 0 {
		start = r.keyEnds[index-1]
	}
	return r.keys[start:end:end]
}

// loadPacked sets the values that are not counts.
func (r *Run) loadPacked(index int, values []packed) {
	for i, read := range r.reads {
		if read >= 0 {
			values[i] = r.numbers[index*r.width+read]
		}
	}
}

// AddRun is a quicker Add for the events of a run from an index on. It stops at
// the first that is behind the watermark, is after latest or would be refused,
// and returns its index. So those that it adds are Counted, and emit nothing.
func (w *Windows) AddRun(run *Run, from int, latest int64) (next int) {
	w.catchUp()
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
			event.packed = w.packed
			run.loadPacked(next, event.packed)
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
	return w.table.isAllNumbers()
}

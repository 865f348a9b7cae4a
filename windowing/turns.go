package windowing

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"
)

// turn is a key's place among those whose windows end together.
type turn struct {
	// digits is eight bytes of the key, which sort without a cache miss.
	digits uint64
	group  *group
}

// sort puts turns in key order.
func (w *Windows) sort(turns []turn) {
	if len(turns) > 1 {
		w.spareTurns = slices.Grow(w.spareTurns[:0], len(turns))[:len(turns)]
		sortTurns(turns, w.spareTurns, 0)
		clear(w.spareTurns)
	}
}

// mergeTurns appends more to turns. Both are in key order, and so is the result.
func mergeTurns(turns, more []turn) []turn {
	last := len(turns) - 1
	turns = append(turns, more...)
	for i := len(more) - 1; i >= 0; i-- {
		for ; last >= 0 && turns[last].group.key > more[i].group.key; last-- {
			turns[last+i+1] = turns[last]
		}
		turns[last+i+1] = more[i]
	}
	return turns
}

// eachOnce yields the keys of sorted turns.
func (w *Windows) eachOnce(turns []turn) iter.Seq[*group] {
	return func(yield func(*group) bool) {
		for i, t := range turns {
			if i%MaxPrefetch == 0 && i+1 < len(turns) {
				w.prefetchFiring(turns[i:min(i+MaxPrefetch, len(turns))])
			}
			if (i == 0 || t.group != turns[i-1].group) && !yield(t.group) {
				return
			}
		}
	}
}

// sortTurns orders by key those that agree on their first depth bytes. It is a
// radix sort, since comparing keys would cost more than all else in a firing.
// spare is as long as turns.
func sortTurns(turns, spare []turn, depth int) {
	const fewTurns = 24
	longest := 0
	if len(turns) > fewTurns {
		for i := range turns {
			key := turns[i].group.key
			var digits [8]byte
			copy(digits[:], key[min(depth, len(key)):])
			turns[i].digits, longest = binary.BigEndian.Uint64(digits[:]), max(longest, len(key))
		}
	}
	if longest <= depth {
		slices.SortFunc(turns, func(a, b turn) int { return strings.Compare(a.group.key, b.group.key) })
		return
	}
	sortByDigits(turns, spare)
	for first, end := 0, 1; first < len(turns); first, end = end, end+1 {
		for end < len(turns) && turns[end].digits == turns[first].digits {
			end++
		}
		if end-first > 1 {
			sortTurns(turns[first:end], spare[first:end], depth+8)
		}
	}
}

func sortByDigits(turns, spare []turn) {
	var differing uint64
	for _, t := range turns {
		differing |= t.digits ^ turns[0].digits
	}
	from, to := turns, spare
	for shift := 0; shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var places [256]int
		for _, t := range from {
			places[byte(t.digits>>shift)]++
		}
		place := 0
		for digit, count := range places {
			places[digit], place = place, place+count
		}
		for _, t := range from {
			digit := byte(t.digits >> shift)
			to[places[digit]] = t
			places[digit]++
		}
		from, to = to, from
	}
	copy(turns, from)
}

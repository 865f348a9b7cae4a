package windowing

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"
)

// firingKey is a key's place among those whose windows end together.
type firingKey struct {
	// digits is the first eight bytes of the key, which sort without a cache miss.
	digits uint64
	state  *keyState
}

func firingKeyOf(k *keyState) firingKey {
	if len(k.key) <= len(k.shortKey) { // It is padded with zeros already.
		return firingKey{binary.BigEndian.Uint64(k.shortKey[:]), k}
	}
	return firingKey{digitsOf(k.key, 0), k}
}

// digitsOf is eight bytes of a key from some depth on, with zeros after its end.
func digitsOf(key string, depth int) uint64 {
	if end := min(depth+8, len(key)); end >= 8 && end > depth {
		return binary.BigEndian.Uint64([]byte(key[end-8:end])) << (8 * (depth + 8 - end))
	}
	var digits [8]byte
	copy(digits[:], key[min(depth, len(key)):])
	return binary.BigEndian.Uint64(digits[:])
}

func (a firingKey) isAfter(b firingKey) bool {
	return a.digits > b.digits || a.digits == b.digits && a.state.key > b.state.key
}

// maxKeptSortBuffer leaves the memory of a larger buffer to the results that follow.
const maxKeptSortBuffer = 1 << 20

// sort gives keys their digits, and puts them in key order.
func (w *Windows) sort(keys []firingKey) {
	for i := range keys {
		keys[i] = firingKeyOf(keys[i].state)
	}
	if len(keys) > 1 {
		w.sortBuffer = slices.Grow(w.sortBuffer[:0], len(keys))[:len(keys)]
		sortByKey(keys, w.sortBuffer, 0)
		clear(w.sortBuffer)
	}
	if len(keys) > maxKeptSortBuffer {
		w.sortBuffer = nil
	}
}

// mergeByKey appends more to keys. Both are in key order, and so is the result.
func mergeByKey(keys, more []firingKey) []firingKey {
	last := len(keys) - 1
	keys = append(keys, more...)
	for i := len(more) - 1; i >= 0; i-- {
		for ; last >= 0 && keys[last].isAfter(more[i]); last-- {
			keys[last+i+1] = keys[last]
		}
		keys[last+i+1] = more[i]
	}
	return keys
}

// takeEach yields the taken keys without their repeats, until it is told to pause. It leaves the rest pending.
// It pauses only before a key that emits, so a firing's last piece has its last result.
func (w *Windows) takeEach(emits func(*keyState) bool) iter.Seq[*keyState] {
	return func(yield func(*keyState) bool) {
		keys := w.pending.taken
		for i, t := range keys {
			if i%MaxPrefetch == 0 && i+1 < len(keys) {
				w.prefetchFiring(keys[i:min(i+MaxPrefetch, len(keys))])
			}
			if i > 0 && t.state == keys[i-1].state {
				continue
			}
			if w.isFull != nil && w.isFull() && emits(t.state) || !yield(t.state) {
				w.pending.taken = keys[i:]
				return
			}
		}
		w.pending.taken = nil
		clear(w.due)
	}
}

// sortByKey orders by key those that agree on their first depth bytes, and have the next eight as their digits.
// It is a radix sort, since comparing keys would cost more than all else in a firing. spare is as long as keys.
func sortByKey(keys, spare []firingKey, depth int) {
	if len(keys) > fewKeys {
		sortByDigits(keys, spare)
	} else {
		sortFewByDigits(keys)
	}
	for first, end := 0, 1; first < len(keys); first, end = end, end+1 {
		for end < len(keys) && keys[end].digits == keys[first].digits {
			end++
		}
		if end-first > 1 {
			sortTies(keys[first:end], spare[first:end], depth+8)
		}
	}
}

// sortTies is sortByKey for keys that have the same digits, and restores those afterwards.
func sortTies(keys, spare []firingKey, depth int) {
	shared, longest := keys[0].digits, 0
	for i := range keys {
		key := keys[i].state.key
		keys[i].digits, longest = digitsOf(key, depth), max(longest, len(key))
	}
	if longest <= depth {
		slices.SortFunc(keys, func(a, b firingKey) int { return strings.Compare(a.state.key, b.state.key) })
	} else {
		sortByKey(keys, spare, depth)
	}
	for i := range keys {
		keys[i].digits = shared
	}
}

// fewKeys are sorted by insertion, since counting digits takes a pass over 256 places for each byte.
const fewKeys = 32

func sortFewByDigits(keys []firingKey) {
	for i := 1; i < len(keys); i++ {
		moved, at := keys[i], i
		for ; at > 0 && keys[at-1].digits > moved.digits; at-- {
			keys[at] = keys[at-1]
		}
		keys[at] = moved
	}
}

func sortByDigits(keys, spare []firingKey) {
	var differing uint64
	for _, t := range keys {
		differing |= t.digits ^ keys[0].digits
	}
	from, to := keys, spare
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
	copy(keys, from)
}

package rowstore

import (
	"math/bits"
	"slices"
	"sort"
)

const (
	// maxBlock bounds what an insertion moves, so that one hot key costs no more than many.
	maxBlock = 64
	// shortBlock is the longest that keeps its memory when its first item goes, by moving the others.
	shortBlock = 16
)

// timed is an entry beside the time that it is sorted by, so that a search seldom has to read the entry.
type timed struct {
	time  int64
	entry *Entry
}

// sequence is entries in order: a B-tree of two levels. No block is empty.
type sequence struct {
	blocks []block
	// spare is an empty block that the next new one can use.
	spare []timed
}

type block struct {
	// latest is the time of the last item, so that a search reads the items of only one block.
	latest int64
	items  []timed
}

func blockOf(items []timed) block { return block{last(items).time, items} }

// position is a place in a sequence. The end is the start of the block after the last.
type position struct{ block, index int }

func (s *sequence) at(p position) *Entry {
	if p.block >= len(s.blocks) || p.index >= len(s.blocks[p.block].items) {
		return nil
	}
	return s.blocks[p.block].items[p.index].entry
}

func (s *sequence) first() *Entry { return s.at(position{}) }

func (s *sequence) before(p position) *timed {
	switch {
	case p.index > 0:
		return &s.blocks[p.block].items[p.index-1]
	case p.block > 0:
		return last(s.blocks[p.block-1].items)
	}
	return nil
}

func last(items []timed) *timed { return &items[len(items)-1] }

// search finds the first entry that is not before a place. isBefore is asked only of those with the same time.
func (s *sequence) search(time int64, isBefore func(*Entry) bool) position {
	p := s.firstAfter(time)
	// Rows of one time mostly come in their order, so a new one goes after the others.
	if item := s.before(p); item == nil || item.time < time || isBefore(item.entry) {
		return p
	}
	isAtOrAfter := func(item *timed) bool { return item.time > time || item.time == time && !isBefore(item.entry) }
	p.block = sort.Search(p.block, func(i int) bool { return isAtOrAfter(last(s.blocks[i].items)) })
	items := s.blocks[p.block].items
	p.index = sort.Search(len(items), func(i int) bool { return isAtOrAfter(&items[i]) })
	return p
}

// firstAfter finds the first entry that is later than a time.
func (s *sequence) firstAfter(time int64) (p position) {
	blocks, count := s.blocks, len(s.blocks)
	if count == 0 || blocks[count-1].latest <= time {
		return position{block: count}
	}
	for ; count > 1; count -= count >> 1 {
		p.block += count >> 1 &^ maskIfLess(time, blocks[p.block+count>>1-1].latest)
	}
	items := blocks[p.block].items
	for count = len(items); count > 1; count -= count >> 1 {
		p.index += count >> 1 &^ maskIfLess(time, items[p.index+count>>1-1].time)
	}
	return p
}

// maskIfLess has all bits set if a < b, and otherwise none. It stands in for a branch that cannot be predicted.
func maskIfLess(a, b int64) int {
	_, borrow := bits.Sub64(uint64(a)^signBit, uint64(b)^signBit, 0)
	return -int(borrow)
}

func (s *sequence) insert(p position, item timed) {
	if p.block == len(s.blocks) {
		if p.block == 0 || len(s.blocks[p.block-1].items) == maxBlock {
			s.blocks, s.spare = append(s.blocks, blockOf(append(s.spare, item))), nil
			return
		}
		p = position{p.block - 1, len(s.blocks[p.block-1].items)}
	}
	if full := s.blocks[p.block].items; len(full) == maxBlock {
		const half = maxBlock / 2
		s.blocks = slices.Insert(s.blocks, p.block+1, blockOf(append(make([]timed, 0, maxBlock), full[half:]...)))
		s.blocks[p.block] = blockOf(slices.Delete(full, half, maxBlock))
		if p.index > half {
			p = position{p.block + 1, p.index - half}
		}
	}
	b := &s.blocks[p.block]
	b.items, b.latest = append(b.items, item), max(b.latest, item.time)
	if p.index < len(b.items)-1 {
		copy(b.items[p.index+1:], b.items[p.index:])
		b.items[p.index] = item
	}
}

func (s *sequence) removeAt(p position) {
	items := without(s.blocks[p.block].items, p.index)
	switch {
	case len(items) == 0:
		s.blocks, s.spare = without(s.blocks, p.block), items
	case p.index > 0 && cap(items) > 2*shortBlock && len(items) < cap(items)/8:
		s.blocks[p.block] = blockOf(slices.Clone(items)) // A few entries that stay must not hold on to a whole block.
	default:
		s.blocks[p.block] = blockOf(items)
	}
}

// without moves nothing to remove the first of many items, which is the one that time frees.
func without[T any](items []T, index int) []T {
	if index > 0 || len(items) <= shortBlock {
		return slices.Delete(items, index, index+1)
	}
	var none T
	items[0] = none
	return items[1:]
}

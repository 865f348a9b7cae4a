package rowstore

import (
	"slices"
	"sort"
)

// maxBlock bounds what an insertion moves, so that one hot key costs no more than many.
const maxBlock = 128

// timed is an entry beside the time that it is sorted by, so that a search seldom has to read the entry.
type timed struct {
	time  int64
	entry *Entry
}

func (t timed) isBefore(time int64, order string) bool {
	return t.time < time || t.time == time && t.entry.Order() < order
}

// list is one key's entries in order: a B-tree of two levels. No block is empty.
type list struct {
	key    string
	blocks [][]timed
	count  int
}

// position is a place in a list. The end is the start of the block after the last.
type position struct{ block, index int }

func (l *list) at(p position) *Entry {
	if p.block >= len(l.blocks) || p.index >= len(l.blocks[p.block]) {
		return nil
	}
	return l.blocks[p.block][p.index].entry
}

func (l *list) before(p position) *Entry {
	switch {
	case p.index > 0:
		return l.blocks[p.block][p.index-1].entry
	case p.block > 0:
		return last(l.blocks[p.block-1]).entry
	}
	return nil
}

func last(block []timed) timed { return block[len(block)-1] }

// seek finds the first entry that is not before a time and an order.
func (l *list) seek(time int64, order string) position {
	count := len(l.blocks)
	if count == 0 || last(l.blocks[count-1]).isBefore(time, order) {
		return position{block: count}
	}
	b := sort.Search(count-1, func(i int) bool { return !last(l.blocks[i]).isBefore(time, order) })
	block := l.blocks[b]
	return position{b, sort.Search(len(block)-1, func(i int) bool { return !block[i].isBefore(time, order) })}
}

func (l *list) insert(p position, e *Entry) {
	l.count++
	if p.block == len(l.blocks) {
		if p.block == 0 || len(l.blocks[p.block-1]) == maxBlock {
			l.blocks = append(l.blocks, []timed{{e.Time, e}})
			return
		}
		p = position{p.block - 1, len(l.blocks[p.block-1])}
	}
	if full := l.blocks[p.block]; len(full) == maxBlock {
		const half = maxBlock / 2
		l.blocks = slices.Insert(l.blocks, p.block+1, append(make([]timed, 0, maxBlock), full[half:]...))
		l.blocks[p.block] = slices.Delete(full, half, maxBlock)
		if p.index > half {
			p = position{p.block + 1, p.index - half}
		}
	}
	l.blocks[p.block] = slices.Insert(l.blocks[p.block], p.index, timed{e.Time, e})
}

func (l *list) remove(e *Entry) {
	l.count--
	var p position
	if l.at(p) != e {
		p = l.seek(e.Time, e.Order())
	}
	l.blocks[p.block] = without(l.blocks[p.block], p.index)
	if len(l.blocks[p.block]) == 0 {
		l.blocks = without(l.blocks, p.block)
	}
}

// without moves nothing to remove the first item, which is the one that time frees.
func without[T any](items []T, index int) []T {
	if index > 0 {
		return slices.Delete(items, index, index+1)
	}
	clear(items[:1])
	return items[1:]
}

// walk yields the entries from a time and an order up to a time, and reports whether it was let finish.
func (l *list) walk(from int64, order string, to int64, yield func(*Entry) bool) bool {
	if l == nil {
		return true
	}
	for p := l.seek(from, order); ; {
		e := l.at(p)
		switch {
		case e == nil || e.Time > to:
			return true
		case !yield(e):
			return false
		case l.at(p) != e: // The loop has changed the list.
			p = l.seek(e.Time, e.Order())
			if next := l.at(p); next == nil || next.Time != e.Time || next.Order() != e.Order() {
				continue
			}
		}
		p.index++
		if p.index == len(l.blocks[p.block]) {
			p = position{block: p.block + 1}
		}
	}
}

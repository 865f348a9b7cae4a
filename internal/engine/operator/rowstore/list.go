package rowstore

import "example.com/tidemark/internal/keytable"

// list is one key's entries, by time and order.
type list struct {
	key  string
	hash uint64
	sequence
	count int

	// A short key and a few entries lie in the list itself, which spares allocations and cache misses.
	shortKey    [16]byte
	firstBlocks [1]block
	firstBlock  [4]timed
}

func newList(key []byte) *list {
	l := &list{hash: keytable.Hash(key)}
	l.key, l.blocks, l.spare = keep(l.shortKey[:], key), l.firstBlocks[:0], l.firstBlock[:0]
	return l
}

// seek finds the first entry that is not before a time and an order.
func (l *list) seek(time int64, order string) position {
	return l.search(time, func(e *Entry) bool { return e.Order() < order })
}

func (l *list) remove(e *Entry) {
	l.count--
	var p position
	if l.first() != e {
		p = l.seek(e.Time, e.Order())
	}
	l.removeAt(p)
}

// walk yields the entries from a position on, and reports whether it was let finish.
func (l *list) walk(p position, yield func(*Entry) bool) bool {
	for {
		e := l.at(p)
		switch {
		case e == nil:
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
		if p.index == len(l.blocks[p.block].items) {
			p = position{block: p.block + 1}
		}
	}
}

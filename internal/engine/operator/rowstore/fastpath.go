package rowstore

import "example.com/tidemark/internal/keytable"

// Most keys and entries were last used long ago, so each link from a key to its rows misses the
// cache. Taking one link for many at a time lets the processor wait for them together.

// maxExpected is how many keys are followed side by side.
const maxExpected = 64

// Expected is keys that are about to be used.
type Expected struct {
	hashes [maxExpected]uint64
	count  int
}

// Add ignores a key that there is no room for.
func (x *Expected) Add(key []byte) {
	if x.count < maxExpected {
		x.hashes[x.count] = keytable.Hash(key)
		x.count++
	}
}

// Reset forgets the keys.
func (x *Expected) Reset() { x.count = 0 }

// PrefetchKeys speeds up inserting under some keys and, withEntries, reading their newest entries.
func (s *Store) PrefetchKeys(keys *Expected, withEntries bool) {
	const newestEntries = 4
	var read int64
	for _, hash := range keys.hashes[:keys.count] {
		read += s.lists.Prefetch(hash)
	}
	var room [maxExpected]*list
	lists := room[:0]
	for _, hash := range keys.hashes[:keys.count] {
		if l := s.lists.Guess(hash); l != nil {
			lists = append(lists, l)
		}
	}
	for _, l := range lists {
		read += l.readSelf()
	}
	for _, l := range lists {
		read += last(l.blocks[len(l.blocks)-1].items).time
	}
	for i := 0; withEntries && i < len(lists); i++ {
		items := lists[i].blocks[len(lists[i].blocks)-1].items
		for back := 1; back <= newestEntries; back++ {
			read += items[max(len(items)-back, 0)].entry.readSelf()
		}
	}
	s.prefetched += read
}

// PrefetchDue speeds up deleting the entries that a watermark has reached, and the next few.
func (s *Store) PrefetchDue(watermark int64) {
	const maxBlocks = 4
	for _, b := range s.timers.blocks[:min(len(s.timers.blocks), maxBlocks)] {
		if b.items[0].time > watermark {
			return
		}
		if b.latest != s.prefetchedUntil {
			s.prefetchTimers(b.items)
			s.prefetchedUntil = b.latest
		}
	}
}

func (s *Store) prefetchTimers(timers []timed) {
	var read int64
	for _, timer := range timers {
		read += timer.entry.readSelf()
	}
	for _, timer := range timers {
		read += timer.entry.list.readSelf()
	}
	for _, timer := range timers {
		read += timer.entry.list.blocks[0].items[0].time + s.lists.Prefetch(timer.entry.list.hash)
	}
	s.prefetched += read
}

// Earliest appends a key's first entries that are before a time, as far as into has room. It speeds up reading them.
func (s *Store) Earliest(into []*Entry, key []byte, before int64) []*Entry {
	l := s.listOf(key)
	for b := 0; l != nil && b < len(l.blocks); b++ {
		for _, item := range l.blocks[b].items {
			if item.time >= before || len(into) == cap(into) {
				return into
			}
			into = append(into, item.entry)
			s.prefetched += item.entry.readSelf()
		}
	}
	return into
}

// The two readSelf read each cache line of their struct. The numbers mean nothing.

func (l *list) readSelf() int64  { return int64(l.hash) + int64(l.count) + l.firstBlock[3].time }
func (e *Entry) readSelf() int64 { return e.Time + int64(e.shortData[len(e.shortData)-1]) }

package rowstore

// PrefetchDue speeds up deleting the first entries that a watermark has reached. Each was last
// used long ago, and reading many at a time lets the processor wait for their cache misses together.
func (s *Store) PrefetchDue(watermark int64) {
	var due []timed
	if len(s.timers.blocks) > 0 {
		due = s.timers.blocks[0].items
	}
	for i, timer := range due {
		if timer.time > watermark {
			due = due[:i]
			break
		}
		s.prefetched += timer.entry.due
	}
	for _, timer := range due {
		s.prefetched += timer.entry.list.firstBlock[0].time + int64(len(timer.entry.list.blocks))
	}
	for _, timer := range due {
		s.prefetched += timer.entry.list.blocks[0].items[0].time + s.lists.Prefetch(timer.entry.list.hash)
	}
}

package engine

// ForgetIDs drops every id that dedupe remembers, and returns how many there were.
func (e *Engine) ForgetIDs() (forgotten int) {
	for _, s := range e.shards {
		s.markChanged()
		for i := range s.tables {
			ids := &s.tables[i].ids
			forgotten += len(ids.byDue)
			ids.dropAll()
			*ids = seenIDs{durable: ids.durable, changed: ids.changed}
		}
		s.recount()
	}
	return forgotten
}

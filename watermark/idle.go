package watermark

import "container/heap"

// MarkIdle stops waiting for a source at once, as Config.IdleTimeout would in
// time. It is for a source that says so itself. Await, or an event, undoes it.
func (t *Tracker) MarkIdle(name []byte) {
	t.setIdle(t.hear(name))
	t.combine()
}

func (t *Tracker) setIdle(s *source) {
	t.byHeard.Remove(s.heardPlace)
	s.heardPlace = nil
	heap.Remove(&t.active, s.place)
}

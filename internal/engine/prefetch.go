package engine

import "example.com/tidemark/windowing"

// PrefetchEvents is how many events to give Prefetch at a time.
const PrefetchEvents = windowing.MaxPrefetch

// Prefetch speeds up applying these events next. It changes nothing.
func (e *Engine) Prefetch(events []Event) {
	if e.config.PerSource || e.latest == nil || len(events) < 2 {
		return
	}
	var room [PrefetchEvents]*windowing.Event
	next := room[:0]
	for i := range events {
		next = append(next, &events[i].Event)
	}
	e.latest.windows.Prefetch(next)
}

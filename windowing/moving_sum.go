package windowing

// movingSum is the sum of some number over the cells of a window. To move it to
// a window that overlaps costs only the cells in which the two differ.
type movingSum struct {
	Window
	total int64
}

func (s *movingSum) moveTo(k *keyState, to Window, of func(*cell) int64) int64 {
	if !s.overlaps(to) {
		*s = movingSum{Window: Window{to.Start, to.Start}}
	}
	for _, gained := range to.without(s.Window) {
		for c := range k.cells.in(gained) {
			s.total += of(c)
		}
	}
	for _, lost := range s.without(to) {
		for c := range k.cells.in(lost) {
			s.total -= of(c)
		}
	}
	s.Window = to
	return s.total
}

func eventsOf(c *cell) int64 { return c.events }

// eventsIn counts the events of a window, from the cursor's last count if the key has one.
func (w *Windows) eventsIn(k *keyState, window Window) (events int64) {
	if k.cursor != nil {
		w.cursorsUntil = max(w.cursorsUntil, window.End)
		return k.cursor.events.moveTo(k, window, eventsOf)
	}
	for c := range k.cells.in(window) {
		events += c.events
	}
	return events
}

func (w Window) holds(t int64) bool { return w.Start <= t && t < w.End }

func (w Window) overlaps(other Window) bool { return w.Start < other.End && other.Start < w.End }

// without is what lies before and after a window that overlaps or touches. A part that does not exist ends by its start.
func (w Window) without(other Window) [2]Window {
	return [2]Window{{w.Start, other.Start}, {other.End, w.End}}
}

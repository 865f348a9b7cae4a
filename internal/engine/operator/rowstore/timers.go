package rowstore

// timers has the entries by their due times. Most are added near its end and
// taken from its start, which unlike in a heap touches no other entry.
type timers struct{ sequence }

// breaksTie makes the order total, so that timers go off alike after a restart.
func breaksTie(a, b *Entry) bool {
	switch {
	case a.Time != b.Time:
		return a.Time < b.Time
	case a.Order() != b.Order():
		return a.Order() < b.Order()
	}
	return a.Key() < b.Key()
}

func (t *timers) placeOf(e *Entry) position {
	return t.search(e.due, func(other *Entry) bool { return breaksTie(other, e) })
}

func (t *timers) add(e *Entry) {
	if e.due != Never {
		t.insert(t.placeOf(e), timed{e.due, e})
	}
}

func (t *timers) remove(e *Entry) {
	switch {
	case e.due == Never:
	case t.first() == e:
		t.removeAt(position{})
	default:
		t.removeAt(t.placeOf(e))
	}
}

func (t *timers) move(e *Entry, due int64) {
	t.remove(e)
	e.due = due
	t.add(e)
}

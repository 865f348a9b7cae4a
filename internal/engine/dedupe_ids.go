package engine

import (
	"container/heap"
	"math"

	"example.com/tidemark/internal/store/wire"
)

// seenIDs remembers each id until its windows have expired, and KeepIDsFor longer.
type seenIDs struct {
	byID    map[string]*seenID
	byDue   soonestFirst
	bytes   int64
	durable bool
	changed []*seenID
}

type seenID struct {
	id string
	// due is the horizon at which the id is dropped or, while inSession, looked at again.
	due int64
	// inSession marks an event whose session may still grow. key and time find that session.
	inSession bool
	key       string
	time      int64

	changed, stored, dropped bool
}

// idBytes is the usual heap of a seenID, with its places in seenIDs.
const idBytes = 115

func (seen *seenID) bytes() int64 { return idBytes + int64(len(seen.id)+len(seen.key)) }

func (ids *seenIDs) has(id []byte) bool { return ids.byID[string(id)] != nil }

func (ids *seenIDs) add(seen *seenID) {
	if ids.byID == nil {
		ids.byID = map[string]*seenID{}
	}
	ids.bytes += seen.bytes()
	ids.byID[seen.id] = seen
	heap.Push(&ids.byDue, seen)
}

func (ids *seenIDs) markChanged(seen *seenID) {
	if ids.durable && !seen.changed {
		seen.changed, ids.changed = true, append(ids.changed, seen)
	}
}

func (s *shard) rememberID(ids *seenIDs, event *Event, late bool) {
	expiry, mayGrow := s.expiryOf(event.Key, event.Time)
	seen := &seenID{id: string(event.ID), due: expiry}
	switch {
	case late: // Its windows are gone already, so its time starts now.
		seen.due = s.keptUntil(max(seen.due, s.horizonAt(s.advanced[event.Table])))
	case mayGrow:
		seen.inSession, seen.key, seen.time = true, string(event.Key), event.Time
	default:
		seen.due = s.keptUntil(seen.due)
	}
	ids.add(seen)
	ids.markChanged(seen)
}

// expiryOf is the event's own time if no operator keeps events for corrections.
func (s *shard) expiryOf(key []byte, t int64) (expiry int64, mayGrow bool) {
	if s.retainer == nil {
		return t, false
	}
	return s.retainer.ExpiryOf(key, t)
}

func (s *shard) horizonAt(watermark int64) int64 {
	if s.retainer == nil {
		return watermark
	}
	return s.retainer.HorizonAt(watermark)
}

func (s *shard) keptUntil(expiry int64) int64 {
	if until := expiry + int64(s.engine.config.KeepIDsFor); until >= expiry {
		return until
	}
	return math.MaxInt64
}

// expireIDs runs before the windows advance, while sessions can still tell their ends.
func (s *shard) expireIDs(ids *seenIDs, horizon int64) {
	for len(ids.byDue) > 0 && ids.byDue[0].due <= horizon {
		seen := ids.byDue[0]
		if !seen.inSession {
			heap.Pop(&ids.byDue)
			delete(ids.byID, seen.id)
			ids.bytes -= seen.bytes()
			seen.dropped = true
			ids.markChanged(seen)
			continue
		}
		seen.due, _ = s.expiryOf([]byte(seen.key), seen.time)
		if seen.due <= horizon {
			ids.bytes -= int64(len(seen.key))
			seen.due, seen.inSession, seen.key, seen.time = s.keptUntil(seen.due), false, "", 0
			ids.markChanged(seen)
		}
		heap.Fix(&ids.byDue, 0)
	}
	if room := cap(ids.byDue); room > 1<<14 && len(ids.byDue) < room/8 {
		ids.shrink()
	}
}

// shrink gives back the memory that a burst of ids left behind, which a map never does by itself.
func (ids *seenIDs) shrink() {
	ids.byDue = append(soonestFirst(nil), ids.byDue...)
	ids.byID = make(map[string]*seenID, len(ids.byDue))
	for _, seen := range ids.byDue {
		ids.byID[seen.id] = seen
	}
}

func (ids *seenIDs) changes(visit func(key, value []byte)) {
	var value []byte
	for _, seen := range ids.changed {
		if !seen.dropped {
			value = wire.AppendBytes(wire.AppendBool(wire.AppendInts(value[:0], seen.due, seen.time), seen.inSession), seen.key)
			visit([]byte(seen.id), value)
		} else if seen.stored {
			visit([]byte(seen.id), nil)
		}
		seen.changed, seen.stored = false, true
	}
	ids.changed = nil
}

func (ids *seenIDs) dropAll() {
	for _, seen := range ids.byDue {
		seen.dropped = true
		ids.markChanged(seen)
	}
}

func (ids *seenIDs) restore(id, value []byte) error {
	in := wire.NewReader(value)
	ids.add(&seenID{id: string(id), due: in.Int(), time: in.Int(), inSession: in.Bool(), key: string(in.Bytes()), stored: true})
	return in.Finish()
}

// soonestFirst is a heap by due.
type soonestFirst []*seenID

func (h soonestFirst) Len() int           { return len(h) }
func (h soonestFirst) Less(i, j int) bool { return h[i].due < h[j].due }
func (h soonestFirst) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *soonestFirst) Push(item any)     { *h = append(*h, item.(*seenID)) }

func (h *soonestFirst) Pop() any {
	last := len(*h) - 1
	seen := (*h)[last]
	(*h)[last], *h = nil, (*h)[:last]
	return seen
}

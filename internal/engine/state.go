package engine

import (
	"example.com/tidemark/internal/store/wire"
)

// The first byte of a stored key.
const (
	floorsKey     = 'f'
	offsetsPrefix = 'p' // then the partition
	shardPrefix   = 's' // then the shard's name after its length, then one of the bytes below
)

// The byte after a shard's name. Any other starts the StateKey of an operator.
const (
	boundsKey     = 'b'
	flushingKey   = 'f'
	idsPrefix     = 'i'
	trackerPrefix = 't'
)

// Changes visits what differs since its last call. A nil value deletes the key.
// The bytes are borrowed for the call.
func (e *Engine) Changes(visit func(key, value []byte)) {
	if e.floors != e.storedFloors {
		e.storedFloors = e.floors
		visit([]byte{floorsKey}, wire.AppendInts(nil, e.floors.cutoff, e.floors.forgotten))
	}
	e.offsets.changes(wire.Prefixed([]byte{offsetsPrefix}, visit))
	for _, s := range e.changed {
		s.changed = false
		s.changes(wire.Prefixed(wire.AppendBytes([]byte{shardPrefix}, s.name), visit))
	}
	clear(e.changed)
	e.changed = e.changed[:0]
}

func (s *shard) changes(visit func(key, value []byte)) {
	tracker := wire.Prefixed([]byte{trackerPrefix}, visit)
	if s.forgotten {
		visit([]byte{boundsKey}, nil)
		s.tracker.Keys(func(key []byte) { tracker(key, nil) })
		s.ids.dropAll()
	} else {
		s.tracker.Changes(tracker)
		if s.bounds != s.storedBounds {
			s.storedBounds = s.bounds
			visit([]byte{boundsKey}, wire.AppendInts(nil, s.notBefore, s.reach))
		}
	}
	s.ids.changes(wire.Prefixed([]byte{idsPrefix}, visit))
	s.pending.changes(visit)
	s.graph.Changes(visit)
}

// Restore takes back one entry that Changes gave. Call it for every entry, in
// ascending key order, before anything else.
func (e *Engine) Restore(key, value []byte) error {
	if len(key) == 0 {
		return wire.ErrDamaged
	}
	e.restored = true
	switch key[0] {
	case floorsKey:
		in := wire.NewReader(value)
		e.floors = floors{in.Int(), in.Int()}
		e.storedFloors = e.floors
		return in.Finish()
	case offsetsPrefix:
		return e.offsets.restore(key[1:], value)
	case shardPrefix:
		in := wire.NewReader(key[1:])
		name, rest := in.Bytes(), in.Rest()
		if len(rest) == 0 {
			return wire.ErrDamaged
		}
		if e.latest == nil || e.latest.name != string(name) {
			e.latest = e.newShard(string(name))
			e.latest.enqueue() // The process may have ended between two pieces of a firing.
		}
		return e.latest.restore(rest, value)
	}
	return wire.ErrDamaged
}

func (s *shard) restore(key, value []byte) error {
	switch key[0] {
	case flushingKey:
		s.pending.flush, s.pending.storedFlush = true, true
		return wire.NewReader(value).Finish()
	case boundsKey:
		in := wire.NewReader(value)
		s.bounds = bounds{in.Int(), in.Int()}
		s.storedBounds = s.bounds
		return in.Finish()
	case idsPrefix:
		return s.ids.restore(key[1:], value)
	case trackerPrefix:
		err := s.tracker.Restore(key[1:], value)
		s.advanced = s.tracker.Watermark()
		return err
	}
	return s.graph.Restore(key, value)
}

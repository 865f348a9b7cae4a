package engine

import (
	"bytes"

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
	boundsKey   = 'b'
	flushesKey  = 'F'
	flushingKey = 'f'
	tablePrefix = 'T' // then a query's table's name after its length, then one of the bytes below
)

// The byte after a table's name. An event_window's one table has no prefix.
const (
	idsPrefix     = 'i'
	rowsKey       = 'r'
	trackerPrefix = 't'
)

// Changes visits what differs since its last call. A nil value deletes the key.
// The bytes are borrowed for the call.
func (e *Engine) Changes(visit func(key, value []byte)) {
	if e.config.sender != nil {
		e.config.sender.Seal(e.SentWatermark())
	}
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
	if s.forgotten {
		visit([]byte{boundsKey}, nil)
	} else if s.bounds != s.storedBounds {
		s.storedBounds = s.bounds
		visit([]byte{boundsKey}, wire.AppendInts(nil, s.notBefore, s.reach))
	}
	for i := range s.tables {
		t := &s.tables[i]
		t.changes(wire.Prefixed(t.prefix(), visit), s.forgotten)
	}
	if out := &s.output; out.flushes != out.storedFlushes {
		out.storedFlushes = out.flushes
		visit([]byte{flushesKey}, wire.AppendInts(nil, out.flushes))
	}
	s.pending.changes(visit)
	s.graph.Changes(visit)
}

func (t *table) prefix() []byte {
	if t.Name == "" {
		return nil
	}
	return wire.AppendBytes([]byte{tablePrefix}, t.Name)
}

func (t *table) changes(visit func(key, value []byte), forgotten bool) {
	tracker := wire.Prefixed([]byte{trackerPrefix}, visit)
	if forgotten {
		t.tracker.Keys(func(key []byte) { tracker(key, nil) })
		t.ids.dropAll()
	} else {
		t.tracker.Changes(tracker)
	}
	t.ids.changes(wire.Prefixed([]byte{idsPrefix}, visit))
	if t.rows != t.storedRows {
		t.storedRows = t.rows
		visit([]byte{rowsKey}, wire.AppendInts(nil, t.rows))
	}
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
			e.latest.enqueue()     // The process may have ended between two pieces of a firing.
			e.latest.markChanged() // Its windows may have been restored under other aggregates.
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
	case flushesKey:
		in := wire.NewReader(value)
		s.output.flushes = in.Int()
		s.output.storedFlushes = s.output.flushes
		return in.Finish()
	case boundsKey:
		in := wire.NewReader(value)
		s.bounds = bounds{in.Int(), in.Int()}
		s.storedBounds = s.bounds
		return in.Finish()
	case idsPrefix, trackerPrefix, tablePrefix:
		for i := range s.tables {
			if rest, found := bytes.CutPrefix(key, s.tables[i].prefix()); found && len(rest) > 0 {
				err := s.tables[i].restore(rest, value)
				s.advanced[i] = s.tables[i].tracker.Watermark()
				return err
			}
		}
		return wire.ErrDamaged
	}
	return s.graph.Restore(key, value)
}

func (t *table) restore(key, value []byte) error {
	switch key[0] {
	case idsPrefix:
		return t.ids.restore(key[1:], value)
	case trackerPrefix:
		return t.tracker.Restore(key[1:], value)
	case rowsKey:
		in := wire.NewReader(value)
		t.rows = in.Int()
		t.storedRows = t.rows
		return in.Finish()
	}
	return wire.ErrDamaged
}

package windowing

import (
	"encoding/binary"

	"example.com/tidemark/internal/store/wire"
)

// Stored entries. Numbers in values are varints, and ids are 8 bytes, big-endian.
//
//	"h"                          watermark, horizon, arrivals
//	"p"                          while an Advance is paused: owesEarly, behind, ahead, nextKey
//	"r" id                       kind, key, the kind's numbers, each aggregate, the indexes of those that a cell lacks
//	"r" id aggregate(4) element  count
const (
	headerKey   = "h"
	progressKey = "p"
	rowPrefix   = "r"
	rowKeyLen   = len(rowPrefix) + 8
)

// entryKind says what a row belongs to. The values are stored.
type entryKind uint8

const (
	cellEntry    entryKind = iota + 1 // start, length, events
	recordEntry                       // start, length, events, revision
	emptiesEntry                      // until
)

// journal knows which rows differ from the store. A nil journal tracks nothing.
type journal struct {
	entries []entry // by row
	// changed may name rows that were released since, or twice.
	changed []row
	// removed holds the keys to delete, each after its length.
	removed  []byte
	lastID   uint64
	header   header
	progress progress

	key, value []byte
}

type header struct{ watermark, horizon, arrivals int64 }

var freshHeader = header{none, none, 0}

type entry struct {
	// id is zero until the row is stored. A row that comes and goes between two commits never is.
	id    uint64
	state *keyState
	// within finds the row in its key state: a time inside a cell, or the end of a record.
	within  int64
	kind    entryKind
	changed bool
}

// TrackChanges turns Changes and Restore on. Call it before anything else.
func (w *Windows) TrackChanges() { w.journal = &journal{header: freshHeader} }

func (j *journal) entryOf(r row) *entry {
	for int(r) >= len(j.entries) {
		j.entries = append(j.entries, entry{})
	}
	return &j.entries[r]
}

func (j *journal) change(r row, k *keyState, kind entryKind, within int64) {
	if j != nil {
		j.markChanged(r, k, kind, within)
	}
}

func (j *journal) markChanged(r row, k *keyState, kind entryKind, within int64) {
	if e := j.entryOf(r); !e.changed {
		*e = entry{e.id, k, within, kind, true}
		j.changed = append(j.changed, r)
	}
}

func (j *journal) remove(r row, t *table) {
	if j == nil {
		return
	}
	e := j.entryOf(r)
	if e.id != 0 {
		j.removed = wire.AppendBytes(j.removed, j.rowKey(e.id))
		for i, c := range t.columns {
			if c, ok := c.(collection); ok {
				for _, element := range c.elementBags().storedElements(r) {
					j.removed = wire.AppendBytes(j.removed, j.elementKey(e.id, i, element.name))
				}
			}
		}
	}
	*e = entry{}
}

// keep follows table.keep.
func (j *journal) keep(kept []row) {
	if j == nil {
		return
	}
	entries := make([]entry, len(kept))
	j.changed = nil
	for i, old := range kept {
		entries[i] = *j.entryOf(old)
		if entries[i].changed {
			j.changed = append(j.changed, row(i))
		}
	}
	j.entries = entries
}

func (j *journal) rowKey(id uint64) []byte {
	j.key = binary.BigEndian.AppendUint64(append(j.key[:0], rowPrefix...), id)
	return j.key
}

func (j *journal) elementKey(id uint64, aggregate int, name string) []byte {
	j.key = append(binary.BigEndian.AppendUint32(j.rowKey(id), uint32(aggregate)), name...)
	return j.key
}

// Changes visits what differs since its last call, each changed cell once. A nil
// value deletes the key. The bytes are borrowed for the call. It needs TrackChanges.
func (w *Windows) Changes(visit func(key, value []byte)) {
	j := w.journal
	removed := wire.NewReader(j.removed)
	for key := removed.Bytes(); len(key) > 0; key = removed.Bytes() {
		visit(key, nil)
	}
	for _, r := range j.changed {
		if e := &j.entries[r]; e.changed {
			w.storeRow(r, e, visit)
		}
	}
	j.removed, j.changed = nil, j.changed[:0]

	if now := w.pending.progress; now.advancing || j.progress.advancing {
		j.progress = now
		visit([]byte(progressKey), now.encode())
	}
	switch now := (header{w.watermark, w.horizon, w.arrivals}); now {
	case j.header:
	case freshHeader:
		j.header = now
		visit([]byte(headerKey), nil)
	default:
		j.header = now
		visit([]byte(headerKey), wire.AppendInts(j.value[:0], now.watermark, now.horizon, now.arrivals))
	}
}

func (w *Windows) storeRow(r row, e *entry, visit func(key, value []byte)) {
	j, k := w.journal, e.state
	e.changed = false
	if e.id == 0 {
		j.lastID++
		e.id = j.lastID
	}
	value := wire.AppendBytes(wire.AppendInts(j.value[:0], int64(e.kind)), k.key)
	var c *cell
	switch e.kind {
	case cellEntry:
		c = k.cells.after(e.within)
		value = wire.AppendInts(value, c.Start, c.End-c.Start, c.events)
	case recordEntry:
		record := k.emitted.records.after(e.within - 1)
		value = wire.AppendInts(value, record.Start, record.End-record.Start, record.events, record.revision)
	case emptiesEntry:
		value = wire.AppendInts(value, k.emitted.emptyUntil)
	}
	for _, c := range w.table.columns {
		value = c.encode(value, r)
	}
	if c != nil {
		value = w.encodeLacking(value, k, c.Window)
	}
	visit(j.rowKey(e.id), value)
	j.value = value

	for i, c := range w.table.columns {
		if c, ok := c.(collection); ok {
			c.elementBags().changes(r, func(element element) {
				visit(j.elementKey(e.id, i, element.name), wire.AppendInts(j.value[:0], element.count))
			})
		}
	}
}

package watermark

import (
	"bytes"
	"container/heap"
	"time"

	"example.com/tidemark/internal/store/wire"
)

// Stored entries. Numbers are varints.
//
//	"h"       watermark, events seen by the adaptive delay, that delay, recent lateness
//	"s" name  watermark, then for stamps and for declared: highest, doubted
const (
	headerKey    = "h"
	sourcePrefix = "s"
)

// storedHeader is enough of the stored header to tell that it has changed.
type storedHeader struct{ watermark, seen int64 }

// Changes visits what differs since its last call. A nil value deletes the key. The bytes
// are borrowed for the call. Idle times are not stored: they restart with the process.
func (t *Tracker) Changes(visit func(key, value []byte)) {
	var key, value []byte
	if now := (storedHeader{t.watermark, t.adaptive.seen}); now != t.stored {
		t.stored = now
		value = wire.AppendInts(value, t.watermark, t.adaptive.seen, int64(t.adaptive.delay), int64(len(t.adaptive.recent)))
		for _, lateness := range t.adaptive.recent {
			value = wire.AppendInts(value, int64(lateness))
		}
		visit([]byte(headerKey), value)
	}
	for _, name := range t.forgotten {
		visit([]byte(sourcePrefix+name), nil)
	}
	t.forgotten = nil
	for _, s := range t.changed {
		s.changed = false
		key = append(append(key[:0], sourcePrefix...), s.name...)
		value = s.declared.encode(s.stamps.encode(wire.AppendInts(value[:0], s.watermark)))
		visit(key, value)
	}
	t.changed = t.changed[:0]
}

// Keys visits every key that Changes may have given, for a caller that drops the tracker.
func (t *Tracker) Keys(visit func(key []byte)) {
	visit([]byte(headerKey))
	for name := range t.sources {
		visit([]byte(sourcePrefix + name))
	}
}

// ErrDamaged is the error of Restore: the bytes are not what Changes gave.
var ErrDamaged = wire.ErrDamaged

// Restore takes back one entry that Changes gave. Call it before anything else.
func (t *Tracker) Restore(key, value []byte) error {
	in := wire.NewReader(value)
	if name, ok := bytes.CutPrefix(key, []byte(sourcePrefix)); ok {
		s := t.hear(name)
		t.countBytes(s)
		s.watermark, s.stamps, s.declared = in.Int(), decodeHighWater(in), decodeHighWater(in)
		heap.Fix(&t.active, s.place)
		t.fastest = max(t.fastest, s.watermark)
	} else if string(key) == headerKey {
		t.watermark, t.adaptive.seen, t.adaptive.delay = in.Int(), in.Int(), time.Duration(in.Int())
		for range in.Count() {
			t.adaptive.recent = append(t.adaptive.recent, time.Duration(in.Int()))
		}
		if !t.adaptive.isPossible() {
			in.Fail()
		}
		t.stored = storedHeader{t.watermark, t.adaptive.seen}
	} else {
		in.Fail()
	}
	t.idleBase = max(t.watermark, t.fastest)
	return in.Finish()
}

func (h *highWater) encode(out []byte) []byte {
	return wire.AppendInts(wire.AppendInts(out, h.highest, int64(len(h.doubted))), h.doubted...)
}

func decodeHighWater(in *wire.Reader) highWater {
	h := highWater{highest: in.Int()}
	for range in.Count() {
		h.doubted = append(h.doubted, in.Int())
	}
	return h
}

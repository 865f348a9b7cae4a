package windowing

import (
	"bytes"
	"encoding/binary"
	"errors"

	"example.com/tidemark/internal/store/wire"
)

// Why Restore refuses an entry. Match them with errors.Is.
var (
	// ErrDamaged means that the bytes are not what Changes gave for these aggregates.
	ErrDamaged = wire.ErrDamaged
	// ErrOffGrid means that the entry is sound, but its window is not one of this Config's.
	ErrOffGrid = errors.New("a stored window does not lie on this grid: the window settings, or the zone's rules, have changed")
)

// Restore takes back one entry that Changes gave, under the same grid, and the same
// aggregates unless Config.Stored says otherwise. Call it after TrackChanges, for every
// entry in ascending key order, before anything else. After an error the Windows cannot be used.
func (w *Windows) Restore(key, value []byte) error {
	w.restoring = true
	in := wire.NewReader(value)
	switch {
	case string(key) == headerKey:
		w.watermark, w.horizon, w.arrivals = in.Int(), in.Int(), in.Int()
		w.journal.header = header{w.watermark, w.horizon, w.arrivals}
		if w.horizon > w.watermark {
			in.Fail()
		}
	case string(key) == progressKey:
		w.restoreProgress(in)
	case len(key) < rowKeyLen || !bytes.HasPrefix(key, []byte(rowPrefix)):
		in.Fail()
	case len(key) == rowKeyLen:
		if err := w.restoreRow(binary.BigEndian.Uint64(key[len(rowPrefix):]), in); err != nil {
			return err
		}
	default:
		w.restoreElement(binary.BigEndian.Uint64(key[len(rowPrefix):]), key[rowKeyLen:], in)
	}
	if w.rewrites() && len(key) >= rowKeyLen {
		w.journal.removed = wire.AppendBytes(w.journal.removed, key)
	}
	return in.Finish()
}

func (w *Windows) restoreRow(id uint64, in *wire.Reader) (err error) {
	kind, key := entryKind(in.Int()), in.Bytes()
	if id <= w.journal.lastID {
		return ErrDamaged
	}
	k := w.keys.find(key)
	if k == nil {
		k = newKeyState(key)
		w.keys.insert(k)
		w.bytes += k.bytes()
	}
	var r row
	var window Window
	switch kind {
	case cellEntry:
		r, window, err = w.restoreCell(k, in)
	case recordEntry:
		r, window, err = w.restoreRecord(k, in)
	case emptiesEntry:
		r, err = w.restoreEmpties(k, in)
	default:
		err = ErrDamaged
	}
	if err != nil {
		return err
	}
	w.restoreAggregates(r, in)
	within := window.End
	if kind == cellEntry {
		within = window.Start
		w.restoreLacking(k, window, in)
	}
	w.bytes += w.bytesOf(r)
	w.journal.lastID = id
	if w.rewrites() {
		w.journal.change(r, k, kind, within)
	} else {
		w.journal.entryOf(r).id = id
	}
	return nil
}

// lastEnd bounds the ends of windows on the grid that hold an event in range.
func (p *Plan) lastEnd() int64 { return p.latest + int64(p.config.Size.longest()+day) }

// readWindow refuses a window that no event in range could have opened.
func (w *Windows) readWindow(in *wire.Reader) (Window, error) {
	start := in.Int()
	window := Window{start, start + in.Int()}
	if window.End <= window.Start || window.End <= w.plan.earliest || window.Start > w.plan.lastEnd()+int64(w.plan.config.EmptyFor) {
		return window, ErrDamaged
	}
	return window, nil
}

func (w *Windows) restoreCell(k *keyState, in *wire.Reader) (row, Window, error) {
	window, err := w.readWindow(in)
	if err != nil {
		return scratch, window, err
	}
	if w.plan.config.Kind != Session && w.plan.grid.slice(max(window.Start, w.plan.earliest)) != window {
		return scratch, window, ErrOffGrid
	}
	if next := k.cells.after(window.Start); next != nil && next.Start < window.End {
		return scratch, window, ErrDamaged
	}
	c := k.cells.insert(w.newCell(window))
	c.events = in.Int()
	return c.row, window, nil
}

func (w *Windows) restoreRecord(k *keyState, in *wire.Reader) (row, Window, error) {
	window, err := w.readWindow(in)
	if err != nil {
		return scratch, window, err
	}
	if w.plan.config.Kind != Session && w.plan.grid.after(window.End-1) != window {
		return scratch, window, ErrOffGrid
	}
	r := record{Window: window, events: in.Int(), revision: in.Int(), row: w.table.take()}
	k.insertRecord(r)
	w.bytes += w.recordBytes
	return r.row, window, nil
}

func (w *Windows) restoreEmpties(k *keyState, in *wire.Reader) (row, error) {
	lastEnd, emptyFor, fired := w.plan.lastEnd(), int64(w.plan.config.EmptyFor), w.watermarkOf(k)
	if w.plan.config.Kind == Session || fired < w.plan.earliest || fired > lastEnd+emptyFor || k.owesEmpty(none) {
		return scratch, ErrDamaged
	}
	// Bounded by the setting, so that a damaged time cannot ask for windows without end.
	until := min(in.Int(), min(fired, lastEnd)+emptyFor)
	emitted := k.ensureEmitted()
	emitted.emptyUntil, emitted.emptyRow = until, w.table.take()
	w.bytes += w.recordBytes
	return emitted.emptyRow, nil
}

// resume rebuilds the timers after Restore. They are not stored, since the cells imply them.
func (w *Windows) resume() {
	if w.restoring {
		w.restoring = false
		for k := range w.keys.All() {
			w.resumeKey(k)
		}
	}
}

func (w *Windows) resumeKey(k *keyState) {
	for r := range k.recordsIn(allTime) {
		if w.hasFiredFor(k, r.End) {
			w.expiring.Push(timer{Due: r.End, State: k})
		}
	}
	if window, ok := w.firstUnfired(k, allTime); ok {
		w.fireBy(k, window.End)
	}
	if k.owesEmpty(none) {
		w.fireBy(k, w.plan.grid.after(w.watermarkOf(k)).End)
	}
	if w.touched != nil {
		w.touched[k] = allTime
	}
}

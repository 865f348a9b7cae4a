package windowing

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"example.com/tidemark/internal/store/wire"
)

var errOffGrid = errors.New("a stored window does not lie on this grid: the window settings, or the zone's rules, have changed")

// Restore takes back one entry that Changes gave, under the same grid and
// aggregates. Call it after TrackChanges, for every entry in ascending key
// order, before anything else. After an error the Windows cannot be used.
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
	case len(key) < rowKeyLen || !bytes.HasPrefix(key, []byte(rowPrefix)):
		in.Fail()
	case len(key) == rowKeyLen:
		if err := w.restoreRow(binary.BigEndian.Uint64(key[len(rowPrefix):]), in); err != nil {
			return err
		}
	default:
		w.restoreElement(binary.BigEndian.Uint64(key[len(rowPrefix):]), key[rowKeyLen:], in)
	}
	return in.Finish()
}

func (w *Windows) restoreRow(id uint64, in *wire.Reader) (err error) {
	kind, key := entryKind(in.Int()), in.Bytes()
	if id <= w.journal.lastID {
		return wire.ErrDamaged
	}
	g := w.groups.find(key)
	if g == nil {
		g = newGroup(key)
		w.groups.insert(g)
	}
	var r row
	switch kind {
	case cellEntry:
		r, err = w.restoreCell(g, in)
	case recordEntry:
		r, err = w.restoreRecord(g, in)
	case emptiesEntry:
		r, err = w.restoreEmpties(g, in)
	default:
		err = wire.ErrDamaged
	}
	if err != nil {
		return err
	}
	for _, c := range w.table.columns {
		c.decode(r, in)
	}
	w.journal.lastID = id
	w.journal.entryOf(r).id = id
	return nil
}

// lastEnd bounds the ends of windows on the grid that hold an event in range.
func (p *Plan) lastEnd() int64 { return p.latest + int64(p.config.Size.longest()+day) }

// readWindow refuses a window that no event in range could have opened.
func (w *Windows) readWindow(in *wire.Reader) (Window, error) {
	start := in.Int()
	window := Window{start, start + in.Int()}
	if window.End <= window.Start || window.End <= w.plan.earliest || window.Start > w.plan.lastEnd()+int64(w.plan.config.EmptyFor) {
		return window, wire.ErrDamaged
	}
	return window, nil
}

func (w *Windows) restoreCell(g *group, in *wire.Reader) (row, error) {
	window, err := w.readWindow(in)
	if err != nil {
		return scratch, err
	}
	if w.plan.config.Kind != Session && w.plan.grid.slice(max(window.Start, w.plan.earliest)) != window {
		return scratch, errOffGrid
	}
	i := g.firstCellAfter(window.Start)
	if i < len(g.cells) && g.cells[i].Start < window.End {
		return scratch, wire.ErrDamaged
	}
	g.cells = slices.Insert(g.cells, i, w.newCell(window))
	g.cells[i].events = in.Int()
	return g.cells[i].row, nil
}

func (w *Windows) restoreRecord(g *group, in *wire.Reader) (row, error) {
	window, err := w.readWindow(in)
	if err != nil {
		return scratch, err
	}
	if w.plan.config.Kind != Session && w.plan.grid.after(window.End-1) != window {
		return scratch, errOffGrid
	}
	r := record{Window: window, events: in.Int(), revision: in.Int(), row: w.table.take()}
	g.insertRecord(r)
	return r.row, nil
}

func (w *Windows) restoreEmpties(g *group, in *wire.Reader) (row, error) {
	lastEnd, emptyFor := w.plan.lastEnd(), int64(w.plan.config.EmptyFor)
	if w.plan.config.Kind == Session || w.watermark < w.plan.earliest || w.watermark > lastEnd+emptyFor || g.owesEmpty(none) {
		return scratch, wire.ErrDamaged
	}
	// Bounded by the setting, so that a damaged time cannot ask for windows without end.
	until := min(in.Int(), min(w.watermark, lastEnd)+emptyFor)
	past := g.ensurePast()
	past.emptyUntil, past.emptyRow = until, w.table.take()
	return past.emptyRow, nil
}

// restoreElement adds to the row restored last, whose key comes just before.
func (w *Windows) restoreElement(id uint64, rest []byte, in *wire.Reader) {
	const indexSize = 4
	if id != w.journal.lastID || id == 0 || len(rest) <= indexSize || int64(binary.BigEndian.Uint32(rest)) >= int64(len(w.table.columns)) {
		in.Fail()
		return
	}
	c, ok := w.table.columns[binary.BigEndian.Uint32(rest)].(collection)
	if !ok {
		in.Fail()
		return
	}
	c.elementBags().restore(row(w.table.size-1), rest[indexSize:], in.Int())
}

// resume rebuilds the timers after Restore. They are not stored, since the cells imply them.
func (w *Windows) resume() {
	if w.restoring {
		w.restoring = false
		for g := range w.groups.all() {
			w.resumeGroup(g)
		}
	}
}

func (w *Windows) resumeGroup(g *group) {
	for _, r := range g.records() {
		if w.hasFired(r.End) {
			w.expiring.push(timer{r.End, g})
		}
	}
	for window := range w.unfired(g, allTime) {
		w.fireBy(g, window.End)
		break
	}
	if g.owesEmpty(none) {
		w.fireBy(g, w.plan.grid.after(w.watermark).End)
	}
	if w.touched != nil {
		w.touched[g] = allTime
	}
}

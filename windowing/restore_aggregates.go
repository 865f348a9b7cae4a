package windowing

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"example.com/tidemark/internal/store/wire"
)

// StoredAggregate is one aggregate of a state that was written under other Config.Aggregates.
type StoredAggregate struct {
	Aggregate
	// Kept is false if its values are to be dropped. Otherwise Index is its place in Config.Aggregates.
	Kept  bool
	Index int
}

func (c *Config) validateStored() error {
	for i, stored := range c.Stored {
		if stored.Input() == 0 || stored.Kept && (stored.Index < 0 || stored.Index >= len(c.Aggregates) || c.Aggregates[stored.Index].Type != stored.Type) {
			return fmt.Errorf("stored aggregate %d is of an unknown type, or is kept as one of another type", i)
		}
	}
	return nil
}

// storedLayout says where the aggregates of a stored row go.
type storedLayout struct {
	aggregates []StoredAggregate
	// added lists the indexes of Config.Aggregates that the state lacks.
	added []int
	// skipper has the stored columns, to read past those that are dropped.
	skipper table
}

func newStoredLayout(c *Config) *storedLayout {
	l := &storedLayout{aggregates: slices.Clone(c.Stored)}
	var stored []Aggregate
	for _, aggregate := range c.Stored {
		stored = append(stored, aggregate.Aggregate)
	}
	l.skipper = newTable(newLayout(stored))
	for i, aggregate := range c.Aggregates {
		if c.Stored == nil {
			l.aggregates = append(l.aggregates, StoredAggregate{aggregate, true, i})
		} else if !slices.ContainsFunc(c.Stored, func(s StoredAggregate) bool { return s.Kept && s.Index == i }) {
			l.added = append(l.added, i)
		}
	}
	return l
}

// at takes an index from the store. It gives an aggregate that is not kept for one that is damaged.
func (l *storedLayout) at(index int64, in *wire.Reader) StoredAggregate {
	if index < 0 || index >= int64(len(l.aggregates)) {
		in.Fail()
		return StoredAggregate{}
	}
	return l.aggregates[index]
}

// rewrites reports that each restored row is deleted, and stored again under a new id.
func (w *Windows) rewrites() bool { return w.plan.config.Stored != nil }

func (w *Windows) restoreAggregates(r row, in *wire.Reader) {
	l := w.plan.stored
	for i, stored := range l.aggregates {
		if stored.Kept {
			w.table.columns[stored.Index].decode(r, in)
		} else {
			l.skipper.columns[i].decode(scratch, in)
			l.skipper.clear(scratch)
		}
	}
}

func (w *Windows) restoreLacking(k *keyState, cell Window, in *wire.Reader) {
	for in.More() {
		if stored := w.plan.stored.at(in.Int(), in); stored.Kept {
			w.markLacking(k, stored.Index, cell)
		}
	}
	for _, aggregate := range w.plan.stored.added {
		w.markLacking(k, aggregate, cell)
	}
}

// restoreElement adds to the row restored last, whose key comes just before.
func (w *Windows) restoreElement(id uint64, rest []byte, in *wire.Reader) {
	const indexSize, maxStoredCount = 4, math.MaxInt64 / (4 * MaxWindowsPerEvent)
	// Counts are added and taken away again, which goes wrong with one that is not positive, or that overflows.
	count := in.Int()
	if id != w.journal.lastID || id == 0 || len(rest) <= indexSize || count <= 0 || count > maxStoredCount {
		in.Fail()
		return
	}
	stored := w.plan.stored.at(int64(binary.BigEndian.Uint32(rest)), in)
	if !stored.Kept {
		return
	}
	c, ok := w.table.columns[stored.Index].(collection)
	if !ok {
		in.Fail()
		return
	}
	r := row(w.table.size - 1)
	w.bytes -= w.bytesOf(r)
	if w.rewrites() {
		addElement(c.elementBags(), r, rest[indexSize:], count)
	} else {
		c.elementBags().restore(r, rest[indexSize:], count)
	}
	w.bytes += w.bytesOf(r)
}

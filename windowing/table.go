package windowing

import (
	"unsafe"

	"example.com/tidemark/internal/store/wire"
)

// row names one set of accumulators, one in each column of a table.
type row int32

// scratch is the row in which the cells of a window are merged for a result.
const scratch row = 0

// moment orders events by their time, then by their arrival.
type moment struct{ time, arrival int64 }

func (m moment) before(other moment) bool {
	return m.time < other.time || m.time == other.time && m.arrival < other.arrival
}

// column holds one aggregate's accumulators for all rows, so that a cell needs no
// allocation of its own. It keeps them in an embedded number, rows or bags.
type column interface {
	// add is never given the zero Value, and copies what it keeps.
	add(r row, value *Value, at moment)
	// render appends the aggregate as JSON.
	render(out []byte, r row) []byte
	encode(out []byte, r row) []byte
	decode(r row, in *wire.Reader)
}

// guarded is a column that may refuse a value.
type guarded interface {
	// admit is asked before the value is added to the merge of some rows.
	admit(merged []row, value *Value, maxValues int) error
}

// storage is memory with a place for each row.
type storage interface {
	grow()
	clear(r row)
	// merge leaves the rows in from as they are.
	merge(into row, from []row)
	// keep drops all other rows, and renumbers the kept ones in order.
	keep(kept []row)
	// rowBytes is the size of each row's place, and bytesOf what one row holds elsewhere.
	rowBytes() int
	bytesOf(r row) int
}

// rows stores accumulators whose zero value is empty.
type rows[T any] struct{ at []T }

func (r *rows[T]) grow() { r.at = append(roomFor(1, r.at), *new(T)) }

func (r *rows[T]) clear(i row) { r.at[i] = *new(T) }

func (r *rows[T]) rowBytes() int { return int(unsafe.Sizeof(*new(T))) }

func (r *rows[T]) keep(kept []row) {
	at := make([]T, len(kept))
	for i, old := range kept {
		at[i] = r.at[old]
	}
	r.at = at
}

// table hands out rows, and reuses them.
type table struct {
	columns  []column
	numbers  *numbers
	storages []storage
	// growing has the indexes of the columns that are.
	growing []int
	size    int
	free    []row
}

func newTable(aggregates []Aggregate) table {
	t := table{columns: make([]column, len(aggregates)), numbers: &numbers{}}
	t.storages = append(t.storages, t.numbers)
	for i, aggregate := range aggregates {
		t.columns[i] = aggregateTypes[aggregate.Type].newColumn(aggregate, t.numbers)
		if own, ok := t.columns[i].(storage); ok {
			t.storages = append(t.storages, own)
		}
		if _, ok := t.columns[i].(growing); ok {
			t.growing = append(t.growing, i)
		}
	}
	t.take() // scratch
	return t
}

// isAllNumbers reports that each column is one packed number, and has nothing more.
func (t *table) isAllNumbers() bool { return len(t.storages) == 1 && t.numbers.width == len(t.columns) }

func (t *table) take() row {
	if last := len(t.free) - 1; last >= 0 {
		r := t.free[last]
		t.free = t.free[:last]
		t.numbers.zero(r)
		return r
	}
	for _, s := range t.storages {
		s.grow()
	}
	t.size++
	return row(t.size - 1)
}

// release leaves packed numbers for take to clear, which spares a cache miss.
func (t *table) release(r row) {
	if t.holdsMemory() {
		t.clear(r)
	}
	t.free = append(t.free, r)
}

// holdsMemory reports that a row may have more than its packed numbers.
func (t *table) holdsMemory() bool {
	return len(t.storages) > 1 || len(t.numbers.wide) > len(t.numbers.unused)
}

func (t *table) clear(r row) {
	for _, s := range t.storages {
		s.clear(r)
	}
}

func (t *table) add(r row, event addition, at moment) {
	if event.packed != nil {
		t.numbers.combine(r, event.packed)
		return
	}
	for i, c := range t.columns {
		if value := &event.Values[i]; !value.IsZero() {
			c.add(r, value, at)
		}
	}
}

func (t *table) merge(into row, from []row) {
	for _, s := range t.storages {
		s.merge(into, from)
	}
}

// mostlyFree reports that a burst has passed and left memory worth giving back.
func (t *table) mostlyFree() bool { return t.size > 1<<14 && len(t.free) > t.size/8*7 }

func (t *table) keep(kept []row) {
	for _, s := range t.storages {
		s.keep(kept)
	}
	t.size, t.free = len(kept), nil
}

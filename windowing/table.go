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

// group is storages that are merged and cleared together.
type group []storage

func (g group) merge(into row, from []row) {
	for _, s := range g {
		s.merge(into, from)
	}
}

func (g group) clear(r row) {
	for _, s := range g {
		s.clear(r)
	}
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

// layout is what all the tables of a plan share. Its lists have indexes of columns.
type layout struct {
	aggregates       []Aggregate
	sorts            []accumulatorSort
	members          [accumulatorSorts][]int
	growing, guarded []int
}

func newLayout(aggregates []Aggregate) *layout {
	l := &layout{aggregates: aggregates}
	for i, aggregate := range aggregates {
		kind := aggregateTypes[aggregate.Type]
		l.sorts, l.members[kind.sort] = append(l.sorts, kind.sort), append(l.members[kind.sort], i)
		c := kind.newColumn(aggregate, &numbers{})
		if _, ok := c.(growing); ok {
			l.growing = append(l.growing, i)
		}
		if _, ok := c.(guarded); ok {
			l.guarded = append(l.guarded, i)
		}
	}
	return l
}

// table hands out rows, and reuses them.
type table struct {
	*layout
	columns  []column
	numbers  *numbers
	storages group
	// groups has the storages of each sort of accumulator.
	groups [accumulatorSorts]group
	size   int
	free   []row
}

func newTable(l *layout) table {
	t := table{layout: l, columns: make([]column, len(l.aggregates)), numbers: &numbers{}}
	t.storages = append(t.storages, t.numbers)
	for i, aggregate := range l.aggregates {
		t.columns[i] = aggregateTypes[aggregate.Type].newColumn(aggregate, t.numbers)
		if own, ok := t.columns[i].(storage); ok {
			t.storages, t.groups[l.sorts[i]] = append(t.storages, own), append(t.groups[l.sorts[i]], own)
		}
	}
	if t.numbers.width > 0 {
		t.groups[small] = append(t.groups[small], t.numbers)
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

func (t *table) clear(r row) { t.storages.clear(r) }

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

// addToGroup is add for one sort of accumulator.
func (t *table) addToGroup(sort accumulatorSort, r row, event addition, at moment) {
	if sort == small && event.packed != nil {
		t.numbers.combine(r, event.packed)
		return
	}
	for _, i := range t.members[sort] {
		if value := &event.Values[i]; !value.IsZero() {
			t.columns[i].add(r, value, at)
		}
	}
}

// subtract undoes a merge of the counted accumulators.
func (t *table) subtract(from, r row) {
	for _, i := range t.members[counted] {
		t.columns[i].(counting).elementBags().subtract(from, r)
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

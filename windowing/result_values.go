package windowing

import (
	"iter"
	"slices"
)

// AppendValue appends the JSON of the aggregate at an index of Config.Aggregates.
func (r *Result) AppendValue(out []byte, aggregate int) []byte {
	if len(r.lacking) == 0 && r.table.isAllNumbers() {
		return r.table.appendJSON(out, r.row, aggregate)
	}
	if r.lacks(aggregate) {
		return append(out, "null"...)
	}
	return r.table.columns[aggregate].render(out, r.rowOf(aggregate))
}

// Number is the exact value of an aggregate that gives a number: any but first,
// last, top and collect. It is null for those, and where AppendValue writes null.
// It stays valid after the call. It allocates only for a number of over 18
// digits, as most averages are, and for a variance or a stddev.
func (r *Result) Number(aggregate int) Decimal {
	if c, ok := r.table.columns[aggregate].(numeric); ok && !r.lacks(aggregate) {
		return c.decimal(r.rowOf(aggregate))
	}
	return Decimal{}
}

// Elements yields the values of an aggregate that keeps them, each as the text
// that JSON was given, and with how often it came:
//
//   - top: the K commonest, in order;
//   - collect: all in event order, each with a count of 1;
//   - distinct_count: all in no order, each with a count of 1;
//   - first and last: the one, with a count of 1.
//
// It yields nothing for any other. Range over it before the call ends.
func (r *Result) Elements(aggregate int) iter.Seq2[string, int64] {
	if _, listsAll := r.table.columns[aggregate].(*distinctCounts); listsAll && r.mergeCounted != nil {
		r.mergeCounted()
	}
	if c, ok := r.table.columns[aggregate].(listing); ok && !r.lacks(aggregate) {
		return c.list(r.rowOf(aggregate))
	}
	return func(func(string, int64) bool) {}
}

func (r *Result) lacks(aggregate int) bool { return slices.Contains(r.lacking, aggregate) }

func (r *Result) rowOf(aggregate int) row {
	if r.table.sorts[aggregate] == counted {
		return r.countedRow
	}
	return r.row
}

// numeric is a column whose value is a number.
type numeric interface{ decimal(r row) Decimal }

// listing is a column whose value is made of the values that it was given.
type listing interface {
	list(r row) iter.Seq2[string, int64]
}

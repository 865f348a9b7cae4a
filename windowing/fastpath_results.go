package windowing

import (
	"iter"

	"example.com/tidemark/internal/shortnumber"
)

// Results holds copies of results whose values are small numbers, which are far
// quicker to copy than to write. One goroutine can fill a Results while another
// reads the one before.
//
// Deprecated: It serves only Tidemark's own packages.
type Results struct {
	copies []resultCopy
	keys   []byte
	// table has a row for each copy, after scratch.
	table table
}

type resultCopy struct {
	Window
	revision int64
	keyEnd   int
	timing   Timing
}

// MaxCopiedValueBytes is the longest JSON of a value in Results.
//
// Deprecated: It serves only Tidemark's own packages.
const MaxCopiedValueBytes = len("-0.") + maxCopiedScale

const maxCopiedScale = 18

// NewResults takes the aggregates of a valid Config, and then only results of that Config.
//
// Deprecated: It serves only Tidemark's own packages.
func NewResults(aggregates []Aggregate) *Results {
	return &Results{table: newTable(newLayout(aggregates))}
}

// Append copies a result. It reports false for one that replaces others, or has
// anything but a count, or a sum, min or max of up to about 16 digits.
func (r *Results) Append(result *Result) bool {
	numbers := r.table.numbers
	if !r.table.isAllNumbers() || len(result.Replaces) > 0 || len(result.lacking) > 0 {
		return false
	}
	all := numbers.all
	for _, value := range result.table.numbers.of(result.row) {
		if value.tag() > maxCopiedScale+1 {
			return false
		}
		all = append(all, value)
	}
	numbers.all = all
	r.keys = append(r.keys, result.Key...)
	r.copies = append(r.copies, resultCopy{result.Window, result.Revision, len(r.keys), result.Timing})
	return true
}

// All yields the results in order. Each is borrowed until the next.
func (r *Results) All() iter.Seq[*Result] {
	return func(yield func(*Result) bool) {
		result, keys, keyStart := &Result{table: &r.table}, string(r.keys), 0
		for i := range r.copies {
			c := &r.copies[i]
			result.Window, result.Key, result.Timing, result.Revision = c.Window, keys[keyStart:c.keyEnd], c.timing, c.revision
			result.row, keyStart = row(i+1), c.keyEnd
			if !yield(result) {
				return
			}
		}
	}
}

// Reset empties the Results, and keeps their memory.
func (r *Results) Reset() {
	numbers := r.table.numbers
	r.copies, r.keys, numbers.all = r.copies[:0], r.keys[:0], numbers.all[:numbers.width]
}

// appendJSON is render for a table that isAllNumbers.
func (t *table) appendJSON(out []byte, r row, aggregate int) []byte {
	p := t.numbers.all[int(r)*t.numbers.width+aggregate]
	if scale := max(int(p.tag())-1, 0); p > 0 && shortnumber.CanAppend(uint64(p.units()), scale) {
		return shortnumber.Append(out, uint64(p.units()), scale)
	}
	return t.columns[aggregate].render(out, r)
}

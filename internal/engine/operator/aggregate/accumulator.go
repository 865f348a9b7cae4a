package aggregate

import (
	"math"
	"slices"

	"example.com/tidemark/internal/expr"
)

// Accumulator computes a call over a frame, whose rows come and go in order. It
// copies what it keeps. Only the accumulator of a call that is OnlyOver is given NULLs.
type Accumulator interface {
	// Add takes the value of Call.Input. It reports that the row must be kept for
	// a restore, which it never does if it is a Summarizer.
	Add(v expr.Value) (keepRow bool)
	// Remove takes the oldest value back.
	Remove(v expr.Value)
	// Result is valid until the next call.
	Result() (expr.Value, error)
}

// Summarizer is an Accumulator whose state is small, if no row ever leaves its frame.
type Summarizer interface {
	Accumulator
	Summary() expr.Value
	// Resume takes a Summary back, and reports false if it is damaged.
	Resume(summary expr.Value) bool
}

// Sizer is an Accumulator that keeps some of its values.
type Sizer interface {
	// Bytes is about the memory that they take. It depends on the frame's rows alone.
	Bytes() int
}

// valueBytes is about what a value takes in a slice that has room to grow.
func valueBytes(v expr.Value) int { return 40 + len(v.Text()) }

func bytesOfAll(values []expr.Value) (total int) {
	for _, v := range values {
		total += valueBytes(v)
	}
	return total
}

// Accumulators returns a function that makes empty ones. Unless the frame is bounded, Remove is never called.
func (c *Call) Accumulators(bounded bool) func() Accumulator {
	input, family := c.Input().Type, c.family()
	var plain func() Accumulator
	switch family {
	case counting, approxCounting, numbering:
		plain = func() Accumulator { return new(count) }
	case summing, averaging, spreading:
		empty := newSums(c)
		plain = func() Accumulator { return new(*empty) }
	case least, greatest, earliest, latest:
		outranks := outranking(family, input)
		plain = func() Accumulator { return &best{outranks: outranks, bounded: bounded, isLatest: family == latest} }
	case listing:
		plain = func() Accumulator { return &list{separator: c.separator()} }
	case ranking:
		rank := c.rank()
		plain = func() Accumulator { return &percentile{input: &input, rank: rank} }
	case lagging:
		rows := 1
		if len(c.Args) > 1 {
			rows = int(c.Args[1].Value.Int())
		}
		plain = func() Accumulator { return &lag{rows: rows, hasDefault: len(c.Args) == 3} }
	}
	if c.Distinct || family == approxCounting {
		return func() Accumulator {
			return &distinct{fresh: plain, inner: plain(), family: family, bounded: bounded, counts: map[expr.Value]int{}}
		}
	}
	return plain
}

// separator is nothing for ARRAY_AGG, whose inputs are ROWs of one field: joined, they are an ARRAY.
func (c *Call) separator() string {
	switch {
	case c.Name == "ARRAY_AGG":
		return ""
	case len(c.Args) > 1:
		return c.Args[1].Value.Text()
	}
	return ","
}

type count int64

func (n *count) Add(expr.Value) bool {
	*n++
	return false
}

func (n *count) Remove(expr.Value)           { *n-- }
func (n *count) Result() (expr.Value, error) { return n.Summary(), nil }
func (n *count) Summary() expr.Value         { return expr.IntValue(int64(*n)) }

func (n *count) Resume(summary expr.Value) bool {
	*n = count(summary.Int())
	return true
}

// best keeps the values that may yet be the answer, with the answer first. A
// value that a later one outranks never can be, since it leaves the frame sooner.
type best struct {
	outranks          func(later, earlier expr.Value) bool
	bounded, isLatest bool
	candidates        []expr.Value
	size, bytes       int
}

func outranking(family family, t expr.Type) func(later, earlier expr.Value) bool {
	compare := t.Comparator()
	switch family {
	case least:
		return func(later, earlier expr.Value) bool { return compare(later, earlier) < 0 }
	case greatest:
		return func(later, earlier expr.Value) bool { return compare(later, earlier) > 0 }
	}
	return func(_, _ expr.Value) bool { return family == latest }
}

func (b *best) Add(v expr.Value) bool {
	b.size++
	kept := len(b.candidates)
	for kept > 0 && b.outranks(v, b.candidates[kept-1]) {
		kept--
	}
	if b.bounded || kept == 0 {
		b.bytes += valueBytes(v) - bytesOfAll(b.candidates[kept:])
		b.candidates = append(b.candidates[:kept], v.Clone())
	}
	return false
}

func (b *best) Remove(v expr.Value) {
	b.size--
	// The latest value may equal the oldest without being it.
	if b.size == 0 || !b.isLatest && b.candidates[0] == v {
		b.bytes -= valueBytes(b.candidates[0])
		b.candidates = b.candidates[1:]
	}
}

func (b *best) Bytes() int { return b.bytes }

func (b *best) Result() (expr.Value, error) { return b.Summary(), nil }

func (b *best) Summary() expr.Value {
	if len(b.candidates) == 0 {
		return expr.Value{}
	}
	return b.candidates[0]
}

func (b *best) Resume(summary expr.Value) bool {
	if !summary.IsNull() {
		b.Add(summary)
	}
	return true
}

// list keeps each value's text after a separator.
type list struct {
	separator string
	text      []byte
	size      int
}

func (l *list) Add(v expr.Value) bool {
	l.text = append(append(l.text, l.separator...), v.Text()...)
	l.size++
	return true
}

func (l *list) Remove(v expr.Value) {
	l.text = l.text[len(l.separator)+len(v.Text()):]
	l.size--
}

func (l *list) Bytes() int { return len(l.text) * 3 / 2 }

func (l *list) Result() (expr.Value, error) {
	if l.size == 0 {
		return expr.Value{}, nil
	}
	return expr.BorrowText(l.text[len(l.separator):]), nil
}

type percentile struct {
	input  *expr.Type
	rank   float64
	sorted []float64
}

func (p *percentile) find(v expr.Value) (index int, f float64) {
	f = v.Float()
	if !p.input.IsApproximate() {
		f = expr.UnitsToFloat(v, p.input.Scale)
	}
	index, _ = slices.BinarySearch(p.sorted, f)
	return index, f
}

func (p *percentile) Add(v expr.Value) bool {
	index, f := p.find(v)
	p.sorted = slices.Insert(p.sorted, index, f)
	return true
}

func (p *percentile) Remove(v expr.Value) {
	index, _ := p.find(v)
	p.sorted = slices.Delete(p.sorted, index, index+1)
}

func (p *percentile) Bytes() int { return len(p.sorted) * 12 }

func (p *percentile) Result() (expr.Value, error) {
	if len(p.sorted) == 0 {
		return expr.Value{}, nil
	}
	// 0.07 × 100 is a hair over 7 in floats.
	place := math.Ceil(p.rank * float64(len(p.sorted)) * (1 - 1e-15))
	return expr.FloatValue(p.sorted[max(int(place)-1, 0)]), nil
}

// lag keeps the current row's input, and those of so many rows before it. With
// a default, an input is a ROW of the value and that default.
type lag struct {
	rows       int
	hasDefault bool
	recent     []expr.Value
}

func (l *lag) Add(v expr.Value) bool {
	l.recent = append(slices.Delete(l.recent, 0, max(len(l.recent)-l.rows, 0)), v.Clone())
	return false
}

func (l *lag) Remove(expr.Value) {}
func (l *lag) Bytes() int        { return bytesOfAll(l.recent) }

func (l *lag) Result() (expr.Value, error) {
	switch isFull := len(l.recent) > l.rows; {
	case isFull && l.hasDefault:
		return l.recent[0].Part(0), nil
	case isFull:
		return l.recent[0], nil
	case l.hasDefault:
		return l.recent[len(l.recent)-1].Part(1), nil
	}
	return expr.Value{}, nil
}

func (l *lag) Summary() expr.Value { return expr.CompositeValue(l.recent) }

func (l *lag) Resume(summary expr.Value) bool {
	l.recent = summary.Parts(nil)
	return true
}

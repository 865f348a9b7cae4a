package aggregate

import (
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/windowing"
)

// PackedPart says what a part of a Windowed takes from a finite value that is not NULL.
type PackedPart uint8

// What a part can take.
const (
	TakesNothing PackedPart = iota
	TakesPresence
	TakesNumber
)

// PackedParts does the work of Windowed.Feed for packed events. It is nil for a call that needs more than they hold.
func (c *Call) PackedParts() []PackedPart {
	switch family := c.family(); {
	case c.Distinct:
		return nil
	case family == counting:
		return []PackedPart{TakesPresence}
	case family == summing || family == averaging:
		return []PackedPart{TakesNumber, TakesPresence, TakesNothing, TakesNothing}[:len(c.Windowed().Parts)]
	case (family == least || family == greatest) && c.Args[0].Type.IsExact():
		return []PackedPart{TakesNumber}
	}
	return nil
}

// PackedNumber is what a part that TakesNumber gets. It reports false for a value that is not finite.
func PackedNumber(v expr.Value, t *expr.Type) (windowing.Decimal, bool) {
	if t.Kind <= expr.Decimal && !v.IsWide() {
		return windowing.NewDecimal(v.Int(), t.Scale), true
	}
	if above, below := beyond(v, t); above || below {
		return windowing.Decimal{}, false
	}
	return exactOf(v, t).decimal(), true
}

// maxSmall keeps the sum of two numbers within an int64.
const maxSmall = 1 << 62

func isSmall(v expr.Value) bool { return !v.IsWide() && v.Int() < maxSmall && v.Int() > -maxSmall }

// changeSmall is a quicker sums.change for a plain sum of exact numbers. It reports false if it did nothing.
func (s *sums) changeSmall(v expr.Value, sign int64) bool {
	if s.family == spreading || s.input.Kind > expr.Decimal || s.sum.scale != s.input.Scale || !isSmall(v) || !isSmall(s.sum.units) {
		return false
	}
	s.sum.units = expr.IntValue(s.sum.units.Int() + sign*v.Int())
	return true
}

// isSmallDecimalSum reports a SUM that is its own result, with nothing to round or to check.
func (s *sums) isSmallDecimalSum() bool {
	return s.family == summing && s.output.Kind == expr.Decimal && s.sum.scale == s.output.Scale && !s.sum.units.IsWide()
}

// Prefetch reads an accumulator, so that it is in the cache for its next use. The number means nothing.
func Prefetch(accumulator Accumulator) int64 {
	switch a := accumulator.(type) {
	case *sums:
		return a.count + int64(a.sum.scale) + a.above
	case *count:
		return int64(*a)
	}
	return 0
}

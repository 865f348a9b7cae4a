// Package join pairs the rows of two inputs by key and event time. It has the
// interval join, the window join and the temporal join.
//
// Each side's rows lie in a rowstore by key and time, so a row finds its partners
// by one lookup, however many rows its key has.
package join

import (
	"fmt"
	"time"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/engine/operator/rowstore"
	"example.com/tidemark/internal/expr"
)

// The indexes of the inputs.
const (
	left  = 0
	right = 1
)

// Spec describes any of the joins. The output has the left's kept columns, and then the right's.
type Spec struct {
	Sides [2]Side
	// MatchesNull says of each key whether NULL equals NULL in it.
	MatchesNull []bool
	// Lower and Upper bound the right time less the left, inclusive.
	// A temporal join reads only Lower, and a window join neither.
	Lower, Upper int64
	// Condition reads an output row. It may be nil.
	Condition *expr.Expr
	// WindowSize is for a window join's Status. It is zero if windows differ in length.
	WindowSize time.Duration
}

// Side names columns by their places in one input.
type Side struct {
	Input []expr.Type
	// Kept is how many columns, from the first, are stored and given.
	Kept int
	Keys []int
	Time int
	// Outer gives a row that has no partner too, with NULLs for the other side.
	Outer bool
}

// sides is what the joins share: a store for each input, and the making of pairs.
type sides struct {
	Spec
	context   operator.Context
	stores    [2]*rowstore.Store
	expected  [2]rowstore.Expected
	condition expr.Eval
	key       []byte
	nulls     [2][]expr.Value
	partner   []expr.Value
	out       operator.Row
}

func newSides(spec Spec, context operator.Context) sides {
	s := sides{Spec: spec, context: context}
	for side, prefix := range []byte{'l', 'r'} {
		s.stores[side] = rowstore.New(prefix, context.Durable())
		s.nulls[side] = make([]expr.Value, spec.Sides[side].Kept)
	}
	if spec.Condition != nil {
		s.condition = spec.Condition.Compile()
	}
	return s
}

// readKey sets key. A row with a NULL key can match nothing, so it gets a key that only its own side has.
func (s *sides) readKey(side int, columns []expr.Value) (canMatch bool) {
	input := &s.Sides[side]
	for i, column := range input.Keys {
		if columns[column].IsNull() && !s.MatchesNull[i] {
			s.key = append(s.key[:0], byte(1+side))
			return false
		}
	}
	s.key = expr.AppendKeys(append(s.key[:0], 0), input.Input, columns, input.Keys)
	return true
}

// half is one side's part of a joined row. A missing partner has no order.
type half struct {
	columns []expr.Value
	order   string
}

// setOut joins a row of one side to its partner.
func (s *sides) setOut(side int, row, partner half) {
	halves := [2]half{row, partner}
	if side == right {
		halves = [2]half{partner, row}
	}
	s.out.Columns, s.out.Order = s.out.Columns[:0], s.out.Order[:0]
	for _, h := range halves {
		s.out.Columns = append(s.out.Columns, h.columns...)
		s.out.Order = append(append(s.out.Order, byte(min(len(h.order), 1))), h.order...)
	}
}

// emitPair emits two rows if they meet the condition. If that cannot be computed the pair
// is reported, and counts as a match, since it is not known that either row has no partner.
func (s *sides) emitPair(side int, row half, partner *rowstore.Entry) (isMatch bool) {
	s.partner = partner.Columns(s.partner[:0])
	s.setOut(side, row, half{s.partner, partner.Order()})
	if s.condition != nil {
		holds, err := s.condition(s.out.Columns)
		if err != nil {
			s.context.Fail(&s.out, fmt.Errorf("ON: %w", err))
			return true
		}
		if !holds.Bool() {
			return false
		}
	}
	s.context.Emit(&s.out)
	return true
}

func (s *sides) emitAlone(side int, row half) {
	if s.Sides[side].Outer {
		s.setOut(side, row, half{columns: s.nulls[1-side]})
		s.context.Emit(&s.out)
	}
}

// dueAfter is the lowest watermark that is past a time. It is never rowstore.Never, which a flush would miss.
func dueAfter(time int64) int64 { return min(time, rowstore.Never-2) + 1 }

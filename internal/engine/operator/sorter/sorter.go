// Package sorter is ORDER BY event time, and then by anything. It releases a row when the watermark is past its time.
package sorter

import (
	"math"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/engine/operator/rowstore"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/windowing"
)

// Spec names columns by their places in the input, which are also the output's.
type Spec struct {
	Input []expr.Type
	Time  int
	Then  []expr.SortKey
}

// Node plans a sort.
func Node(spec Spec, input operator.Input) operator.Node {
	return operator.Node{
		Name: "sort", Inputs: []operator.Input{input},
		New: func(context operator.Context) operator.Operator {
			return &sorter{Spec: spec, Store: rowstore.New('r', context.Durable()), context: context}
		},
	}
}

// sorter keeps every row under the empty key.
type sorter struct {
	Spec
	*rowstore.Store
	context operator.Context
	order   []byte
	out     operator.Row
}

func (s *sorter) Process(_ int, row *operator.Row) (windowing.Outcome, error) {
	t, err := row.Time(s.Time)
	if err != nil {
		return windowing.Refused, err
	}
	s.order = append(expr.AppendSortKeys(s.order[:0], s.Input, row.Columns, s.Then), row.Order...)
	if err := rowstore.Admit(s.context, nil, s.order, row.Columns); err != nil {
		return windowing.Refused, err
	}
	s.Insert(nil, t, s.order, row.Columns, rowstore.Never)
	return windowing.Counted, nil
}

func (s *sorter) Advance(watermark int64) int64 {
	for e := s.First(nil); e != nil && e.Time < watermark && !s.context.ShouldYield(); e = s.First(nil) {
		s.Delete(e)
		s.out.Columns, s.out.Order = e.Columns(s.out.Columns[:0]), append(s.out.Order[:0], e.Order()...)
		s.context.Emit(&s.out)
		s.Discard(e)
	}
	return watermark
}

func (s *sorter) Flush() { s.Advance(math.MaxInt64) }

func (s *sorter) Status() operator.Status {
	if e := s.First(nil); e != nil {
		return operator.WaitingFor(e.Time, s.Len())
	}
	return operator.Status{}
}

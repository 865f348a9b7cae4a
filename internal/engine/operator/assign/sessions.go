package assign

import (
	"math"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/engine/operator/rowstore"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/windowing"
)

// sessions keeps rows until their session has ended. A row's timer goes off when
// its gap has passed. If no row followed within that, it is its session's last.
type sessions struct {
	Spec
	*rowstore.Store
	context operator.Context
	plan    *windowing.Plan
	gap     int64
	key     []byte
	out     operator.Row
}

func newSessions(spec Spec, plan *windowing.Plan, context operator.Context) *sessions {
	return &sessions{Spec: spec, Store: rowstore.New('r', context.Durable()), context: context, plan: plan, gap: int64(spec.Window.Gap)}
}

func (s *sessions) Process(_ int, row *operator.Row) (windowing.Outcome, error) {
	t, err := timeInRange(row, s.Time, s.plan)
	if err != nil {
		return windowing.Refused, err
	}
	s.key = expr.AppendKeys(s.key[:0], s.Input, row.Columns, s.Partition)
	if err := rowstore.Admit(s.context, s.key, row.Order, row.Columns); err != nil {
		return windowing.Refused, err
	}
	s.Insert(s.key, t, row.Order, row.Columns, s.plan.Reaches(t+s.gap))
	return windowing.Counted, nil
}

func (s *sessions) Advance(watermark int64) int64 {
	for e := s.NextDue(watermark); e != nil; e = s.NextDue(watermark) {
		s.key = append(s.key[:0], e.Key()...)
		if s.Floor(s.key, e.Time+s.gap) != e {
			s.Schedule(e, rowstore.Never)
		} else if s.context.ShouldYield() {
			break
		} else {
			s.emitFirst(e)
		}
	}
	return operator.SessionBound(watermark)
}

// emitFirst emits the earliest row that is left of a session. The last row's
// mark keeps the session's length, since its start goes with the first.
func (s *sessions) emitFirst(last *rowstore.Entry) {
	first, end := s.First(s.key), last.Time+s.gap
	if last.Mark() == 0 {
		s.SetMark(last, end-first.Time)
	}
	s.Delete(first)
	window := windowing.Window{Start: end - last.Mark(), End: end}
	s.out.Columns = operator.AppendWindow(first.Columns(s.out.Columns[:0]), window, s.Window.Zone)
	s.out.Order = append(s.out.Order[:0], first.Order()...)
	s.context.Emit(&s.out)
}

func (s *sessions) Flush() { s.Advance(math.MaxInt64) }

func (s *sessions) Status() operator.Status {
	e := s.Next()
	if e == nil {
		return operator.Status{}
	}
	return operator.Status{Held: s.Len(), Waiting: true, Next: windowing.Window{Start: e.Time, End: e.Time + s.gap}, Needs: e.Due()}
}

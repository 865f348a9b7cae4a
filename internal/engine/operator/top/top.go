// Package top ranks the rows of each partition of a window, and gives the first
// few, each with its rank after its columns, when the window is complete.
package top

import (
	"math"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/engine/operator/rowstore"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/windowing"
)

// Spec names columns by their places in the input.
type Spec struct {
	Input      []expr.Type
	WindowTime int
	// Partition must tell apart windows that end together, as window_start does.
	Partition []int
	OrderBy   []expr.SortKey
	// Limit is how many rows a partition gives. Zero is all.
	Limit int64
	// LastWins ranks the later of two rows that tie first.
	LastWins bool
}

// Node plans a ranking.
func Node(spec Spec, input operator.Input) operator.Node {
	if spec.Limit == 0 {
		spec.Limit = math.MaxInt64
	}
	return operator.Node{
		Name: "window top", Inputs: []operator.Input{input},
		New: func(context operator.Context) operator.Operator {
			return &top{Spec: spec, Store: rowstore.New('r', context.Durable()), context: context, watermark: math.MinInt64}
		},
	}
}

// top keeps a partition's rows under one key and time, so they are sorted by
// their order, which is the ORDER BY's. The row's own order is an extra column.
type top struct {
	Spec
	*rowstore.Store
	context    operator.Context
	watermark  int64
	key, order []byte
	columns    []expr.Value
	out        operator.Row
}

func (t *top) Process(_ int, row *operator.Row) (windowing.Outcome, error) {
	windowTime, err := row.Time(t.WindowTime)
	if err != nil {
		return windowing.Refused, err
	}
	end := windowTime + operator.Millisecond
	if end <= t.watermark {
		return windowing.Late, nil
	}
	t.key = expr.AppendKeys(expr.AppendIntKey(t.key[:0], windowTime), t.Input, row.Columns, t.Partition)
	t.rank(row)
	var worst *rowstore.Entry
	if int64(t.Count(t.key)) >= t.Limit {
		worst = t.Floor(t.key, math.MaxInt64)
		if worst.Order() < string(t.order) {
			return windowing.Counted, nil
		}
	}
	t.columns = append(append(t.columns[:0], row.Columns...), expr.BorrowText(row.Order))
	if err := t.makeRoom(worst); err != nil {
		return windowing.Refused, err
	}
	t.Insert(t.key, windowTime, t.order, t.columns, end)
	return windowing.Counted, nil
}

// rank sets t.order to bytes that sort better rows first.
func (t *top) rank(row *operator.Row) {
	t.order = expr.AppendSortKeys(t.order[:0], t.Input, row.Columns, t.OrderBy)
	if !t.LastWins {
		t.order = append(t.order, row.Order...)
		return
	}
	for _, b := range row.Order {
		t.order = append(t.order, ^b)
	}
}

// makeRoom drops the worst row of a partition, which is nil unless that is full.
func (t *top) makeRoom(worst *rowstore.Entry) error {
	if worst == nil {
		return rowstore.Admit(t.context, t.key, t.order, t.columns)
	}
	err := rowstore.AdmitInstead(t.context, worst, t.order, t.columns)
	if err == nil {
		t.Delete(worst)
	}
	return err
}

func (t *top) Advance(watermark int64) int64 {
	t.watermark = watermark
	t.release(watermark)
	return operator.FloorMillisecond(watermark)
}

// release emits each complete partition's rows together. A row's mark counts those
// emitted before it, and its timer is brought forward, so that a pause loses neither.
func (t *top) release(watermark int64) {
	for e := t.NextDue(watermark); e != nil && !t.context.ShouldYield(); e = t.NextDue(watermark) {
		t.Delete(e)
		rank := e.Mark() + 1
		t.key = append(t.key[:0], e.Key()...)
		if next := t.First(t.key); next != nil {
			t.SetMark(next, rank)
			t.Schedule(next, e.Time)
		}
		t.out.Columns = e.Columns(t.out.Columns[:0])
		extra := &t.out.Columns[len(t.out.Columns)-1]
		t.out.Order = append(t.out.Order[:0], extra.Text()...)
		*extra = expr.IntValue(rank)
		t.context.Emit(&t.out)
	}
}

func (t *top) Flush() { t.release(math.MaxInt64) }

func (t *top) Status() operator.Status {
	e := t.Next()
	if e == nil {
		return operator.Status{}
	}
	end := e.Time + operator.Millisecond
	return operator.Status{Held: t.Len(), Waiting: true, Next: windowing.Window{Start: end, End: end}, Needs: end}
}

// Package first gives each key's first row by event time, once the watermark is past that time.
package first

import (
	"math"
	"time"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/engine/operator/rowstore"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/windowing"
)

// Spec names columns by their places in the input, which are also the output's.
type Spec struct {
	Input     []expr.Type
	Partition []int
	Time      int
	// TTL is how long after its first row's time a key is forgotten. Zero is never.
	TTL time.Duration
}

// Node plans a deduplication.
func Node(spec Spec, input operator.Input) operator.Node {
	return operator.Node{Name: "first row", Inputs: []operator.Input{input}, New: spec.newOperator}
}

// The prefixes of the two stores.
const (
	candidatePrefix = 'r'
	seenPrefix      = 's'
)

type firstRow struct {
	Spec
	context operator.Context
	// candidates wait for the watermark. Without a TTL, a key has at most one.
	candidates *rowstore.Store
	// seen has an entry for each key whose row is out, due when the key is forgotten.
	seen *rowstore.Store
	key  []byte
	out  operator.Row
}

func (s Spec) newOperator(context operator.Context) operator.Operator {
	durable := context.Durable()
	return &firstRow{Spec: s, context: context, candidates: rowstore.New(candidatePrefix, durable), seen: rowstore.New(seenPrefix, durable)}
}

func (f *firstRow) isSeenAt(t int64) bool {
	seen := f.seen.First(f.key)
	return seen != nil && t < seen.Due()
}

func (f *firstRow) Process(_ int, row *operator.Row) (windowing.Outcome, error) {
	t, err := row.Time(f.Time)
	if err != nil {
		return windowing.Refused, err
	}
	f.key = expr.AppendKeys(f.key[:0], f.Input, row.Columns, f.Partition)
	if f.isSeenAt(t) {
		return windowing.Counted, nil
	}
	rival := f.candidates.First(f.key)
	switch {
	case rival == nil || f.TTL != 0:
		if err := rowstore.Admit(f.context, f.key, row.Order, row.Columns); err != nil {
			return windowing.Refused, err
		}
	case rival.Time < t || rival.Time == t && rival.Order() < string(row.Order):
		return windowing.Counted, nil
	default:
		if err := rowstore.AdmitInstead(f.context, rival, row.Order, row.Columns); err != nil {
			return windowing.Refused, err
		}
		f.candidates.Delete(rival)
	}
	f.candidates.Insert(f.key, t, row.Order, row.Columns, t+1)
	return windowing.Counted, nil
}

func (f *firstRow) Advance(watermark int64) int64 {
	for e := f.candidates.NextDue(watermark); e != nil; e = f.candidates.NextDue(watermark) {
		if f.context.ShouldYield() {
			return watermark
		}
		f.candidates.Delete(e)
		f.forget(e.Time)
		f.key = append(f.key[:0], e.Key()...)
		if !f.isSeenAt(e.Time) {
			f.emit(e)
		}
	}
	f.forget(watermark)
	return watermark
}

func (f *firstRow) emit(e *rowstore.Entry) {
	expiry := int64(rowstore.Never)
	if f.TTL != 0 {
		expiry = operator.AddTime(e.Time, int64(f.TTL))
	}
	f.seen.Insert(f.key, e.Time, nil, nil, expiry)
	f.out.Columns, f.out.Order = e.Columns(f.out.Columns[:0]), append(f.out.Order[:0], e.Order()...)
	f.context.Emit(&f.out)
}

func (f *firstRow) forget(now int64) {
	for e := f.seen.NextDue(now); e != nil; e = f.seen.NextDue(now) {
		f.seen.Delete(e)
	}
}

func (f *firstRow) Flush() {
	f.Advance(math.MaxInt64)
	if f.candidates.Len() == 0 {
		f.seen.Clear()
	}
}

func (f *firstRow) Changes(visit func(key, value []byte)) {
	f.candidates.Changes(visit)
	f.seen.Changes(visit)
}

func (f *firstRow) Restore(key, value []byte) error {
	return rowstore.RestoreOneOf(key, value, f.candidates, f.seen)
}

func (f *firstRow) Bytes() int64 { return f.candidates.Bytes() + f.seen.Bytes() }

func (f *firstRow) Status() operator.Status {
	held := f.candidates.Len() + f.seen.Len()
	if e := f.candidates.Next(); e != nil {
		return operator.WaitingFor(e.Time, held)
	}
	return operator.Status{Held: held}
}

package join

import (
	"math"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/engine/operator/rowstore"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/windowing"
)

// Temporal plans a join of each left row to the right row that was its key's latest
// version at that time. It emits once the watermark is past the left time.
func Temporal(spec Spec, inputs ...operator.Input) operator.Node {
	return operator.Node{Name: "temporal join", Inputs: inputs, New: func(context operator.Context) operator.Operator {
		return &temporal{sides: newSides(spec, context)}
	}}
}

// current is the mark of a version that the watermark has passed. Its timer is then its expiry.
const current = 1

type temporal struct {
	sides
	columns []expr.Value
}

func (j *temporal) Process(side int, row *operator.Row) (windowing.Outcome, error) {
	input := &j.Sides[side]
	time, err := row.Time(input.Time)
	if err != nil {
		return windowing.Refused, err
	}
	if !j.readKey(side, row.Columns) && !input.Outer {
		return windowing.Counted, nil
	}
	columns := row.Columns[:input.Kept]
	if err := rowstore.Admit(j.context, j.key, row.Order, columns); err != nil {
		return windowing.Refused, err
	}
	j.stores[side].Insert(j.key, time, row.Order, columns, dueAfter(time))
	return windowing.Counted, nil
}

// lastUse is the latest left time that can use a version.
func (j *temporal) lastUse(version *rowstore.Entry) int64 {
	if j.Lower == math.MinInt64 {
		return math.MaxInt64
	}
	return operator.AddTime(version.Time, -j.Lower)
}

func (j *temporal) Advance(watermark int64) int64 {
	rows := j.stores[left]
	for e := rows.NextDue(watermark); e != nil; e = rows.NextDue(watermark) {
		if j.context.ShouldYield() {
			return watermark
		}
		rows.Delete(e)
		j.emit(e)
	}
	j.dropVersions(watermark)
	return watermark
}

func (j *temporal) emit(e *rowstore.Entry) {
	j.key, j.columns = append(j.key[:0], e.Key()...), e.Columns(j.columns[:0])
	row := half{j.columns, e.Order()}
	version := j.stores[right].Floor(j.key, e.Time)
	if version == nil || e.Time > j.lastUse(version) || !j.emitPair(left, row, version) {
		j.emitAlone(left, row)
	}
}

// dropVersions leaves each key at most one version from before the watermark.
func (j *temporal) dropVersions(watermark int64) {
	versions := j.stores[right]
	for e := versions.NextDue(watermark); e != nil; e = versions.NextDue(watermark) {
		if e.Mark() == current {
			versions.Delete(e)
			continue
		}
		j.key = append(j.key[:0], e.Key()...)
		for older := versions.First(j.key); older != e; older = versions.First(j.key) {
			versions.Delete(older)
		}
		versions.SetMark(e, current)
		versions.Schedule(e, dueAfter(j.lastUse(e)))
	}
}

func (j *temporal) Flush() { j.Advance(math.MaxInt64) }

func (j *temporal) Changes(visit func(key, value []byte)) {
	j.stores[left].Changes(visit)
	j.stores[right].Changes(visit)
}

func (j *temporal) Restore(key, value []byte) error {
	return rowstore.RestoreOneOf(key, value, j.stores[:]...)
}

func (j *temporal) Bytes() int64 { return j.stores[left].Bytes() + j.stores[right].Bytes() }

func (j *temporal) Status() operator.Status {
	held := j.stores[left].Len() + j.stores[right].Len()
	if e := j.stores[left].Next(); e != nil {
		return operator.WaitingFor(e.Time, held)
	}
	return operator.Status{Held: held}
}

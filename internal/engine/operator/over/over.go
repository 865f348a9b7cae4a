// Package over is an aggregate with OVER: it gives each row, once the watermark
// is past its time, with the calls' results for its frame after its columns.
package over

import (
	"math"
	"time"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/engine/operator/aggregate"
	"example.com/tidemark/internal/engine/operator/rowstore"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/windowing"
)

// Frame is the rows of a partition that a row's aggregates see. It ends with the
// row itself for ROWS, and with the last row of the same time for RANGE.
type Frame struct {
	Rows, Unbounded bool
	// Preceding is a number of rows, or of nanoseconds.
	Preceding int64
}

// Spec names columns by their places in the input.
type Spec struct {
	Input     []expr.Type
	Partition []int
	Time      int
	// Frame does not apply to the calls that are OnlyOver.
	Frame Frame
	Calls []aggregate.Call
	// TTL is how long after its last row's time a partition is forgotten, unless
	// its frame frees it. Zero is never.
	TTL time.Duration
}

// Node plans the aggregates of one frame.
func Node(spec Spec, input operator.Input) operator.Node {
	return operator.Node{Name: "over", Inputs: []operator.Input{input}, New: spec.newOperator}
}

// inFrame marks a waiting row that its RANGE frame holds already.
const inFrame = 1

type over struct {
	Spec
	context operator.Context
	// waiting has the rows ahead of the watermark, all under the empty key.
	waiting    *rowstore.Store
	partitions *partitions
	inputs     []expr.Eval

	due  [maxDue]dueRow
	peer dueRow
	// prefetched keeps the compiler from dropping the reads of readDue.
	prefetched int64
	columns    []expr.Value
	out        operator.Row
}

func (s Spec) newOperator(context operator.Context) operator.Operator {
	o := &over{Spec: s, context: context, waiting: rowstore.New(waitingPrefix, context.Durable()), partitions: newPartitions(s, context.Durable())}
	for i := range s.Calls {
		o.inputs = append(o.inputs, s.Calls[i].Input().Compile())
	}
	return o
}

// Process keeps the calls' inputs after the row's columns, so that a row that fails changes nothing.
func (o *over) Process(_ int, row *operator.Row) (windowing.Outcome, error) {
	t, err := row.Time(o.Time)
	if err != nil {
		return windowing.Refused, err
	}
	o.columns = append(o.columns[:0], row.Columns...)
	for i, input := range o.inputs {
		v, err := input(row.Columns)
		if err != nil {
			return windowing.Refused, o.Calls[i].Explain(err)
		}
		o.columns = append(o.columns, v)
	}
	if err := rowstore.Admit(o.context, nil, row.Order, o.columns); err != nil {
		return windowing.Refused, err
	}
	o.waiting.Insert(nil, t, row.Order, o.columns, rowstore.Never)
	return windowing.Counted, nil
}

func (o *over) Advance(watermark int64) int64 {
	for due := o.readDue(watermark); len(due) > 0; due = o.readDue(watermark) {
		for ; len(due) > 0; due = due[1:] {
			if o.context.ShouldYield() {
				return watermark
			}
			o.partitions.expire(due[0].Time)
			if due[0].Mark() != inFrame {
				o.extendFrames(due)
			}
			o.release(&due[0])
		}
	}
	o.partitions.expire(watermark)
	return watermark
}

// extendFrames puts the first row in its frame. With RANGE it does so for all rows of that time, before any is emitted.
func (o *over) extendFrames(due []dueRow) {
	t := due[0].Time
	o.partitions.extendFrame(o.partitionOf(&due[0]), t, due[0].columns[len(o.Input):])
	if o.Frame.Rows {
		return
	}
	for i := 1; i < len(due); i++ {
		if due[i].Time != t {
			return
		}
		o.framePeer(&due[i])
	}
	for e := range o.waiting.After(nil, t, due[len(due)-1].Order()) { // The peers may go on past the rows that have been read.
		if e.Time != t {
			return
		}
		o.read(e, &o.peer)
		o.framePeer(&o.peer)
	}
}

func (o *over) framePeer(peer *dueRow) {
	if peer.Mark() != inFrame {
		o.partitions.extendFrame(o.partitionOf(peer), peer.Time, peer.columns[len(o.Input):])
		o.waiting.SetMark(peer.Entry, inFrame)
	}
}

func (o *over) release(row *dueRow) {
	p, inputs := o.partitionOf(row), row.columns[len(o.Input):]
	o.partitions.step(p, inputs)

	var failure error
	for i, accumulator := range p.accumulators {
		v, err := accumulator.Result()
		if err != nil {
			failure = o.Calls[i].Explain(err)
		}
		inputs[i] = v
	}
	o.out.Columns, o.out.Order = row.columns, append(o.out.Order[:0], row.Order()...)
	if failure != nil {
		o.context.Fail(&o.out, failure)
	} else {
		o.context.Emit(&o.out)
	}
	o.waiting.Discard(row.Entry)
}

func (o *over) Flush() {
	o.Advance(math.MaxInt64)
	if o.waiting.Len() == 0 {
		o.partitions.clear()
	}
}

func (o *over) Changes(visit func(key, value []byte)) {
	o.waiting.Changes(visit)
	o.partitions.changes(visit)
}

func (o *over) Restore(key, value []byte) error {
	if len(key) > 0 && key[0] != waitingPrefix {
		return o.partitions.restore(key, value)
	}
	return o.waiting.Restore(key, value)
}

func (o *over) Bytes() int64 { return o.waiting.Bytes() + o.partitions.bytes }

func (o *over) Status() operator.Status {
	held := o.waiting.Len() + o.partitions.held()
	if e := o.waiting.First(nil); e != nil {
		return operator.WaitingFor(e.Time, held)
	}
	return operator.Status{Held: held}
}

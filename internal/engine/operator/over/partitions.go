package over

import (
	"math"
	"slices"

	"example.com/tidemark/internal/engine/operator/aggregate"
	"example.com/tidemark/internal/engine/operator/rowstore"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/store/wire"
)

// Frames are restored before summaries, since their prefix sorts first.
const (
	framePrefix   = 'f'
	summaryPrefix = 's'
)

// partition has an accumulator for each call. They are not stored as they are: a
// restore resumes some from the summary, and gives the others the frame's rows again.
type partition struct {
	key          []byte
	accumulators []aggregate.Accumulator
	// summary is due when the partition is forgotten. Its mark numbers the frame's rows.
	summary *rowstore.Entry
}

// role says when a call's accumulator takes a row, and how it is restored.
type role struct {
	newAccumulator func() aggregate.Accumulator
	// stepwise ones take each row as it is emitted, whatever the frame.
	stepwise   bool
	summarized bool
}

type partitions struct {
	Frame
	roles []role
	// lifetime is how long after its last row a partition is forgotten.
	lifetime     int64
	hasSummaries bool
	byKey        map[string]*partition
	// frames has the calls' inputs for the rows of each frame. Of an unbounded one, it has only those that a restore needs.
	frames, summaries *rowstore.Store
	order             []byte
	values            []expr.Value
}

// accumulatorBytes is about what one takes in memory, beside the values of its frame.
const accumulatorBytes = 96

func newPartitions(spec Spec, durable bool) *partitions {
	ps := &partitions{
		Frame: spec.Frame, lifetime: rowstore.Never, byKey: map[string]*partition{},
		frames: rowstore.New(framePrefix, durable), summaries: rowstore.New(summaryPrefix, durable),
	}
	for i := range spec.Calls {
		r := role{newAccumulator: spec.Calls[i].Accumulators(!ps.Unbounded), stepwise: spec.Calls[i].OnlyOver()}
		_, canSummarize := r.newAccumulator().(aggregate.Summarizer)
		r.summarized = r.stepwise || ps.Unbounded && canSummarize
		ps.roles = append(ps.roles, r)
		ps.hasSummaries = ps.hasSummaries || r.summarized
	}
	if spec.TTL != 0 {
		ps.lifetime = int64(spec.TTL)
	}
	if !ps.Rows && !ps.Unbounded {
		emptyAfter := rowstore.After(ps.Preceding, 1)
		ps.lifetime = max(ps.lifetime, emptyAfter)
		if !ps.hasSummaries {
			ps.lifetime = emptyAfter
		}
	}
	return ps
}

func (ps *partitions) find(key []byte) *partition {
	if p, ok := ps.byKey[string(key)]; ok {
		return p
	}
	return ps.start(ps.summaries.Insert(key, 0, nil, nil, rowstore.Never))
}

func (ps *partitions) start(summary *rowstore.Entry) *partition {
	p := &partition{key: []byte(summary.Key()), summary: summary, accumulators: make([]aggregate.Accumulator, len(ps.roles))}
	for i, r := range ps.roles {
		p.accumulators[i] = r.newAccumulator()
	}
	ps.byKey[summary.Key()] = p
	return p
}

// extendFrame adds a row to its partition's frame, and removes those that this pushes out.
func (ps *partitions) extendFrame(p *partition, time int64, inputs []expr.Value) {
	keepRow := !ps.Unbounded
	for i, r := range ps.roles {
		if !r.stepwise && !inputs[i].IsNull() && p.accumulators[i].Add(inputs[i]) {
			keepRow = true
		}
	}
	if keepRow {
		// A row can be earlier than the frame's last only if a flush was cut short. It must still leave after that one.
		if newest := ps.frames.Floor(p.key, rowstore.Never); newest != nil {
			time = max(time, newest.Time)
		}
		ps.order = expr.AppendIntKey(ps.order[:0], p.summary.Mark())
		ps.frames.Insert(p.key, time, ps.order, inputs, rowstore.Never)
		ps.summaries.SetMark(p.summary, p.summary.Mark()+1)
	}
	for oldest := ps.frames.First(p.key); !ps.Unbounded && ps.hasLeft(p, oldest, time); oldest = ps.frames.First(p.key) {
		ps.frames.Delete(oldest)
		ps.values = oldest.Columns(ps.values[:0])
		for i, r := range ps.roles {
			if !r.stepwise && !ps.values[i].IsNull() {
				p.accumulators[i].Remove(ps.values[i])
			}
		}
	}
	ps.summarize(p, time)
}

func (ps *partitions) hasLeft(p *partition, oldest *rowstore.Entry, now int64) bool {
	if ps.Rows {
		return int64(ps.frames.Count(p.key))-1 > ps.Preceding
	}
	return rowstore.After(oldest.Time, ps.Preceding) < now
}

// step gives a row to the calls that go row by row.
func (ps *partitions) step(p *partition, time int64, inputs []expr.Value) {
	if !slices.ContainsFunc(ps.roles, func(r role) bool { return r.stepwise }) {
		return
	}
	for i, r := range ps.roles {
		if r.stepwise {
			p.accumulators[i].Add(inputs[i])
		}
	}
	ps.summarize(p, time)
}

func (ps *partitions) summarize(p *partition, time int64) {
	if ps.lifetime != rowstore.Never {
		ps.summaries.Schedule(p.summary, rowstore.After(time, ps.lifetime))
	}
	if !ps.hasSummaries {
		return
	}
	ps.values = ps.values[:0]
	for i, r := range ps.roles {
		if r.summarized {
			ps.values = append(ps.values, p.accumulators[i].(aggregate.Summarizer).Summary())
		}
	}
	ps.summaries.SetColumns(p.summary, ps.values)
}

// expire forgets the partitions that are absent for rows from a time on.
func (ps *partitions) expire(now int64) {
	for summary := ps.summaries.NextDue(now); summary != nil; summary = ps.summaries.NextDue(now) {
		key := ps.byKey[summary.Key()].key
		for e := ps.frames.First(key); e != nil; e = ps.frames.First(key) {
			ps.frames.Delete(e)
		}
		ps.summaries.Delete(summary)
		delete(ps.byKey, summary.Key())
	}
}

func (ps *partitions) clear() {
	ps.frames.Clear()
	ps.summaries.Clear()
	ps.byKey = map[string]*partition{}
}

// restore takes back a summary, and with it rebuilds its partition.
func (ps *partitions) restore(key, value []byte) error {
	summary, err := ps.summaries.RestoreEntry(key, value)
	if err != nil {
		return err
	}
	p, states := ps.start(summary), summary.Columns(nil)
	for i, r := range ps.roles {
		if !r.summarized {
			continue
		}
		if len(states) == 0 || !p.accumulators[i].(aggregate.Summarizer).Resume(states[0]) {
			return wire.ErrDamaged
		}
		states = states[1:]
	}
	for e := range ps.frames.Range(p.key, math.MinInt64, math.MaxInt64) {
		ps.values = e.Columns(ps.values[:0])
		if len(ps.values) != len(ps.roles) {
			return wire.ErrDamaged
		}
		for i, r := range ps.roles {
			if !r.summarized && !ps.values[i].IsNull() {
				p.accumulators[i].Add(ps.values[i])
			}
		}
	}
	return nil
}

func (ps *partitions) bytes() int64 {
	return ps.frames.Bytes() + ps.summaries.Bytes() + int64(len(ps.byKey)*(1+len(ps.roles)))*accumulatorBytes
}

// held counts the rows of the frames, and a summary as one more if it has anything in it.
func (ps *partitions) held() int {
	if ps.hasSummaries {
		return ps.frames.Len() + ps.summaries.Len()
	}
	return ps.frames.Len()
}

package over

import (
	"math"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/engine/operator/aggregate"
	"example.com/tidemark/internal/engine/operator/rowstore"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/keytable"
	"example.com/tidemark/internal/timerheap"
)

// partition has an accumulator for each call. They are not stored as they are: a
// restore resumes some from the summary, and gives the others the frame's rows again.
type partition struct {
	key  string
	hash uint64
	// A short key and one accumulator lie in the partition itself, which spares cache misses.
	shortKey         [16]byte
	accumulators     []aggregate.Accumulator
	firstAccumulator [1]aggregate.Accumulator
	// newest is the time of its latest row.
	newest int64
	// frame is whole if it is bounded. Otherwise it has only the rows that a restore needs.
	frame frame
	// summary has the state of the summarized accumulators, as expr.AppendStored writes it.
	summary []byte
	storage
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
	// sizers has the places of the accumulators that keep values.
	sizers []int
	// lifetime is how long after its last row a partition is forgotten.
	lifetime                  int64
	hasSummaries, hasStepwise bool
	durable                   bool

	byKey keytable.Table[partition]
	// expiries says when to look at each partition. A new row moves no timer, so the partition may be due later.
	expiries timerheap.Heap[partition]
	changed  []*partition
	// rows and bytes count those of all partitions.
	rows, bytes int64
	values      []expr.Value
}

// About what a partition and an accumulator take in memory, beside their keys and values.
const (
	partitionBytes   = 256
	accumulatorBytes = 112
)

func newPartitions(spec Spec, durable bool) *partitions {
	ps := &partitions{Frame: spec.Frame, lifetime: rowstore.Never, durable: durable, byKey: keytable.New[partition]()}
	for i := range spec.Calls {
		r := role{newAccumulator: spec.Calls[i].Accumulators(!ps.Unbounded), stepwise: spec.Calls[i].OnlyOver()}
		_, canSummarize := r.newAccumulator().(aggregate.Summarizer)
		r.summarized = r.stepwise || ps.Unbounded && canSummarize
		if _, keepsValues := r.newAccumulator().(aggregate.Sizer); keepsValues {
			ps.sizers = append(ps.sizers, i)
		}
		ps.roles = append(ps.roles, r)
		ps.hasSummaries, ps.hasStepwise = ps.hasSummaries || r.summarized, ps.hasStepwise || r.stepwise
	}
	if spec.TTL != 0 {
		ps.lifetime = int64(spec.TTL)
	}
	if !ps.Rows && !ps.Unbounded {
		emptyAfter := operator.AddTime(ps.Preceding, 1)
		ps.lifetime = max(ps.lifetime, emptyAfter)
		if !ps.hasSummaries {
			ps.lifetime = emptyAfter
		}
	}
	return ps
}

// find starts the partition if there is none. time is that of the row that it is for.
func (ps *partitions) find(key []byte, time int64) *partition {
	hash := keytable.Hash(key)
	for p := range ps.byKey.WithHash(hash) {
		if p.key == string(key) {
			return p
		}
	}
	p := &partition{hash: hash, newest: time}
	p.key, p.accumulators = expr.BorrowText(append(p.shortKey[:0], key...)).Text(), p.firstAccumulator[:0]
	for _, r := range ps.roles {
		p.accumulators = append(p.accumulators, r.newAccumulator())
	}
	ps.byKey.Insert(hash, p)
	ps.bytes += ps.bytesOf(p)
	if ps.lifetime != rowstore.Never {
		ps.expiries.Push(timerheap.Timer[partition]{Due: operator.AddTime(time, ps.lifetime), State: p})
	}
	return p
}

// bytesOf counts a frame twice, for the room that its slice has to grow in.
func (ps *partitions) bytesOf(p *partition) int64 {
	total := partitionBytes + len(ps.roles)*accumulatorBytes + len(p.key) + len(p.summary) + 2*len(p.frame.rows)
	for _, i := range ps.sizers {
		total += p.accumulators[i].(aggregate.Sizer).Bytes()
	}
	return int64(total)
}

// extendFrame adds a row to its partition's frame, and removes those that this pushes out.
func (ps *partitions) extendFrame(p *partition, time int64, inputs []expr.Value) {
	ps.bytes, ps.rows = ps.bytes-ps.bytesOf(p), ps.rows-p.frame.count()
	// A row can be earlier than the frame's last only if a flush was cut short. It must still leave after that one.
	p.newest = max(p.newest, time)
	keepRow := !ps.Unbounded
	for i, r := range ps.roles {
		if !r.stepwise && !inputs[i].IsNull() && p.accumulators[i].Add(inputs[i]) {
			keepRow = true
		}
	}
	if keepRow {
		p.unstoredBytes += p.frame.push(p.newest, inputs)
	}
	for !ps.Unbounded && ps.oldestHasLeft(p) {
		ps.values, _ = readValues(ps.values, p.frame.pop().stored())
		for i, r := range ps.roles {
			if !r.stepwise && !ps.values[i].IsNull() {
				p.accumulators[i].Remove(ps.values[i])
			}
		}
	}
	ps.bytes, ps.rows = ps.bytes+ps.bytesOf(p), ps.rows+p.frame.count()
	ps.summarize(p)
}

func (ps *partitions) oldestHasLeft(p *partition) bool {
	if ps.Rows {
		return p.frame.count()-1 > ps.Preceding
	}
	return operator.AddTime(p.frame.oldest, ps.Preceding) < p.newest
}

// step gives a row to the calls that go row by row.
func (ps *partitions) step(p *partition, inputs []expr.Value) {
	if !ps.hasStepwise {
		return
	}
	ps.bytes -= ps.bytesOf(p)
	for i, r := range ps.roles {
		if r.stepwise {
			p.accumulators[i].Add(inputs[i])
		}
	}
	ps.bytes += ps.bytesOf(p)
	ps.summarize(p)
}

// summarize follows any change to a partition.
func (ps *partitions) summarize(p *partition) {
	ps.noteChange(p)
	if !ps.hasSummaries {
		return
	}
	ps.values = ps.values[:0]
	for i, r := range ps.roles {
		if r.summarized {
			ps.values = append(ps.values, p.accumulators[i].(aggregate.Summarizer).Summary())
		}
	}
	ps.bytes -= int64(len(p.summary))
	p.summary = expr.AppendStored(p.summary[:0], ps.values)
	ps.bytes += int64(len(p.summary))
}

// expire forgets the partitions that are absent for rows from a time on.
func (ps *partitions) expire(now int64) {
	now = min(now, math.MaxInt64-1) // A partition that is due Never stays.
	for ps.expiries.Next() <= now {
		timer := ps.expiries.Pop()
		p := timer.State
		if timer.Due = operator.AddTime(p.newest, ps.lifetime); timer.Due > now {
			ps.expiries.Push(timer)
			continue
		}
		ps.byKey.Remove(p.hash, p)
		ps.forget(p)
	}
}

// forget releases a partition, which the caller removes from byKey.
func (ps *partitions) forget(p *partition) {
	ps.bytes, ps.rows = ps.bytes-ps.bytesOf(p), ps.rows-p.frame.count()
	p.isForgotten = true
	ps.noteChange(p)
}

func (ps *partitions) clear() {
	for p := range ps.byKey.All() {
		ps.forget(p)
	}
	ps.byKey, ps.expiries = keytable.New[partition](), nil
}

// held counts the rows of the frames, and a summary as one more if it has anything in it.
func (ps *partitions) held() int {
	if ps.hasSummaries {
		return int(ps.rows) + ps.byKey.Len()
	}
	return int(ps.rows)
}

package over

import (
	"hash/maphash"
	"math"

	"example.com/tidemark/internal/engine/operator/aggregate"
	"example.com/tidemark/internal/engine/operator/rowstore"
	"example.com/tidemark/internal/expr"
)

// From a row's key to its accumulators is a chain of reads, and with many partitions each misses
// the cache. Taking one link for many rows at a time lets the processor wait for them together.

// maxDue is how many chains are followed side by side.
const maxDue = 32

// dueRow is a waiting row that has been read.
type dueRow struct {
	*rowstore.Entry
	columns []expr.Value
	key     []byte
	// partition may be nil, or have been forgotten since.
	partition *partition
}

func (o *over) read(e *rowstore.Entry, into *dueRow) {
	into.Entry, into.columns, into.partition = e, e.Columns(into.columns[:0]), nil
	into.key = expr.AppendKeys(into.key[:0], o.Input, into.columns, o.Partition)
}

// readDue reads the first of the rows that are before a watermark, and leaves them waiting.
func (o *over) readDue(watermark int64) []dueRow {
	if first := o.waiting.First(nil); first == nil || first.Time >= watermark {
		return nil
	}
	due := o.due[:0]
	for e := range o.waiting.Range(nil, math.MinInt64, watermark-1) {
		due = due[:len(due)+1]
		due[len(due)-1].Entry = e
		if len(due) == maxDue {
			break
		}
	}
	for i := range due {
		o.read(due[i].Entry, &due[i])
	}
	o.prefetched += o.partitions.lookUp(due)
	for i := range due {
		if p := due[i].partition; p != nil && len(p.accumulators) > 0 {
			o.prefetched += aggregate.Prefetch(p.accumulators[0]) + p.frame.prefetch() + int64(p.unstoredBytes)
		}
	}
	return due
}

// guessSlots is the size of partitions.guesses, which is made once there are a sixteenth as many partitions.
const guessSlots = 1 << 15

var guessSeed = maphash.MakeSeed()

// lookUp sets each row's partition. A Go map cannot be searched a step at a time, so the
// partition that a key's hash last led to is tried first. The number means nothing.
func (ps *partitions) lookUp(due []dueRow) (read int64) {
	if ps.guesses == nil && len(ps.byKey) > guessSlots/16 {
		ps.guesses = new([guessSlots]*partition)
	}
	if ps.guesses == nil {
		return 0
	}
	var slots [maxDue]**partition
	for i := range due {
		slots[i] = &ps.guesses[maphash.Bytes(guessSeed, due[i].key)%guessSlots]
	}
	for _, slot := range slots[:len(due)] {
		if p := *slot; p != nil {
			read += int64(len(p.key)) + p.newest
		}
	}
	for i, slot := range slots[:len(due)] {
		if *slot == nil || (*slot).key != string(due[i].key) {
			*slot = ps.byKey[string(due[i].key)]
		}
		due[i].partition = *slot
	}
	return read
}

func (ps *partitions) dropGuess(p *partition) {
	if ps.guesses != nil {
		ps.guesses[maphash.String(guessSeed, p.key)%guessSlots] = nil
	}
}

// prefetch reads where the next row will go, and where the oldest is.
func (f *frame) prefetch() int64 {
	if len(f.rows) == 0 {
		return 0
	}
	return int64(f.rows[0]) + int64(f.rows[len(f.rows)-1])
}

func (o *over) partitionOf(row *dueRow) *partition {
	if row.partition == nil || row.partition.isForgotten {
		row.partition = o.partitions.find(row.key, row.Time)
	}
	return row.partition
}

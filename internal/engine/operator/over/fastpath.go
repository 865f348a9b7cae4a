package over

import (
	"example.com/tidemark/internal/engine/operator/aggregate"
	"example.com/tidemark/internal/engine/operator/rowstore"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/keytable"
)

// From a row's key to its accumulators is a chain of reads, and with many partitions each misses
// the cache. Taking one link for many rows at a time lets the processor wait for them together.

// maxDue is how many chains are followed side by side.
const maxDue = 64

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
	var room [maxDue]*rowstore.Entry
	entries := o.waiting.Earliest(room[:0], nil, watermark)
	if len(entries) == 0 {
		return nil
	}
	due := o.due[:len(entries)]
	for i, e := range entries {
		o.read(e, &due[i])
	}
	o.prefetched += o.partitions.lookUp(due)
	for i := range due {
		if p := due[i].partition; p != nil && len(p.accumulators) > 0 {
			o.prefetched += aggregate.Prefetch(p.accumulators[0]) + p.frame.prefetch()
		}
	}
	return due
}

// lookUp sets the partition of each row that has one. The number means nothing.
func (ps *partitions) lookUp(due []dueRow) (read int64) {
	var hashes [maxDue]uint64
	for i := range due {
		hashes[i] = keytable.Hash(due[i].key)
	}
	for _, hash := range hashes[:len(due)] {
		read += ps.byKey.Prefetch(hash)
	}
	for i, hash := range hashes[:len(due)] {
		due[i].partition = ps.byKey.Guess(hash)
	}
	for i := range due {
		if p := due[i].partition; p != nil {
			read += int64(len(p.key)) + p.newest + p.frame.oldest + int64(p.unstoredBytes)
		}
	}
	for i := range due {
		if p := due[i].partition; p != nil && p.key != string(due[i].key) {
			due[i].partition = nil
		}
	}
	return read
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

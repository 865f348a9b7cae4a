package over

import (
	"encoding/binary"

	"example.com/tidemark/internal/expr"
)

// frame is a queue of the calls' inputs for a partition's rows. They lie in one
// slice, so a row takes no allocation of its own, and no pointer for the collector.
type frame struct {
	// rows has, for each, its time, the size of its values, and those as expr.AppendStored writes them.
	rows []byte
	// Rows are numbered from first up to end.
	first, end int64
	// oldest is the time of the first, which spares reading it.
	oldest int64
}

const (
	timeBytes   = 8
	headerBytes = timeBytes + 4
	// firstRoom is for a few rows, since a slice that starts empty grows in very small steps.
	firstRoom = 128
)

func (f *frame) count() int64 { return f.end - f.first }

// push returns the size of the row.
func (f *frame) push(time int64, values []expr.Value) int {
	if f.rows == nil {
		f.rows = make([]byte, 0, firstRoom)
	}
	if f.count() == 0 {
		f.oldest = time
	}
	start := len(f.rows)
	f.rows = expr.AppendStored(binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(f.rows, uint64(time)), 0), values)
	binary.LittleEndian.PutUint32(f.rows[start+timeBytes:], uint32(len(f.rows)-start-headerBytes))
	f.end++
	return len(f.rows) - start
}

// pop takes the first row. Its bytes are never written again.
func (f *frame) pop() (row frameRow) {
	row, f.rows = cutRow(f.rows)
	f.first++
	if f.count() > 0 {
		f.oldest = frameRow(f.rows).time()
	}
	return row
}

// frameRow is one row of a frame.
type frameRow []byte

func cutRow(rows []byte) (row frameRow, rest []byte) {
	size := headerBytes + int(binary.LittleEndian.Uint32(rows[timeBytes:]))
	return rows[:size], rows[size:]
}

func (r frameRow) time() int64    { return int64(binary.LittleEndian.Uint64(r)) }
func (r frameRow) stored() []byte { return r[headerBytes:] }

func readValues(into []expr.Value, stored []byte) (values []expr.Value, ok bool) {
	return expr.ReadStored(into[:0], expr.BorrowText(stored).Text())
}

package engine

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"math/bits"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/windowing"
)

// Row is a row that a query gives.
type Row struct {
	// JSON is the object of its columns.
	JSON []byte
	// Columns is nil with Err.
	Columns []expr.Value
	// Err marks a row that was due and could not be computed. JSON then has what it would have been made from.
	Err error

	order        []byte
	flushes      int64
	keyPartition string
}

// AppendID appends a text that no other row has, and that this one has each time the same events give it.
func (r *Row) AppendID(out []byte) []byte {
	start := len(out)
	// A flush empties the operators, so the same window may come again with the same values.
	out = binary.AppendVarint(out, r.flushes)
	out = append(append(out, r.keyPartition...), 0)
	out = append(append(out, r.order...), r.JSON...)
	sum := sha256.Sum256(out[start:])
	return hex.AppendEncode(out[:start], sum[:16])
}

// isQuery tells an event_sql from an event_window.
func (c *Config) isQuery() bool { return len(c.Tables) > 0 }

// rowOutput is where a shard puts together the results of a query.
type rowOutput struct {
	row Row
	// timing stands in for the window that a row does not have.
	timing windowing.Result
	// flushes counts those that have ended.
	flushes, storedFlushes int64
}

// appendOrder gives a table's next row its place: by table, then source, then position in the source.
func appendOrder(out []byte, event *Event, position int64) []byte {
	return appendPosition(appendSourceOrder(out, event.Table, event.Source), position)
}

func appendSourceOrder(out []byte, table int, source []byte) []byte {
	out = binary.AppendUvarint(out, uint64(table))
	return append(append(out, source...), 0) // JSON has no zero byte.
}

func appendPosition(out []byte, position int64) []byte {
	size := (bits.Len64(uint64(position)) + 7) / 8
	out = binary.BigEndian.AppendUint64(append(out, byte(size)), uint64(position)<<(64-8*size))
	return out[:len(out)-8+size]
}

func (s *shard) processRow(t *table, event *Event) operator.Fate {
	s.row.Columns, s.row.Order = event.Columns, appendOrder(s.row.Order[:0], event, t.rows)
	var fate operator.Fate
	if event.IsPrepared {
		fate = s.graph.ProcessHandoffs(event.Table, event.Handoffs, s.row.Order)
	} else {
		fate = s.graph.Process(event.Table, &s.row)
	}
	if fate.Err == nil {
		t.rows++
	}
	return fate
}

func (s *shard) emitRow(row *operator.Row) {
	out := &s.output
	out.row = Row{
		JSON: out.row.JSON[:0], Columns: row.Columns,
		order: row.Order, flushes: out.flushes, keyPartition: s.engine.config.KeyPartition,
	}
	if writer := s.engine.rowWriter; writer != nil {
		out.row.JSON = writer.Append(out.row.JSON, row.Columns)
	}
	s.result.CompleteUntil, s.hasEmitted = s.completeUntil(), true
	s.sendRow()
	s.engine.ledger.Results[out.timing.Timing]++
}

func (s *shard) emitFailedRow(text []byte, err error) {
	s.output.row = Row{JSON: append(s.output.row.JSON[:0], text...), Err: err}
	s.engine.ledger.FailedRows++
	s.sendRow()
}

func (s *shard) sendRow() {
	// A flush that was cut short may go on in Advance, so the call that emits a row does not tell its timing.
	s.output.timing.Timing = windowing.OnTime
	if s.pending.flush {
		s.output.timing.Timing = windowing.Flush
	}
	s.result.Result, s.result.Row, s.result.Watermark = &s.output.timing, &s.output.row, s.lowestWatermark()
	s.engine.emit(&s.result)
}

// flushGraph reports whether it came to the end.
func (s *shard) flushGraph() bool {
	s.graph.Flush()
	if s.graph.Yielded() {
		return false
	}
	config := &s.engine.config
	if config.sender != nil {
		config.sender.Flush()
	}
	if config.isQuery() || config.sender != nil { // For a sender, this change is what brings a commit about.
		s.output.flushes++
	}
	return true
}

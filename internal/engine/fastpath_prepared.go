package engine

import (
	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/windowing"
)

// PreparedRows have been through their table's operator.Prefix.
type PreparedRows struct {
	Times []int64
	// Bounds has where the first row's handoffs start, and then where those of each row end.
	Bounds   []int
	Handoffs []operator.Handoff
}

// Of gives the handoffs of the rows from one index up to another.
func (r *PreparedRows) Of(from, to int) []operator.Handoff {
	return r.Handoffs[r.Bounds[from]:r.Bounds[to]]
}

// processPrepared is AddPacked for prepared rows. Unlike packed events they may emit,
// and it stops after one whose results were cut short.
func (s *shard) processPrepared(events *Packed, from int, latest int64) (next int) {
	t, rows := &s.tables[events.Table], &events.Prepared
	earliest := t.tracker.Watermark()
	if !s.engine.isInRange(earliest) || !s.engine.isInRange(latest) {
		return from
	}
	order := appendSourceOrder(s.row.Order[:0], events.Table, events.Source)
	for next = from; next < len(rows.Times); next++ {
		if next%PrefetchEvents == 0 && s.graph.Expects() {
			s.graph.Expect(events.Table, rows.Of(next, min(next+PrefetchEvents, len(rows.Times))))
			s.graph.PrefetchExpected()
		}
		if at := rows.Times[next]; at < earliest || at > latest {
			return next
		}
		handoffs := rows.Of(next, next+1)
		if len(handoffs) == 0 {
			continue
		}
		s.row.Order = appendPosition(order, t.rows+int64(next-from))
		switch s.graph.ProcessHandoffs(events.Table, handoffs, s.row.Order).Outcome {
		case windowing.Refused, windowing.Late: // It has changed nothing, so Apply can take it again and say why.
			return next
		case windowing.PartlyLate:
			s.engine.ledger.PartlyLate++
		case windowing.Counted:
		}
		if s.graph.Yielded() {
			s.schedule()
			return next + 1
		}
	}
	return next
}

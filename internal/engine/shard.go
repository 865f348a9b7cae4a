package engine

import (
	"iter"
	"time"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// shard is a watermark for each table, and everything that they close.
type shard struct {
	engine *Engine
	name   string
	tables []table
	graph  *operator.Graph
	// retainer and packer are nil unless the graph has such an operator. A packer is the first to keep any event.
	retainer operator.Retainer
	packer   operator.Packer
	row      operator.Row
	result   Result
	output   rowOutput

	// advanced is each table's watermark as the graph was given it, and ticked the idle clock that the trackers have.
	advanced []int64
	ticked   time.Duration
	// idleFlushed is set once an idle source has been flushed.
	idleFlushed bool
	// hasEmitted is set once the firing under way has given a result.
	hasEmitted bool

	pending pendingWork
	// counted is the shard's part of budget.counted.
	counted int64

	bounds
	storedBounds       bounds
	changed, forgotten bool
}

// bounds keep a source that returns after it was forgotten from reusing a window's id.
type bounds struct {
	// notBefore is the time before which events are late.
	notBefore int64
	// reach is the latest end that the shard has emitted.
	reach int64
}

func (e *Engine) newShard(name string) *shard {
	start := bounds{watermark.None, watermark.None}
	s := &shard{engine: e, name: name, bounds: start, storedBounds: start}
	for i := range e.tables {
		policy := &e.tables[i]
		s.tables = append(s.tables, table{tablePolicy: policy, tracker: watermark.NewTracker(&policy.watermark), ids: seenIDs{durable: e.durable}})
		s.advanced = append(s.advanced, watermark.None)
	}
	s.result.Source, s.result.Origin = name, s.origin()
	s.graph = operator.NewGraph(e.plan, len(s.tables), operator.Owner{
		Result: s.emit, Failed: s.emitFailedRow, Durable: e.durable, Room: s.room, ShouldYield: e.shouldYield,
	})
	for retainer := range operatorsThatAre[operator.Retainer](s) {
		s.retainer = retainer
	}
	if node, found := e.plan.Packed(); found || len(e.plan) == 1 {
		s.packer, _ = s.graph.Operator(node).(operator.Packer)
	}
	e.shards[name] = s
	return s
}

func (s *shard) emit(row *operator.Row) {
	if row.Result == nil {
		s.emitRow(row)
		return
	}
	s.result.Result, s.result.Watermark = row.Result, s.lowestWatermark()
	s.result.CompleteUntil, s.hasEmitted = s.completeUntilAt(row.Result.Window), true
	s.reach = max(s.reach, s.result.End)
	s.engine.ledger.Results[s.result.Timing]++
	s.engine.emit(&s.result)
}

// operatorsThatAre yields the operators of a shard that have an optional interface.
func operatorsThatAre[T any](s *shard) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, running := range s.graph.Operators() {
			if found, ok := running.Operator.(T); ok && !yield(found) {
				return
			}
		}
	}
}

// apply takes a readable event through dedupe, the graph and the watermark.
func (s *shard) apply(event *Event, arrival int64, verdict *Verdict) {
	e, t := s.engine, &s.tables[event.Table]
	if s.ticked != e.clock.Idle {
		s.tick()
	}
	if e.Busy() { // The event must meet the state that a whole firing leaves.
		e.finish()
	}
	verdict.Watermark = t.tracker.Watermark()
	if len(event.ID) > 0 && t.ids.has(event.ID) {
		verdict.Outcome = Duplicate
		return
	}
	s.markChanged()
	s.idleFlushed = false

	fate := operator.Fate{Outcome: windowing.Counted}
	switch {
	case event.Filtered:
		verdict.Outcome = Filtered
	case e.config.sender != nil:
		fate, verdict.sent = s.send(t, event)
	default:
		fate = s.process(t, event)
	}
	switch fate.Outcome {
	case windowing.Refused:
		verdict.Outcome, verdict.Err = Rejected, fate.Err
	case windowing.Late:
		verdict.Outcome = Late
	case windowing.PartlyLate:
		verdict.PartlyLate = true
		e.ledger.PartlyLate++
	case windowing.Counted:
	}
	if len(event.ID) > 0 && fate.Err == nil && e.config.sender == nil {
		s.rememberID(&t.ids, event, fate.Outcome == windowing.Late)
	}
	if e.config.ProcessingTime || t.Untimed || fate.Invalid || e.config.isReceiver() {
		return
	}

	// Even an event refused for a limit moves the watermark, or a full engine would never drain.
	verdict.Lateness = t.tracker.Observe(event.Source, event.Time, arrival)
	if event.HasDeclared {
		t.tracker.Declare(event.Source, event.Declared, arrival)
	}
	e.ledger.Lateness.add(verdict.Lateness)
	if event.Time > arrival && e.config.Watermark.GuardFuture && verdict.Outcome == Counted {
		e.ledger.Future++
	}
	s.advance()
}

func (s *shard) process(t *table, event *Event) operator.Fate {
	if !s.reserveID(event) {
		return operator.Fate{Outcome: windowing.Refused, Err: operator.ErrNoRoom}
	}
	if event.Time < s.notBefore || t.isBehind(event) {
		return operator.Fate{Outcome: windowing.Late}
	}
	var fate operator.Fate
	if s.engine.config.isQuery() {
		fate = s.processRow(t, event)
	} else {
		s.row.Event = &event.Event
		fate = s.graph.Process(event.Table, &s.row)
	}
	if s.graph.Yielded() {
		s.schedule()
	}
	return fate
}

// advance lets the graph catch up with the trackers.
func (s *shard) advance() {
	if len(s.tables) > 1 && s.engine.config.Watermark.IdleTimeout != 0 {
		s.raiseIdleTables()
	}
	moved := false
	for i := range s.tables {
		t := &s.tables[i]
		now := t.tracker.Watermark()
		if now == s.advanced[i] {
			continue
		}
		s.advanced[i], moved = now, true
		if len(t.ids.byID) > 0 {
			s.expireIDs(&t.ids, s.horizonAt(now))
		}
	}
	if moved {
		s.schedule()
	}
}

func (s *shard) raise(watermark int64) {
	for i := range s.tables {
		s.tables[i].tracker.Raise(watermark)
	}
	s.advance()
}

func (s *shard) flush() {
	s.pending.flush = true
	s.schedule()
}

func (s *shard) markChanged() {
	if !s.changed && s.engine.durable {
		s.changed, s.engine.changed = true, append(s.engine.changed, s)
	}
}

package engine

import (
	"iter"
	"time"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// shard is one watermark, and everything that it closes.
type shard struct {
	engine  *Engine
	name    string
	tracker *watermark.Tracker
	graph   *operator.Graph
	ids     seenIDs
	// retainer and packer are nil unless the graph has such an operator. A packer is its only one.
	retainer operator.Retainer
	packer   operator.Packer
	row      operator.Row

	// advanced is the watermark that the graph was given, and ticked the idle clock that the tracker has.
	advanced int64
	ticked   time.Duration
	// idleFlushed is set once an idle source has been flushed.
	idleFlushed bool

	pending pendingWork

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
	s := &shard{
		engine: e, name: name, tracker: watermark.NewTracker(&e.config.Watermark),
		ids: seenIDs{durable: e.durable}, advanced: watermark.None, bounds: start, storedBounds: start,
	}
	result := Result{Source: name}
	emit := func(row *operator.Row) {
		result.Result, result.Watermark = row.Result, s.tracker.Watermark()
		s.reach = max(s.reach, result.End)
		e.ledger.Results[result.Timing]++
		e.emit(&result)
	}
	s.graph = operator.NewGraph(e.plan, 1, operator.Owner{Result: emit, Durable: e.durable, ShouldYield: e.shouldYield})
	for retainer := range operatorsThatAre[operator.Retainer](s) {
		s.retainer = retainer
	}
	for packer := range operatorsThatAre[operator.Packer](s) {
		if len(e.plan) == 1 {
			s.packer = packer
		}
	}
	e.shards[name] = s
	return s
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
	e := s.engine
	if s.ticked != e.clock.Idle {
		s.tick()
	}
	if e.Busy() { // The event must meet the state that a whole firing leaves.
		e.finish()
	}
	verdict.Watermark = s.tracker.Watermark()
	if len(event.ID) > 0 && s.ids.has(event.ID) {
		verdict.Outcome = Duplicate
		return
	}
	s.markChanged()
	s.idleFlushed = false

	fate := operator.Fate{Outcome: windowing.Late}
	if event.Time >= s.notBefore {
		s.row.Event = &event.Event
		fate = s.graph.Process(0, &s.row)
		if s.graph.Yielded() {
			s.schedule()
		}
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
	if len(event.ID) > 0 && fate.Err == nil {
		s.rememberID(event, fate.Outcome == windowing.Late)
	}
	if e.config.ProcessingTime || fate.Invalid {
		return
	}

	// Even an event refused for a limit moves the watermark, or a full engine would never drain.
	verdict.Lateness = s.tracker.Observe(event.Source, event.Time, arrival)
	if event.HasDeclared {
		s.tracker.Declare(event.Source, event.Declared, arrival)
	}
	e.ledger.Lateness.add(verdict.Lateness)
	if event.Time > arrival && e.config.Watermark.GuardFuture && verdict.Outcome == Counted {
		e.ledger.Future++
	}
	s.advance()
}

// advance lets the graph catch up with the tracker.
func (s *shard) advance() {
	if now := s.tracker.Watermark(); now != s.advanced {
		s.advanceTo(now)
	}
}

func (s *shard) advanceTo(now int64) {
	s.advanced = now
	if len(s.ids.byID) > 0 {
		s.expireIDs(s.horizonAt(now))
	}
	s.schedule()
}

func (s *shard) tick() {
	config, clock := &s.engine.config, s.engine.clock
	s.ticked = clock.Idle
	s.tracker.Tick(clock.Idle)
	if config.ProcessingTime {
		s.tracker.Raise(clock.Wall)
	}
	s.advance()
	// Nothing else will close the windows of an idle source that has its own watermark.
	if _, idle := s.tracker.Count(); idle > 0 && config.PerSource && !config.Watermark.AdvanceWhenIdle && !s.idleFlushed {
		s.idleFlushed = true
		s.flush()
	}
}

// silence is how long a source with its own shard has been silent of its own accord.
func (s *shard) silence() time.Duration {
	if source, heard := s.tracker.Source([]byte(s.name)); heard {
		return source.Silent
	}
	return s.tracker.Silence()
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

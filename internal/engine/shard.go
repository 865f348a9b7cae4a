package engine

import (
	"time"

	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// shard is one watermark, and everything that it closes.
type shard struct {
	engine  *Engine
	name    string
	tracker *watermark.Tracker
	windows *windowing.Windows
	ids     seenIDs
	emit    func(*windowing.Result)

	// advanced is the watermark that the windows have seen, and ticked the idle clock that the tracker has.
	advanced int64
	ticked   time.Duration
	// resting is set once an idle source has been flushed.
	resting bool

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
		engine: e, name: name, tracker: watermark.NewTracker(&e.config.Watermark), windows: e.plan.NewWindows(),
		ids: seenIDs{durable: e.durable}, advanced: watermark.None, bounds: start, storedBounds: start,
	}
	if e.durable {
		s.windows.TrackChanges()
	}
	result := Result{Source: name}
	s.emit = func(r *windowing.Result) {
		result.Result, result.Watermark = r, s.tracker.Watermark()
		s.reach = max(s.reach, r.End)
		e.ledger.Results[r.Timing]++
		e.emit(&result)
	}
	e.shards[name] = s
	return s
}

// apply takes a readable event through dedupe, its windows and the watermark.
func (s *shard) apply(event *Event, arrival int64, verdict *Verdict) {
	e := s.engine
	if s.ticked != e.clock.Idle {
		s.tick()
	}
	verdict.Watermark = s.tracker.Watermark()
	if len(event.ID) > 0 && s.ids.has(event.ID) {
		verdict.Outcome = Duplicate
		return
	}
	s.markChanged()
	s.resting = false

	outcome, err := windowing.Late, error(nil)
	if event.Time >= s.notBefore {
		outcome, err = s.windows.Add(&event.Event, s.emit)
	}
	switch outcome {
	case windowing.Refused:
		verdict.Outcome, verdict.Err = Rejected, e.explainRefusal(err)
	case windowing.Late:
		verdict.Outcome = Late
	case windowing.PartlyLate:
		verdict.PartlyLate = true
		e.ledger.PartlyLate++
	case windowing.Counted:
	}
	if len(event.ID) > 0 && err == nil {
		s.rememberID(event, outcome == windowing.Late)
	}
	if e.config.ProcessingTime {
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

// advance lets the windows catch up with the tracker.
func (s *shard) advance() {
	if now := s.tracker.Watermark(); now != s.advanced {
		s.advanceTo(now)
	}
}

func (s *shard) advanceTo(now int64) {
	s.advanced = now
	s.markChanged()
	if len(s.ids.byID) > 0 {
		s.expireIDs(s.windows.HorizonAt(now))
	}
	s.windows.Advance(now, s.emit)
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
	if _, idle := s.tracker.Count(); idle > 0 && config.PerSource && !config.Watermark.AdvanceWhenIdle && !s.resting {
		s.resting = true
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
	s.markChanged()
	s.windows.Flush(s.emit)
}

func (s *shard) markChanged() {
	if !s.changed && s.engine.durable {
		s.changed, s.engine.changed = true, append(s.engine.changed, s)
	}
}

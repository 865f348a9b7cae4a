// Package engine joins dedupe, the watermark, the windows and the ledger. It has
// no clock and does no I/O: time is passed in, and results go to a function.
//
// There is one shard, or one for each source. Each event takes the steps of
// [Engine.Apply] in order, so the same events always give the same results.
package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// Clock is the time outside the engine.
type Clock struct {
	// Wall is in Unix nanoseconds.
	Wall int64
	// Idle starts at zero, and stops while we are the reason that sources are silent.
	Idle time.Duration
}

// Outcome is the line of the ledger that an event is booked on.
type Outcome uint8

// The outcomes.
const (
	Counted Outcome = iota
	Late
	Rejected
	Duplicate
)

// String is the outcome's name in metrics and metadata.
func (o Outcome) String() string { return [...]string{"counted", "late", "rejected", "duplicate"}[o] }

// Verdict is what became of one event.
type Verdict struct {
	Outcome Outcome
	// PartlyLate marks a counted event that missed some of its windows.
	PartlyLate bool
	// Watermark is the one that the event met, or watermark.None.
	Watermark int64
	// Lateness is how far the event was behind the newest stamp of its source.
	Lateness time.Duration
	// Err is the cause of a rejection.
	Err error
}

// Result is a window's result, and where it came from. It is borrowed for the call.
type Result struct {
	*windowing.Result
	// Source is canonical JSON, and empty unless each source has its own windows.
	Source string
	// Watermark is the one at emission, or watermark.None.
	Watermark int64
}

// Engine is for one goroutine at a time.
type Engine struct {
	config  Config
	plan    *windowing.Plan
	emit    func(*Result)
	clock   Clock
	ledger  Ledger
	verdict Verdict

	shards map[string]*shard
	// latest spares a lookup. Without PerSource it is the only shard.
	latest  *shard
	offsets offsets
	floors  floors

	durable, restored bool
	changed           []*shard
	storedFloors      floors
}

// floors are what a shard that does not exist yet will start from.
type floors struct {
	// cutoff is the highest time given to RaiseWatermark.
	cutoff int64
	// forgotten is the latest end of a window that was dropped with its source.
	forgotten int64
}

// New starts an empty engine. A durable one takes Restore and gives Changes.
func New(config Config, durable bool, emit func(*Result)) (*Engine, error) {
	plan, err := windowing.NewPlan(config.Windows)
	if err != nil {
		return nil, err
	}
	start := floors{watermark.None, watermark.None}
	return &Engine{
		config: config, plan: plan, emit: emit, durable: durable,
		shards: map[string]*shard{}, floors: start, storedFloors: start,
	}, nil
}

// Apply books one event, and emits the results that it causes. The verdict is valid until the next call.
func (e *Engine) Apply(event *Event) *Verdict {
	e.verdict = Verdict{}
	e.judge(event)
	e.ledger.Events[e.verdict.Outcome]++
	return &e.verdict
}

func (e *Engine) judge(event *Event) {
	// A position counts once whatever became of it, so it is looked at before the event is.
	if event.HasOffset {
		if seen, err := e.offsets.see(event, e.config.MaxSources, &e.ledger); err != nil {
			e.turnAway(event, Rejected, err)
			return
		} else if seen {
			e.turnAway(event, Duplicate, nil)
			return
		}
	}
	arrival := e.clock.Wall
	if event.HasArrival {
		arrival = event.Arrival
	}
	if err := e.check(event, arrival); err != nil {
		e.turnAway(event, Rejected, err)
		return
	}
	s := e.shardOf(event.Source)
	if e.config.ProcessingTime {
		s.tick()
		event.Time = s.tracker.Watermark()
	}
	s.apply(event, arrival, &e.verdict)
}

// check finds what rejects an event before it has changed anything.
func (e *Engine) check(event *Event, arrival int64) error {
	guard := &e.config.Watermark
	switch {
	case event.Err != nil:
		return event.Err
	case e.config.ProcessingTime:
		return nil
	case guard.TooFarAhead(event.Time, arrival):
		return tooFarAhead("timestamp_mapping", event.Time, arrival, guard.MaxFutureSkew)
	case event.HasDeclared && guard.TooFarAhead(event.Declared, arrival):
		return tooFarAhead("watermark.mapping", event.Declared, arrival, guard.MaxFutureSkew)
	case !e.plan.InRange(event.Time):
		return fmt.Errorf("timestamp_mapping: %s: %w", FormatTime(event.Time), windowing.ErrOutOfRange)
	case len(event.Source) > 0 && e.isOneSourceTooMany(event.Source):
		return fmt.Errorf("watermark.source_mapping: %s would be one source more than limits.max_sources (%d): raise it, or map fewer sources", event.Source, e.config.MaxSources)
	}
	return nil
}

func tooFarAhead(field string, stamp, arrival int64, skew time.Duration) error {
	return fmt.Errorf("%s: %s is ahead of its arrival at %s by more than watermark.max_future_skew (%s): fix the sender's clock or the timestamp_format, or raise that setting",
		field, FormatTime(stamp), FormatTime(arrival), skew)
}

func (e *Engine) isOneSourceTooMany(source []byte) bool {
	limit := e.config.MaxSources
	if e.config.PerSource || e.latest == nil {
		return limit != 0 && len(e.shards) >= limit && e.shards[string(source)] == nil
	}
	if count, _ := e.latest.tracker.Count(); limit == 0 || count < limit {
		return false
	}
	_, known := e.latest.tracker.Source(source)
	return !known
}

func (e *Engine) turnAway(event *Event, outcome Outcome, err error) {
	e.verdict = Verdict{Outcome: outcome, Watermark: e.watermarkOf(event), Err: err}
}

// explainRefusal names the setting behind an error of windowing.
func (e *Engine) explainRefusal(err error) error {
	var value *windowing.ValueError
	switch {
	case errors.Is(err, windowing.ErrTooManyCells):
		return fmt.Errorf("limits.max_open_windows: %w: raise the limit, or use fewer keys or a shorter delay", err)
	case !errors.As(err, &value):
		return err
	case errors.Is(err, windowing.ErrTooManyValues):
		return fmt.Errorf("aggregates.%s: %w: raise limits.max_values, or use approx_distinct_count", e.config.Names[value.Aggregate], value.Err)
	}
	return fmt.Errorf("aggregates.%s: %w", e.config.Names[value.Aggregate], value.Err)
}

func (e *Engine) shardName(source []byte) []byte {
	if e.config.PerSource {
		return source
	}
	return nil
}

func (e *Engine) watermarkOf(event *Event) int64 {
	if s := e.shards[string(e.shardName(event.Source))]; s != nil {
		return s.tracker.Watermark()
	}
	return watermark.None
}

func (e *Engine) shardOf(source []byte) *shard {
	name := e.shardName(source)
	if e.latest == nil || e.latest.name != string(name) {
		if e.latest = e.shards[string(name)]; e.latest == nil {
			e.latest = e.newShard(string(name))
			e.latest.notBefore = e.floors.forgotten
			e.latest.tracker.Raise(e.floors.cutoff)
			e.latest.advance()
		}
	}
	return e.latest
}

// SetClock sets the time for the events that follow. It is cheap enough for each of them.
func (e *Engine) SetClock(clock Clock) { e.clock = clock }

// Tick sets the time, and runs the timers of every shard.
func (e *Engine) Tick(clock Clock) {
	e.clock = clock
	for _, s := range e.shards {
		s.tick()
		if e.config.ForgetAfter != 0 && s.silence() >= e.config.ForgetAfter {
			e.forget(s)
		}
	}
}

func (e *Engine) forget(s *shard) {
	s.flush()
	e.floors.forgotten = max(e.floors.forgotten, s.reach)
	s.windows.Clear()
	s.forgotten = true
	delete(e.shards, s.name)
	e.latest = nil
}

// Await makes the watermark wait for a source, whether or not it has spoken,
// and restarts its idle time.
func (e *Engine) Await(source []byte) {
	s := e.shardOf(source)
	if sources, _ := s.tracker.Count(); sources == 0 {
		s.tick() // Starts a new shard's clock.
	}
	s.tracker.Await(source)
	s.resting = false
}

// Flush emits every window that has something unreported.
func (e *Engine) Flush() {
	for _, s := range e.sortedShards() {
		s.flush()
	}
}

// RaiseWatermark moves every watermark up to t, also those of sources still to come.
func (e *Engine) RaiseWatermark(t int64) {
	if !e.config.PerSource {
		e.shardOf(nil)
	}
	e.floors.cutoff = max(e.floors.cutoff, t)
	for _, s := range e.sortedShards() {
		s.tracker.Raise(t)
		s.advance()
	}
}

func (e *Engine) sortedShards() []*shard {
	shards := make([]*shard, 0, len(e.shards))
	for _, name := range slices.Sorted(maps.Keys(e.shards)) {
		shards = append(shards, e.shards[name])
	}
	return shards
}

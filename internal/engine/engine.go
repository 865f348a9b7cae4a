// Package engine puts dedupe, watermarks and the ledger around a graph of operators.
// It has no clock and does no I/O: time is passed in, and results go to a function.
//
// There is one shard, or one for each source. Each event takes the steps of
// [Engine.Apply] in order, so the same events always give the same results.
package engine

import (
	"fmt"
	"time"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/observe/printable"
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
	Filtered
)

// String is the outcome's name in metrics and metadata.
func (o Outcome) String() string {
	return [...]string{"counted", "late", "rejected", "duplicate", "filtered"}[o]
}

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
	// sent marks an event that a receiver will book.
	sent bool
}

// Result is a window's result or a query's row, and where it came from. It is borrowed for the call.
type Result struct {
	// Result has only its Timing if there is a Row.
	*windowing.Result
	Row *Row
	// Source is canonical JSON, and empty unless each source has its own windows.
	Source string
	// Watermark is the one at emission, or watermark.None.
	Watermark int64
	// CompleteUntil is a time that neither this result nor a later one of its Origin
	// is before, or watermark.None. See complete_until.go.
	CompleteUntil int64
	// Origin is the Source, or a receiver's key partition.
	Origin string
}

// Engine is for one goroutine at a time.
type Engine struct {
	config  Config
	plan    operator.Plan
	tables  []tablePolicy
	emit    func(*Result)
	fired   func(completeUntil int64)
	clock   Clock
	ledger  Ledger
	verdict Verdict
	// rowWriter is nil unless the results are rows that need their JSON.
	rowWriter *expr.ObjectWriter
	// prefetched is room for Prefetch.
	prefetched []*windowing.Event

	shards map[string]*shard
	// latest spares a lookup. Without PerSource it is the only shard.
	latest  *shard
	offsets offsets
	floors  floors
	budget  budget

	// pieceIsFull is nil unless firings are cut into pieces, and unfinished queues the shards that were cut short.
	pieceIsFull func() bool
	unfinished  []*shard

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
	plan, err := config.plan()
	if err != nil {
		return nil, err
	}
	start := floors{watermark.None, watermark.None}
	e := &Engine{
		config: config, plan: plan, tables: config.tablePolicies(), emit: emit, durable: durable,
		shards: map[string]*shard{}, floors: start, storedFloors: start,
	}
	if newWriter := plan[len(plan)-1].NewJSONWriter; newWriter != nil && !config.OmitsRowJSON {
		e.rowWriter = newWriter()
	}
	return e, nil
}

// Apply books one event, and emits the results that it causes. The verdict is valid until the next call.
func (e *Engine) Apply(event *Event) *Verdict {
	if e.Busy() {
		e.finish()
	}
	e.verdict = Verdict{}
	e.classify(event)
	e.budget.reserved = 0
	if !e.verdict.sent {
		e.ledger.Events[e.verdict.Outcome]++
	}
	return &e.verdict
}

func (e *Engine) classify(event *Event) {
	// A position counts once whatever became of it, so it is looked at before the event is.
	if event.HasOffset {
		seen, err := e.offsets.see(event, e.config.MaxSources, &e.ledger)
		if err != nil {
			e.refuse(event, Rejected, err)
			return
		}
		if seen {
			e.refuse(event, Duplicate, nil)
			return
		}
	}
	if event.Unread && event.Err == nil {
		return
	}
	arrival := e.clock.Wall
	if event.HasArrival {
		arrival = event.Arrival
	}
	if err := e.check(event, arrival); err != nil {
		e.refuse(event, Rejected, err)
		return
	}
	s := e.shardOf(event.Source)
	if e.config.ProcessingTime {
		s.tick()
		event.Time = s.lowestWatermark()
	}
	s.apply(event, arrival, &e.verdict)
	s.recount()
}

// check finds what rejects an event before it has changed anything.
func (e *Engine) check(event *Event, arrival int64) error {
	guard := &e.config.Watermark
	switch {
	case event.Err != nil:
		return event.Err
	case e.config.ProcessingTime || e.tables[event.Table].Untimed:
		return nil
	case guard.TooFarAhead(event.Time, arrival):
		return e.tooFarAhead(e.timeField(event), event.Time, arrival, guard.MaxFutureSkew)
	case event.HasDeclared && guard.TooFarAhead(event.Declared, arrival):
		return e.tooFarAhead("watermark.mapping", event.Declared, arrival, guard.MaxFutureSkew)
	case !e.isInRange(event.Time):
		return fmt.Errorf("%s: %s: %w", e.timeField(event), FormatTime(event.Time), windowing.ErrOutOfRange)
	case len(event.Source) > 0 && e.isOneSourceTooMany(event.Table, event.Source):
		return fmt.Errorf("watermark.source_mapping: %s would be one source more than limits.max_sources (%d): raise it, or map fewer sources", event.Source, e.config.MaxSources)
	case len(event.Source) > 0 && e.config.MaxStateBytes != 0 && !e.reserveSource(event):
		return operator.ErrNoRoom
	}
	return nil
}

// timeField names where an event's time came from.
func (e *Engine) timeField(event *Event) string {
	if name := e.tables[event.Table].Name; name != "" {
		return "the time of table " + name
	}
	return "timestamp_mapping"
}

func (e *Engine) isInRange(t int64) bool {
	for i := range e.plan {
		if inRange := e.plan[i].InRange; inRange != nil && !inRange(t) {
			return false
		}
	}
	return true
}

func (e *Engine) tooFarAhead(field string, stamp, arrival int64, skew time.Duration) error {
	reading := "the timestamp_format"
	if e.config.isQuery() {
		reading = "how the table reads its time"
	}
	return fmt.Errorf("%s: %s is ahead of its arrival at %s by more than watermark.max_future_skew (%s): fix the sender's clock or %s, or raise that setting",
		field, FormatTime(stamp), FormatTime(arrival), printable.Duration(skew), reading)
}

func (e *Engine) isOneSourceTooMany(table int, source []byte) bool {
	limit := e.config.MaxSources
	if e.config.PerSource || e.latest == nil {
		return limit != 0 && len(e.shards) >= limit && e.shards[string(source)] == nil
	}
	tracker := e.latest.tables[table].tracker
	if count, _ := tracker.Count(); limit == 0 || count < limit {
		return false
	}
	_, known := tracker.Source(source)
	return !known
}

func (e *Engine) refuse(event *Event, outcome Outcome, err error) {
	e.verdict = Verdict{Outcome: outcome, Watermark: e.watermarkOf(event), Err: err}
}

func (e *Engine) shardName(source []byte) []byte {
	if e.config.PerSource {
		return source
	}
	return nil
}

func (e *Engine) watermarkOf(event *Event) int64 {
	if s := e.shards[string(e.shardName(event.Source))]; s != nil {
		return s.tables[event.Table].tracker.Watermark()
	}
	return watermark.None
}

func (e *Engine) shardOf(source []byte) *shard {
	name := e.shardName(source)
	if e.latest != nil && e.latest.name == string(name) {
		return e.latest
	}
	e.latest = e.shards[string(name)]
	if e.latest == nil {
		e.latest = e.newShard(string(name))
		e.latest.notBefore = e.floors.forgotten
		e.latest.raise(e.floors.cutoff)
	}
	return e.latest
}

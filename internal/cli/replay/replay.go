package replay

import (
	"math"
	"slices"
	"time"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/sql"
	"example.com/tidemark/windowing"
)

// Options describe one replay of an event log. The functions may be nil.
type Options struct {
	Settings engine.Config
	// Batch holds every window open until its last event has come, and lifts the limits.
	Batch bool
	// CountOnly leaves out the aggregates of the settings. AddCount adds a count after them.
	CountOnly, AddCount bool

	// Reach, unless zero, passes over most of the events that are further than that from the time Around.
	Reach  time.Duration
	Around int64

	// Keep chooses the events that take part.
	Keep func(*Event) bool
	// Restamp gives a readable event another time.
	Restamp func(*Event) int64
	// Before may change an event, or note it for the results that it causes.
	Before func(*Event)
	// After is told what became of an event and how many windows are open. It may end the replay with false.
	After func(event *Event, verdict *engine.Verdict, open int) bool
	Emit  func(*engine.Result)
}

// Replay takes the events through a new engine, and flushes it.
func (l *EventLog) Replay(options Options) (engine.Ledger, error) {
	settings := options.settings()
	if l.Query != nil && options.Batch {
		settings.Operators = func() (operator.Plan, error) { return l.Query.Plan(sql.Limits{}), nil }
	}
	if options.Emit == nil {
		options.Emit = func(*engine.Result) {}
	}
	e, err := engine.New(settings, false, options.Emit)
	if err != nil {
		return engine.Ledger{}, err
	}
	if l.AwaitsSources {
		for _, source := range l.Sources {
			e.Await(source.Name)
		}
	}

	clock := newArrivalClock(e, &settings, len(l.Sources))
	var verdict *engine.Verdict
	var valuesErr error
	apply := func(event *Event) bool {
		if options.Keep != nil && !options.Keep(event) {
			return true
		}
		if options.Restamp != nil && event.Err == nil {
			event.Time = options.Restamp(event)
		}
		if !options.CountOnly && l.Query == nil {
			event.Values, valuesErr = windowing.ReadValues(event.Values, event.values)
			if valuesErr != nil {
				return false
			}
		}
		if options.CountOnly || options.AddCount {
			event.Values = append(event.Values, windowing.Present())
		}
		if options.Before != nil {
			options.Before(event)
		}
		if clock.tickEvery != 0 && event.HasArrival {
			clock.arrive(event.Arrival)
		}
		verdict = e.Apply(&event.Event)
		return options.After == nil || options.After(event, verdict, e.OpenWindows())
	}

	safeWatermarks, err := l.earliestFrom(options.Restamp)
	if err != nil {
		return engine.Ledger{}, err
	}
	r, sinceRaised := blockReader{log: l}, 0
	for i, b := range l.blocks {
		for _, table := range b.endedTables {
			e.EndTable(table)
		}
		if options.Reach != 0 && (Between(b.latest, options.Around) > options.Reach || Between(options.Around, b.earliest) > options.Reach) {
			r.event.Index += int64(b.events)
			continue
		}
		// RaiseWatermark visits every source. Called for each block, it would make a file with many sources quadratic.
		if options.Batch && safeWatermarks[i] != math.MaxInt64 && sinceRaised >= len(l.Sources) {
			e.RaiseWatermark(safeWatermarks[i])
			sinceRaised = 0
		}
		sinceRaised += b.events
		if more, err := r.read(b, apply); err != nil {
			return engine.Ledger{}, err
		} else if !more {
			return e.Ledger(), valuesErr
		}
	}
	e.Flush()
	return e.Ledger(), nil
}

func (o *Options) settings() engine.Config {
	s := o.Settings
	if o.CountOnly {
		s.Names, s.Windows.Aggregates = nil, nil
	}
	if o.CountOnly || o.AddCount {
		s.Names = append(slices.Clip(s.Names), "events")
		s.Windows.Aggregates = append(slices.Clip(s.Windows.Aggregates), windowing.Aggregate{Type: "count"})
	}
	if o.Batch {
		// No source moves the watermark. Replay does, with its knowledge of what is to come.
		s.Watermark.ExpectedSources, s.Watermark.IdleTimeout, s.Watermark.AdvanceWhenIdle, s.Watermark.AdaptiveQuantile = math.MaxInt, 0, false, 0
		s.ForgetAfter, s.MaxSources, s.MaxStateBytes = 0, 0, 0
		w := &s.Windows
		w.AllowedLateness, w.EarlyEvery, w.Delta, w.OnExpiry, w.EmptyFor, w.MaxCells, w.MaxValues = 0, 0, false, false, 0, 0, 0
	}
	return s
}

// earliestFrom gives, for each block, the earliest stamp in it or after it: a watermark that is never wrong.
func (l *EventLog) earliestFrom(restamp func(*Event) int64) ([]int64, error) {
	safeWatermarks, earliest, r := make([]int64, len(l.blocks)), int64(math.MaxInt64), blockReader{log: l}
	for i, b := range slices.Backward(l.blocks) {
		if restamp == nil {
			earliest = min(earliest, b.earliest)
		} else if _, err := r.read(b, func(event *Event) bool {
			if event.Err == nil {
				earliest = min(earliest, restamp(event))
			}
			return true
		}); err != nil {
			return nil, err
		}
		safeWatermarks[i] = earliest
	}
	return safeWatermarks, nil
}

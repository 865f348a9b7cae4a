package replay

import (
	"math"
	"slices"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

// Run is one play of a tape. Its functions may be nil.
type Run struct {
	Settings engine.Config
	// Batch holds every window open until its last event has come, and lifts the limits.
	Batch bool
	// CountOnly leaves out the aggregates of the settings. Counting adds a count after them.
	CountOnly, Counting bool

	// Before may change an event, or note it for the results that it causes.
	Before func(*Event)
	// After is told what became of an event and how many windows are open. It may end the run with false.
	After func(event *Event, verdict *engine.Verdict, open int) bool
	Emit  func(*engine.Result)
}

// Play takes the events through a new engine, and flushes it.
func (t *Tape) Play(run Run) (engine.Ledger, error) {
	settings := run.settings()
	if run.Emit == nil {
		run.Emit = func(*engine.Result) {}
	}
	e, err := engine.New(settings, false, run.Emit)
	if err != nil {
		return engine.Ledger{}, err
	}
	if t.AwaitsSources {
		for _, source := range t.Sources {
			e.Await(source.Name)
		}
	}

	clock := newArrivalClock(e, &settings, len(t.Sources))
	var verdict *engine.Verdict
	var valuesErr error
	apply := func(event *Event) bool {
		if !run.CountOnly {
			if event.Values, valuesErr = windowing.ReadValues(event.Values, event.values); valuesErr != nil {
				return false
			}
		}
		if run.CountOnly || run.Counting {
			event.Values = append(event.Values, windowing.Present())
		}
		if run.Before != nil {
			run.Before(event)
		}
		if clock.tickEvery != 0 && event.HasArrival {
			clock.arrive(event.Arrival)
		}
		verdict = e.Apply(&event.Event)
		return run.After == nil || run.After(event, verdict, e.OpenWindows())
	}

	h, floors, sinceRaised := head{tape: t}, t.floors(), 0
	for i, b := range t.blocks {
		// Raising looks at every source, so it waits for as many events.
		if run.Batch && floors[i] != math.MaxInt64 && sinceRaised >= len(t.Sources) {
			e.RaiseWatermark(floors[i])
			sinceRaised = 0
		}
		sinceRaised += b.events
		if more, err := h.read(b, apply); err != nil {
			return engine.Ledger{}, err
		} else if !more {
			return e.Ledger(), valuesErr
		}
	}
	e.Flush()
	return e.Ledger(), nil
}

func (r *Run) settings() engine.Config {
	s := r.Settings
	if r.CountOnly {
		s.Names, s.Windows.Aggregates = nil, nil
	}
	if r.CountOnly || r.Counting {
		s.Names = append(slices.Clip(s.Names), "events")
		s.Windows.Aggregates = append(slices.Clip(s.Windows.Aggregates), windowing.Aggregate{Type: "count"})
	}
	if r.Batch {
		// No source moves the watermark. Play does, with its knowledge of what is to come.
		s.Watermark.ExpectedSources, s.Watermark.IdleTimeout, s.Watermark.AdvanceWhenIdle, s.Watermark.AdaptiveQuantile = math.MaxInt, 0, false, 0
		s.ForgetAfter, s.MaxSources = 0, 0
		w := &s.Windows
		w.AllowedLateness, w.EarlyEvery, w.Delta, w.OnExpiry, w.EmptyFor, w.MaxCells, w.MaxValues = 0, 0, false, false, 0, 0, 0
	}
	return s
}

// floors gives, for each block, the earliest stamp in it or after it: a watermark that is never wrong.
func (t *Tape) floors() []int64 {
	floors, earliest := make([]int64, len(t.blocks)), int64(math.MaxInt64)
	for i, b := range slices.Backward(t.blocks) {
		earliest = min(earliest, b.earliest)
		floors[i] = earliest
	}
	return floors
}

package engine_test

import (
	"cmp"
	"flag"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

const eventsPerSeed = 60

var modelSeeds = flag.Int("seeds", 800, "how many workloads to compare with the model")

func TestAgreesWithTheModel(t *testing.T) {
	var seen engine.Ledger
	ran := 0
	eachSeed(t, *modelSeeds, func(t *testing.T, w *workload) {
		r, m := newRig(t, w.config), newModel(w)
		restarts := w.oneIn(2)
		if r.inMemory = !restarts && w.oneIn(2); r.inMemory {
			r.open()
		}
		for step := range eventsPerSeed {
			switch w.IntN(40) {
			case 0:
				require.Equal(t, m.unreported(), r.Unreported(), "step %d", step)
				r.Flush()
				m.flush()
			case 1:
				to := w.now + int64(w.units(-10, 10))
				r.RaiseWatermark(to)
				m.raise(to)
			case 2:
				require.ElementsMatch(t, m.open(), openWindows(r), "step %d", step)
				require.Equal(t, m.cells(), r.OpenWindows(), "step %d", step)
				r.Explain() // It tidies the timers, which must change no result.
			default:
				event := w.next()
				event.unreadable, event.filtered = w.oneIn(30), w.oneIn(15)
				r.Prefetch([]engine.Event{*w.event(event), {}})
				require.Equal(t, m.apply(&event), r.Apply(w.event(event)).Outcome, "step %d: %+v", step, event)
			}
			requireSameResults(t, w, m.take(), r.take(), step)

			if w.oneIn(5) {
				r.commit()
			} else if restarts && w.oneIn(8) {
				if w.oneIn(4) {
					w.config.Windows.AllowedLateness = w.sometimes(1, 20)
					r.config = w.config
				}
				r.restart()
			}
		}
		end := w.now + int64(w.units(500, 500))
		r.RaiseWatermark(end)
		m.raise(end)
		requireSameResults(t, w, m.take(), r.take(), eventsPerSeed)
		requireNothingLeft(t, r)

		ledger := r.ledger()
		ledger.Lateness = engine.Histogram{}
		require.Equal(t, m.ledger, ledger)
		require.EqualValues(t, w.drawn, ledger.Received())
		seen.Add(&ledger)
		ran++
	})
	if ran == *modelSeeds {
		require.NotContains(t, slices.Concat(seen.Events[:], seen.Results[:], []int64{seen.PartlyLate}), int64(0), "the workloads must reach every outcome and timing")
	}
}

func requireSameResults(t *testing.T, w *workload, want, got []result, step int) {
	t.Helper()
	for i := range min(len(want), len(got)) {
		forgiveRounding(w.config.Windows.Aggregates, want[i].Values, got[i].Values)
	}
	require.Equal(t, want, got, "step %d", step)
}

func requireNothingLeft(t *testing.T, r *rig) {
	t.Helper()
	r.commit()
	require.Empty(t, r.store.under("wr"), "windows and elements")
	require.Empty(t, r.store.under("i"), "ids")
	require.Zero(t, r.OpenWindows())
	require.Zero(t, r.Operators()[0].Bytes)
}

type ownedWindow struct {
	source string
	windowing.OpenWindow
}

func openWindows(r *rig) (open []ownedWindow) {
	for source, window := range r.Open() {
		open = append(open, ownedWindow{source, window})
	}
	return open
}

func (m *model) open() (open []ownedWindow) {
	for _, s := range m.scopes {
		for _, p := range s.panes {
			if !p.expired && len(p.events) > 0 {
				open = append(open, ownedWindow{s.name, windowing.OpenWindow{Window: p.Window, Key: p.key, Events: int64(len(p.events)), Fired: p.fired}})
			}
		}
	}
	return open
}

func (m *model) unreported() (count int) {
	for _, s := range m.scopes {
		for _, p := range s.panes {
			count += min(len(p.unreported), 1)
		}
	}
	return count
}

func TestReopeningAfterEveryEventChangesNothing(t *testing.T) {
	eachSeed(t, 120, func(t *testing.T, w *workload) {
		policy := &w.config.Watermark
		policy.MaxJump, policy.AdaptiveQuantile = w.sometimes(3, 20), pick(w, 0, 0, 0.5, 0.9)
		declares := w.oneIn(3)
		policy.DeclaredOnly = declares && w.oneIn(2)
		if w.config.PerSource {
			w.config.ForgetAfter = time.Minute
		}
		w.config.MaxStateBytes = pick[int64](w, 0, 0, 3000, 8000)
		events := eventsPerSeed
		if policy.AdaptiveQuantile != 0 {
			events = 130 // The delay first adapts at 100.
		}
		unbroken, reopened := newRig(t, w.config), newRig(t, w.config)
		if w.oneIn(2) {
			unbroken.inMemory = true
			unbroken.open()
		}
		var clock engine.Clock
		for step := range events {
			event := w.event(w.next())
			event.Declared, event.HasDeclared = event.Time-int64(w.units(0, 5)), declares && w.oneIn(2)
			flushes, fallsSilent := w.oneIn(30), w.oneIn(30)
			if fallsSilent {
				clock.Idle += time.Minute
				unbroken.Tick(clock)
				reopened.Tick(engine.Clock{Idle: time.Minute})
			}
			require.Equal(t, unbroken.Apply(event), reopened.Apply(event), "step %d", step)
			if flushes {
				unbroken.Flush()
				reopened.Flush()
			}
			require.Equal(t, bySource(unbroken.take()), bySource(reopened.take()), "step %d", step)
			reopened.restart()
			require.Equal(t, unbroken.Gauges().StateBytes, reopened.Gauges().StateBytes, "step %d", step)
		}
		for _, r := range []*rig{unbroken, reopened} {
			r.RaiseWatermark(math.MaxInt64)
			requireNothingLeft(t, r)
		}
		require.Equal(t, unbroken.take(), reopened.take())
		require.Equal(t, unbroken.ledger(), reopened.ledger())
	})
}

// bySource hides the order in which a tick visits sources, which is not promised.
func bySource(results []result) []result {
	slices.SortStableFunc(results, func(a, b result) int { return cmp.Compare(a.Source, b.Source) })
	return results
}

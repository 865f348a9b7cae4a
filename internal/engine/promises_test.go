package engine_test

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/windowing"
)

type windowID struct {
	key string
	windowing.Window
}

// plainEvents turns off what could refuse an event, and draws events with distinct stamps, in order.
func (w *workload) plainEvents() []sample {
	w.sources, w.disorder, w.ids, w.offsets = 1, 0, false, false
	c := &w.config
	c.PerSource, c.Watermark.ExpectedSources, c.Windows.MaxCells, c.Windows.MaxValues = false, 0, 0, 0
	events := make([]sample, eventsPerSeed)
	for i := range events {
		events[i] = w.next()
	}
	slices.SortFunc(events, func(a, b sample) int { return cmp.Compare(a.time, b.time) })
	return slices.CompactFunc(events, func(a, b sample) bool { return a.time == b.time })
}

// shuffled holds each event back by up to disorder.
func (w *workload) shuffled(events []sample, disorder int64) []sample {
	arrival := map[int64]int64{}
	for _, event := range events {
		arrival[event.time] = event.time + w.Int64N(disorder+1)
	}
	return slices.SortedStableFunc(slices.Values(events), func(a, b sample) int { return cmp.Compare(arrival[a.time], arrival[b.time]) })
}

func (w *workload) runToTheEnd(t *testing.T, events []sample) []result {
	r := newRig(t, w.config)
	for _, event := range events {
		r.Apply(w.event(event))
		if w.oneIn(20) {
			r.Flush()
		}
	}
	r.RaiseWatermark(math.MaxInt64)
	return r.take()
}

// upsert is a sink that keeps each window's last result, and deletes what that replaces.
func upsert(results []result) map[windowID][]string {
	table := map[windowID][]string{}
	for _, r := range results {
		for _, replaced := range r.Replaces {
			delete(table, windowID{r.Key, replaced})
		}
		table[windowID{r.Key, r.Window}] = r.Values
	}
	return table
}

func TestAnyOrderWithinTheDelayGivesTheSameLastResults(t *testing.T) {
	eachSeed(t, 150, func(t *testing.T, w *workload) {
		events := w.plainEvents()
		w.config.Windows.Delta, w.config.Watermark.Delay = false, w.units(1, 20)
		inOrder := upsert(w.runToTheEnd(t, events))
		require.NotEmpty(t, inOrder)
		require.Equal(t, inOrder, upsert(w.runToTheEnd(t, w.shuffled(events, int64(w.config.Watermark.Delay)))))
	})
}

func TestDeltasAddUpToTheTotal(t *testing.T) {
	eachSeed(t, 150, func(t *testing.T, w *workload) {
		events := w.shuffled(w.plainEvents(), int64(w.units(0, 30)))
		w.config.Windows.Delta = false
		totals := upsert(w.runToTheEnd(t, events))

		// A session's deltas are booked under the ids that it had at the time.
		w.config.Windows.Delta = true
		booked := map[windowID][]result{}
		for _, delta := range w.runToTheEnd(t, events) {
			id := windowID{delta.Key, delta.Window}
			for _, replaced := range delta.Replaces {
				booked[id] = append(booked[id], booked[windowID{delta.Key, replaced}]...)
				delete(booked, windowID{delta.Key, replaced})
			}
			booked[id] = append(booked[id], delta)
		}
		require.Len(t, booked, len(totals))
		for id, values := range totals {
			for aggregate, name := range w.config.Names[:2] { // count and sum
				sum := new(big.Rat)
				for _, delta := range booked[id] {
					sum.Add(sum, orZero(delta.Values[aggregate]))
				}
				require.Equal(t, orZero(values[aggregate]).String(), sum.String(), "%s of %+v", name, id)
			}
		}
	})
}

func orZero(value string) *big.Rat { return cmp.Or(rational(value), new(big.Rat)) }

func TestAnUpsertingSinkEndsWithTheBatchAnswer(t *testing.T) {
	eachSeed(t, 150, func(t *testing.T, w *workload) {
		events, windows := w.plainEvents(), &w.config.Windows
		windows.Delta, windows.EmptyFor, windows.AllowedLateness = false, 0, w.units(1, 30)
		got := upsert(w.runToTheEnd(t, w.shuffled(events, int64(windows.AllowedLateness+w.config.Watermark.Delay))))

		want := map[windowID][]string{}
		for id, members := range w.groupAsABatch(events) {
			want[id] = aggregateAll(windows.Aggregates, members)
			require.Contains(t, got, id)
			forgiveRounding(windows.Aggregates, want[id], got[id])
		}
		require.Equal(t, want, got)
	})
}

// groupAsABatch is a GROUP BY over events in order of time.
func (w *workload) groupAsABatch(events []sample) map[windowID][]*sample {
	groups, latest := map[windowID][]*sample{}, map[string]windowID{}
	for i, event := range events {
		if w.config.Windows.Kind != windowing.Session {
			for _, window := range w.layout(event.time) {
				groups[windowID{event.key, window}] = append(groups[windowID{event.key, window}], &events[i])
			}
			continue
		}
		split := windowing.Window{Start: math.MinInt64, End: math.MaxInt64}
		if w.layout != nil {
			split = w.layout(event.time)[0]
		}
		id := windowID{event.key, windowing.Window{Start: event.time, End: min(event.time+int64(w.config.Windows.Gap), split.End)}}
		var members []*sample
		if previous, ok := latest[event.key]; ok && event.time <= previous.End && previous.Start >= split.Start {
			id.Start, members = previous.Start, groups[previous]
			delete(groups, previous)
		}
		groups[id], latest[event.key] = append(members, &events[i]), id
	}
	return groups
}

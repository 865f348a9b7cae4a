package windowing

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// describe spells everything that a result gives.
func describe(r *Result, aggregates []Aggregate) string {
	text := fmt.Appendf(nil, "%s %v %s %d %v", r.Key, r.Window, r.Timing, r.Revision, r.Replaces)
	for i, aggregate := range aggregates {
		text = r.AppendValue(append(text, ' '), i)
		if aggregate.Type == "distinct_count" && r.Revision%3 == 2 {
			var values []string
			for value := range r.Elements(i) {
				values = append(values, value)
			}
			slices.Sort(values)
			text = fmt.Append(text, values)
		}
	}
	return string(text)
}

func eventFor(aggregates []Aggregate, key string, at int64, value int) *Event {
	event := &Event{Time: at, Key: []byte(key)}
	for _, aggregate := range aggregates {
		if aggregate.Input() > InputNumber {
			event.Values = append(event.Values, JSON(strconv.AppendInt(nil, int64(value), 10)))
		} else {
			event.Values = append(event.Values, Number(NewDecimal(int64(value), 0)))
		}
	}
	return event
}

func drawOverlapping(random *rand.Rand) Config {
	sometimes := func(most int) time.Duration { return time.Duration(random.IntN(2) * (2 + random.IntN(most))) }
	config := Config{
		Kind: Sliding, Size: Period{Duration: time.Duration(3 + random.IntN(40))}, Slide: Period{Duration: 2},
		AllowedLateness: sometimes(30), EarlyEvery: sometimes(10), EmptyFor: sometimes(10),
		OnExpiry: random.IntN(3) == 0, Delta: random.IntN(5) == 0,
	}
	if random.IntN(3) == 0 {
		config.Kind, config.Step, config.Slide, config.Size.Duration = Cumulative, config.Slide, Period{}, config.Size.Duration*2
	}
	for range 1 + random.IntN(4) {
		types := []string{"sum", "min", "avg", "first", "last", "distinct_count", "top", "quantile", "approx_distinct_count", "collect"}
		aggregate := Aggregate{Type: types[random.IntN(len(types))]}
		switch aggregate.Type {
		case "top":
			aggregate.K = 1 + random.IntN(3)
		case "quantile":
			aggregate.Quantile = 0.5
		}
		config.Aggregates = append(config.Aggregates, aggregate)
	}
	return config
}

// The twin has no cursors and no summaries, and so merges every cell for every result.
func TestCursorsAndSummariesChangeNoResult(t *testing.T) {
	summaries := 0
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		config := drawOverlapping(random)
		quick, twin := newWindows(t, config), newWindows(t, config)
		twin.plan.usesCursors, twin.plan.usesSummaries = false, false
		both := func(do func(*Windows, func(*Result))) {
			var got, want []string
			do(quick, func(r *Result) { got = append(got, describe(r, config.Aggregates)) })
			do(twin, func(r *Result) { want = append(want, describe(r, config.Aggregates)) })
			require.Equal(t, want, got, "seed %d: %+v", seed, config)
		}
		now, values, disorder := int64(0), 2+random.IntN(100), 1+random.Int64N(50)
		for range 250 {
			switch random.IntN(100) {
			case 0:
				both((*Windows).Flush)
			case 1:
				now += random.Int64N(60)
			}
			now += random.Int64N(2)
			event := eventFor(config.Aggregates, strconv.Itoa(random.IntN(5)/4), now+3-random.Int64N(2)*random.Int64N(disorder), random.IntN(values))
			both(func(w *Windows, emit func(*Result)) {
				_, err := w.Add(event, emit)
				require.NoError(t, err)
				w.Advance(now, emit)
			})
			summaries += len(quick.summarised)
		}
		both(func(w *Windows, emit func(*Result)) { w.Advance(never, emit) })
		require.Len(t, quick.table.free, quick.table.size-1, "seed %d: every row but scratch is given back", seed)
	}
	require.Positive(t, summaries)
}

package windowing

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func newWindows(t testing.TB, config Config) *Windows {
	plan, err := NewPlan(config)
	require.NoError(t, err)
	windows := plan.NewWindows()
	windows.TrackChanges()
	return windows
}

// reopened restores a copy of windows that have not handed out changes before.
func reopened(t testing.TB, windows *Windows, config Config) (*Windows, error) {
	stored := map[string][]byte{}
	windows.Changes(func(key, value []byte) { stored[string(key)] = slices.Clone(value) })
	restored := newWindows(t, config)
	for _, key := range slices.Sorted(maps.Keys(stored)) {
		if err := restored.Restore([]byte(key), stored[key]); err != nil {
			return nil, err
		}
	}
	return restored, nil
}

// estimate gives each aggregate over values that are spread over some slices, stored, restored and then merged.
func estimate(t *testing.T, aggregates []Aggregate, slices, count int, value func(i int) Value) (estimates []float64) {
	config := Config{Kind: Cumulative, Size: Period{Duration: time.Duration(slices)}, Step: Period{Duration: 1}, Aggregates: aggregates}
	windows, event := newWindows(t, config), Event{Values: make([]Value, len(aggregates))}
	for i := range count {
		event.Time, event.Values[0] = int64(i%slices), value(i)
		for j := range event.Values {
			event.Values[j] = event.Values[0]
		}
		if _, err := windows.Add(&event, nil); err != nil {
			t.Fatal(err)
		}
	}
	windows, err := reopened(t, windows, config)
	require.NoError(t, err)
	windows.Flush(func(r *Result) {
		estimates = estimates[:0]
		for i := range aggregates {
			number, err := strconv.ParseFloat(string(r.AppendValue(nil, i)), 64)
			require.NoError(t, err)
			estimates = append(estimates, number)
		}
	})
	return estimates
}

func TestQuantilesOfAMillionValuesAreWithinOnePercent(t *testing.T) {
	random, units := rand.New(rand.NewPCG(1, 2)), make([]int64, 1_000_000)
	for i := range units {
		// A long tail, of which a tenth is negative and a tenth is zero.
		units[i] = int64(math.Exp(12+3*random.NormFloat64())) * min(random.Int64N(10)-1, 1)
	}
	sorted := slices.Sorted(slices.Values(units))
	var aggregates []Aggregate
	for _, quantile := range []float64{0.07, 0.15, 0.5, 0.99} {
		aggregates = append(aggregates, Aggregate{Type: "quantile", Quantile: quantile})
	}
	value := func(i int) Value { return Number(Decimal{units[i], &smallForms[3]}) }
	whole := estimate(t, aggregates, 1, len(units), value)
	for i, aggregate := range aggregates {
		want := float64(sorted[max(int(math.Round(aggregate.Quantile*1e6)), 1)-1]) / 1000
		require.InDelta(t, want, whole[i], math.Abs(want)/100, "quantile %v", aggregate.Quantile)
	}
	require.Equal(t, whole, estimate(t, aggregates, 20, len(units), value), "merging loses nothing")
}

func TestAQuantileIsTheNearestRank(t *testing.T) {
	// Values lie far enough apart for a neighbour to be out of tolerance.
	value := func(i int) Value { return Number(decimal(t, "1e"+strconv.Itoa(i+1))) }
	for percent := range 101 {
		got := estimate(t, []Aggregate{{Type: "quantile", Quantile: float64(percent) / 100}}, 2, 100, value)
		require.InEpsilon(t, math.Pow10(max(percent, 1)), got[0], 0.01)
	}
}

func TestApproxDistinctCountIsWithinThreeStandardErrors(t *testing.T) {
	aggregates := []Aggregate{{Type: "approx_distinct_count"}}
	for _, distinct := range []int{1, maxExactHashes, maxExactHashes + 1, 15_000, 50_000, 1_000_000} {
		var text []byte
		value := func(i int) Value {
			text = strconv.AppendInt(text[:0], int64(i%distinct), 10)
			return JSON(text)
		}
		count := distinct + distinct/4 + 19
		whole := estimate(t, aggregates, 1, count, value)
		require.InEpsilon(t, distinct, whole[0], 3*0.0081)
		if distinct <= maxExactHashes {
			require.Equal(t, distinct, int(whole[0]))
		}
		require.Equal(t, whole, estimate(t, aggregates, 19, count, value), "merging %d loses nothing", distinct)
	}
}

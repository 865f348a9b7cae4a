package engine_test

import (
	"fmt"
	"math"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

const second = int64(time.Second)

func numeric(windows windowing.Config) engine.Config {
	return configOf(windows, "count", "sum", "min", "max")
}

func newEngine(t testing.TB, config engine.Config, durable bool, emit func(*engine.Result)) *engine.Engine {
	e, err := engine.New(config, durable, emit)
	require.NoError(t, err)
	return e
}

func discardResult(*engine.Result) {}
func discardChange(_, _ []byte)    {}

func liveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // What a pool held outlives the first.
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// sendToKeys applies an event once for each of many keys.
func sendToKeys(e *engine.Engine, event *engine.Event, keys int) {
	for key := range keys {
		event.Key = strconv.AppendInt(event.Key[:0], int64(key), 10)
		e.Apply(event)
	}
}

func TestJoiningAnOpenWindowAllocatesNothing(t *testing.T) {
	cumulative := windowing.Config{Kind: windowing.Cumulative, Size: period(day), Step: period(time.Hour)}
	for _, windows := range []windowing.Config{tumbling(time.Hour), sliding(day, time.Hour), cumulative, session(time.Hour)} {
		for _, durable := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/durable=%t", windows.Kind, durable), func(t *testing.T) {
				windows.EarlyEvery = time.Minute
				config := configOf(windows, "count", "sum", "min", "max", "avg", "first", "last", "distinct_count", "approx_distinct_count", "top")
				config.Windows.Aggregates[len(config.Names)-1].K = 3
				config.Windows.MaxCells, config.Windows.MaxValues, config.MaxSources = 10, 10, 2
				e := newEngine(t, config, durable, discardResult)
				// Go keeps a copy of a short key on the stack, which would hide one.
				event := eventOf(&config, `"a key that is longer than thirty-two bytes"`, 0, "12.50")
				event.HasOffset = true
				sources := [][]byte{[]byte(`"the first of two sources, with a long name"`), []byte(`"the second of two sources, with a long name"`)}
				const runs, events = 10, 100
				require.Zero(t, testing.AllocsPerRun(runs, func() {
					for i := range events {
						event.Time, event.Offset, event.Source = event.Time+1000, event.Offset+1, sources[i%2]
						e.Apply(event)
					}
				}))
				require.EqualValues(t, (runs+1)*events, e.Ledger().Events[engine.Counted])
			})
		}
	}
}

// Three billion windows and early marks lie in the gap, so to visit each would also take minutes.
func TestAGapOfAHundredYearsCostsNoMoreThanOneOfAMinute(t *testing.T) {
	cumulative := windowing.Config{Kind: windowing.Cumulative, Size: period(4 * time.Second), Step: period(time.Second)}
	for _, windows := range []windowing.Config{tumbling(time.Second), sliding(5*time.Second, time.Second), cumulative} {
		windows.EmptyFor, windows.EarlyEvery, windows.AllowedLateness = 3*time.Second, time.Second, 2*time.Second
		cost := func(gap time.Duration) (results, writes int, allocations float64) {
			config := numeric(windows)
			allocations = testing.AllocsPerRun(5, func() {
				e := newEngine(t, config, true, func(*engine.Result) { results++ })
				for _, at := range []int64{0, int64(gap), int64(gap) + second} {
					e.Apply(eventOf(&config, "a", at, "1"))
					e.Changes(func(_, _ []byte) { writes++ })
				}
			})
			return results, writes, allocations
		}
		results, writes, allocations := cost(time.Minute)
		longResults, longWrites, longAllocations := cost(100 * 365 * day)
		require.Positive(t, results)
		require.Equal(t, results, longResults, windows.Kind)
		require.Equal(t, writes, longWrites, windows.Kind)
		require.InDelta(t, allocations, longAllocations, 10, "%s: larger numbers take longer buffers", windows.Kind)
	}
}

func TestABurstOfKeysLeavesNoMemoryBehind(t *testing.T) {
	for _, windows := range []windowing.Config{tumbling(10 * time.Second), session(10 * time.Second)} {
		for _, durable := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/durable=%t", windows.Kind, durable), func(t *testing.T) {
				config := numeric(windows)
				e, before := newEngine(t, config, durable, discardResult), liveBytes()
				commit := func() {
					if durable {
						e.Changes(discardChange)
					}
				}
				event := eventOf(&config, "", 0, "1")
				for key := range 50_000 {
					event.Key = strconv.AppendInt(event.Key[:0], int64(key), 10)
					event.ID = event.Key
					e.Apply(event)
				}
				commit()
				peak := liveBytes() - before
				for _, at := range []int64{20, 40, 60} {
					e.Apply(eventOf(&config, "a", at*second, "1"))
					commit()
				}
				require.Less(t, liveBytes()-before, peak/100)
				require.Equal(t, 1, e.OpenWindows())
			})
		}
	}
}

// The table renumbers its rows when it shrinks. Some of those that remain are stored, some changed, and some both.
func TestWhatOutlivesABurstIsStillStoredRight(t *testing.T) {
	deltas := sliding(20*time.Second, 10*time.Second)
	deltas.Delta, deltas.EmptyFor, deltas.AllowedLateness, deltas.EarlyEvery = true, 10*time.Second, 10*time.Second, 5*time.Second
	t.Run("records and elements", func(t *testing.T) { outliveABurst(t, configOf(deltas, "sum", "collect")) })
	t.Run("much overlap", func(t *testing.T) { outliveABurst(t, configOf(sliding(25*time.Second, 5*time.Second), "sum", "last")) })
}

func outliveABurst(t *testing.T, config engine.Config) {
	quiet, crowded := newRig(t, config), newRig(t, config)
	sendToKeys(crowded.Engine, eventOf(&config, "", 0, "1"), 17_000)
	crowded.commit()

	for at := int64(0); at < 150; at += 3 {
		for _, r := range []*rig{quiet, crowded} {
			r.Apply(eventOf(&config, fmt.Sprint("key", at%4), at*second, fmt.Sprint(at)))
			r.Apply(eventOf(&config, fmt.Sprint("rare", at%11), (at-12)*second, fmt.Sprint(at)))
		}
		if at == 90 {
			crowded.restart()
		} else if at%7 == 0 {
			crowded.commit()
		}
	}
	quiet.RaiseWatermark(math.MaxInt64)
	crowded.RaiseWatermark(math.MaxInt64)
	var survivors []result
	for _, r := range crowded.take() {
		if r.Key[0] > '9' {
			survivors = append(survivors, r)
		}
	}
	require.Equal(t, quiet.take(), survivors)
	requireNothingLeft(t, crowded)
}

func TestACommitWritesOnlyWhatChanged(t *testing.T) {
	config := configOf(tumbling(time.Hour), "distinct_count", "collect")
	e := newEngine(t, config, true, discardResult)
	sendToKeys(e, eventOf(&config, "", 0, "1"), 1000)
	for value := range 1000 {
		e.Apply(eventOf(&config, "a", 0, strconv.Itoa(value)))
	}
	e.Changes(discardChange)

	written := store{}
	e.Changes(written.write)
	require.Empty(t, written)
	e.Apply(eventOf(&config, "a", 0, `"new"`))
	e.Changes(written.write)
	require.Len(t, written.under("wr"), 3, "the cell, and an element of each aggregate")
}

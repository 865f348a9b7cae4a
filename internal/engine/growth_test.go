package engine_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

// job sends one key's events, and writes every result.
type job struct {
	config engine.Config
	// event gives the time and the value of each of n.
	event func(i, n int) (at time.Duration, value int)
}

func (j job) run(t testing.TB, n int) (results int) {
	var text, value []byte
	e := newEngine(t, j.config, false, func(r *engine.Result) { text, results = r.AppendValue(text[:0], 0), results+1 })
	event := eventOf(&j.config, "a", 0, "1")
	for i := range n {
		at, number := j.event(i, n)
		event.Time, value = int64(at), strconv.AppendInt(value[:0], int64(number), 10)
		if input := j.config.Windows.Aggregates[0].Input(); input == windowing.InputNumber {
			parsed, _ := windowing.ParseDecimal(value)
			event.Values[0] = windowing.Number(parsed)
		} else {
			event.Values[0] = windowing.JSON(value)
		}
		e.Apply(event)
	}
	e.RaiseWatermark(int64(1000 * day))
	return results
}

// bench runs a job at one and at ten times its size.
func (j job) bench(b *testing.B, name string, n int) {
	for _, size := range []int{n, 10 * n} {
		b.Run(fmt.Sprintf("%s/events=%d", name, size), func(b *testing.B) {
			results := 0
			for b.Loop() {
				results += j.run(b, size)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(results), "ns/result")
		})
	}
}

// allocated stands in for the work done, since to merge or to sort values allocates for each.
func (j job) allocated(t testing.TB, n int) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	j.run(t, n)
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

func oneAggregate(windows windowing.Config, aggregate string) engine.Config {
	config := configOf(windows, aggregate)
	switch aggregate {
	case "top":
		config.Windows.Aggregates[0].K = 3
	case "quantile":
		config.Windows.Aggregates[0].Quantile = 0.99
	}
	return config
}

var dayByMinute = []windowing.Config{sliding(day, time.Minute), {Kind: windowing.Cumulative, Size: period(day), Step: period(time.Minute)}}

// corrections fires the windows of the first ten minutes, and then gives each a new value.
func corrections(windows windowing.Config, aggregate string) job {
	windows.AllowedLateness = day
	return job{oneAggregate(windows, aggregate), func(i, _ int) (time.Duration, int) {
		if i == 0 {
			return time.Hour, 0
		}
		return time.Duration(i%10) * time.Minute, i
	}}
}

// dayOfValues spreads values that all differ over a day.
func dayOfValues(windows windowing.Config, aggregate string) job {
	return job{oneAggregate(windows, aggregate), func(i, n int) (time.Duration, int) { return day / time.Duration(n) * time.Duration(i), i }}
}

var correctedJobs = map[string]job{
	"top":                    corrections(tumbling(10*time.Minute), "top"),
	"sliding top":            corrections(sliding(5*time.Minute, time.Minute), "top"),
	"sliding distinct_count": corrections(sliding(5*time.Minute, time.Minute), "distinct_count"),
	"two cells":              corrections(sliding(2*time.Minute, time.Minute), "distinct_count"),
}

func TestTenTimesTheCorrectionsCostUnderTwelveTimesAsMuch(t *testing.T) {
	for name, j := range correctedJobs {
		assert.Less(t, j.allocated(t, 5000)/j.allocated(t, 500), 12.0, name)
	}
}

func TestOverlappingWindowsDoNotMergeEveryValueForEachResult(t *testing.T) {
	for _, aggregate := range []string{"distinct_count", "top"} {
		once := dayOfValues(tumbling(time.Minute), aggregate).allocated(t, 10_000)
		for _, windows := range dayByMinute {
			assert.Less(t, dayOfValues(windows, aggregate).allocated(t, 10_000)/once, 4.0, "%s %s", windows.Kind, aggregate)
		}
	}
}

// BenchmarkOrderOfWindows opens a window of one key with each event. They wait for the watermark, or have fired.
func BenchmarkOrderOfWindows(b *testing.B) {
	waiting, fired := oneAggregate(tumbling(time.Second), "sum"), oneAggregate(tumbling(time.Second), "sum")
	waiting.Watermark.Delay, fired.Windows.AllowedLateness = 10*day, 10*day
	shuffled := map[int][]int{10_000: rand.Perm(10_000), 100_000: rand.Perm(100_000)}
	for name, config := range map[string]engine.Config{"waiting": waiting, "fired": fired} {
		job{config, func(i, _ int) (time.Duration, int) { return time.Duration(i) * time.Second, 1 }}.bench(b, name+"/oldest first", 10_000)
		job{config, func(i, n int) (time.Duration, int) { return time.Duration(n-i) * time.Second, 1 }}.bench(b, name+"/newest first", 10_000)
		job{config, func(i, n int) (time.Duration, int) { return time.Duration(shuffled[n][i]) * time.Second, 1 }}.bench(b, name+"/shuffled", 10_000)
	}
}

func BenchmarkCorrections(b *testing.B) {
	for name, j := range correctedJobs {
		j.bench(b, name, 1000)
	}
}

// BenchmarkDayByMinute compares aggregates where each cell is in up to 1,440 windows.
func BenchmarkDayByMinute(b *testing.B) {
	for _, windows := range dayByMinute {
		for _, aggregate := range []string{"sum", "distinct_count", "top", "approx_distinct_count", "quantile"} {
			dayOfValues(windows, aggregate).bench(b, string(windows.Kind)+"/"+aggregate, 10_000)
		}
	}
}

// BenchmarkTimings compares the cost of a result by why it was emitted, at an event a minute.
func BenchmarkTimings(b *testing.B) {
	config := oneAggregate(sliding(day, time.Minute), "sum")
	inOrder := func(i, _ int) (time.Duration, int) { return time.Duration(i) * time.Minute, i }
	early, late := config, config
	early.Windows.EarlyEvery, late.Windows.AllowedLateness, late.Windows.OnExpiry = time.Minute, time.Hour, true
	job{config, inOrder}.bench(b, "on time", 600)
	job{early, inOrder}.bench(b, "early", 600)
	job{late, func(i, _ int) (time.Duration, int) { return time.Duration(i-i%2*11) * time.Minute, i }}.bench(b, "corrected and final", 600)
}

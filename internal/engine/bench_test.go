package engine_test

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"
	"time"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

var benchedWindows = []windowing.Config{tumbling(time.Minute), sliding(300*time.Second, 10*time.Second), session(30 * time.Second)}

// traffic is a thousand events a second from random users, up to a second out of order.
type traffic struct {
	event  *engine.Event
	users  [][]byte
	random *rand.PCG
	now    int64
}

func newTraffic(config *engine.Config, users int) *traffic {
	config.Watermark.Delay = 5 * time.Second
	t := &traffic{event: eventOf(config, "", 0, "12.50"), random: rand.NewPCG(1, 2)}
	for user := range users {
		t.users = append(t.users, fmt.Appendf(nil, `"u%d"`, user))
	}
	return t
}

func (t *traffic) next(step time.Duration) *engine.Event {
	t.now += int64(step)
	random := t.random.Uint64()
	t.event.Key, t.event.Time = t.users[uint32(random)%uint32(len(t.users))], t.now-int64(random>>34)
	return t.event
}

// BenchmarkEvent is the whole cost of an event among 10,000 users, with its share of the results.
func BenchmarkEvent(b *testing.B) {
	for _, windows := range benchedWindows {
		b.Run(string(windows.Kind), func(b *testing.B) {
			config, results := numeric(windows), 0
			traffic := newTraffic(&config, 10_000)
			e := newEngine(b, config, false, func(*engine.Result) { results++ })
			b.ReportAllocs()
			for b.Loop() {
				e.Apply(traffic.next(time.Millisecond))
			}
			b.ReportMetric(float64(results)/float64(b.N), "results/op")
		})
	}
}

// BenchmarkResult is the cost of firing, encoding and dropping a window, with the events left out.
func BenchmarkResult(b *testing.B) {
	for _, windows := range benchedWindows {
		b.Run(string(windows.Kind), func(b *testing.B) {
			config, results := numeric(windows), 0
			config.Watermark.Delay = day
			var line []byte
			encoder := emit.NewEncoder(&config)
			e := newEngine(b, config, false, func(r *engine.Result) { line, results = encoder.Append(line[:0], r), results+1 })
			event, now := eventOf(&config, "", 0, "12.50"), int64(0)
			for b.Loop() {
				b.StopTimer()
				for event.Time = now; event.Time < now+60*second; event.Time += 10 * second {
					sendToKeys(e, event, 10_000)
				}
				b.StartTimer()
				now += 600 * second
				e.RaiseWatermark(now)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(b.Elapsed())/float64(results), "ns/result")
		})
	}
}

// BenchmarkEncode compares writing a result with copying it for another goroutine to write.
func BenchmarkEncode(b *testing.B) {
	const keys = 1000
	config := numeric(tumbling(time.Minute))
	results, random := windowing.NewResults(config.Windows.Aggregates), rand.New(rand.NewPCG(1, 2))
	e := newEngine(b, config, false, func(r *engine.Result) { results.Append(r.Result) })
	for i := range 10 * keys {
		e.Apply(eventOf(&config, fmt.Sprintf(`"u%d"`, i%keys*7), 0, fmt.Sprintf("%.2f", 200*random.Float64())))
	}
	e.RaiseWatermark(day.Nanoseconds())
	perResult := func(b *testing.B) { b.ReportMetric(float64(b.Elapsed())/float64(b.N*keys), "ns/result") }

	b.Run("write", func(b *testing.B) {
		encoder, result := emit.NewEncoder(&config), &engine.Result{}
		var text []byte
		for b.Loop() {
			text = text[:0]
			for result.Result = range results.All() {
				text = encoder.Append(text, result)
			}
		}
		perResult(b)
	})
	b.Run("copy", func(b *testing.B) {
		copies := windowing.NewResults(config.Windows.Aggregates)
		for b.Loop() {
			copies.Reset()
			for result := range results.All() {
				copies.Append(result)
			}
		}
		perResult(b)
	})
}

// BenchmarkAddEvent adds to windows that do not fire, at two ratios of size to slide.
func BenchmarkAddEvent(b *testing.B) {
	for _, overlap := range []int{1, 1000} {
		b.Run(fmt.Sprintf("overlap=%d", overlap), func(b *testing.B) {
			config := numeric(sliding(time.Duration(overlap)*time.Hour, time.Hour))
			traffic := newTraffic(&config, 10_000)
			traffic.now = 10 * second
			e := newEngine(b, config, false, func(*engine.Result) { b.Fatal("a window fired") })
			b.ReportAllocs()
			for b.Loop() {
				e.Apply(traffic.next(time.Microsecond))
			}
		})
	}
}

// BenchmarkOpenWindow is the live heap for each of a million keys with one window.
func BenchmarkOpenWindow(b *testing.B) {
	const windows = 1_000_000
	config := numeric(tumbling(time.Hour))
	var bytes int64
	for b.Loop() {
		e, before := newEngine(b, config, false, discardResult), liveBytes()
		sendToKeys(e, eventOf(&config, "", 0, "12.50"), windows)
		bytes = liveBytes() - before
		runtime.KeepAlive(e)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(bytes)/windows, "B/window")
}

// BenchmarkChanges updates a hundred windows and hands out the changes.
func BenchmarkChanges(b *testing.B) {
	for _, open := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprint("open=", open), func(b *testing.B) {
			config := numeric(tumbling(time.Hour))
			e, event := newEngine(b, config, true, discardResult), eventOf(&config, "", 0, "12.50")
			sendToKeys(e, event, open)
			e.Changes(discardChange)
			bytes := 0
			for b.Loop() {
				sendToKeys(e, event, 100)
				e.Changes(func(key, value []byte) { bytes += len(key) + len(value) })
			}
			b.ReportMetric(float64(bytes)/float64(b.N), "B-changed/op")
		})
	}
}

// BenchmarkAddToCollection adds one value to at least 100,000, and hands out the changes.
func BenchmarkAddToCollection(b *testing.B) {
	for _, aggregate := range []string{"distinct_count", "collect"} {
		b.Run(aggregate, func(b *testing.B) {
			config := configOf(tumbling(time.Hour), aggregate)
			e, event := newEngine(b, config, true, discardResult), eventOf(&config, "a", 0, "")
			var text []byte
			values, bytes := int64(0), 0
			add := func() {
				values++
				text = strconv.AppendInt(text[:0], values, 10)
				event.Values[0] = windowing.JSON(text)
				e.Apply(event)
			}
			for range 100_000 {
				add()
			}
			e.Changes(discardChange)
			for b.Loop() {
				add()
				e.Changes(func(key, value []byte) { bytes += len(key) + len(value) })
			}
			b.ReportMetric(float64(bytes)/float64(b.N), "B-changed/op")
		})
	}
}

package watermark_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/watermark"
)

// twin is a Tracker with no heap, list or ring: it looks at every source each time.
type twin struct {
	watermark.Config
	marks, highest map[string]int64
	heard          map[string]time.Duration
	lateness       []time.Duration

	now, firstHeard, lastEvent time.Duration
	// raised is the highest that the watermark was given or had come to at the last event.
	combined, raised int64
}

func (w *twin) hear(name string) {
	if len(w.heard) == 0 {
		w.firstHeard, w.lastEvent = w.now, w.now
	}
	if _, known := w.heard[name]; !known {
		w.marks[name], w.highest[name] = watermark.None, watermark.None
	}
	w.heard[name] = w.now
}

func (w *twin) delay() time.Duration {
	counted := len(w.lateness) / 100 * 100
	if w.AdaptiveQuantile == 0 || counted == 0 {
		return w.Delay
	}
	recent := slices.Sorted(slices.Values(w.lateness[max(counted-1000, 0):counted]))
	return min(w.Delay, recent[int(math.Ceil(w.AdaptiveQuantile*float64(len(recent))))-1])
}

func (w *twin) guarded(stamp, arrival int64) int64 {
	if w.GuardFuture && stamp > arrival {
		return arrival
	}
	return stamp
}

func (w *twin) observe(name string, stamp, arrival int64) time.Duration {
	w.hear(name)
	lateness := time.Duration(max(w.highest[name], stamp) - stamp)
	w.lateness = append(w.lateness, lateness)
	w.highest[name] = max(w.highest[name], w.guarded(stamp, arrival))
	if w.DeclaredOnly {
		w.move(name, watermark.None)
	} else {
		w.move(name, w.highest[name]-int64(w.delay()))
	}
	return lateness
}

func (w *twin) move(name string, to int64) {
	w.marks[name], w.lastEvent = max(w.marks[name], to), w.now
	w.combine()
	w.raised = w.combined
}

func (w *twin) silentTooLong(since time.Duration) bool {
	return w.IdleTimeout != 0 && w.now-since >= w.IdleTimeout
}

func (w *twin) active() (marks []int64) {
	for name, heard := range w.heard {
		if !w.silentTooLong(heard) {
			marks = append(marks, w.marks[name])
		}
	}
	return marks
}

func (w *twin) combine() {
	if len(w.heard) < w.ExpectedSources && (len(w.heard) == 0 || !w.silentTooLong(w.firstHeard)) {
		return
	}
	if active := w.active(); len(active) > 0 {
		w.combined = max(w.combined, slices.Min(active))
		return
	}
	highest := slices.Max(append(slices.Collect(maps.Values(w.marks)), w.raised))
	if w.AdvanceWhenIdle && highest != watermark.None {
		highest += int64(w.now - w.lastEvent)
	}
	w.combined = max(w.combined, highest)
}

// restart forgets who was idle, and for how long.
func (w *twin) restart() {
	w.now, w.firstHeard, w.lastEvent, w.raised = 0, 0, 0, w.combined
	for name := range w.heard {
		w.heard[name] = 0
	}
}

func TestAgreesWithItsTwin(t *testing.T) {
	for seed := range uint64(400) {
		random := rand.New(rand.NewPCG(seed, 0))
		sometimes := func(limit int64) int64 { return random.Int64N(2) * random.Int64N(limit) }
		config := watermark.Config{
			Delay: time.Duration(sometimes(50)), IdleTimeout: time.Duration(sometimes(30)), ExpectedSources: int(sometimes(7)),
			AdaptiveQuantile: float64(sometimes(5)) / 4, DeclaredOnly: random.IntN(5) == 0, GuardFuture: random.IntN(2) == 0,
		}
		config.AdvanceWhenIdle = config.IdleTimeout != 0 && random.IntN(2) == 0
		tracker, stored := watermark.NewTracker(&config), store{}
		naive := &twin{
			Config: config, combined: watermark.None, raised: watermark.None,
			marks: map[string]int64{}, highest: map[string]int64{}, heard: map[string]time.Duration{},
		}
		// Sources that were only awaited are not stored.
		sources, restarts, steps := 1+random.IntN(6), random.IntN(2) == 0, 300
		if seed%20 == 0 {
			steps = 2500 // Enough to go round the ring of recent lateness.
		}
		for step := range steps {
			name, arrival := string(rune('a'+random.IntN(sources))), int64(step)-100
			stamp := arrival + 10 - random.Int64N(60)
			switch draw := random.IntN(100); {
			case draw < 15:
				naive.now += time.Duration(random.IntN(20))
				tracker.Tick(naive.now)
				if config.IdleTimeout != 0 {
					naive.combine()
				}
			case draw < 20:
				tracker.Declare([]byte(name), stamp, arrival)
				naive.hear(name)
				naive.move(name, naive.guarded(stamp, arrival))
			case draw < 21:
				tracker.Raise(stamp)
				naive.combined, naive.raised = max(naive.combined, stamp), max(naive.raised, stamp)
			case draw < 24 && restarts:
				tracker = stored.reopen(t, tracker, &config)
				naive.restart()
			case draw < 24:
				tracker.Await([]byte(name))
				naive.hear(name)
			default:
				require.Equal(t, naive.observe(name, stamp, arrival), tracker.Observe([]byte(name), stamp, arrival))
			}
			all, idle := tracker.Count()
			require.Equal(t, [3]int64{naive.combined, int64(len(naive.heard)), int64(len(naive.active()))},
				[3]int64{tracker.Watermark(), int64(all), int64(all - idle)}, "watermark, sources and active ones at seed %d, step %d", seed, step)
		}
	}
}

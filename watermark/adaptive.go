package watermark

import (
	"math"
	"slices"
	"time"
)

// The adaptive delay moves by event count and never by the clock, so replays agree.
const (
	recentEvents = 1000
	adaptEvery   = 100
)

// adaptiveDelay is a quantile of the lateness of recent events.
type adaptiveDelay struct {
	recent []time.Duration // a ring
	seen   int64
	// delay is the longest Duration until the first adaptEvery events have come.
	delay  time.Duration
	sorted []time.Duration
}

func (a *adaptiveDelay) observe(lateness time.Duration, quantile float64) {
	if len(a.recent) < recentEvents {
		a.recent = append(a.recent, lateness)
	} else {
		a.recent[a.seen%recentEvents] = lateness
	}
	a.seen++
	if a.seen%adaptEvery == 0 {
		a.sorted = append(a.sorted[:0], a.recent...)
		slices.Sort(a.sorted)
		rank := int(math.Ceil(quantile * float64(len(a.sorted))))
		a.delay = a.sorted[min(max(rank, 1), len(a.sorted))-1]
	}
}

// isPossible reports whether observe could have left this state.
func (a *adaptiveDelay) isPossible() bool {
	negative := func(d time.Duration) bool { return d < 0 }
	return int64(len(a.recent)) == min(a.seen, recentEvents) && a.seen < math.MaxInt64/2 &&
		!negative(a.delay) && !slices.ContainsFunc(a.recent, negative)
}

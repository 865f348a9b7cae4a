package status

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"time"

	"example.com/tidemark/watermark"
)

// fewestBars keeps a narrow spread from being drawn as one wide bar.
const fewestBars = 10

// histogram draws lateness with one bar for each doubling. The events that
// came in order are only counted, as they would dwarf the rest.
type histogram struct {
	InOrder, Measured int64

	Bars  []bar
	Ticks []tick
	// Delay is nil when the watermark has none, and its label goes left of the line when DelayAtEnd.
	Delay      *tick
	DelayAtEnd bool
}

type bar struct {
	X, Y, Width, Height percent
	Title               string
	// Beyond marks events that were all further behind than the delay.
	Beyond bool
}

func newHistogram(buckets []bucket, config *watermark.Config) *histogram {
	h := &histogram{}
	var events [64]int64
	first, last := len(events), 0
	include := func(ms int64) (doubling int) {
		doubling = bits.Len64(uint64(ms)) - 1
		first, last = min(first, doubling), max(last, doubling)
		return doubling
	}
	for _, b := range buckets {
		h.Measured += b.Events
		if b.From == 0 {
			h.InOrder = b.Events
		} else {
			events[include(b.From)] += b.Events
		}
	}
	if h.InOrder == h.Measured {
		return h
	}
	delay := config.Delay.Milliseconds()
	hasDelay := delay > 0 && !config.DeclaredOnly
	if hasDelay {
		include(delay)
	}
	first = max(min(first, last+2-fewestBars), 0)
	bars := max(last+2-first, fewestBars)
	x := func(ms int64) percent {
		return percent(100 * (math.Log2(float64(ms)) - float64(first)) / float64(bars))
	}

	tallest, width := slices.Max(events[:]), percent(100/float64(bars))
	for doubling, count := range events {
		if count > 0 {
			from, height := int64(1)<<doubling, max(percent(85*float64(count)/float64(tallest)), 1.5)
			title := fmt.Sprintf("%s to %s: %s", spellMillis(from), spellMillis(2*from), countOf(count, "event"))
			h.Bars = append(h.Bars, bar{x(from) + width*0.04, 100 - height, width * 0.92, height, title, !config.DeclaredOnly && from > delay})
		}
	}
	if hasDelay {
		h.Delay, h.DelayAtEnd = &tick{x(delay), spellMillis(delay)}, x(delay) > 50
	}
	h.addTicks(x)
	return h
}

func (h *histogram) addTicks(x func(ms int64) percent) {
	const gap = 12
	next := percent(3)
	for _, d := range []time.Duration{
		10 * time.Millisecond, 100 * time.Millisecond, time.Second, 10 * time.Second, time.Minute, 10 * time.Minute,
		time.Hour, 6 * time.Hour, day, 7 * day, 30 * day, 365 * day, 3650 * day,
	} {
		if at := x(d.Milliseconds()); at >= next && at < 97 {
			h.Ticks, next = append(h.Ticks, tick{at, spellMillis(d.Milliseconds())}), at+gap
		}
	}
}

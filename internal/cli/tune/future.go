package tune

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/cli/subcommand"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/observe/printable"
)

const (
	// farAhead is the least lead that is worth pointing out.
	farAhead = time.Minute
	// neighbours is how many of a source's stamps are judged together.
	neighbours = 64
)

// futureDetector finds stamps far in the future: of their arrival if that is known,
// and else of the clock or of the stamps around them.
type futureDetector struct {
	log    *replay.EventLog
	now    int64
	recent [][]stampAt
	times  []int64

	count int64
	worst stampAt
	lead  time.Duration
	of    string
}

type stampAt struct {
	time  int64
	place replay.Place
}

func newFutureDetector(log *replay.EventLog, now time.Time) *futureDetector {
	return &futureDetector{log: log, now: now.UnixNano(), recent: make([][]stampAt, len(log.Sources))}
}

func (w *futureDetector) see(event *replay.Event) {
	stamp := stampAt{event.Time, event.Place()}
	switch {
	case event.HasArrival:
		w.checkLead(stamp, event.Arrival, farAhead, "its arrival")
	case w.checkLead(stamp, w.now, time.Hour, "the clock"):
	default:
		recent := append(w.recent[event.SourceIndex], stamp)
		if len(recent) == 2*neighbours {
			w.compare(recent[:neighbours], recent[neighbours:])
			recent = append(recent[:0], recent[neighbours:]...)
		}
		w.recent[event.SourceIndex] = recent
	}
}

// compare judges stamps by their own median and that of the ones that follow: after a mere pause, those are ahead too.
func (w *futureDetector) compare(stamps, following []stampAt) {
	newest := slices.MaxFunc(stamps, func(a, b stampAt) int { return cmp.Compare(a.time, b.time) })
	if replay.Between(following[0].time, newest.time) <= farAhead && replay.Between(following[len(following)-1].time, newest.time) <= farAhead {
		return
	}
	median, width := w.middle(stamps)
	nextMedian, nextWidth := w.middle(following)
	for _, stamp := range stamps {
		w.checkLead(stamp, max(median, nextMedian), max(farAhead, 20*min(max(width, nextWidth), 365*24*time.Hour)), "the stamps around it")
	}
}

// middle gives the median, and the width of the middle half.
func (w *futureDetector) middle(stamps []stampAt) (median int64, width time.Duration) {
	w.times = w.times[:0]
	for _, stamp := range stamps {
		w.times = append(w.times, stamp.time)
	}
	slices.Sort(w.times)
	last := len(w.times) - 1
	return w.times[last/2], replay.Between(w.times[last/4], w.times[last*3/4])
}

func (w *futureDetector) checkLead(stamp stampAt, reference int64, tolerance time.Duration, of string) (isFar bool) {
	lead := replay.Between(reference, stamp.time)
	if lead <= tolerance {
		return false
	}
	w.count++
	if lead > w.lead {
		w.worst, w.lead, w.of = stamp, lead, of
	}
	return true
}

func (w *futureDetector) findings() []string {
	for _, recent := range w.recent {
		if last := len(recent) - 1; last >= 4 {
			w.compare(recent[:last], recent[last:])
		}
	}
	if w.count == 0 {
		return nil
	}
	policy := &w.log.Settings.Watermark
	remedy := "Such a stamp drags the watermark forward and makes others late. Set watermark.max_jump, or watermark.arrival_mapping so that max_future_skew can act."
	switch {
	case policy.GuardFuture:
		remedy = "watermark.max_future_skew keeps such stamps from moving the watermark, but the sender's clock needs fixing."
	case policy.MaxJump != 0:
		remedy = "watermark.max_jump ignores such stamps until ten come in a row."
	case w.log.HasArrival:
		remedy = "Such a stamp drags the watermark forward and makes others late. Set watermark.max_future_skew."
	}
	return []string{fmt.Sprintf("%s stamped far in the future. The worst is %s: %s, which is %s ahead of %s. %s",
		subcommand.Count(w.count, "event"), w.worst.place, engine.FormatTime(w.worst.time), printable.Roughly(w.lead), w.of, remedy)}
}

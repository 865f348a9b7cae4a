package tune

import (
	"math"
	"slices"
	"time"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/observe/fileorder"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

const (
	// plottedEvents is about how many events the page draws.
	plottedEvents = 1500
	// shownRejections is how many causes the report lists.
	shownRejections = 3
)

// survey is what the events look like, whatever the delay.
type survey struct {
	lateness, transport, lag spreads
	histogram                []bar
	points                   []point
	findings                 []string
	order                    fileorder.Order

	rejected, duplicate, filtered int64
	rejections                    []replay.Rejection
	// onTimeFrom counts the events by the first candidate at which they would not be late. It is exact
	// for a plain delay on a grid. For sessions it is too high, as an open session may save an event.
	onTimeFrom []int64
}

// point is one event on the page. Without an arrival, its position stands in.
type point struct {
	arrival, time int64
	lateness      time.Duration
}

func takeSurvey(log *replay.EventLog, now time.Time) (*survey, error) {
	s := &survey{onTimeFrom: make([]int64, len(candidates))}
	sample := newSample(log.Sources)
	if err := s.measureLateness(log, sample); err != nil {
		return nil, err
	}
	if s.rejected == log.Events {
		return nil, log.AllRejected(s.rejections[0])
	}
	var sorted []time.Duration
	s.lateness, sorted = sample.take()
	s.histogram = histogramOf(sorted)

	stamps, silences := newFutureDetector(log, now), newSilenceDetector(log)
	var order fileorder.Detector
	if err := log.Each(func(event *replay.Event) {
		if !event.Filtered {
			order.See(event.Time, event.Key)
		}
		stamps.see(event)
		silences.see(event)
		if event.HasArrival {
			sample.add(event.SourceIndex, replay.Between(event.Time, event.Arrival))
		}
	}); err != nil {
		return nil, err
	}
	// A stream's lateness is small beside the time that a sample of it covers.
	if time.Duration(s.lateness.overall.P95) > replay.Between(log.Earliest, log.Latest)/10 {
		s.order = order.Order()
	}
	s.transport, _ = sample.take()
	s.findings = slices.Concat(stamps.findings(), silences.findings())

	if len(log.Sources) > 1 && !log.Settings.PerSource {
		if err := log.Each(measureLag(sample)); err != nil {
			return nil, err
		}
		s.lag, _ = sample.take()
		s.findings = append(s.findings, laggingSources(log, s)...)
	}
	return s, nil
}

// lateFromOf gives the lowest watermark that could make an event of some time late.
func lateFromOf(log *replay.EventLog) (func(stamp int64) int64, error) {
	if log.Query != nil {
		return func(stamp int64) int64 { return stamp + 1 }, nil
	}
	plan, err := windowing.NewPlan(log.Settings.Windows)
	if err != nil {
		return nil, err
	}
	grid := plan.NewWindows()
	return func(stamp int64) int64 { return plan.Reaches(grid.LastEnd(nil, stamp)) }, nil
}

func (s *survey) measureLateness(log *replay.EventLog, sample *sample) error {
	settings := settingsAt(log, log.Settings.Watermark.Delay)
	lateFrom, err := lateFromOf(log)
	if err != nil {
		return err
	}
	slack := settings.Watermark.Delay - settings.Windows.AllowedLateness
	stride := log.Events/plottedEvents + 1
	var worst point
	ledger, err := log.Replay(replay.Options{
		Settings: settings, CountOnly: true,
		Before: func(event *replay.Event) {
			if len(event.ID) == 0 { // One key is far quicker, and only dedupe could tell.
				event.Key = nil
			}
		},
		After: func(event *replay.Event, verdict *engine.Verdict, _ int) bool {
			if verdict.Outcome == engine.Rejected && len(s.rejections) < shownRejections {
				s.rejections = append(s.rejections, replay.Rejection{Place: event.Place(), Cause: verdict.Err.Error()})
			}
			if verdict.Outcome != engine.Counted && verdict.Outcome != engine.Late {
				return true
			}
			sample.add(event.SourceIndex, verdict.Lateness)
			if verdict.Watermark != watermark.None && replay.Between(event.Time, verdict.Watermark) > -slack {
				past := replay.Between(lateFrom(event.Time), verdict.Watermark)
				s.onTimeFrom[candidateAbove(min(past, windowing.MaxDuration)+slack)]++
			}
			// Each stretch of the file gives the page its first event and its latest one.
			p := point{event.Index + 1, event.Time, verdict.Lateness}
			if event.HasArrival {
				p.arrival = event.Arrival
			}
			if int64(len(s.points))/2*stride <= event.Index {
				s.points, worst = append(s.points, p, p), p
			} else if p.lateness > worst.lateness {
				s.points[len(s.points)-1], worst = p, p
			}
			return true
		},
	})
	s.points = slices.Compact(s.points)
	s.rejected, s.duplicate, s.filtered = ledger.Events[engine.Rejected], ledger.Events[engine.Duplicate], ledger.Events[engine.Filtered]
	return err
}

// isExport reports an order of events from which no delay can be learnt.
func (s *survey) isExport() bool {
	return s.order == fileorder.NewestFirst || s.order == fileorder.ByKey
}

// lateAt is how many events the survey expects to be late at a candidate.
func (s *survey) lateAt(candidate int) (late int64) {
	for _, events := range s.onTimeFrom[candidate+1:] {
		late += events
	}
	return late
}

// guess is the index of the candidate that the search should try first.
func (s *survey) guess(budget int64) int {
	late := int64(0)
	for i := len(candidates) - 1; i > 0; i-- {
		late += s.onTimeFrom[i]
		if late > budget {
			return i
		}
	}
	return 0
}

// delaysWorthShowing span the lateness that was seen.
func (s *survey) delaysWorthShowing(log *replay.EventLog) []time.Duration {
	delays := []time.Duration{0, log.Settings.Watermark.Delay}
	shares := []float64{0.1, 0.03, 0.003, 0.001, 0}
	// Long windows make few events late, and the lateness itself shows what a delay would buy.
	percentiles := []millis{s.lateness.overall.P50, s.lateness.overall.P95, s.lateness.overall.P99}
	if log.Events > 2e6 { // Each costs seconds, and one straggler's delay may hold every window open.
		shares, percentiles = []float64{0.001}, percentiles[1:2]
	}
	for _, share := range shares {
		delays = append(delays, candidates[s.guess(int64(math.Floor(share*float64(log.Events))))])
	}
	for _, lateness := range percentiles {
		delays = append(delays, candidates[candidateAbove(time.Duration(lateness)-1)])
	}
	return thin(delays, log.Settings.Watermark.Delay)
}

// thin drops the delays that are within a quarter of a longer one, apart from the config's own.
func thin(delays []time.Duration, configured time.Duration) (kept []time.Duration) {
	slices.Sort(delays)
	for _, delay := range slices.Backward(slices.Compact(delays)) {
		if len(kept) == 0 || delay == configured || delay < kept[len(kept)-1]/4*3 {
			kept = append(kept, delay)
		}
	}
	return kept
}

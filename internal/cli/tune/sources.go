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
	// unusual is how many times its usual spacing a source must stay quiet to be called silent.
	unusual = 20
	// namedSources is how many sources one kind of finding names.
	namedSources = 3
)

func sourceName(log *replay.EventLog, source int) string {
	return engine.SourceText(string(log.Sources[source].Name))
}

// complaint is a finding about one source, and how bad it is.
type complaint struct {
	size time.Duration
	text string
}

func worstOf(complaints []complaint, others string) (findings []string) {
	slices.SortStableFunc(complaints, func(a, b complaint) int { return cmp.Compare(b.size, a.size) })
	for _, c := range complaints[:min(len(complaints), namedSources)] {
		findings = append(findings, c.text)
	}
	if more := len(complaints) - namedSources; more > 0 {
		findings = append(findings, subcommand.Count(int64(more), "more source")+" "+others+".")
	}
	return findings
}

// measureLag samples how far each event is behind the latest one from another source.
func measureLag(sample *sample) func(*replay.Event) {
	var latest, other int64
	source, hasOther := -1, false
	return func(event *replay.Event) {
		if event.SourceIndex != source {
			other, hasOther, source = latest, source >= 0, event.SourceIndex
		}
		latest = event.Time
		if hasOther {
			sample.add(source, replay.Between(event.Time, other))
		}
	}
}

func laggingSources(log *replay.EventLog, s *survey) []string {
	var complaints []complaint
	for i, lag := range s.lag.bySource {
		if lag.P50 > max(millis(time.Second), s.lateness.overall.P95) {
			complaints = append(complaints, complaint{time.Duration(lag.P50), fmt.Sprintf(
				"%s lags the other sources by about %s, and every window waits for it. With watermark.scope: source, only its own would.",
				sourceName(log, i), lag.P50.roughly())})
		}
	}
	return worstOf(complaints, "lagging")
}

// silenceDetector finds each source's longest silence, counted in the events that others sent meanwhile.
type silenceDetector struct {
	log     *replay.EventLog
	sources []sourceActivity
	first   moment
	now     moment
}

// moment is an event's place among the readable ones, its line, and its arrival or else its stamp.
type moment struct {
	index, time int64
	place       replay.Place
}

type sourceActivity struct {
	first, last moment
	// from and to bound the longest silence.
	from, to moment
}

func newSilenceDetector(log *replay.EventLog) *silenceDetector {
	return &silenceDetector{log: log, sources: make([]sourceActivity, len(log.Sources))}
}

func (w *silenceDetector) see(event *replay.Event) {
	previous := w.now
	w.now = moment{previous.index + 1, event.Time, event.Place()}
	if event.HasArrival {
		w.now.time = event.Arrival
	}
	if previous.index == 0 {
		w.first = w.now
	}
	v := &w.sources[event.SourceIndex]
	if v.last.index == 0 {
		v.first = w.now
	} else {
		v.silentUntil(previous)
	}
	v.last = w.now
}

func (v *sourceActivity) silentUntil(to moment) {
	if to.index-v.last.index > v.to.index-v.from.index {
		v.from, v.to = v.last, to
	}
}

func (w *silenceDetector) findings() []string {
	settings := &w.log.Settings
	remedy := "Set watermark.idle_timeout to move on without it."
	if timeout := settings.Watermark.IdleTimeout; timeout != 0 {
		remedy = "watermark.idle_timeout moves on without it after " + printable.Duration(timeout) + "."
	} else if !w.log.HasArrival {
		remedy = "Its windows wait for it, unless watermark.idle_timeout is set."
	}
	var silent, tardy []complaint
	for i := range w.sources {
		v := &w.sources[i]
		v.silentUntil(w.now)
		missed := v.to.index - v.from.index
		// A source's events are this far apart, outside its longest silence.
		usual := max((w.now.index-v.first.index-missed)/int64(w.log.Sources[i].Events), 1)
		if length := replay.Between(v.from.time, v.to.time); missed > unusual*usual && length > time.Second {
			until := "for " + printable.Roughly(length)
			if v.to == w.now {
				until += ", to the end of the file"
			}
			silent = append(silent, complaint{length, fmt.Sprintf("%s is silent after %s %s, while others send %s. %s",
				sourceName(w.log, i), v.from.place, until, subcommand.Count(missed, "event"), remedy)})
		}
		behind := replay.Between(v.first.time, w.first.time) > -time.Second
		if v.first.index > unusual*usual && behind && !settings.PerSource && settings.Watermark.ExpectedSources < len(w.sources) && !w.log.AwaitsSources {
			tardy = append(tardy, complaint{time.Duration(v.first.index), fmt.Sprintf(
				"%s is first heard at %s, when the watermark has left without it. Set watermark.expected_sources: %d to wait for every source.",
				sourceName(w.log, i), v.first.place, len(w.sources))})
		}
	}
	return slices.Concat(worstOf(silent, "silent"), worstOf(tardy, "late to start"))
}

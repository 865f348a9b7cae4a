package status

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	day = 24 * time.Hour
	// mostTicks is how many labels fit across a phone.
	mostTicks = 5
	// noticedSilence is the shortest that is worth a mention.
	noticedSilence = 5 * time.Second
)

// timeline draws sources and windows on one axis of event time.
type timeline struct {
	zone *time.Location
	// from and to are the ends of the axis in seconds, where no difference overflows.
	from, to float64
	// Date is left out of the times that fall on it.
	Date time.Time

	Ticks            []tick
	Watermark        *tick
	PerSource        bool
	Sources, Windows []row
	Omissions        []string
}

type row struct {
	Label, Class, Note string
	// A source's bar runs from its watermark to its newest stamp. One that has neither is not Drawn.
	From, To, Width percent
	Drawn           bool
}

func newTimeline(s *snapshot, zone *time.Location, perSource bool) *timeline {
	if len(s.Sources)+len(s.Windows) == 0 {
		return nil
	}
	t := &timeline{zone: zone, PerSource: perSource, Omissions: omissions(s)}
	t.fit(s)
	if s.Watermark.IsSet() {
		t.Watermark = &tick{t.x(s.Watermark.seconds()), t.timeLabel(s.Watermark)}
	}
	for i, source := range s.Sources {
		t.Sources = append(t.Sources, t.sourceRow(source, i == 0 && s.SourceCount-s.IdleSources > 1))
	}
	for _, span := range s.Windows {
		t.Windows = append(t.Windows, t.windowRow(span))
	}
	return t
}

func omissions(s *snapshot) (sentences []string) {
	if more := s.SourceCount - len(s.Sources); more > 0 {
		sentences = append(sentences, "Not shown: "+countOf(int64(more), "more source")+", further ahead or idle.")
		if s.IdleSources > 0 {
			sentences = append(sentences, "Idle in all: "+humanize.Comma(int64(s.IdleSources))+".")
		}
	}
	if s.WindowsSampled {
		return append(sentences, "Windows are drawn from a sample of the "+humanize.Comma(int64(s.OpenWindows))+" open slices or sessions.")
	}
	if s.WindowsOmitted > 0 {
		return append(sentences, "Not shown: "+countOf(int64(s.WindowsOmitted), "more window")+", further from the watermark.")
	}
	return sentences
}

func (t instant) seconds() float64 { return float64(t) / 1e9 }

// fit leaves out idle sources, as one that stopped last week would squash the rest.
func (t *timeline) fit(s *snapshot) {
	times := []instant{s.Watermark}
	for _, source := range s.Sources {
		if !source.Idle || s.IdleSources == s.SourceCount {
			times = append(times, source.Watermark, source.Newest)
		}
	}
	for _, span := range s.Windows {
		times = append(times, span.Start, span.End)
	}
	times = slices.DeleteFunc(times, func(t instant) bool { return !t.IsSet() })
	if len(times) == 0 {
		times = append(times, s.TakenAt)
	}
	first, last := slices.Min(times), slices.Max(times)
	margin := max((last.seconds()-first.seconds())/25, 0.1)
	t.from, t.to, t.Date = first.seconds()-margin, last.seconds()+margin, times[0].in(t.zone)
	t.addTicks()
}

func (t *timeline) x(seconds float64) percent {
	return percent(100 * min(max((seconds-t.from)/(t.to-t.from), 0), 1))
}

// addTicks counts in local time, so that days start at midnight.
func (t *timeline) addTicks() {
	step, layout := tickStep((t.to - t.from) / mostTicks)
	_, offset := time.Unix(int64(t.from), 0).In(t.zone).Zone()
	for n := math.Floor((t.from + float64(offset)) / step); len(t.Ticks) < mostTicks; n++ {
		local := time.UnixMilli(int64(math.Round(n * step * 1000))).UTC()
		at := local.Add(-time.Duration(offset) * time.Second).In(t.zone)
		if step >= time.Hour.Seconds() {
			at = time.Date(local.Year(), local.Month(), local.Day(), local.Hour(), 0, 0, 0, t.zone)
		}
		x := t.x(float64(at.UnixMilli()) / 1000)
		if x == 100 {
			break
		}
		if x > 3 && x < 97 {
			t.Ticks = append(t.Ticks, tick{x, at.Format(layout)})
		}
	}
}

// tickStep is a round number of seconds, no less than asked for, and how to write such a tick.
func tickStep(least float64) (step float64, layout string) {
	for _, scale := range []struct {
		unit      time.Duration
		multiples []float64
		layout    string
	}{
		{100 * time.Millisecond, []float64{1, 2, 5}, "15:04:05.0"},
		{time.Second, []float64{1, 2, 5, 10, 15, 30}, time.TimeOnly},
		{time.Minute, []float64{1, 2, 5, 10, 15, 30}, "15:04"},
		{time.Hour, []float64{1, 2, 3, 6, 12}, "15:04"},
		{day, []float64{1, 2, 4, 7, 14, 28}, "Jan 2"},
	} {
		for _, multiple := range scale.multiples {
			if step := multiple * scale.unit.Seconds(); step >= least {
				return step, scale.layout
			}
		}
	}
	return math.Ceil(least/day.Seconds()) * day.Seconds(), "Jan 2006"
}

func (t *timeline) timeLabel(at instant) string {
	local, layout := at.in(t.zone), "15:04"
	if t.to-t.from < 5 {
		layout = "15:04:05.999"
	} else if local.Second() != 0 {
		layout = time.TimeOnly
	}
	switch {
	case local.Year() != t.Date.Year():
		layout = time.DateOnly + " " + layout
	case local.YearDay() != t.Date.YearDay() || t.to-t.from > day.Seconds():
		layout = "Jan 2 " + layout
	}
	return strings.TrimSuffix(local.Format(layout), " 00:00")
}

func (t *timeline) bar(label string, from, to instant) row {
	r := row{Label: label, From: t.x(from.seconds()), To: t.x(to.seconds()), Drawn: to.IsSet()}
	r.Width = max(r.To-r.From, 0.3)
	return r
}

func (t *timeline) sourceRow(s source, slowest bool) row {
	newest, from := max(s.Newest, s.Watermark), s.Watermark
	if !from.IsSet() {
		from = newest
	}
	r, notes := t.bar(s.Name, from, newest), []string{"not heard"}
	if s.Newest.IsSet() {
		notes[0] = t.timeLabel(s.Newest)
	}
	if slowest {
		r.Class, notes = "slowest", append(notes, "slowest")
	}
	if s.Idle {
		r.Class, notes = "idle", append(notes, "idle")
	}
	if s.Silent >= noticedSilence.Milliseconds() {
		notes = append(notes, "silent "+strings.ReplaceAll(spellMillis(s.Silent/1000*1000), " ", "\u00a0"))
	}
	r.Note = strings.Join(notes, " · ")
	return r
}

func (t *timeline) windowRow(s span) row {
	start, end := t.timeLabel(s.Start), t.timeLabel(s.End)
	dash := "–"
	if strings.ContainsAny(start+end, " -") {
		dash = " – "
	}
	r := t.bar(start+dash+end, s.Start, s.End)
	var notes []string
	if s.Keys > 0 {
		notes = append(notes, countOf(s.Events, "event"))
	}
	if s.Keys > 1 {
		notes = append(notes, countOf(s.Keys, "key"))
	}
	if s.Fired {
		r.Class, notes = "fired", append(notes, "fired")
	}
	r.Note = strings.Join(notes, " · ")
	return r
}

package tune

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/cli/subcommand"
	"example.com/tidemark/internal/observe/fileorder"
)

// report is the JSON. Its methods give the words that the terminal and the page share.
type report struct {
	Table      string             `json:"table,omitempty"`
	Events     int64              `json:"events"`
	Rejected   int64              `json:"rejected_events"`
	Duplicate  int64              `json:"duplicate_events"`
	Filtered   int64              `json:"filtered_events"`
	Rejections []replay.Rejection `json:"first_rejections,omitempty"`
	Windows    int                `json:"windows"`

	Lateness  spread         `json:"lateness_ms"`
	Transport *spread        `json:"transport_delay_ms,omitempty"`
	Histogram []bar          `json:"histogram"`
	Sources   []sourceReport `json:"sources,omitempty"`

	Delays []*trial `json:"delays"`
	Target float64  `json:"target_late"`
	// Recommended is nil if no delay meets the target.
	Recommended *millis `json:"recommended_delay_ms"`
	YAML        string  `json:"recommended_yaml,omitempty"`
	Watermark   string  `json:"recommended_watermark,omitempty"`

	Findings []string `json:"findings"`
	Notes    []string `json:"notes"`

	best, shorter *trial
	isExport      bool
	// configured is nil if the config has only watermark.mapping.
	configured *millis
	points     []point
}

type sourceReport struct {
	Source    json.RawMessage `json:"source"`
	Events    int             `json:"events"`
	Lateness  spread          `json:"lateness_ms"`
	Transport *spread         `json:"transport_delay_ms,omitempty"`

	name string
}

func newReport(log *replay.EventLog, s *survey, runner *trialRunner, delays []time.Duration, best *trial, target *big.Rat) *report {
	r := &report{
		Events: log.Events, Rejected: s.rejected, Duplicate: s.duplicate, Filtered: s.filtered, Rejections: s.rejections, Windows: runner.results,
		Lateness: s.lateness.overall, Histogram: s.histogram, points: s.points, best: best,
		Findings: append([]string{}, s.findings...), Notes: append(append([]string{}, log.Warnings...), log.Notes...),
	}
	command := fileorder.OfWindow
	if log.Query != nil {
		command = fileorder.OfQuery
	}
	if advice := s.order.Advice(command); advice != "" {
		r.Findings = []string{advice} // The other findings would be symptoms of it.
	}
	r.isExport = s.isExport()
	r.Target, _ = target.Float64()
	for _, delay := range delays {
		r.Delays = append(r.Delays, runner.trials[delay])
	}
	if best != nil {
		r.Recommended, r.shorter = &best.Delay, runner.trials[tenthShorter(time.Duration(best.Delay))]
		r.YAML = "watermark:\n  max_out_of_orderness: " + best.Delay.String() + "\n"
	}
	if log.HasArrival {
		r.Transport = &s.transport.overall
	}
	for i, source := range log.Sources {
		if len(source.Name) == 0 {
			continue
		}
		one := sourceReport{Source: source.Name, Events: source.Events, Lateness: s.lateness.bySource[i], name: sourceName(log, i)}
		if log.HasArrival {
			one.Transport = &s.transport.bySource[i]
		}
		r.Sources = append(r.Sources, one)
	}
	slices.SortStableFunc(r.Sources, func(a, b sourceReport) int {
		return cmp.Or(cmp.Compare(b.Lateness.P99, a.Lateness.P99), cmp.Compare(b.Lateness.Max, a.Lateness.Max), cmp.Compare(a.name, b.name))
	})

	policy := &log.Settings.Watermark
	if policy.DeclaredOnly {
		r.Notes = append(r.Notes, "The config has only watermark.mapping. Each delay is tried beside it, and the higher watermark counts.")
	} else {
		r.configured = new(millis(policy.Delay))
	}
	if policy.AdaptiveQuantile != 0 {
		r.Notes = append(r.Notes, "With watermark.adaptive_percentile, each delay is only the most that the percentile may choose. To use 0s, remove it.")
	}
	return r
}

// percent keeps three figures, and never rounds some to none.
func percent(share float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(100*share, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64) + "%"
}

func (r *report) summary() string {
	text := subcommand.Count(r.Events, "event")
	if len(r.Sources) > 0 {
		text += " from " + subcommand.Count(int64(len(r.Sources)), "source")
	}
	results := " in " + subcommand.Count(int64(r.Windows), "window")
	if r.Table != "" {
		text, results = "Table "+r.Table+": "+text, ", for "+subcommand.Count(int64(r.Windows), "result")
	}
	return fmt.Sprintf("%s%s; %s rejected, %s duplicate%s.",
		text, results, humanize.Comma(r.Rejected), humanize.Comma(r.Duplicate), subcommand.Filtered(r.Filtered))
}

func (r *report) verdict() string {
	if r.isExport {
		return "No delay is recommended, since the file is not in the order of arrival. To choose one, give a sample that is."
	}
	if r.best == nil {
		return "No delay keeps late events within " + percent(r.Target) + ", because something else moves the watermark past them: " +
			"watermark.mapping, adaptive_percentile, advance_when_idle or forget_after. Change that setting, or raise late.allowed_lateness."
	}
	text := fmt.Sprintf("%s is the smallest delay that keeps late events within %s: %s late (%s).",
		r.best.Delay, percent(r.Target), humanize.Comma(r.best.Late), percent(r.best.LateShare))
	if r.shorter.Late > r.best.Late {
		text += fmt.Sprintf(" A tenth shorter gives %s (%s).", humanize.Comma(r.shorter.Late), percent(r.shorter.LateShare))
	}
	return text
}

// shownSources is how many sources the tables have room for.
const shownSources = 10

func (r *report) spreadRows(of func(*sourceReport) *spread, overall *spread) [][]string {
	row := func(name string, events int64, s *spread) []string {
		return []string{name, humanize.Comma(events), s.P50.roughly(), s.P95.roughly(), s.P99.roughly(), s.P999.roughly(), s.Max.roughly()}
	}
	rows := [][]string{{"source", "events", "P50", "P95", "P99", "P99.9", "max"}, row("all", r.Events, overall)}
	for i := range r.Sources[:min(len(r.Sources), shownSources)] {
		rows = append(rows, row(r.Sources[i].name, int64(r.Sources[i].Events), of(&r.Sources[i])))
	}
	if more := len(r.Sources) - shownSources; more > 0 {
		rows = append(rows, []string{humanize.Comma(int64(more)) + " more"})
	}
	return rows
}

func (r *report) latenessRows() [][]string {
	return r.spreadRows(func(s *sourceReport) *spread { return &s.Lateness }, &r.Lateness)
}

func (r *report) transportRows() [][]string {
	if r.Transport == nil {
		return nil
	}
	return r.spreadRows(func(s *sourceReport) *spread { return s.Transport }, r.Transport)
}

func (r *report) delayRows() [][]string {
	rows := [][]string{{"delay", "late events", "wrong results", "mean wait", "longest wait", "most open", ""}}
	for _, t := range r.Delays {
		mean, longest, mark := "-", "-", ""
		if t.MeanWait != nil {
			mean, longest = t.MeanWait.roughly(), t.LongestWait.roughly()
		}
		switch isConfigured := r.configured != nil && *r.configured == t.Delay; {
		case t == r.best && isConfigured:
			mark = "recommended, in the config"
		case t == r.best:
			mark = "recommended"
		case isConfigured:
			mark = "in the config"
		}
		rows = append(rows, []string{
			t.Delay.String(),
			fmt.Sprintf("%s (%s)", humanize.Comma(t.Late), percent(t.LateShare)),
			fmt.Sprintf("%s (%s)", humanize.Comma(int64(t.Wrong)), percent(t.WrongShare)),
			mean, longest, humanize.Comma(int64(t.MostOpen)), mark,
		})
	}
	if r.Table != "" { // A query's rows have no one end to wait from.
		for i := range rows {
			rows[i] = slices.Delete(rows[i], 3, 5)
		}
	}
	return rows
}

func (r *report) remarks() []string {
	remarks := slices.Clone(r.Findings)
	for _, rejection := range r.Rejections {
		remarks = append(remarks, fmt.Sprintf("Line %s is rejected: %s", rejection.Number(), rejection.Cause))
	}
	return append(remarks, r.Notes...)
}

// barView is a bar of the histogram, with its length as a share of the longest.
type barView struct {
	Label, Events string
	Length        float64
}

func (r *report) bars() (views []barView) {
	longest := 1
	for _, b := range r.Histogram {
		longest = max(longest, b.Events)
	}
	for _, b := range r.Histogram {
		label := "up to " + b.UpTo.roughly()
		if b.UpTo == 0 {
			label = "in order"
		}
		views = append(views, barView{label, humanize.Comma(int64(b.Events)), float64(b.Events) / float64(longest)})
	}
	return views
}

package status

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/observe/printable"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

const (
	sourcesShown = 10
	spansShown   = 8
	// firedShown keeps windows that only take corrections from crowding out those that wait.
	firedShown = 3

	// A survey stops reading windows at either limit. The one on time is for
	// windows of very many slices, and is checked once in so many windows.
	windowsRead  = 5000
	readingTime  = 20 * time.Millisecond
	checkTimeFor = 64
)

// survey is the work done while the pipeline waits: one pass over the
// sources, and a bounded number of windows. Sorting and wording come after.
type survey struct {
	slowest []watermark.Source
	windows []windowing.OpenWindow
	spent   time.Duration
	graph   []engine.OperatorReport
	// sampled is set when some windows were not read.
	sampled bool
}

func newSurvey() *survey {
	return &survey{slowest: make([]watermark.Source, 0, sourcesShown+1), windows: make([]windowing.OpenWindow, 0, windowsRead)}
}

func (s *survey) look(e engine.View) {
	for candidate := range e.Sources() {
		if len(s.slowest) < sourcesShown || slowestFirst(candidate, s.slowest[sourcesShown-1]) < 0 {
			place, _ := slices.BinarySearchFunc(s.slowest, candidate, slowestFirst)
			s.slowest = slices.Insert(s.slowest, place, candidate)[:min(len(s.slowest)+1, sourcesShown)]
		}
	}
	if !s.sampled {
		s.readWindows(e)
	}
	if s.graph == nil {
		s.graph = e.Operators()
		return
	}
	for i, report := range e.Operators() {
		s.graph[i].Add(report)
	}
}

func (s *survey) operators() []operator {
	operators := make([]operator, len(s.graph))
	for i, report := range s.graph {
		operators[i] = operator{printable.Clip(report.Name, longestName), instant(report.Watermark), int64(report.Held), report.Bytes}
	}
	return operators
}

func (s *survey) readWindows(e engine.View) {
	started := time.Now()
	for _, window := range e.Open() {
		read := len(s.windows)
		if read == windowsRead || read%checkTimeFor == checkTimeFor-1 && s.spent+time.Since(started) > readingTime {
			s.sampled = true
			return
		}
		s.windows = append(s.windows, window)
	}
	s.spent += time.Since(started)
}

// slowestFirst puts idle sources last, since they hold nothing back.
func slowestFirst(a, b watermark.Source) int {
	switch {
	case a.Idle != b.Idle:
		return trueFirst(b.Idle)
	case a.Watermark != b.Watermark:
		return cmp.Compare(a.Watermark, b.Watermark)
	}
	return cmp.Compare(a.Name, b.Name)
}

func trueFirst(first bool) int {
	if first {
		return -1
	}
	return 1
}

func (s *survey) sources() []source {
	sources := make([]source, len(s.slowest))
	for i, found := range s.slowest {
		name := printable.Clip(engine.SourceText(found.Name), longestName)
		sources[i] = source{name, instant(found.Newest), instant(found.Watermark), found.Silent.Milliseconds(), found.Idle}
	}
	return sources
}

// spansAround gives the spans nearest the watermark, and counts the others that were seen.
// A sample may have missed next, the window that the reason speaks of.
func (s *survey) spansAround(next windowing.Window) (spans []span, omitted int) {
	totals := map[span]span{}
	if s.sampled && next != (windowing.Window{}) {
		s.windows = append(s.windows, windowing.OpenWindow{Window: next})
	}
	for _, window := range s.windows {
		place := span{Start: instant(window.Start), End: instant(window.End), Fired: window.Fired}
		total := place
		if !s.sampled {
			total.Keys, total.Events = totals[place].Keys+1, totals[place].Events+window.Events
		}
		totals[place] = total
	}
	all := slices.AppendSeq([]span{}, maps.Values(totals))
	slices.SortFunc(all, func(a, b span) int {
		if a.Fired != b.Fired {
			return trueFirst(a.Fired)
		}
		return cmp.Or(cmp.Compare(a.End, b.End), cmp.Compare(a.Start, b.Start))
	})
	fired := 0
	for fired < len(all) && all[fired].Fired {
		fired++
	}
	first := max(min(fired-firedShown, len(all)-spansShown), 0)
	spans = all[first:min(first+spansShown, len(all))]
	return spans, len(all) - len(spans)
}

package engine_test

import (
	"cmp"
	"math"
	"slices"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// reached reports that a watermark or a horizon has come to a window's end.
func (s *scope) reached(end, mark int64) bool {
	if s.config.Windows.Kind == windowing.Session {
		return end < mark
	}
	return end <= mark
}

func (s *scope) paneOf(key string, window windowing.Window) *pane {
	for _, p := range s.panes {
		if p.Window == window && p.key == key {
			return p
		}
	}
	s.panes = append(s.panes, &pane{Window: window, key: key})
	return s.panes[len(s.panes)-1]
}

func (s *scope) joinWindows(event *sample) engine.Outcome {
	event.windows = s.layout(event.time)
	open := slices.DeleteFunc(slices.Clone(event.windows), func(w windowing.Window) bool { return s.reached(w.End, s.horizon) })
	if len(open) == 0 {
		return engine.Late
	}
	alike := slices.DeleteFunc(slices.Clone(s.arrived), func(other *sample) bool {
		return other.key != event.key || !slices.Equal(other.windows, event.windows)
	})
	if s.overLimit(event, len(alike) == 0, alike) {
		return engine.Rejected
	}
	if len(open) < len(event.windows) {
		s.ledger.PartlyLate++
	}
	s.arrived = append(s.arrived, event)
	for _, window := range open {
		s.count(s.paneOf(event.key, window), event)
	}
	return engine.Counted
}

func (s *scope) count(p *pane, event *sample) {
	p.events, p.unreported = append(p.events, event), append(p.unreported, event)
	if p.fired = s.reached(p.End, s.watermark); p.fired {
		s.emit(p, windowing.Correction)
	}
}

func (s *scope) joinSession(event *sample) engine.Outcome {
	gap, split := int64(s.config.Windows.Gap), windowing.Window{Start: math.MinInt64, End: math.MaxInt64}
	if s.layout != nil {
		split = s.layout(event.time)[0]
	}
	near := func(other *sample) bool {
		return max(other.time-event.time, event.time-other.time) <= gap && split.Start <= other.time && other.time < split.End
	}
	joins := func(p *pane) bool { return !p.expired && p.key == event.key && slices.ContainsFunc(p.events, near) }

	merged := &pane{Window: windowing.Window{Start: event.time, End: min(event.time+gap, split.End)}, key: event.key}
	var joined []*pane
	for _, p := range s.sortedPanes() {
		if joins(p) {
			joined = append(joined, p)
			merged.Start, merged.End = min(merged.Start, p.Start), max(merged.End, p.End)
			merged.events, merged.unreported = append(merged.events, p.events...), append(merged.unreported, p.unreported...)
			if merged.replaces = append(merged.replaces, p.replaces...); p.revisions > 0 {
				merged.replaces = append(merged.replaces, p.Window)
			}
		}
	}
	if s.reached(merged.End, s.horizon) {
		return engine.Late
	}
	if s.overLimit(event, len(joined) == 0, s.covered(merged)) {
		return engine.Rejected
	}
	if len(joined) == 1 && joined[0].Window == merged.Window {
		merged = joined[0]
	}
	s.panes = append(slices.DeleteFunc(s.panes, joins), merged)
	s.count(merged, event)
	return engine.Counted
}

func (s *scope) sortedPanes() []*pane {
	slices.SortFunc(s.panes, func(a, b *pane) int {
		if a.End != b.End {
			return cmp.Compare(a.End, b.End)
		}
		return cmp.Compare(a.key, b.key)
	})
	return s.panes
}

func (s *scope) advance(to int64) {
	previous, config := s.watermark, &s.config.Windows
	if to <= previous {
		return
	}
	s.watermark, s.horizon = to, max(s.horizon, to-int64(config.AllowedLateness))
	s.addEmptyWindows(previous)
	for _, p := range s.sortedPanes() {
		if !p.fired && s.reached(p.End, s.watermark) {
			p.fired = true
			s.emit(p, windowing.OnTime)
		}
		if !p.expired && s.reached(p.End, s.horizon) {
			if p.expired = true; config.OnExpiry {
				s.emit(p, windowing.Final)
			}
		}
	}
	if every := int64(config.EarlyEvery); every != 0 && previous != watermark.None && to-(to%every+every)%every > previous {
		s.emitUnreported(windowing.Early)
	}
	for id, first := range s.ids {
		if s.outlived(first) {
			delete(s.ids, id)
		}
	}
}

// addEmptyWindows opens those that the watermark has just passed, soon enough after one with events.
func (s *scope) addEmptyWindows(previous int64) {
	for _, p := range s.panes {
		until := min(p.End+int64(s.config.Windows.EmptyFor), s.watermark)
		if len(p.events) == 0 || until <= max(p.End, previous) {
			continue
		}
		for next := s.layout(max(p.End, previous))[0]; next.End <= until; next = s.layout(next.End)[0] {
			s.paneOf(p.key, next)
		}
	}
}

func (s *scope) outlived(first firstCopy) bool {
	keep := int64(s.config.KeepIDsFor)
	if first.late {
		return first.lateAt+keep <= s.horizon
	}
	return !slices.ContainsFunc(s.panes, func(p *pane) bool {
		return !s.reached(p.End+keep, s.horizon) && slices.Contains(p.events, first.event)
	})
}

func (s *scope) emitUnreported(timing windowing.Timing) {
	for _, p := range s.sortedPanes() {
		if len(p.unreported) > 0 {
			s.emit(p, timing)
		}
	}
}

// covered is the events that a window's next result is about.
func (s *scope) covered(p *pane) []*sample {
	if s.config.Windows.Delta {
		return p.unreported
	}
	return p.events
}

func (s *scope) emit(p *pane, timing windowing.Timing) {
	values := aggregateAll(s.config.Windows.Aggregates, s.covered(p))
	s.results = append(s.results, result{p.Window, s.name, p.key, timing, p.revisions, p.replaces, s.watermark, values})
	s.ledger.Results[timing]++
	p.revisions, p.replaces, p.unreported = p.revisions+1, nil, nil
}

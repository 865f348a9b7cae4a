package engine_test

import (
	"maps"
	"slices"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// model is the documented semantics, done the slow and obvious way: it keeps
// every event, has no slices or timers, and computes each result afresh.
type model struct {
	config *engine.Config
	layout layout

	scopes    map[string]*scope
	sources   map[string]bool
	positions map[position]bool
	cutoff    int64

	results []result
	ledger  engine.Ledger
}

type position struct {
	partition string
	offset    int64
}

// scope is one watermark and its windows.
type scope struct {
	*model
	name      string
	highest   map[string]int64
	watermark int64
	// horizon is the highest that the watermark less the lateness has been.
	horizon int64
	// panes holds every window that has had an event or a result, and no session that has been outgrown.
	panes   []*pane
	arrived []*sample
	ids     map[string]firstCopy
}

// pane is one key's window.
type pane struct {
	windowing.Window
	key                string
	events, unreported []*sample
	revisions          int64
	replaces           []windowing.Window
	fired, expired     bool
}

type firstCopy struct {
	event *sample
	// lateAt is the horizon that the event met, if it was late.
	late   bool
	lateAt int64
}

func newModel(w *workload) *model {
	return &model{
		config: &w.config, layout: w.layout, cutoff: watermark.None,
		scopes: map[string]*scope{}, sources: map[string]bool{}, positions: map[position]bool{},
	}
}

func (m *model) scopeOf(source string) *scope {
	if !m.config.PerSource {
		source = ""
	}
	if m.scopes[source] == nil {
		m.scopes[source] = &scope{
			model: m, name: source, highest: map[string]int64{}, ids: map[string]firstCopy{},
			watermark: watermark.None, horizon: watermark.None,
		}
		m.scopes[source].advance(m.cutoff)
	}
	return m.scopes[source]
}

func (m *model) sortedScopes() (scopes []*scope) {
	for _, name := range slices.Sorted(maps.Keys(m.scopes)) {
		scopes = append(scopes, m.scopes[name])
	}
	return scopes
}

func (m *model) apply(event *sample) (outcome engine.Outcome) {
	defer func() { m.ledger.Events[outcome]++ }()
	if at := (position{event.partition, event.offset}); event.partition != "" {
		if m.positions[at] {
			return engine.Duplicate
		}
		m.positions[at] = true
	}
	if limit := m.config.MaxSources; event.unreadable || limit != 0 && len(m.sources) == limit && !m.sources[event.source] {
		return engine.Rejected
	}
	s := m.scopeOf(event.source)
	if _, seen := s.ids[event.id]; seen && !event.filtered {
		return engine.Duplicate
	}

	switch {
	case event.filtered:
		outcome = engine.Filtered
	case m.config.Windows.Kind == windowing.Session:
		outcome = s.joinSession(event)
	default:
		outcome = s.joinWindows(event)
	}
	if event.id != "" && outcome != engine.Rejected && !event.filtered {
		s.ids[event.id] = firstCopy{event, outcome == engine.Late, max(s.horizon, s.watermark-int64(m.config.Windows.AllowedLateness))}
	}

	m.sources[event.source] = true
	if highest, heard := s.highest[event.source]; !heard || event.time > highest {
		s.highest[event.source] = event.time
	}
	if len(s.highest) >= m.config.Watermark.ExpectedSources {
		s.advance(slices.Min(slices.Collect(maps.Values(s.highest))) - int64(m.config.Watermark.Delay))
	}
	return outcome
}

func (m *model) flush() {
	for _, s := range m.sortedScopes() {
		s.emitUnreported(windowing.Flush)
	}
}

func (m *model) raise(to int64) {
	if !m.config.PerSource {
		m.scopeOf("")
	}
	m.cutoff = max(m.cutoff, to)
	for _, s := range m.sortedScopes() {
		s.advance(to)
	}
}

func (m *model) take() (results []result) {
	results, m.results = m.results, nil
	return results
}

// cells counts what limits.max_open_windows does: sessions, or sets of events that share all their windows.
func (m *model) cells() int {
	type cell struct {
		scope, key  string
		first, last windowing.Window
	}
	open := map[cell]bool{}
	for _, s := range m.scopes {
		for _, p := range s.panes {
			switch {
			case p.expired:
			case m.config.Windows.Kind == windowing.Session:
				open[cell{s.name, p.key, p.Window, p.Window}] = true
			default:
				for _, event := range p.events {
					open[cell{s.name, p.key, event.windows[0], event.windows[len(event.windows)-1]}] = true
				}
			}
		}
	}
	return len(open)
}

// overLimit reports an event that would open a cell too many, or overfill the one that holds others.
func (m *model) overLimit(event *sample, opensCell bool, others []*sample) bool {
	config := &m.config.Windows
	if config.MaxCells != 0 && opensCell && m.cells() >= config.MaxCells {
		return true
	}
	for i, aggregate := range config.Aggregates {
		if config.MaxValues == 0 || event.values[i] == "" {
			continue
		}
		values := append(valuesOf(others, i), event.values[i])
		if size := map[string]int{"collect": len(values), "top": len(tally(values)), "distinct_count": len(tally(values))}; size[aggregate.Type] > config.MaxValues {
			return true
		}
	}
	return false
}

package reconcile

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

// comparison is the batch answer beside a sink, which a replay or production has filled.
type comparison struct {
	*history
	log      *replay.EventLog
	settings *engine.Config
	// sink is history.stream, unless there are results from production.
	sink *sink

	wanted, held map[id]values
	differences  []*difference
}

// difference is a window that the two sides do not hold alike.
type difference struct {
	id
	// causes are events that just one side counts here. omitted are those that both leave out.
	causes, omitted []incident
	// whole is the batch session that a stream session lies in, and parts are those that lie in this one.
	whole *id
	parts []id
	// replayed is what the replay holds, and isReproduced that the sink holds the same.
	replayed     values
	isReproduced bool
	explained    bool
}

func compare(log *replay.EventLog, emitted *sink, progress func(string)) (*comparison, error) {
	h, err := replayBoth(log, progress)
	if err != nil {
		return nil, err
	}
	progress("comparing")
	c := &comparison{history: h, log: log, settings: &log.Settings, sink: cmp.Or(emitted, h.stream), wanted: h.batch.table()}
	h.batch = nil
	c.held = c.tableOf(c.sink)
	replayed := c.held
	if emitted != nil {
		replayed = c.tableOf(h.stream)
	}

	for of, wanted := range c.wanted {
		if !c.sink.same(wanted, c.held[of]) {
			c.differences = append(c.differences, &difference{id: of})
		}
	}
	for of := range c.held {
		if c.wanted[of] == nil {
			c.differences = append(c.differences, &difference{id: of})
		}
	}
	slices.SortFunc(c.differences, func(a, b *difference) int { return inOrder(a.id, b.id) })
	for _, d := range c.differences {
		c.findCauses(d)
		d.replayed, d.explained = replayed[d.id], len(d.causes) > 0
	}
	if c.settings.Windows.Kind == windowing.Session {
		c.relateSessions()
	}
	for _, d := range c.differences {
		// A late event explains what the replay lacks. If production holds something else again, it does not explain that.
		d.isReproduced = c.sink.same(c.held[d.id], d.replayed)
		d.explained = d.explained && d.isReproduced
	}
	return c, nil
}

// tableOf leaves out what emit.empty_for adds, since the batch answer has only windows with events.
func (c *comparison) tableOf(s *sink) map[id]values {
	table := s.table()
	if empty := s.empty(); c.settings.Windows.EmptyFor != 0 {
		maps.DeleteFunc(table, func(of id, held values) bool { return c.wanted[of] == nil && s.same(held, empty) })
	}
	return table
}

func (c *comparison) findCauses(d *difference) {
	for _, i := range c.incidentsIn(d.id) {
		switch isCause := i.isCause(d.Window, c.settings); {
		case c.wanted[d.id] == nil && i.stream != engine.Counted: // It is listed under the batch session that has it.
		case isCause:
			d.causes = append(d.causes, i)
		case !i.isCountedByBoth():
			d.omitted = append(d.omitted, i)
		}
	}
	d.causes, d.omitted = byLine(d.causes), byLine(d.omitted)
}

func byLine(incidents []incident) []incident {
	slices.SortFunc(incidents, func(a, b incident) int { return cmp.Compare(a.index, b.index) })
	return slices.CompactFunc(incidents, func(a, b incident) bool { return a.index == b.index })
}

// findBridges adds the events that were counted, but came after the part that they would have joined had expired.
func (c *comparison) findBridges(whole *difference) {
	for _, part := range whole.parts {
		for _, i := range c.incidentsIn(id{windowing.Window{Start: part.Start, End: min(part.End+1, whole.End)}, part.owner}) {
			if i.isCountedByBoth() && replay.Between(part.End, i.watermark) > c.settings.Windows.AllowedLateness {
				i.partlyLate = true
				whole.causes = append(whole.causes, i)
			}
		}
	}
	whole.causes = byLine(whole.causes)
}

// relateSessions finds the batch session that each stream session lies in. An event that one side lacks moves
// a session's bounds, and so its id: a cause then explains every session that overlaps, and so does a split.
func (c *comparison) relateSessions() {
	wholes, differing := map[owner][]id{}, map[owner][]*difference{}
	byID := make(map[id]*difference, len(c.differences))
	for _, d := range c.differences {
		differing[d.owner], byID[d.id] = append(differing[d.owner], d), d
	}
	for of := range c.wanted {
		if differing[of.owner] != nil {
			wholes[of.owner] = append(wholes[of.owner], of)
		}
	}
	for of, differences := range differing {
		sessions := wholes[of]
		slices.SortFunc(sessions, inOrder)
		slices.SortStableFunc(differences, func(a, b *difference) int { return cmp.Compare(a.Start, b.Start) })
		for _, d := range differences {
			if c.held[d.id] == nil {
				continue
			}
			i := sort.Search(len(sessions), func(i int) bool { return sessions[i].End > d.Start })
			if i == len(sessions) || sessions[i].Start >= d.End {
				continue
			}
			if sessions[i] != d.id {
				d.whole = &sessions[i]
			}
			if whole := byID[sessions[i]]; whole != nil {
				whole.parts = append(whole.parts, d.id)
			}
		}
		for _, d := range differences {
			if d.isSplit() {
				c.findBridges(d)
			}
		}
		shareExplanations(differences)
	}
	// Each batch session is followed by its parts.
	slices.SortStableFunc(c.differences, func(a, b *difference) int {
		return cmp.Or(inOrder(*cmp.Or(a.whole, &a.id), *cmp.Or(b.whole, &b.id)), cmp.Compare(a.depth(), b.depth()))
	})
}

func (d *difference) depth() int {
	if d.whole != nil {
		return 1
	}
	return 0
}

func (d *difference) isSplit() bool { return len(d.parts) > 1 }

// shareExplanations takes one owner's differences in order of their starts.
func shareExplanations(differences []*difference) {
	for len(differences) > 0 {
		size, end, explained := 0, differences[0].End, false
		for ; size == 0 || size < len(differences) && differences[size].Start < end; size++ {
			d := differences[size]
			end, explained = max(end, d.End), explained || d.explained || d.isSplit()
		}
		for _, d := range differences[:size] {
			d.explained = explained
		}
		differences = differences[size:]
	}
}

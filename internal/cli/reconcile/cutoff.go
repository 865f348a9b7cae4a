package reconcile

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/observe/printable"
	"example.com/tidemark/windowing"
)

// maxCutoffReplays bounds one search. Halving needs 40 for a trillion events, and the rest is for wrong turns.
const maxCutoffReplays = 100

// cutoffRule says that a report has the events up to some rank.
type cutoffRule struct {
	rank func(*replay.Event) int64
	// describe completes "The report ...", given the last event that it has.
	describe func(rank int64, last replay.Place) string
}

func (a *audit) cutoffRules() ([]cutoffRule, error) {
	byLine := cutoffRule{
		rank:     func(event *replay.Event) int64 { return event.Index },
		describe: func(_ int64, last replay.Place) string { return "was cut off at the arrival of " + last.String() },
	}
	if !a.log.HasArrival {
		return []cutoffRule{byLine}, nil
	}
	rules := []cutoffRule{{
		rank: func(event *replay.Event) int64 { return event.Arrival },
		describe: func(arrival int64, last replay.Place) string {
			return fmt.Sprintf("was cut off at an arrival of %s (%s)", engine.FormatTime(arrival), last)
		},
	}, byLine}
	if a.settings.Windows.Kind != windowing.Tumbling {
		return rules, nil
	}
	plan, err := windowing.NewPlan(a.settings.Windows)
	if err != nil {
		return nil, err
	}
	grid := plan.NewWindows()
	// A job that runs some time after the end of each window.
	return append(rules, cutoffRule{
		rank: func(event *replay.Event) int64 {
			return int64(max(replay.Between(grid.LastEnd(nil, event.Time), event.Arrival), 0))
		},
		describe: func(wait int64, _ replay.Place) string {
			return "was cut off, for each window, at an arrival " + printable.Duration(replay.Between(0, wait)) + " after its end"
		},
	}), nil
}

// cutoffs proposes the nearest cutoff under each rule.
func (a *audit) cutoffs(table reportTable, all map[id]*sides) (theories []theory, err error) {
	rules, err := a.cutoffRules()
	if err != nil {
		return nil, err
	}
	for _, rule := range rules {
		s := cutoffSearch{audit: a, rule: rule, table: table, all: all, fewestMissed: len(all) + 1}
		if err := a.log.Each(func(event *replay.Event) { s.ranks = append(s.ranks, rule.rank(event)) }); err != nil {
			return nil, err
		}
		slices.Sort(s.ranks)
		s.ranks = slices.Compact(s.ranks)
		if err := s.search(0, len(s.ranks)-2); err != nil { // The last rank cuts nothing off.
			return nil, err
		}
		if s.replays == 0 {
			continue
		}
		var last replay.Place
		if err := a.log.Each(func(event *replay.Event) {
			if rule.rank(event) == s.nearest {
				last = event.Place()
			}
		}); err != nil {
			return nil, err
		}
		theories = append(theories, theory{kind: "cutoff", short: rule.describe(s.nearest, last), detail: "It lacks the events that came later.", options: s.optionsAt(s.nearest)})
		if s.fewestMissed == 0 {
			break
		}
	}
	return theories, nil
}

// cutoffSearch halves the ranks that the events have, until a replay up to one of them gives the report.
type cutoffSearch struct {
	*audit
	rule  cutoffRule
	table reportTable
	all   map[id]*sides
	ranks []int64

	replays, fewestMissed int
	nearest               int64
}

func (s *cutoffSearch) optionsAt(rank int64) replay.Options {
	options := s.batchOptions()
	options.Keep = func(event *replay.Event) bool { return event.Err == nil && s.rule.rank(event) <= rank }
	return options
}

// votes are the windows that speak for an earlier cutoff, and for a later one.
type votes struct{ earlier, later int }

func (s *cutoffSearch) search(low, high int) error {
	if low > high || s.fewestMissed == 0 || s.replays == maxCutoffReplays {
		return nil
	}
	middle := low + (high-low)/2
	certain, likely, err := s.probe(s.ranks[middle])
	if err != nil {
		return err
	}
	halves := [][2]int{{low, middle - 1}, {middle + 1, high}}
	if cmp.Or(certain.later-certain.earlier, likely.later-likely.earlier) > 0 {
		slices.Reverse(halves)
	}
	if certain != (votes{}) {
		halves = halves[:1]
	}
	for _, half := range halves {
		if err := s.search(half[0], half[1]); err != nil {
			return err
		}
	}
	return nil
}

func (s *cutoffSearch) probe(rank int64) (certain, likely votes, err error) {
	s.replays++
	s.progress(fmt.Sprintf("looking for a cutoff: replay %d", s.replays))
	ours, options := map[id]values{}, s.optionsAt(rank)
	options.Emit = func(r *engine.Result) {
		emitted := resultOf(r, len(s.settings.Names))
		ours[s.shorten(emitted.id)] = emitted.values
	}
	if _, err := s.log.Replay(options); err != nil {
		return certain, likely, err
	}
	missed := 0
	for of, window := range s.all {
		partial := ours[of]
		if s.agrees(partial, window.row) {
			continue
		}
		missed++
		switch {
		case window.batch == nil: // No cutoff gives a window that has no events, but for a part of a session.
		case window.row == nil || slices.Equal(partial, window.batch):
			certain.earlier++
		case partial == nil || s.agrees(window.batch, window.row):
			certain.later++
		default:
			s.voteByValues(partial, window, &certain, &likely)
		}
	}
	if missed < s.fewestMissed {
		s.fewestMissed, s.nearest = missed, rank
	}
	return certain, likely, nil
}

// voteByValues takes it that a number moves towards the batch answer as events come. Only a count always does.
func (s *cutoffSearch) voteByValues(partial values, window *sides, certain, likely *votes) {
	for i, aggregate := range s.settings.Windows.Aggregates {
		ours, theirs, final := number(partial[i]), number(window.row.values[i]), number(window.batch[i])
		if ours == nil || theirs == nil || final == nil || s.agreesOn(i, partial[i], window.row.values[i]) {
			continue
		}
		votes := likely
		if isCount(aggregate) {
			votes = certain
		}
		if theirs.Cmp(ours) == final.Cmp(ours) {
			votes.later++
		} else {
			votes.earlier++
		}
	}
}

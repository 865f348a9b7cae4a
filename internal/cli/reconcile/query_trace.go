package reconcile

import (
	"fmt"
	"math"
	"time"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/engine"
)

const (
	// maxTraceWork bounds a trace to some seconds, and its report to some megabytes. It counts the events that are replayed.
	// A row that they give costs rowWork of those, and a late row's place among the causes of a difference costs causeWork.
	maxTraceWork, rowWork, causeWork = 20_000_000, 5, 100
	// firstReach is where the search starts for how far, in event time, a row's effects go.
	firstReach = time.Minute
)

// tracer finds the rows that a late row changes, for any query, by computing the batch answer with and without it.
// It replays only the events near that row, and widens them until what changes is truly in the batch answer.
type tracer struct {
	*queryComparison
	// reach is enough for the rows so far. isProven is set once it has shown an effect.
	reach    time.Duration
	isProven bool
	work     int
}

// trace gives, for each row that a suspect changes, the indexes of those suspects; and how many it had time for.
func (c *queryComparison) trace(progress func(string)) (behind map[string][]int, traced int, err error) {
	t := &tracer{queryComparison: c, reach: firstReach}
	behind = map[string][]int{}
	for ; traced < len(c.suspects) && t.work < maxTraceWork; traced++ {
		progress(fmt.Sprintf("tracing late row %d of %d", traced+1, len(c.suspects)))
		rows, err := t.changedBy(&c.suspects[traced])
		if err != nil {
			return nil, 0, err
		}
		t.work += causeWork * len(rows)
		for _, row := range rows {
			behind[row] = append(behind[row], traced)
		}
	}
	return behind, traced, nil
}

func (t *tracer) changedBy(s *suspect) ([]string, error) {
	for reach := t.reach; ; reach = min(reach, math.MaxInt64/4) * 4 {
		isWhole := reach >= max(replay.Between(t.log.Earliest, s.time), replay.Between(s.time, t.log.Latest)) || reach > math.MaxInt64/2
		with, err := t.near(s, reach, true)
		if err != nil {
			return nil, err
		}
		without, err := t.near(s, reach, false)
		if err != nil {
			return nil, err
		}
		gained, lost := with.without(without), without.without(with)
		isTrue := true
		for _, row := range gained {
			isTrue = isTrue && t.batch[row] > 0
		}
		hasEffect := len(gained)+len(lost) > 0
		if isWhole || isTrue && (hasEffect || t.isProven) {
			if hasEffect {
				t.reach, t.isProven = reach, true
			}
			return append(gained, lost...), nil
		}
	}
}

// near is the batch answer of the events within a reach of a suspect. It takes the suspect as batch does, or else as the stream did.
func (t *tracer) near(s *suspect, reach time.Duration, asBatch bool) (rowSet, error) {
	rows, options := rowSet{}, t.batchOptions()
	options.Emit, options.Around, options.Reach = rows.add, s.time, reach
	options.Keep = func(event *replay.Event) bool {
		t.work++
		if t.isRepeat[event.Index] {
			return false // It would take the place of a suspect that is left out.
		}
		return event.Err == nil && replay.Between(s.time, event.Time).Abs() <= reach && (asBatch || event.Index != s.index || s.isCountedOnlyByStream())
	}
	options.Before = func(event *replay.Event) {
		if !asBatch && event.Index == s.index {
			event.ID = nil
		}
	}
	_, err := t.log.Replay(options)
	t.work += rowWork * len(rows)
	return rows, err
}

func (s *suspect) isCountedOnlyByStream() bool {
	return s.stream == engine.Counted && s.batch != engine.Counted
}

package tune

import (
	"slices"
	"time"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/windowing"
)

// candidates are the delays that may be recommended, in order: zero, then from
// 1 ms up, every number of milliseconds with two significant figures.
var candidates = func() []time.Duration {
	all := []time.Duration{0}
	for unit := 100 * time.Microsecond; ; unit *= 10 {
		for figures := range 90 {
			delay := unit * time.Duration(10+figures)
			if delay > windowing.MaxDuration {
				return all
			}
			all = append(all, delay)
		}
	}
}()

// candidateAbove is the index of the first candidate over a delay, or of the last.
func candidateAbove(delay time.Duration) int {
	i, equal := slices.BinarySearch(candidates, delay)
	if equal {
		i++
	}
	return min(i, len(candidates)-1)
}

func tenthShorter(delay time.Duration) time.Duration { return delay / 10 * 9 }

// smallestDelay finds the first candidate with at most budget late events, or
// nil if there is none. The trials that have run already narrow the search.
func (b *trialRunner) smallestDelay(budget int64, found *survey) (*trial, error) {
	// No longer delay can act differently from one that outlasts the file.
	longest := candidateAbove(min(replay.Between(b.log.Earliest, b.log.Latest), windowing.MaxDuration/2) * 2)
	for guesses := 0; ; {
		misses, meets := b.bounds(budget)
		var next []time.Duration
		switch {
		case meets == len(candidates) && misses >= longest:
			return nil, nil
		case meets == len(candidates):
			next = []time.Duration{candidates[longest]}
		case misses < 0 && meets > 0:
			next = []time.Duration{0}
		case meets-misses > 1 && guesses < 2:
			// Sessions save some of the events that the survey expects to be late. Take that share from a trial.
			guesses++
			known := meets
			if b.trials[candidates[meets]].Late == 0 {
				known = misses
			}
			scale := float64(found.lateAt(known)) / float64(b.trials[candidates[known]].Late)
			guess := min(max(found.guess(int64(scale*float64(budget))), misses+1), meets)
			next = candidates[guess-1 : guess+1]
		case meets-misses > 1:
			third := (meets - misses + 1) / 3
			next = []time.Duration{candidates[misses+third], candidates[meets-third]}
		default:
			return b.trials[candidates[meets]], b.try(tenthShorter(candidates[meets]))
		}
		if err := b.try(next...); err != nil {
			return nil, err
		}
	}
}

// bounds are the first candidate known to meet the budget, and the last before it known to miss.
func (b *trialRunner) bounds(budget int64) (misses, meets int) {
	misses = -1
	for i, delay := range candidates {
		if t := b.trials[delay]; t != nil && t.Late <= budget {
			return misses, i
		} else if t != nil {
			misses = i
		}
	}
	return misses, len(candidates)
}

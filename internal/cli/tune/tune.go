package tune

import (
	"errors"
	"math/big"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/tidemark/internal/cli/replay"
)

type options struct {
	// delays are chosen from the data if there are none.
	delays   []time.Duration
	target   *big.Rat
	now      time.Time
	progress func(string)
}

func tune(log *replay.EventLog, asked options) (*report, error) {
	if log.Events == 0 {
		return nil, errors.New("the file has no events")
	}
	asked.progress("measuring lateness")
	var found *survey
	var complete *completeWindows
	var work errgroup.Group
	work.Go(func() (err error) { found, err = takeSurvey(log, asked.now); return err })
	work.Go(func() (err error) { complete, err = findCompleteWindows(log); return err })
	if err := work.Wait(); err != nil {
		return nil, err
	}
	run := func(t *trial) error { return complete.try(log, t) }
	return search(log, found, newTrialRunner(log, run, complete.count, asked.progress), asked)
}

// search runs the trials that the report needs.
func search(log *replay.EventLog, found *survey, runner *trialRunner, asked options) (*report, error) {
	allowed := new(big.Int).Mul(asked.target.Num(), big.NewInt(log.Events))
	budget := allowed.Quo(allowed, asked.target.Denom()).Int64()
	guess := found.guess(budget)
	delays := asked.delays
	if len(delays) == 0 {
		delays = found.delaysWorthShowing(log)
	}
	if err := runner.try(append([]time.Duration{candidates[guess], candidates[max(guess-1, 0)]}, delays...)...); err != nil {
		return nil, err
	}
	best, err := runner.smallestDelay(budget, found)
	if err != nil {
		return nil, err
	}
	if found.isExport() {
		best = nil
	}
	if len(asked.delays) == 0 {
		if best != nil {
			delays = append(delays, time.Duration(best.Delay), tenthShorter(time.Duration(best.Delay)))
		}
		slices.Sort(delays)
		delays = slices.Compact(delays)
	}
	return newReport(log, found, runner, delays, best, asked.target), nil
}

package tune

import (
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

// trial is what a run does at one delay.
type trial struct {
	Delay      millis  `json:"delay_ms"`
	Late       int64   `json:"late_events"`
	LateShare  float64 `json:"late_share"`
	PartlyLate int64   `json:"partly_late_events"`
	// Wrong counts the batch answer's windows that the stream never gives with all of their events.
	Wrong      int     `json:"wrong_results"`
	WrongShare float64 `json:"wrong_share"`
	// The waits run from a window's end to its firing, and are nil if none fired.
	MeanWait    *millis `json:"mean_wait_ms"`
	LongestWait *millis `json:"max_wait_ms"`
	MostOpen    int     `json:"max_open_windows"`
}

// trialRunner runs trials, each only once.
type trialRunner struct {
	log *replay.EventLog
	run func(*trial) error
	// results counts those of the batch answer.
	results  int
	progress func(string)
	trials   map[time.Duration]*trial
}

func newTrialRunner(log *replay.EventLog, run func(*trial) error, results int, progress func(string)) *trialRunner {
	return &trialRunner{log: log, run: run, results: results, progress: progress, trials: map[time.Duration]*trial{}}
}

// maxTrialsAtOnce bounds memory, since each trial has its own windows.
const maxTrialsAtOnce = 4

func (b *trialRunner) try(delays ...time.Duration) error {
	var work errgroup.Group
	work.SetLimit(min(runtime.GOMAXPROCS(0), maxTrialsAtOnce))
	var started atomic.Int64
	started.Store(int64(len(b.trials)))
	for _, delay := range delays {
		if b.trials[delay] != nil {
			continue
		}
		t := &trial{Delay: millis(delay)}
		b.trials[delay] = t
		work.Go(func() error {
			b.progress(fmt.Sprintf("replay %d: with a delay of %s", started.Add(1), t.Delay))
			return b.run(t)
		})
	}
	return work.Wait()
}

// settingsAt is the config with a delay, less the results that repeat what others say.
func settingsAt(log *replay.EventLog, delay time.Duration) engine.Config {
	s := log.Settings
	s.Watermark.Delay, s.Watermark.DeclaredOnly = delay, false
	s.Windows.EarlyEvery, s.Windows.Delta, s.Windows.OnExpiry, s.Windows.EmptyFor = 0, false, false, 0
	return s
}

// try replays an event_window at the trial's delay.
func (c *completeWindows) try(log *replay.EventLog, t *trial) error {
	options := replay.Options{Settings: settingsAt(log, time.Duration(t.Delay)), CountOnly: !c.nearValueLimit, AddCount: true}
	count := len(options.Settings.Names)
	if options.CountOnly {
		count = 0
	}
	waits, check := newWaits(log), c.newChecklist(count)
	options.Before = waits.see
	options.After = func(_ *replay.Event, _ *engine.Verdict, open int) bool {
		t.MostOpen = max(t.MostOpen, open)
		return true
	}
	options.Emit = func(r *engine.Result) {
		check.tick(r)
		if r.Timing == windowing.OnTime {
			waits.add(r.End)
		}
	}
	ledger, err := log.Replay(options)
	t.Late, t.PartlyLate, t.Wrong = ledger.Events[engine.Late], ledger.PartlyLate, c.count-check.ticked
	t.LateShare, t.WrongShare = float64(t.Late)/float64(log.Events), float64(t.Wrong)/float64(max(c.count, 1))
	if waits.count > 0 {
		t.MeanWait, t.LongestWait = new(millis(math.Round(min(waits.total/waits.count, float64(waits.longest))))), new(millis(waits.longest))
	}
	return err
}

// waits times results by the latest arrival, or else by the newest stamp.
type waits struct {
	// clocks has one entry for each source if each has its own windows, and else one.
	clocks       []int64
	now          int64
	total, count float64
	longest      time.Duration
}

func newWaits(log *replay.EventLog) *waits {
	clocks := 1
	if log.Settings.PerSource && !log.HasArrival {
		clocks = max(len(log.Sources), 1)
	}
	return &waits{clocks: slices.Repeat([]int64{math.MinInt64}, clocks)}
}

func (w *waits) see(event *replay.Event) {
	if event.Err != nil {
		return
	}
	at, clock := event.Time, &w.clocks[min(event.SourceIndex, len(w.clocks)-1)]
	if event.HasArrival {
		at = event.Arrival
	}
	*clock = max(*clock, at)
	w.now = *clock
}

func (w *waits) add(end int64) {
	wait := min(max(replay.Between(end, w.now), 0), windowing.MaxDuration)
	w.total, w.count, w.longest = w.total+float64(wait), w.count+1, max(w.longest, wait)
}

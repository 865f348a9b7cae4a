package driver

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/observe/printable"
	"example.com/tidemark/windowing"
)

// Report is a driver at one moment. Its counts run from the first Start.
type Report struct {
	Ledger engine.Ledger
	Gauges engine.Gauges
	// Reason says why the oldest open window is still open, or what blocks the input.
	Reason      engine.Reason
	Undelivered emit.Counts

	DeliveryFailures, CommitFailures, Commits int64
	// CommitLatency is that of the last commit.
	CommitLatency time.Duration
	// Problems holds the latest late events, then the latest rejected ones, each oldest first.
	Problems []Problem

	// abandoned is what was still undelivered at an earlier Stop.
	abandoned emit.Counts
	// blocked marks a Reason that is about the store or an output.
	blocked bool
}

// Add takes in the report of another driver.
func (r *Report) Add(other *Report) {
	r.AddCounts(other)
	r.Gauges.Add(other.Gauges)
	r.Undelivered.Add(other.Undelivered)
	r.CommitLatency = max(r.CommitLatency, other.CommitLatency)
	if other.explainsMore(r) {
		r.Reason, r.blocked = other.Reason, other.blocked
	}
}

// AddCounts takes in only the history of another driver, as of one that has ended.
func (r *Report) AddCounts(other *Report) {
	r.Ledger.Add(&other.Ledger)
	r.DeliveryFailures += other.DeliveryFailures
	r.CommitFailures += other.CommitFailures
	r.Commits += other.Commits
	r.Problems = latestProblems(slices.Concat(r.Problems, other.Problems))
}

// explainsMore prefers what blocks the input, and then the oldest window.
func (r *Report) explainsMore(than *Report) bool {
	window, rival := r.Reason.Window, than.Reason.Window
	switch none := (windowing.Window{}); {
	case r.blocked || than.blocked:
		return !than.blocked
	case window == none && rival == none:
		return r.Ledger.Received() > 0
	default:
		return rival == none || window != none && window.End < rival.End
	}
}

// Report looks at each shard, so it is for a timer and not for each batch.
func (d *Driver) Report() Report {
	d.mu.Lock()
	defer d.mu.Unlock()
	r, status := d.carriedOver(nil), d.outbox.Status()
	r.Gauges, r.Reason, r.Undelivered = d.engine.Gauges(), d.engine.Explain(), status.Undelivered
	r.Problems = slices.Concat(d.problems.late, d.problems.rejected)
	switch {
	case d.committer != nil && d.committer.failure != nil:
		r.blocked = true
		r.Reason = engine.Reason{Window: r.Reason.Window, Text: fmt.Sprintf("The input is blocked until the state can be written: %v.", d.committer.failure)}
	case status.ResultsStuck > 5*time.Second:
		r.blocked = true
		r.Reason = engine.Reason{Window: r.Reason.Window, Text: fmt.Sprintf("%d results wait for their output, which has confirmed nothing for %s. The log has its error, if it gave one.",
			status.Undelivered[emit.Result], printable.Duration(status.ResultsStuck.Truncate(time.Second)))}
	}
	return r
}

// carriedOver adds up all that would be forgotten if the engine were replaced by next.
func (d *Driver) carriedOver(next *engine.Engine) Report {
	r, status := d.earlier, d.outbox.Status()
	if d.engine != next {
		ledger := d.engine.Ledger()
		r.Ledger.Add(&ledger)
	}
	r.DeliveryFailures += status.Failures
	if c := d.committer; c != nil {
		r.CommitFailures, r.Commits, r.CommitLatency = r.CommitFailures+c.failures, r.Commits+c.commits, c.latency
		return r
	}
	r.abandoned.Add(status.Undelivered)
	return r
}

// Unfinished says what would be lost if the process ended now, and is nil if nothing would.
func (d *Driver) Unfinished() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if c := d.committer; c != nil {
		if c.failure != nil {
			return fmt.Errorf("the last changes were neither stored nor acknowledged: %w", c.failure)
		}
		if len(d.unacknowledged) > 0 || !c.busySince.IsZero() {
			return errors.New("the last changes were neither stored nor acknowledged: the store did not answer in time")
		}
		return nil
	}
	lost, open := d.carriedOver(nil).abandoned, d.engine.Unreported()
	lost.Add(d.builder.Unrouted())
	var problems []error
	if lost != (emit.Counts{}) {
		problems = append(problems, fmt.Errorf("undelivered: %d results, %d late events and %d rejected events, which no output confirmed",
			lost[emit.Result], lost[emit.Late], lost[emit.Rejected]))
	}
	if open > 0 && d.routes[emit.Result] == nil {
		problems = append(problems, fmt.Errorf("undelivered: %d open windows. Inline, event_window cannot emit at shutdown: give it an output, mount it as a buffer, or end the input with a flush signal", open))
	} else if open > 0 {
		problems = append(problems, fmt.Errorf("undelivered: %d open windows, which were not flushed in time", open))
	}
	return errors.Join(problems...)
}

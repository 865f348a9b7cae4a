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
	// LongestLists is engine.Engine.LongestLists.
	LongestLists int64
	// Reason says why the oldest open window is still open, or what blocks the input.
	Reason      engine.Reason
	Undelivered emit.Counts
	// SetAside counts the messages that wait apart for an output that will not take them, and Diverted those that undeliverable.output took.
	SetAside int
	Diverted int64
	// DeliveryStalled is how long an output has had messages and confirmed none, and CommitStalled the age of the commit under way.
	DeliveryStalled, CommitStalled time.Duration

	DeliveryFailures, CommitFailures, Commits int64
	// CommitLatency is that of the last commit.
	CommitLatency time.Duration
	// Problems holds the latest late events, then the latest rejected ones, each oldest first.
	Problems []Problem

	// abandoned is what was still undelivered at an earlier Stop, and abandonedInFlight the part of it that an output had not answered.
	abandoned, abandonedInFlight emit.Counts
	// blocked marks a Reason that is about the store or an output.
	blocked bool
}

// Add takes in the report of another driver.
func (r *Report) Add(other *Report) {
	r.AddCounts(other)
	r.Gauges.Add(other.Gauges)
	r.Undelivered.Add(other.Undelivered)
	r.SetAside += other.SetAside
	r.LongestLists = max(r.LongestLists, other.LongestLists)
	r.DeliveryStalled, r.CommitStalled = max(r.DeliveryStalled, other.DeliveryStalled), max(r.CommitStalled, other.CommitStalled)
	r.CommitLatency = max(r.CommitLatency, other.CommitLatency)
	if other.explainsMore(r) {
		r.Reason, r.blocked = other.Reason, other.blocked
	}
}

// AddCounts takes in only the history of another driver, as of one that has ended.
func (r *Report) AddCounts(other *Report) {
	r.Ledger.Add(&other.Ledger)
	r.DeliveryFailures += other.DeliveryFailures
	r.Diverted += other.Diverted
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
		return r.Ledger.Received() > 0 || slices.Max(r.Ledger.Results[:]) > 0 // Restored windows give results with no event.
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
	r.LongestLists = d.engine.LongestLists()
	r.Problems = slices.Concat(d.problems.late, d.problems.rejected)
	r.SetAside, r.DeliveryStalled, r.CommitStalled = status.SetAside, status.Stuck, d.committer.busyFor()
	if why := d.whyBlocked(&status); why != "" {
		r.blocked, r.Reason = true, engine.Reason{Window: r.Reason.Window, Text: why}
	}
	return r
}

// whyBlocked is empty unless the store or an output holds things up.
func (d *Driver) whyBlocked(status *emit.Status) string {
	const noticeable = 5 * time.Second
	inSeconds := func(span time.Duration) string { return printable.Duration(span.Truncate(time.Second)) }
	switch {
	case d.committer != nil && d.committer.failure != nil:
		return fmt.Sprintf("The input is blocked until the state can be written: %v.", d.committer.failure)
	case d.committer.busyFor() > noticeable:
		return fmt.Sprintf("Results and acknowledgements wait for the state's store, which has not answered a write for %s.", inSeconds(d.committer.busyFor()))
	case status.AsideIsFull:
		return fmt.Sprintf("The input is blocked by %d messages that are set aside, since their output will not take them. Mend the cause that the log gives, or set undeliverable.output.", status.SetAside)
	case status.ResultsStuck > noticeable:
		return fmt.Sprintf("%d results wait for their output, which has confirmed nothing for %s. The log has its error, if it gave one.", status.Undelivered[emit.Result], inSeconds(status.ResultsStuck))
	case status.Full && status.Stuck > noticeable:
		return fmt.Sprintf("The input is blocked by the output of late or rejected events, which has confirmed nothing for %s. The log has its error, if it gave one.", inSeconds(status.Stuck))
	}
	return ""
}

// carriedOver adds up all that would be forgotten if the engine were replaced by next.
func (d *Driver) carriedOver(next *engine.Engine) Report {
	r, status := d.earlier, d.outbox.Status()
	if d.engine != next {
		ledger := d.engine.Ledger()
		r.Ledger.Add(&ledger)
	}
	r.DeliveryFailures += status.Failures
	r.Diverted += status.Diverted
	if c := d.committer; c != nil {
		r.CommitFailures, r.Commits, r.CommitLatency = r.CommitFailures+c.failures, r.Commits+c.commits, c.latency
		return r
	}
	r.abandoned.Add(status.Undelivered)
	r.abandonedInFlight.Add(status.InFlight)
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
	report, open := d.carriedOver(nil), d.engine.Unreported()
	lost := report.abandoned
	lost.Add(d.builder.Unrouted())
	var problems []error
	if lost != (emit.Counts{}) {
		problems = append(problems, describeLoss(lost, report.abandonedInFlight, d.outbox.Status().HasConfirmed))
	}
	if open > 0 && d.routes[emit.Result] == nil {
		problems = append(problems, fmt.Errorf("undelivered: %d open windows. Inline, %s cannot emit at shutdown: give it an output, mount it as a buffer, or end the input with a flush signal", open, d.config.Component()))
	} else if open > 0 {
		problems = append(problems, fmt.Errorf("undelivered: %d open windows, which were not flushed in time", open))
	}
	if d.engine.Busy() {
		problems = append(problems, errors.New("undelivered: the rest of a long firing, for which its output had no room in time"))
	}
	return errors.Join(problems...)
}

// describeLoss keeps apart what was in flight, since a slow output may have taken most of a
// large write, which it confirms only as a whole. That is unlikely if nothing was ever confirmed.
func describeLoss(undelivered, inFlight emit.Counts, hasConfirmed bool) error {
	const loss = "undelivered: %s, which no output confirmed"
	if inFlight.Total() == 0 {
		return fmt.Errorf(loss, undelivered)
	}
	if !hasConfirmed {
		return fmt.Errorf(loss+"; %d of them were in flight, and may have arrived, though no write was ever confirmed", undelivered, inFlight.Total())
	}
	for kind, count := range inFlight {
		undelivered[kind] -= count
	}
	return fmt.Errorf(loss+"; apart from those, %s were in flight, and may or may not have arrived", undelivered, inFlight)
}

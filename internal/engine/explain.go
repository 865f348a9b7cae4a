package engine

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// noticedSilence is how long a source must be quiet before that is named as the cause.
const noticedSilence = 5 * time.Second

// Reason says why the oldest open window is still open, and what would close it.
type Reason struct {
	Text string
	// Window is that window, and zero when none is open.
	Window windowing.Window
	// Silence is how long silence has held it open with no setting about to end that.
	Silence time.Duration
}

// Explain looks at each shard once.
func (e *Engine) Explain() Reason {
	var oldest *shard
	var waiting waiter
	for _, s := range e.shards {
		status := s.firstWaiting()
		// A source that was flushed, for being idle or no longer read, has nothing left to say.
		if !status.Waiting || s.idleFlushed || s.isDropped() {
			continue
		}
		if oldest == nil || cmp.Or(cmp.Compare(status.Next.End, waiting.Next.End), cmp.Compare(s.name, oldest.name)) < 0 {
			oldest, waiting = s, status
		}
	}
	switch {
	case oldest != nil:
		why, silence := oldest.explain(waiting)
		return Reason{Text: e.subject(waiting) + why, Window: waiting.Next, Silence: silence}
	case e.ledger.Received() == 0 && !e.restored:
		return Reason{Text: "No window is open: no event has arrived."}
	case e.config.isQuery():
		return Reason{Text: "No row is waiting for a watermark."}
	}
	return Reason{Text: "No window is waiting for the watermark."}
}

// waiter is an operator that waits, and its index in the plan.
type waiter struct {
	operator.Status
	node int
}

// firstWaiting is the operator that waits for the earliest time.
func (s *shard) firstWaiting() (first waiter) {
	for i, running := range s.graph.Operators() {
		status := running.Status()
		if status.Waiting && (!first.Waiting || status.Next.End < first.Next.End) {
			first = waiter{status, i}
		}
	}
	return first
}

// subject starts the sentence: a window, or the rows of a table since some time.
func (e *Engine) subject(waiting waiter) string {
	next := waiting.Next
	if next.Start != next.End {
		return e.briefTime(next.Start, next.Start) + "–" + e.briefTime(next.End, next.Start) + " waits for "
	}
	rows := "Rows"
	if tables := e.plan.Tables(e.plan[waiting.node].Inputs[waiting.Input]); len(tables) == 1 && e.tables[tables[0]].Name != "" {
		name := []rune(e.tables[tables[0]].Name)
		rows = strings.ToUpper(string(name[0])) + string(name[1:])
	}
	return rows + " since " + time.Unix(0, next.Start).UTC().Format(time.TimeOnly) + " wait for "
}

// slowestTable is the one that holds an operator back, and how far the operators between them lower its watermark.
func (s *shard) slowestTable(node int) (slowest *table, lag int64) {
	var lowest int64
	for _, index := range s.engine.plan.Tables(operator.Input{Index: node}) {
		t, itsLag := &s.tables[index], s.engine.plan.Lag(node, index)
		given := operator.AddTime(t.tracker.Watermark(), -itsLag)
		if slowest == nil || given < lowest {
			slowest, lag, lowest = t, itsLag, given
		}
	}
	return slowest, lag
}

// isAllSilent reports that no table has had an event of late.
func (s *shard) isAllSilent() bool {
	for i := range s.tables {
		tracker := s.tables[i].tracker
		if _, anyActive := tracker.Slowest(); anyActive && tracker.Silence() < noticedSilence {
			return false
		}
	}
	return true
}

func (s *shard) explain(waiting waiter) (why string, silence time.Duration) {
	e, config, window := s.engine, &s.engine.config.Watermark, waiting.Next
	if e.config.ProcessingTime {
		return "the clock to reach its end.", 0
	}
	t, lag := s.slowestTable(waiting.node)
	slowest, anyActive := t.tracker.Slowest()
	slowest.Name = e.sourceName(t, slowest.Name)
	sources, _ := t.tracker.Count()
	switch missing := t.tracker.Missing(); {
	case sources == 0 && len(s.tables) > 1:
		return s.withRemedy(t.Name+", which has sent nothing. ", "it", s.waited())
	case e.config.isReceiver() && anyActive:
		return s.explainSender(slowest, window.Start)
	case missing > 0:
		why = fmt.Sprintf("%d of %d expected sources, never heard. ", missing, config.ExpectedSources)
		return s.withRemedy(why, "them", t.tracker.Waited())
	case !anyActive || s.isAllSilent() && (len(s.tables) == 1 || config.IdleTimeout != 0):
		return s.explainSilenceOfAll(t, window)
	case slowest.Silent >= noticedSilence && slowest.Newest == watermark.None:
		return s.withRemedy(fmt.Sprintf("%s, not heard in %s. ", SourceText(slowest.Name), briefSilence(slowest.Silent)), "it", slowest.Silent)
	case slowest.Silent >= noticedSilence:
		why = fmt.Sprintf("%s, silent for %s at %s. ", SourceText(slowest.Name), briefSilence(slowest.Silent), e.briefTime(slowest.Newest, window.Start))
		return s.withRemedy(why, "it", slowest.Silent)
	}

	due, mustPass := window.End, waiting.Needs > window.End
	if mustPass {
		due = waiting.Needs - 1
	}
	what, needed, reached := "an event stamped", operator.AddTime(due+int64(t.tracker.Delay()), lag), slowest.Newest
	if config.DeclaredOnly {
		what, needed, reached = "a watermark.mapping of", due, slowest.Watermark
	}
	when := e.briefTime(needed, window.Start) + " or later"
	if mustPass {
		when = "later than " + e.briefTime(needed, window.Start)
	}
	why = fmt.Sprintf("%s %s from %s, ", what, when, SourceText(slowest.Name))
	if reached == watermark.None {
		why += "which has no watermark yet."
	} else {
		why += "now at " + e.briefTime(reached, window.Start) + "."
	}
	if slowest.Doubted > 0 {
		why += fmt.Sprintf(" watermark.max_jump holds back %d of its stamps: raise it if they are right.", slowest.Doubted)
	}
	return why, 0
}

// withRemedy ends the sentence about sources that hold the others back.
func (s *shard) withRemedy(why, them string, silent time.Duration) (string, time.Duration) {
	if timeout := s.engine.config.Watermark.IdleTimeout; timeout != 0 {
		return why + fmt.Sprintf("watermark.idle_timeout moves on without %s in %s.", them, briefSilence(timeout-silent)), 0
	}
	return why + "Set watermark.idle_timeout to move on without " + them + ".", silent
}

func (s *shard) explainSilenceOfAll(t *table, window windowing.Window) (string, time.Duration) {
	e, config, silence := s.engine, &s.engine.config.Watermark, t.tracker.Silence()
	sources, _ := t.tracker.Count()
	why := "events: " + SourceText(e.sourceName(t, s.name)) + " has"
	if sources > 1 {
		why = fmt.Sprintf("events: all %d sources have", sources)
	}
	why += " been silent for " + briefSilence(silence)
	if now := t.tracker.Watermark(); now != watermark.None {
		why += ", with the watermark at " + e.briefTime(now, window.Start)
	}
	if slowest, ok := t.tracker.Slowest(); ok && sources > 1 {
		why += ", held by " + SourceText(e.sourceName(t, slowest.Name))
	}
	switch {
	case config.AdvanceWhenIdle:
		return why + ". watermark.advance_when_idle will close it by the clock.", 0
	case e.config.PerSource && config.IdleTimeout != 0:
		return why + ". watermark.idle_timeout will flush it.", 0
	case e.config.PerSource:
		return why + ". Set watermark.idle_timeout to flush a silent source.", silence
	case config.IdleTimeout == 0:
		return why + ". Set watermark.idle_timeout and watermark.advance_when_idle to close it by the clock.", silence
	}
	return why + ". Set watermark.advance_when_idle to close it by the clock.", silence
}

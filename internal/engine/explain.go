package engine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/observe/printable"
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
	var waiting operator.Status
	for _, s := range e.shards {
		status := s.firstWaiting()
		// An idle source that was flushed has nothing left to say.
		if !status.Waiting || s.idleFlushed {
			continue
		}
		if oldest == nil || cmp.Or(cmp.Compare(status.Next.End, waiting.Next.End), cmp.Compare(s.name, oldest.name)) < 0 {
			oldest, waiting = s, status
		}
	}
	if oldest == nil && e.ledger.Received() == 0 && !e.restored {
		return Reason{Text: "No window is open: no event has arrived."}
	}
	if oldest == nil {
		return Reason{Text: "No window is waiting for the watermark."}
	}
	window := waiting.Next
	why, silence := oldest.explain(waiting)
	return Reason{Text: e.spell(window.Start, window.Start) + "–" + e.spell(window.End, window.Start) + " waits for " + why, Window: window, Silence: silence}
}

// firstWaiting is the status of the operator that waits for the earliest time.
func (s *shard) firstWaiting() (first operator.Status) {
	for _, running := range s.graph.Operators() {
		status := running.Status()
		if status.Waiting && (!first.Waiting || status.Next.End < first.Next.End) {
			first = status
		}
	}
	return first
}

func (s *shard) explain(waiting operator.Status) (why string, silence time.Duration) {
	e, config, window := s.engine, &s.engine.config.Watermark, waiting.Next
	if e.config.ProcessingTime {
		return "the clock to reach its end.", 0
	}
	slowest, anyActive := s.tracker.Slowest()
	sources, _ := s.tracker.Count()
	switch missing := s.tracker.Missing(); {
	case missing > 0:
		why = fmt.Sprintf("%d of %d expected sources, never heard. ", missing, config.ExpectedSources)
		return s.withRemedy(why, "them", s.tracker.Waited())
	case !anyActive || s.tracker.Silence() >= noticedSilence:
		return s.explainSilenceOfAll(window, sources)
	case slowest.Silent >= noticedSilence && slowest.Newest == watermark.None:
		return s.withRemedy(fmt.Sprintf("%s, not heard in %s. ", SourceText(slowest.Name), spellSilence(slowest.Silent)), "it", slowest.Silent)
	case slowest.Silent >= noticedSilence:
		why = fmt.Sprintf("%s, silent for %s at %s. ", SourceText(slowest.Name), spellSilence(slowest.Silent), e.spell(slowest.Newest, window.Start))
		return s.withRemedy(why, "it", slowest.Silent)
	}

	what, needed, reached := "an event stamped", window.End+int64(s.tracker.Delay()), slowest.Newest
	if config.DeclaredOnly {
		what, needed, reached = "a watermark.mapping of", window.End, slowest.Watermark
	}
	when := e.spell(needed, window.Start) + " or later"
	if waiting.Needs > window.End {
		when = "later than " + e.spell(needed, window.Start)
	}
	why = fmt.Sprintf("%s %s from %s, ", what, when, SourceText(slowest.Name))
	if reached == watermark.None {
		why += "which has no watermark yet."
	} else {
		why += "now at " + e.spell(reached, window.Start) + "."
	}
	if slowest.Doubted > 0 {
		why += fmt.Sprintf(" watermark.max_jump holds back %d of its stamps: raise it if they are right.", slowest.Doubted)
	}
	return why, 0
}

// withRemedy ends the sentence about sources that hold the others back.
func (s *shard) withRemedy(why, them string, silent time.Duration) (string, time.Duration) {
	if timeout := s.engine.config.Watermark.IdleTimeout; timeout != 0 {
		return why + fmt.Sprintf("watermark.idle_timeout moves on without %s in %s.", them, spellSilence(timeout-silent)), 0
	}
	return why + "Set watermark.idle_timeout to move on without " + them + ".", silent
}

func (s *shard) explainSilenceOfAll(window windowing.Window, sources int) (string, time.Duration) {
	e, config, silence := s.engine, &s.engine.config.Watermark, s.tracker.Silence()
	why := "events: " + SourceText(s.name) + " has"
	if sources > 1 {
		why = fmt.Sprintf("events: all %d sources have", sources)
	}
	why += " been silent for " + spellSilence(silence)
	if now := s.tracker.Watermark(); now != watermark.None {
		why += ", with the watermark at " + e.spell(now, window.Start)
	}
	if slowest, ok := s.tracker.Slowest(); ok && sources > 1 {
		why += ", held by " + SourceText(slowest.Name)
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

// spell writes a time in the windows' zone, as briefly as is clear beside another.
func (e *Engine) spell(t, beside int64) string {
	zone := cmp.Or(e.config.Windows.Zone, time.UTC)
	at, layout := time.Unix(0, t).In(zone), "15:04"
	if at.Second() != 0 || at.Nanosecond() != 0 {
		layout = "15:04:05.999"
	}
	size := e.config.Windows.Size
	inDays := size.Months != 0 || size.Weeks != 0 || size.Duration >= 24*time.Hour
	if inDays || at.Format(time.DateOnly) != time.Unix(0, beside).In(zone).Format(time.DateOnly) {
		layout = time.DateOnly + " " + layout
	}
	return at.Format(layout)
}

func spellSilence(d time.Duration) string {
	switch {
	case d < time.Second:
		return "0 s"
	case d < time.Minute:
		return printable.Brief(d.Truncate(time.Second))
	}
	return printable.Brief(d.Truncate(time.Minute))
}

// SourceText writes a source's name for a sentence: short, and with nothing in it that a terminal would act on.
func SourceText(name string) string {
	if name == "" {
		return "the input"
	}
	var text string
	if name[0] != '"' || json.Unmarshal([]byte(name), &text) != nil || text == "" {
		text = "source " + name
	}
	return printable.Clip(text, 60)
}

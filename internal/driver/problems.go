package driver

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/observe/printable"
)

// recentProblems is how many of each outcome are kept.
const recentProblems = 10

// Problem is an event that was late or rejected.
type Problem struct {
	Outcome engine.Outcome
	At      time.Time
	// Line is zero unless messages are split into lines.
	Line int64

	err    error
	time   int64
	lateBy time.Duration
	source string
}

// Cause says what was wrong, in a phrase.
func (p *Problem) Cause() string {
	cause := ""
	if p.Line != 0 {
		cause = fmt.Sprintf("line %d: ", p.Line)
	}
	if p.err != nil {
		return cause + p.err.Error()
	}
	cause += fmt.Sprintf("stamped %s by %s, ", engine.FormatTime(p.time), engine.SourceText(p.source))
	if p.lateBy == 0 {
		return cause + "before the end of a window that watermark.forget_after dropped"
	}
	return cause + printable.Duration(p.lateBy) + " behind the watermark"
}

// latestProblems puts problems in the order of a Report, and keeps as many as it does.
func latestProblems(all []Problem) (kept []Problem) {
	slices.SortStableFunc(all, func(a, b Problem) int { return cmp.Or(cmp.Compare(a.Outcome, b.Outcome), a.At.Compare(b.At)) })
	for i, problem := range all {
		if later := i + recentProblems; later >= len(all) || all[later].Outcome != problem.Outcome {
			kept = append(kept, problem)
		}
	}
	return kept
}

// problemLog warns of the first late and the first rejected event, and keeps the latest.
type problemLog struct {
	log            *service.Logger
	late, rejected []Problem
	// warned is indexed by outcome, and shared among siblings.
	warned *[engine.Rejected + 1]atomic.Bool
	// hasLateOutput makes the first late event information and not a warning, since the user has planned for it.
	hasLateOutput bool
	// tables is empty for an event_window.
	tables          []engine.Table
	warnOfFailedRow sync.Once
}

func (l *problemLog) note(event *engine.Event, verdict *engine.Verdict, routes emit.Routes) {
	problem, recent := Problem{Outcome: verdict.Outcome, At: time.Now(), Line: event.Line, err: verdict.Err}, &l.rejected
	if verdict.Outcome == engine.Late {
		problem.time, problem.lateBy, problem.source, recent = event.Time, emit.LateBy(event, verdict), string(event.Source), &l.late
		if problem.source == "" && len(l.tables) > 0 {
			problem.source = strconv.Quote(l.tables[event.Table].Name)
		}
	}
	if warned := &l.warned[verdict.Outcome]; !warned.Load() && !warned.Swap(true) {
		l.warn(&problem, routes)
	}
	keepRecent(recent, problem)
}

// noteFailedRow lists the row among the rejected events, since it goes where they do.
func (l *problemLog) noteFailedRow(row *engine.Row, routes emit.Routes) {
	l.warnOfFailedRow.Do(func() {
		l.log.Warnf("A row of the query could not be computed, though its events are counted: %v. Such rows go %s as JSON, flagged with their error.",
			row.Err, destination(routes[emit.Rejected]))
	})
	keepRecent(&l.rejected, Problem{Outcome: engine.Rejected, At: time.Now(), err: row.Err})
}

func keepRecent(recent *[]Problem, problem Problem) {
	if len(*recent) == recentProblems {
		*recent = slices.Delete(*recent, 0, 1)
	}
	*recent = append(*recent, problem)
}

func (l *problemLog) warn(problem *Problem, routes emit.Routes) {
	if problem.Outcome == engine.Late {
		remedy := "raise watermark.max_out_of_orderness or set late.allowed_lateness"
		if len(l.tables) > 0 {
			remedy = "lengthen the interval in their table's WATERMARK clause"
		}
		logf := l.log.Warnf
		if l.hasLateOutput {
			logf = l.log.Infof
		}
		logf("An event was late, and is not counted: %s. Late events go %s. To count them, %s; `connect tune` finds the delay.",
			problem.Cause(), destination(routes[emit.Late]), remedy)
	} else {
		l.log.Warnf("An event was rejected, and is not counted: %s. Rejected events go %s, flagged with their error.",
			problem.Cause(), destination(routes[emit.Rejected]))
	}
}

func destination(output *emit.Output) string {
	if output == nil {
		return "down the pipeline"
	}
	return "to " + output.Name
}

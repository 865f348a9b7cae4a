package extract

import (
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/internal/extract/timestamp"
	"example.com/tidemark/windowing"
)

// plainLines is the events of some plain lines in a row. They take so little
// memory that they do not push the windows out of the cache.
type plainLines struct {
	run *windowing.Run
	// starts has where each line starts in its span.
	starts []int

	stamps timestamp.Series
	// numbers are those of the line being read, and event is the one being visited.
	numbers []windowing.Decimal
	event   [1]engine.Event
}

func newPlainLines(plan *plan) plainLines {
	return plainLines{run: windowing.NewRun(plan.reads), stamps: plan.format.NewSeries(), numbers: make([]windowing.Decimal, len(plan.numbers))}
}

func (l *plainLines) reset() {
	l.run.Reset()
	l.starts, l.event[0].Text = l.starts[:0], nil
}

func (l *plainLines) hand(s *span, out *visitor) {
	for i := 0; i < len(l.starts); i++ {
		if out.shortCut != nil {
			i = out.shortCut(l.run, i)
			if i == len(l.starts) {
				return
			}
		}
		event := &l.event[0]
		*event = engine.Event{Event: event.Event, Line: s.firstLine + int64(i)}
		event.Text, _ = jsonscan.CutLine(s.text[l.starts[i]:])
		l.run.Load(i, &event.Event)
		out.visit(s.message, l.event[:])
	}
}

package extract

import (
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/extract/jsonscan"
)

// plainRows are rows of a query with nothing to them but their time and what came out of their table's
// prefix. Each takes a tenth of an event's memory, and so of the cache of the core that runs the engine.
type plainRows struct {
	runs []plainRun
	rows []plainRow
}

// plainRun is consecutive lines.
type plainRun struct {
	// after counts the task's events before it.
	after     int
	text      []byte
	firstLine int64
	rows      []plainRow
	// firstHandoff is where the handoffs of its first row start.
	firstHandoff int
}

type plainRow struct {
	time                    int64
	start, end, handoffsEnd int
}

func (p *plainRows) reset() {
	clear(p.runs)
	p.runs, p.rows = p.runs[:0], p.rows[:0]
}

// readPlainRows is a quicker readLines for the lines after a row that went through its table's prefix.
// It takes those of that row's shape, in which there is nothing new to check or to warn of.
func (t *readTask) readPlainRows(text []byte, number int64) (rest []byte, next int64) {
	r, previous := &t.rows[0], &t.events[len(t.events)-1]
	if !previous.IsPrepared || len(r.plain) != len(previous.Columns) || !t.scanner.RepeatsShape() ||
		t.scanner.Tokens[t.plan.revision].Kind != jsonscan.Missing || t.warnings.isSurveying() {
		return text, number
	}
	// Only what comes out of the prefix is kept, so the rows can share their columns.
	columns := previous.Columns
	previous.Columns = nil
	run, firstRow := plainRun{after: len(t.events), text: text, firstLine: number, firstHandoff: len(t.prepared.handoffs)}, len(t.plain.rows)
	for rest = text; len(rest) > 0; {
		line, after, _ := t.scanner.ScanLine(rest)
		if !t.scanner.RepeatsShape() || len(line) > t.plan.maxBytes ||
			r.readPlainColumns(line, columns) < len(columns) || !r.prefix.Run(columns, t.prepared.keep) {
			break
		}
		var time int64
		if r.TimeColumn >= 0 {
			time = columns[r.TimeColumn].Int()
		}
		start := len(text) - len(rest)
		t.plain.rows, rest = append(t.plain.rows, plainRow{time, start, start + len(line), len(t.prepared.handoffs)}), after
	}
	if run.rows = t.plain.rows[firstRow:]; len(run.rows) > 0 {
		t.plain.runs = append(t.plain.runs, run)
	}
	return rest, number + int64(len(run.rows))
}

// takePlain makes events of a few rows at a time, in memory that stays in the cache.
func (v *visitor) takePlain(s *span, run *plainRun, handoffs []operator.Handoff) {
	if size := min(len(run.rows), engine.PrefetchEvents/2); len(v.unpacked) < size {
		v.unpacked = make([]engine.Event, size)
	}
	first, line := run.firstHandoff, run.firstLine
	for rows := run.rows; len(rows) > 0; {
		events := v.unpacked[:min(len(rows), len(v.unpacked))]
		for i := range events {
			e, row := &events[i], &rows[i]
			*e = engine.Event{}
			e.Time, e.IsPrepared, e.Handoffs = row.time, true, handoffs[first:row.handoffsEnd]
			e.Text, e.Line = run.text[row.start:row.end:row.end], line
			first, line = row.handoffsEnd, line+1
		}
		v.visit(s.message, events)
		rows = rows[len(events):]
	}
}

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
	// These hold the slices of the runs.
	times  []int64
	bounds []int
	lines  []extent
}

// plainRun is consecutive lines.
type plainRun struct {
	engine.Packed
	// after counts the task's events before it.
	after     int
	text      []byte
	firstLine int64
	lines     []extent
}

// extent is where a line lies in its run's text.
type extent struct{ start, end int }

func (p *plainRows) reset() {
	clear(p.runs)
	p.runs, p.times, p.bounds, p.lines = p.runs[:0], p.times[:0], p.bounds[:0], p.lines[:0]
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
	p := &t.plain
	firstRow, firstBound := len(p.times), len(p.bounds)
	p.bounds = append(p.bounds, len(t.prepared.handoffs))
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
		p.times, p.bounds, p.lines = append(p.times, time), append(p.bounds, len(t.prepared.handoffs)), append(p.lines, extent{start, start + len(line)})
		rest = after
	}
	rows := engine.PreparedRows{Times: p.times[firstRow:], Bounds: p.bounds[firstBound:]}
	if len(rows.Times) > 0 {
		p.runs = append(p.runs, plainRun{engine.Packed{Prepared: rows}, len(t.events), text, number, p.lines[firstRow:]})
	}
	return rest, number + int64(len(rows.Times))
}

// takePlain offers the rows to the fast path, and visits those that it leaves.
// While it takes none, as when each row moves the watermark, more are visited at a time.
func (v *visitor) takePlain(s *span, run *plainRun, handoffs []operator.Handoff) {
	run.Prepared.Handoffs = handoffs
	for i, count := 0, 1; i < len(run.lines); {
		if from := i; v.fastPath != nil {
			if i = v.fastPath(&run.Packed, from); i > from {
				count = 1
			}
		}
		end := min(i+count, len(run.lines))
		if i < end {
			v.unpacked = run.unpack(v.unpacked[:0], i, end)
			v.visit(s.message, v.unpacked)
		}
		i, count = end, min(2*count, engine.PrefetchEvents)
	}
}

func (r *plainRun) unpack(events []engine.Event, from, to int) []engine.Event {
	for i := from; i < to; i++ {
		events = append(events, engine.Event{})
		e := &events[len(events)-1]
		e.Time, e.IsPrepared, e.Handoffs, e.Line = r.Prepared.Times[i], true, r.Prepared.Of(i, i+1), r.firstLine+int64(i)
		e.Text = r.text[r.lines[i].start:r.lines[i].end:r.lines[i].end]
	}
	return events
}

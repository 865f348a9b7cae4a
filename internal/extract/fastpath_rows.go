package extract

import (
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/extract/jsonscan"
)

// plainColumn is a column that is read from a field which some row has had, so nothing need watch it.
type plainColumn struct {
	token  *jsonscan.Token
	reader *expr.Reader
	isText bool
}

// notePlainColumn follows readColumn, and lets readPlainColumns take that column from then on.
func (t *readTask) notePlainColumn(r *rowReader, index int) {
	if m := r.columns[index].mapping; index == len(r.plain) && m.way == byPath && m.found.Load() {
		r.plain = append(r.plain, plainColumn{&t.scanner.Tokens[m.slot], r.readers[index], r.Fields[index].Type.Kind == expr.String})
	}
}

// readPlainColumns is a quicker readColumn for the fields of a row that has been scanned. It
// returns how many it has read, and stops at the first that is not a plain value.
func (r *rowReader) readPlainColumns(text []byte, columns []expr.Value) int {
	for i, c := range r.plain {
		start, end := c.token.Start, c.token.End
		if c.token.Kind == jsonscan.PlainString {
			start, end = start+1, end-1
		} else if c.token.Kind != jsonscan.Number {
			return i
		}
		if c.isText {
			columns[i] = expr.BorrowText(text[start:end])
			continue
		}
		v, ok := c.reader.Plain(text[start:end])
		if !ok {
			return i
		}
		columns[i] = v
	}
	return len(r.plain)
}

// prepared is where a read task puts the rows that come out of a table's operator.Prefix.
type prepared struct {
	handoffs []operator.Handoff
	// keep and pack are method values, made once so that a row allocates none.
	keep, pack func(exit int, columns []expr.Value)
	// row is the one being packed, and reached is what it became, or nil if it was dropped.
	row     engine.Event
	reached []expr.Value
}

// prepare runs the first operators of a row's table.
func (t *readTask) prepare(e *engine.Event) {
	prefix := t.rows[e.Table].prefix
	if prefix == nil {
		return
	}
	first := len(t.prepared.handoffs)
	e.IsPrepared = prefix.Run(e.Columns, t.prepared.keep)
	e.Handoffs = t.prepared.handoffs[first:]
}

func (t *readTask) keepHandoff(exit int, columns []expr.Value) {
	first := len(t.columns)
	t.columns = append(t.columns, columns...)
	kept := t.columns[first:]
	for i := range kept {
		if text := kept[i].Text(); text != "" { // It may borrow from an expression, until the next row.
			kept[i] = kept[i].WithText(t.arena.keep(append(t.arena, text...)))
		}
	}
	t.prepared.handoffs = append(t.prepared.handoffs, operator.Handoff{Exit: exit, Columns: kept})
}

func (t *readTask) noteReached(_ int, columns []expr.Value) { t.prepared.reached = columns }

// packRow is packAny for a query.
func (t *readTask) packRow() bool {
	if t.scanner.Tokens[t.plan.revision].Kind != jsonscan.Missing {
		return false
	}
	err := t.readRow(&t.prepared.row)
	t.columns = t.columns[:0]
	return err == nil && t.packColumns()
}

// packPlainRow is packRow for a line with the shape of the one before, whose columns it overwrites.
func (t *readTask) packPlainRow(line []byte) bool {
	r, row := &t.rows[0], &t.prepared.row
	if r.readPlainColumns(line, row.Columns) < len(row.Columns) {
		return false
	}
	row.Time = row.Columns[r.TimeColumn].Int()
	return t.packColumns()
}

func (t *readTask) packColumns() bool {
	p, prefix := &t.prepared, t.rows[0].prefix
	p.reached = nil
	if !prefix.Run(p.row.Columns, p.pack) {
		return false
	}
	if p.reached == nil {
		t.packed.AppendFiltered(p.row.Time)
		return true
	}
	return prefix.Packing.Pack(p.row.Time, p.reached)
}

// unpackRow gives a query's packed event the form of one that has been through its table's prefix.
func (l *packedRun) unpackRow(index int, event *engine.Event) {
	l.Load(index, &l.loaded)
	l.handoff[0] = operator.Handoff{Event: &l.loaded}
	event.Time, event.IsPrepared = l.loaded.Time, true
	if !event.Filtered {
		event.Handoffs = l.handoff[:]
	}
	event.Filtered = false // A row that WHERE drops is counted.
}

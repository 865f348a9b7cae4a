package windowing

import (
	"errors"
	"fmt"
	"math"
	"slices"
)

// Outcome is what became of an event.
type Outcome int

// The outcomes of Add.
const (
	// Refused comes with an error. Nothing has changed.
	Refused Outcome = iota
	// Counted is in all of its windows.
	Counted
	// PartlyLate is counted, though some of its windows had expired.
	PartlyLate
	// Late is in no window: all had expired.
	Late
)

// Why Add refuses an event.
var (
	ErrOutOfRange    = errors.New("its window would fall outside the years 1678 to 2261")
	ErrTooManyCells  = errors.New("too many open windows")
	ErrTooManyValues = errors.New("too many values")
)

// ValueError is an aggregate's refusal of an event.
type ValueError struct {
	// Aggregate is an index into Config.Aggregates.
	Aggregate int
	Err       error
}

func (e *ValueError) Error() string { return fmt.Sprintf("aggregate %d: %v", e.Aggregate, e.Err) }
func (e *ValueError) Unwrap() error { return e.Err }

// addition is an event on its way into a row.
type addition struct {
	*Event
	// packed stands in for Values unless it is nil. Every column is then a number.
	packed []packed
}

// none is the watermark before there is one.
const none = math.MinInt64

// Windows is the open windows of every key under one watermark.
type Windows struct {
	plan   *Plan
	table  table
	guards []int // indexes of the guarded columns
	groups keys
	cells  int

	watermark int64
	// horizon is the watermark less the allowed lateness. It never goes back,
	// even if a restart raises the lateness.
	horizon  int64
	arrivals int64
	// flushed is set while no event has been counted since Flush.
	flushed bool
	// owesRecords is set from Flush until the windows that it was the first to report have their records.
	owesRecords bool

	firing, expiring timers
	queued           queue
	// touched is the event times that each key has seen since the last early results.
	touched map[*group]Window
	// journal is nil unless changes are tracked.
	journal *journal
	// restoring is set from Restore until the timers are rebuilt.
	restoring bool

	turns, spareTurns []turn
	rows              []row
	result            Result
	loaded            Event
	packed            []packed
	// prefetched keeps the compiler from dropping the reads of prefetch.go.
	prefetched int64
	// guesses are the groups that Prefetch found, and guessed counts those that Add has had.
	guesses []*group
	guessed int
}

// NewWindows starts with no windows and no watermark.
func (p *Plan) NewWindows() *Windows {
	w := &Windows{plan: p, table: newTable(p.config.Aggregates), groups: newKeys(&p.resting), watermark: none, horizon: none}
	w.packed = slices.Repeat([]packed{oneEvent}, len(w.table.columns))
	for i, c := range w.table.columns {
		if _, ok := c.(guarded); ok {
			w.guards = append(w.guards, i)
		}
	}
	if p.config.EarlyEvery != 0 {
		w.touched = map[*group]Window{}
	}
	return w
}

// Add puts an event in each of its windows that has not expired. Those that
// the watermark has reached emit a correction.
func (w *Windows) Add(event *Event, emit func(*Result)) (outcome Outcome, err error) {
	w.catchUp()
	if err := w.plan.checkValues(event.Values); err != nil {
		return Refused, err
	}
	if !w.plan.InRange(event.Time) {
		return Refused, ErrOutOfRange
	}
	g := w.groupOf(event.Key)
	if c := w.newestCell(g, event.Time); c != nil {
		w.count(g, c, addition{Event: event})
		return Counted, nil
	}
	return w.addTo(g, addition{Event: event}, emit)
}

// newestCell is a short cut for the commonest event: on time, and with nothing
// to do but join its key's newest cell. It is nil for any other.
func (w *Windows) newestCell(g *group, t int64) *cell {
	if g == nil || !w.plan.plain || len(g.cells) <= int(g.stacked) {
		return nil
	}
	if c := &g.cells[len(g.cells)-1]; max(c.Start, w.watermark) <= t && t < c.End {
		return c
	}
	return nil
}

// addTo takes a nil group for a new key.
func (w *Windows) addTo(g *group, event addition, emit func(*Result)) (outcome Outcome, err error) {
	isNew := g == nil
	if isNew {
		g = newGroup(event.Key)
	}
	wasEmpty := g.isEmpty()
	if w.plan.config.Kind == Session {
		outcome, err = w.addToSession(g, event, emit)
	} else {
		outcome, err = w.addToSlice(g, event, emit)
	}
	switch {
	case !wasEmpty || g.isEmpty():
	case isNew:
		w.groups.insert(g)
	default:
		w.plan.resting--
	}
	return outcome, err
}

func (w *Windows) hasFired(end int64) bool   { return w.plan.Reaches(end) <= w.watermark }
func (w *Windows) hasExpired(end int64) bool { return w.plan.Reaches(end) <= w.horizon }

// admit checks the limits for an event that will join, and so merge, some cells, or else open one.
func (w *Windows) admit(joined []cell, event *Event) error {
	if len(joined) > 0 && w.guards == nil {
		return nil
	}
	return w.checkLimits(joined, event)
}

func (w *Windows) checkLimits(joined []cell, event *Event) error {
	if limit := w.plan.config.MaxCells; len(joined) == 0 && limit != 0 && w.plan.cells >= limit {
		return fmt.Errorf("%w: %d are open", ErrTooManyCells, w.plan.cells)
	}
	for _, i := range w.guards {
		if value := &event.Values[i]; !value.IsZero() {
			if err := w.table.columns[i].(guarded).admit(w.rowsOf(joined), value, w.plan.config.MaxValues); err != nil {
				return &ValueError{i, err}
			}
		}
	}
	return nil
}

// rowsOf is valid until its next call.
func (w *Windows) rowsOf(cells []cell) []row {
	w.rows = w.rows[:0]
	for i := range cells {
		w.rows = append(w.rows, cells[i].row)
	}
	return w.rows
}

// count adds an event to a cell, and returns its place in the order of events.
func (w *Windows) count(g *group, c *cell, event addition) moment {
	at := moment{event.Time, w.arrivals}
	w.table.add(c.row, event, at)
	w.note(g, c, event.Time)
	return at
}

// note follows the adding of an event's values to a cell.
func (w *Windows) note(g *group, c *cell, t int64) {
	w.arrivals++
	w.flushed = false
	c.events++
	w.journal.change(c.row, g, cellEntry, t)
	if w.touched != nil {
		w.touch(g, t)
	}
}

func (w *Windows) newCell(window Window) cell {
	w.cells++
	w.plan.cells++
	return cell{Window: window, row: w.table.take()}
}

func (w *Windows) dropCells(g *group, from, to int) {
	if from == to {
		return
	}
	for i := from; i < to; i++ {
		w.release(g.cells[i].row)
		w.releaseCache(&g.cells[i].suffix)
	}
	if g.stacked = max(g.stacked-int32(to), 0); to-from == len(g.cells) {
		w.releaseCache(&g.back)
	}
	w.cells -= to - from
	w.plan.cells -= to - from
	g.cells = cut(g.cells, from, to)
}

func (w *Windows) dropRecords(g *group, from, to int) {
	if from == to {
		return
	}
	for _, r := range g.past.records[from:to] {
		if r.row != scratch {
			w.release(r.row)
		}
	}
	g.past.records = cut(g.past.records, from, to)
}

func (w *Windows) release(r row) {
	w.journal.remove(r, &w.table)
	w.table.release(r)
}

// Clear drops every window without a result, and returns their cells to the plan.
func (w *Windows) Clear() {
	w.groups.dropResting()
	for g := range w.groups.all() {
		w.dropCells(g, 0, len(g.cells))
		w.dropRecords(g, 0, len(g.records()))
		w.endEmpties(g)
	}
	w.groups, w.owesRecords = newKeys(&w.plan.resting), false
	clear(w.touched)
	w.firing, w.expiring, w.queued = nil, nil, queue{}
	w.watermark, w.horizon, w.arrivals = none, none, 0
}

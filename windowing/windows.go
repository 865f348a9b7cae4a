package windowing

import (
	"errors"
	"fmt"
	"math"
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
	plan  *Plan
	table table
	keys  keyTable
	cells int
	// bytes is the size of the contents, of which each cell and record has a fixed part. See bytes.go.
	bytes, cellBytes, recordBytes int64
	// room is nil unless the bytes are limited.
	room func() int64

	watermark int64
	// horizon is the watermark less the allowed lateness. It never goes back,
	// even if a restart raises the lateness.
	horizon  int64
	arrivals int64
	// flushed is set while no event has been counted since Flush.
	flushed bool
	// recordsDeferred is set from Flush until the windows that it was the first to report have their records.
	recordsDeferred bool

	firing, expiring timers
	queued           queue
	pending          pendingWork
	// isFull is nil unless firings may pause.
	isFull func() bool
	// touched is the event times that each key has seen since the last early results.
	touched map[*keyState]Window
	// cursorsUntil is the latest end that any cursor has had. No later event concerns them.
	cursorsUntil int64
	// lacking is nil unless an open window is older than one of its aggregates.
	lacking lacking
	// journal is nil unless changes are tracked.
	journal *journal
	// restoring is set from Restore until the timers are rebuilt.
	restoring bool

	due, sortBuffer []firingKey
	rows, front     []row
	summarised      []record
	result          Result
	loaded          Event
	packed          []packed
	// prefetched keeps the compiler from dropping the reads of fastpath_prefetch.go.
	prefetched int64
	// guesses are the states that Prefetch found, and guessed counts those that Add has had.
	guesses []*keyState
	guessed int
}

// NewWindows starts with no windows and no watermark.
func (p *Plan) NewWindows() *Windows {
	w := &Windows{plan: p, table: newTable(p.layout), keys: newKeyTable(&p.cachedEmpty), watermark: none, horizon: none, cursorsUntil: none}
	w.result.table = &w.table
	w.setSizes()
	w.packed = make([]packed, len(w.table.columns))
	if p.config.EarlyEvery != 0 {
		w.touched = map[*keyState]Window{}
	}
	return w
}

// Add puts an event in each of its windows that has not expired. Those that
// the watermark has reached emit a correction.
func (w *Windows) Add(event *Event, emit func(*Result)) (outcome Outcome, err error) {
	w.catchUp()
	if w.pending.paused {
		w.finish(emit)
		w.recordFlush()
	}
	if err := w.plan.checkValues(event.Values); err != nil {
		return Refused, err
	}
	if !w.plan.InRange(event.Time) {
		return Refused, ErrOutOfRange
	}
	k := w.stateOf(event.Key)
	if c := w.recentCell(k, event.Time); c != nil {
		if err := w.admit(k, w.rowOf(c), addition{Event: event}); err != nil {
			return Refused, err
		}
		w.count(k, c, addition{Event: event})
		return Counted, nil
	}
	return w.addTo(k, addition{Event: event}, emit)
}

// addTo takes a nil key state for a new key.
func (w *Windows) addTo(k *keyState, event addition, emit func(*Result)) (outcome Outcome, err error) {
	isNew := k == nil
	if isNew {
		k = newKeyState(event.Key)
	}
	wasEmpty := k.isEmpty()
	if w.plan.config.Kind == Session {
		outcome, err = w.addToSession(k, event, emit)
	} else {
		outcome, err = w.addToSlice(k, event, emit)
	}
	if !wasEmpty || k.isEmpty() {
		return outcome, err
	}
	w.bytes += k.bytes()
	if isNew {
		w.keys.insert(k)
	} else {
		w.plan.cachedEmpty--
	}
	return outcome, err
}

func (w *Windows) hasFired(end int64) bool { return w.plan.Reaches(end) <= w.watermark }
func (w *Windows) hasFiredFor(k *keyState, end int64) bool {
	return w.plan.Reaches(end) <= w.watermarkOf(k)
}

func (w *Windows) hasExpired(end int64) bool { return w.plan.Reaches(end) <= w.horizon }

// admit checks the limits for an event that will join, and so merge, the cells with these rows, or else open one.
func (w *Windows) admit(k *keyState, joined []row, event addition) error {
	if len(joined) > 0 && w.table.growing == nil {
		return nil
	}
	return w.checkLimits(k, joined, event)
}

func (w *Windows) checkLimits(k *keyState, joined []row, event addition) error {
	if limit := w.plan.config.MaxCells; len(joined) == 0 && limit != 0 && w.plan.cells >= limit {
		return fmt.Errorf("%w: %d are open", ErrTooManyCells, w.plan.cells)
	}
	for _, i := range w.table.guarded {
		if value := &event.Values[i]; !value.IsZero() {
			if err := w.table.columns[i].(guarded).admit(joined, value, w.plan.config.MaxValues); err != nil {
				return &ValueError{i, err}
			}
		}
	}
	if w.room != nil {
		return w.checkRoom(k, joined, event)
	}
	return nil
}

// rowsIn gives the rows of a window's cells. Like those of rowOf, they are valid until the next call of either.
func (w *Windows) rowsIn(k *keyState, window Window) []row {
	rows := w.rows[:0]
	for c := range k.cells.in(window) {
		rows = append(rows, c.row)
	}
	w.rows = rows
	return rows
}

// rowOf gives none for a nil cell.
func (w *Windows) rowOf(c *cell) []row {
	w.rows = w.rows[:0]
	if c != nil {
		w.rows = append(w.rows, c.row)
	}
	return w.rows
}

// count adds an event to a cell, and returns its place in the order of events.
func (w *Windows) count(k *keyState, c *cell, event addition) moment {
	at := moment{event.Time, w.arrivals}
	w.addToRow(c.row, event, at)
	for _, aggregate := range event.Lacks {
		w.markLacking(k, aggregate, c.Window)
	}
	w.recordArrival(k, c, event.Time)
	return at
}

// recordArrival follows the adding of an event's values to a cell.
func (w *Windows) recordArrival(k *keyState, c *cell, t int64) {
	w.arrivals++
	w.flushed = false
	c.events++
	w.journal.change(c.row, k, cellEntry, t)
	if w.touched != nil {
		w.touch(k, t)
	}
}

func (w *Windows) newCell(window Window) cell {
	w.cells++
	w.plan.cells++
	w.bytes += w.cellBytes
	return cell{Window: window, row: w.table.take()}
}

// dropCells drops those that end within a window, and dropRecords likewise.
func (w *Windows) dropCells(k *keyState, within Window) {
	if k.cursor != nil && k.cursor.End <= within.End {
		w.dropCursor(k)
	}
	k.cells.remove(within, func(c *cell) { w.releaseCell(k, c) })
	if k.cells.isEmpty() {
		w.dropCursor(k)
	}
}

func (w *Windows) releaseCell(k *keyState, c *cell) {
	if k.cursor != nil {
		w.dropFromCursor(k.cursor, c)
	}
	w.release(c.row)
	w.releaseCache(&c.cache)
	w.bytes -= w.cellBytes
	w.cells--
	w.plan.cells--
}

func (w *Windows) dropRecords(k *keyState, within Window) {
	if k.emitted == nil {
		return
	}
	k.emitted.records.remove(within, func(r *record) {
		if r.row != scratch {
			w.release(r.row)
		}
		w.releaseCache(&r.cache)
		w.bytes -= w.recordBytes
	})
}

func (w *Windows) release(r row) {
	w.bytes -= w.bytesOf(r)
	w.journal.remove(r, &w.table)
	w.table.release(r)
}

// Clear is Drop, and forgets the watermark too.
func (w *Windows) Clear() {
	w.Drop()
	w.watermark, w.horizon, w.arrivals = none, none, 0
}

// Drop drops every window without a result, and returns their cells to the plan.
func (w *Windows) Drop() {
	w.keys.dropCachedEmpty()
	for k := range w.keys.All() {
		w.dropCells(k, allTime)
		w.dropRecords(k, allTime)
		w.endEmpties(k)
	}
	w.keys, w.recordsDeferred = newKeyTable(&w.plan.cachedEmpty), false
	clear(w.touched)
	w.firing, w.expiring, w.queued = nil, nil, queue{}
	w.pending, w.bytes, w.lacking, w.guesses = pendingWork{}, 0, nil, nil
}

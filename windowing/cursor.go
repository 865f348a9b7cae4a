package windowing

import (
	"math"
	"slices"
)

// Overlapping windows emit one after another over nearly the same cells. A
// key's cursor keeps the work done for the last of them, so that the next costs
// only the cells that differ. It is a cache: it is never stored, it takes
// windows in any order, and it changes no result. Each sort of aggregate has
// its own way, and all share the cursor's one row.
type cursor struct {
	Window
	row row
	// frontUntil bounds the front stack: it serves windows whose first cell starts before this.
	frontUntil int64
	// sketchesFrom is where the sketches in row begin.
	sketchesFrom int64
	// events moves apart from the rest, since most results do not need it.
	events movingSum
}

// mergeWithCursor takes the first of a window's cells. It leaves the small
// aggregates and the sketches in scratch, and the counted ones in the cursor's row.
func (w *Windows) mergeWithCursor(k *keyState, window Window, first *cell) {
	if k.cursor == nil {
		k.cursor = &cursor{Window: Window{none, none}, row: w.table.take(), frontUntil: none, sketchesFrom: none}
	}
	groups := &w.table.groups
	if groups[small] != nil {
		w.mergeStacks(k, window, first)
	}
	if groups[counted] != nil {
		w.moveCounted(k, window)
	}
	if groups[sketched] != nil {
		w.mergeSketches(k, window)
	}
	k.cursor.Window, w.cursorsUntil = window, max(w.cursorsUntil, window.End)
}

// mergeStacks makes the small aggregates of a result a merge of two rows, however many cells it has:
//
//	cells   [ a  b  c | d  e ] f
//	front    abc bc c             each cell's cache
//	back               de         the cursor's row
//
// A window that starts at b and ends at f adds f to the back, and is bc + def.
// When the front runs out, the window's cells become the new front.
func (w *Windows) mergeStacks(k *keyState, window Window, first *cell) {
	c, group := k.cursor, w.table.groups[small]
	if !c.serves(window, first) {
		w.buildFront(k, window)
		group.clear(c.row)
		c.frontUntil = window.End
	} else {
		group.merge(c.row, w.rowsIn(k, Window{c.End, window.End}))
	}
	w.rows = append(w.rows[:0], first.cache, c.row)
	group.merge(scratch, w.rows)
}

// serves reports that the stacks can give a window with this first cell.
func (c *cursor) serves(window Window, first *cell) bool {
	return window.End >= c.End && first.Start < c.frontUntil && first.cache != scratch
}

func (w *Windows) buildFront(k *keyState, window Window) {
	rows := w.rowsIn(k, window)
	w.prefetched = w.table.numbers.read(rows) + w.table.numbers.read(w.table.nextFree(len(rows)))
	w.front = w.front[:0]
	for c := range k.cells.in(window) {
		w.releaseCache(&c.cache)
		c.cache = w.table.take()
		w.front = append(w.front, c.cache)
	}
	// Each row gives way to its cache once that is built, for the cell before it to merge.
	for i, cache := range slices.Backward(w.front) {
		w.table.groups[small].merge(cache, rows[i:min(i+2, len(rows))])
		rows[i] = cache
	}
}

// moveCounted keeps the whole window in the cursor's row. Its values have
// counts, so those of a cell that leaves can be taken out again.
func (w *Windows) moveCounted(k *keyState, window Window) {
	c, held := k.cursor, k.cursor.Window
	if !held.overlaps(window) {
		w.table.groups[counted].clear(c.row)
		held = Window{window.Start, window.Start}
	}
	for _, gained := range window.without(held) {
		w.table.groups[counted].merge(c.row, w.rowsIn(k, gained))
	}
	for _, lost := range held.without(window) {
		for leaving := range k.cells.in(lost) {
			w.table.subtract(c.row, leaving.row)
		}
	}
}

// mergeSketches keeps all but the first √n of a window's n cells in the cursor's
// row, and so starts afresh once in √n windows. A stack would be quicker, but
// would take a whole sketch for each cell.
func (w *Windows) mergeSketches(k *keyState, window Window) {
	c, group := k.cursor, w.table.groups[sketched]
	from := c.End
	if window.End < c.End || window.Start > c.sketchesFrom {
		skip := int(math.Sqrt(float64(len(w.rowsIn(k, window)))))
		for cell := range k.cells.in(window) {
			c.sketchesFrom, from = cell.Start, cell.Start
			skip--
			if skip == 0 {
				break
			}
		}
		group.clear(c.row)
	}
	group.merge(c.row, w.rowsIn(k, Window{from, window.End}))
	w.rows = append(w.rowsIn(k, Window{window.Start, c.sketchesFrom}), c.row)
	slices.Reverse(w.rows) // A sketch takes values more quickly once it is large.
	group.merge(scratch, w.rows)
}

// addToCursor follows an event into a cell that the cursor may have merged already.
func (w *Windows) addToCursor(c *cursor, event addition, at moment) {
	t := event.Time
	if c.events.holds(t) {
		c.events.total++
	}
	if !c.holds(t) {
		return
	}
	// The back stack stands in for the event's own cell, until that cell leaves the window.
	c.frontUntil = min(c.frontUntil, t+1)
	w.table.addToGroup(small, c.row, event, at)
	w.table.addToGroup(counted, c.row, event, at)
	if t >= c.sketchesFrom {
		w.table.addToGroup(sketched, c.row, event, at)
	}
}

// dropFromCursor comes before an expired cell is dropped.
func (w *Windows) dropFromCursor(c *cursor, dropped *cell) {
	if c.events.holds(dropped.Start) {
		c.events.total -= dropped.events
	}
	if c.holds(dropped.Start) {
		w.table.subtract(c.row, dropped.row)
	}
}

func (w *Windows) dropCursor(k *keyState) {
	if k.cursor != nil {
		w.table.release(k.cursor.row)
		k.cursor = nil
	}
}

func (w *Windows) releaseCache(r *row) {
	if *r != scratch {
		w.table.release(*r)
		*r = scratch
	}
}

package queries_test

import (
	"fmt"
	"slices"
)

// pairing is the kind of a join, and what its ON has beside the times. The sides are l and r.
type pairing struct {
	kind, on string
	matches  func(l, r row) bool
}

func (p pairing) keepsLeft() bool  { return p.kind == "LEFT" || p.kind == "FULL" }
func (p pairing) keepsRight() bool { return p.kind == "RIGHT" || p.kind == "FULL" }

var (
	sameKey  = pairing{on: " AND l.k = r.k", matches: func(l, r row) bool { return l.k != null && l.k == r.k }}
	anyPair  = pairing{matches: func(_, _ row) bool { return true }}
	nullKeys = pairing{on: " AND l.k IS NOT DISTINCT FROM r.k", matches: func(l, r row) bool { return l.k == r.k }}
)

func (g *generator) pairing(keys pairing, kinds ...string) pairing {
	more := pick(g.Rand, anyPair, anyPair,
		pairing{on: " AND l.n < r.n", matches: func(l, r row) bool { return l.n != null && l.n < r.n }},
		pairing{on: " AND l.n > 2", matches: func(l, _ row) bool { return l.n > 2 }},
		pairing{on: " AND r.d > 10", matches: func(_, r row) bool { return r.d > 1000 }},
	)
	if g.failingRows && g.IntN(4) == 0 {
		more.on = " AND 10 / (l.n - r.n) < 5"
	}
	return pairing{pick(g.Rand, kinds...), keys.on + more.on, func(l, r row) bool { return keys.matches(l, r) && more.matches(l, r) }}
}

func (g *generator) anyPairing() pairing {
	return g.pairing(pick(g.Rand, sameKey, sameKey, sameKey, sameKey, nullKeys, anyPair), "INNER", "INNER", "LEFT", "RIGHT", "FULL")
}

const joinedColumns = "COALESCE(l.k, r.k) AS k, COALESCE(l.n, 50) - COALESCE(r.n, 70) AS n, COALESCE(r.d, l.d) AS d"

// joined has the joinedColumns, and the left's times.
func joined(l, r row) row {
	l.k, l.n, l.d = coalesce(l.k, r.k), coalesce(l.n, 50)-coalesce(r.n, 70), coalesce(r.d, l.d)
	l.origin = origin{kind: "join", parents: []origin{l.origin, r.origin}}
	return l
}

// join tries every pair.
func (p pairing) join(lefts, rights []row, isInTime func(l, r row) bool, result func(l, r row) row) (rows []row) {
	isMatched := make([]bool, len(rights))
	for _, l := range lefts {
		before := len(rows)
		for i, r := range rights {
			if isInTime(l, r) && p.matches(l, r) {
				rows, isMatched[i] = append(rows, result(l, r)), true
			}
		}
		if len(rows) == before && p.keepsLeft() {
			rows = append(rows, result(l, nullRow))
		}
	}
	for i, r := range rights {
		if !isMatched[i] && p.keepsRight() {
			rows = append(rows, result(nullRow, r))
		}
	}
	return rows
}

func shifted(column string, millis int64) string {
	switch {
	case millis < 0:
		return column + " - " + interval(-millis)
	case millis > 0:
		return column + " + " + interval(millis)
	}
	return column
}

func (g *generator) intervalJoin(depth int) view {
	inputs := []view{g.input(depth), g.otherInput(depth)}
	g.Shuffle(2, func(i, j int) { inputs[i], inputs[j] = inputs[j], inputs[i] })
	p, timeSide := g.anyPairing(), pick(g.Rand, "l", "r")
	lower := (g.Int64N(9) - 6) * second
	upper := lower + (1+g.Int64N(5))*second
	bounds := fmt.Sprintf("r.ts BETWEEN %s AND %s", shifted("l.ts", lower), shifted("l.ts", upper))
	if g.IntN(2) == 0 {
		bounds = fmt.Sprintf("r.ts > %s AND l.ts > %s", shifted("l.ts", lower), shifted("r.ts", -upper))
		lower, upper = lower+1, upper-1
	}
	return view{
		name: g.define("SELECT %s, %s.ts AS ts FROM %s l %s JOIN %s r ON %s%s", joinedColumns, timeSide, inputs[0].name, p.kind, inputs[1].name, bounds, p.on),
		rows: func(e *evaluation) []row {
			isInTime := func(l, r row) bool { return r.ts >= l.ts+lower && r.ts <= l.ts+upper }
			return p.join(inputs[0].rows(e), inputs[1].rows(e), isInTime, func(l, r row) row {
				result := joined(l, r)
				if timeSide == "r" {
					result.ts = r.ts
				}
				return result
			})
		},
		hasNullTimes: timeSide == "l" && p.keepsRight() || timeSide == "r" && p.keepsLeft(),
	}
}

func (g *generator) temporalJoin(depth int) view {
	left, right, p := g.input(depth), g.tables[2].view(), g.pairing(sameKey, "INNER", "LEFT")
	isView := g.IntN(2) == 0
	if isView {
		right = g.otherInput(depth)
		right.name = g.define("SELECT k, n, d, ts FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts DESC) AS place FROM %s) WHERE place = 1", right.name)
	}
	oldest, bound := int64(1<<50), ""
	if g.IntN(3) == 0 {
		oldest = g.Int64N(8) * second
		bound = " AND r.ts >= " + shifted("l.ts", -oldest)
	}
	name := g.define("SELECT %s, l.ts AS ts FROM %s l %s JOIN %s FOR SYSTEM_TIME AS OF l.ts AS r ON %s%s", joinedColumns, left.name, p.kind, right.name, p.on[len(" AND "):], bound)
	return view{name: name, rows: func(e *evaluation) (rows []row) {
		versions := right.rows(e)
		for _, l := range left.rows(e) {
			known := where(versions, func(r row) bool { return sameKey.matches(l, r) && r.ts <= l.ts })
			ofKey := where(versions, func(r row) bool { return r.k == l.k })
			if isView && (!slices.IsSortedFunc(ofKey, byStamp) || l.k == null && len(ofKey) > 0) {
				e.flinkMayDiffer = true
			}
			if len(known) > 0 {
				known = []row{slices.MaxFunc(known, e.compareTimes)}
			}
			isInTime := func(l, r row) bool { return r.ts >= l.ts-oldest && !g.hasExpired(r.ts, l.ts) }
			rows = append(rows, p.join([]row{l}, known, isInTime, joined)...)
		}
		return rows
	}}
}

func (g *generator) windowJoin(depth int, s shape) windowedView {
	left, right, p := g.windowed(depth, s), g.windowed(g.IntN(max(depth, 0)+1), s), g.anyPairing()
	bounds := "l.window_start, l.window_end, l.window_time"
	keepsLeftOnly := ""
	switch p.kind {
	case "RIGHT":
		bounds = "r.window_start, r.window_end, r.window_time"
	case "FULL":
		keepsLeftOnly = " WHERE l.window_end IS NOT NULL" // The others have no left window to go on with.
	}
	name := g.define("SELECT %s, %s FROM %s l %s JOIN %s r ON l.window_start = r.window_start AND l.window_end = r.window_end%s%s",
		joinedColumns, bounds, left.name, p.kind, right.name, p.on, keepsLeftOnly)
	// A joined row has the event time of a side that no row lacks, or of whichever is there.
	timeOf, isGrouped := func(l, r row) int64 { return coalesce(l.ts, r.ts) }, false
	switch {
	case !left.isGrouped && !p.keepsRight():
	case !right.isGrouped && !p.keepsLeft():
		timeOf = func(_, r row) int64 { return r.ts }
	case left.isGrouped || right.isGrouped:
		timeOf, isGrouped = func(l, r row) int64 { return coalesce(l.end, r.end) - 1 }, true
	}
	return windowedView{name: name, isGrouped: isGrouped, rows: func(e *evaluation) []row {
		isInTime := func(l, r row) bool { return l.start == r.start && l.end == r.end }
		rows := p.join(left.rows(e), right.rows(e), isInTime, func(l, r row) row {
			result := joined(l, r)
			if p.kind == "RIGHT" {
				result.start, result.end = r.start, r.end
			}
			result.ts = timeOf(l, r)
			return result
		})
		return where(rows, func(r row) bool { return r.end != null })
	}}
}

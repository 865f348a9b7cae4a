package queries_test

import (
	"cmp"
	"fmt"
	"slices"
)

// windowedView has the columns k, n, d, window_start, window_end and window_time.
type windowedView struct {
	name string
	rows func(*evaluation) []row
	// hasOwnTime marks one that has the column ts too.
	hasOwnTime bool
	// isGrouped marks one whose rows have no event time but their window_time, which is then their ts.
	isGrouped bool
	// isSessions marks the rows of SESSION itself.
	isSessions bool
}

// shape is a window function and its lengths. A session's gap is its size.
type shape struct {
	function           string
	step, size, offset int64
	by                 key
}

func (g *generator) shape() shape {
	step := (1 + g.Int64N(5)) * second
	s := shape{function: pick(g.Rand, "TUMBLE", "TUMBLE", "HOP", "CUMULATE", "SESSION"), step: step, size: step * (1 + g.Int64N(3)), by: g.key()}
	switch s.function {
	case "TUMBLE":
		s.step = s.size
	case "SESSION":
		s.size = step
		return s
	case "HOP":
		if !g.onlyFlink {
			s.size += g.Int64N(3) * second
		}
	}
	if g.IntN(4) == 0 {
		s.offset = (g.Int64N(7) - 3) * second % s.step
	}
	return s
}

func (s shape) lengths() string {
	text := interval(s.size)
	if s.function == "HOP" || s.function == "CUMULATE" {
		text = interval(s.step) + ", " + text
	}
	if s.offset != 0 {
		text += ", " + interval(s.offset)
	}
	return text
}

// assign gives each row once for each of its windows.
func (s shape) assign(rows []row) (assigned []row) {
	if s.function == "SESSION" {
		return s.sessions(rows)
	}
	floor := func(t, length int64) int64 { return t - ((t-s.offset)%length+length)%length }
	for _, r := range rows {
		add := func(start, end int64) {
			assigned = append(assigned, row{r.k, r.n, r.d, r.ts, start, end, origin{"window", []origin{r.origin}, []int64{end}}})
		}
		if s.function == "CUMULATE" {
			for start, end := floor(r.ts, s.size), floor(r.ts, s.step)+s.step; end <= start+s.size; end += s.step {
				add(start, end)
			}
			continue
		}
		for start := floor(r.ts, s.step); start+s.size > r.ts; start -= s.step {
			add(start, start+s.size)
		}
	}
	return assigned
}

func (s shape) sessions(rows []row) (assigned []row) {
	for _, partition := range groups(rows, s.by.of) {
		slices.SortFunc(partition, byStamp)
		first := 0
		for i, last := range partition {
			if i+1 < len(partition) && partition[i+1].ts <= last.ts+s.size {
				continue
			}
			for _, r := range partition[first : i+1] {
				r.start, r.end = partition[first].ts, last.ts+s.size
				assigned = append(assigned, r)
			}
			first = i + 1
		}
	}
	return assigned
}

// windowed makes steps on windows of one shape.
func (g *generator) windowed(depth int, s shape) windowedView {
	if depth <= 0 {
		return g.assign(0, s)
	}
	return pick(g.Rand, g.assign, g.aggregate, g.aggregate, g.aggregate, g.top, g.top, g.windowJoin, g.filterWindows)(depth-1, s)
}

func (g *generator) assign(depth int, s shape) windowedView {
	in, partition := g.input(depth), ""
	if s.function == "SESSION" {
		partition = s.by.sql(" PARTITION BY k")
	}
	return windowedView{
		name:       g.define("SELECT * FROM TABLE(%s(TABLE %s%s, DESCRIPTOR(ts), %s))", s.function, in.name, partition, s.lengths()),
		rows:       func(e *evaluation) []row { return s.assign(in.rows(e)) },
		hasOwnTime: true, isSessions: s.function == "SESSION",
	}
}

// toWindows is an input of a step on windows. Putting rows in windows does not count as a step.
func (g *generator) toWindows(depth int, s shape) windowedView {
	if g.IntN(2) == 0 {
		return g.assign(depth, s)
	}
	return g.windowed(depth, s)
}

func (g *generator) filterWindows(depth int, s shape) windowedView {
	in, filter := g.toWindows(depth, s), g.condition()
	// As in Flink, a condition on rows alone may be applied before their sessions are made.
	if in.isSessions || g.IntN(3) == 0 {
		filter = condition{"MOD(SECOND(window_end), 3) > 0", func(r row) bool { return (r.end%(3*second)+3*second)%(3*second) >= second }}
	}
	out := in
	out.name = g.define("SELECT * FROM %s WHERE %s", in.name, filter.sql)
	out.rows = func(e *evaluation) []row { return where(in.rows(e), filter.holds) }
	return out
}

// grouping is the select list of a window aggregate.
type grouping struct {
	by   key
	n, d call
}

func (s grouping) sql() string {
	return fmt.Sprintf("%s AS k, %s AS n, %s AS d", cmp.Or(s.by.sql("k"), "MIN(k)"), s.n.sql(""), s.d.sql(""))
}

func (s grouping) aggregate(e *evaluation, rows []row) (results []row) {
	for _, group := range groups(rows, func(r row) [3]int64 { return [3]int64{r.end, s.by.of(r), r.start} }) {
		r := group[0]
		results = append(results, row{
			k: reduce(letterOf, slices.Min)(group), n: s.n.result(e, group), d: s.d.result(e, group),
			ts: r.end - 1, start: r.start, end: r.end, origin: origin{kind: "group", numbers: []int64{r.end, s.by.of(r), r.start}},
		})
	}
	return results
}

func (g *generator) aggregate(depth int, s shape) windowedView {
	in, selected := g.toWindows(depth, s), grouping{g.key(), g.wholeCall(false), g.centsCall()}
	if s.function == "SESSION" && (g.onlyFlink || g.IntN(3) > 0) {
		selected.by = s.by
	}
	name := g.define("SELECT %s, window_start, window_end, window_time FROM %s GROUP BY %swindow_start, window_end, window_time", selected.sql(), in.name, selected.by.sql("k, "))
	return windowedView{name: name, isGrouped: true, rows: func(e *evaluation) []row { return selected.aggregate(e, in.rows(e)) }}
}

// groupWindow is the older form of a window aggregate.
func (g *generator) groupWindow(depth int) view {
	in, s := g.input(depth), g.shape()
	if s.offset = 0; s.function == "CUMULATE" {
		s.function = "HOP"
	}
	selected, filter := grouping{s.by, g.wholeCall(false), g.centsCall()}, g.condition()
	name := g.define("SELECT %s, %s_ROWTIME(ts, %s) AS ts FROM %s WHERE %s GROUP BY %s%[2]s(ts, %[3]s)", selected.sql(), s.function, s.lengths(), in.name, filter.sql, s.by.sql("k, "))
	return view{name: name, rows: func(e *evaluation) []row { return selected.aggregate(e, s.assign(where(in.rows(e), filter.holds))) }}
}

func (g *generator) top(depth int, s shape) windowedView {
	in, by, limit := g.toWindows(depth, s), g.key(), 1+g.IntN(3)
	type ranking struct {
		sql     string
		compare func(e *evaluation, a, b row) int
	}
	order := ranking{"n DESC, d, k", func(e *evaluation, a, b row) int {
		if order := cmp.Or(cmp.Compare(b.n, a.n), cmp.Compare(a.d, b.d), cmp.Compare(a.k, b.k)); order != 0 {
			return order
		}
		return e.compareOrigins(a.origin, b.origin)
	}}
	columns := "window_start, window_end, window_time"
	if in.hasOwnTime && !in.isSessions {
		order = pick(g.Rand, order, order, ranking{"ts", (*evaluation).compareTimes},
			ranking{"ts DESC", func(e *evaluation, a, b row) int { return e.compareTimes(b, a) }})
	}
	if order.sql[0] == 't' && g.onlyFlink {
		limit = 1
	}
	name := g.define("SELECT k, n + place AS n, d, %s FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end%s ORDER BY %s) AS place FROM %s) WHERE place <= %d",
		columns, by.sql(", k"), order.sql, in.name, limit)
	return windowedView{name: name, isGrouped: in.isGrouped, rows: func(e *evaluation) (rows []row) {
		for _, group := range groups(in.rows(e), func(r row) [3]int64 { return [3]int64{r.start, r.end, by.of(r)} }) {
			slices.SortFunc(group, func(a, b row) int { return order.compare(e, a, b) })
			for i, r := range group[:min(limit, len(group))] {
				r.n = unlessNull(r.n+int64(i+1), r.n)
				rows = append(rows, r)
			}
		}
		return rows
	}}
}

// leaveWindows makes a plain view of a windowed one. The window's length goes into n, so that both bounds are checked.
func (g *generator) leaveWindows(depth int) view {
	in, time := g.windowed(depth+1, g.shape()), "window_time"
	if in.hasOwnTime && !in.isSessions && !g.onlyFlink && g.IntN(2) == 0 {
		time = "ts"
	}
	name := g.define("SELECT k, n + TIMESTAMPDIFF(SECOND, window_start, window_end) AS n, d, %s AS ts FROM %s", time, in.name)
	return view{name: name, rows: func(e *evaluation) []row {
		return mapped(in.rows(e), func(r row) row {
			r.n = unlessNull(r.n+(r.end-r.start)/second, r.n)
			if time != "ts" {
				r.ts = r.end - 1
			}
			return r
		})
	}}
}

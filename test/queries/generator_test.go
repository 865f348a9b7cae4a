// Package queries_test runs random queries on random rows. Each step of a query is
// made twice: as a SQL view, and as a naive function of all its input's rows.
package queries_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// features says what a generated job may have.
type features struct {
	lateRows bool
	// failingRows adds divisions by zero, which the naive functions leave out.
	failingRows bool
	// twoSources deals each table's rows to two sources, which interleave as tables do.
	twoSources bool
	// onlyFlink keeps to what Flink can run, and makes equal times rare.
	onlyFlink bool
}

// job is a script and its tables.
type job struct {
	script  string
	tables  []*table
	columns []string
	// sortedBy is nil unless the script ends with ORDER BY.
	sortedBy func(a, b row) int
	results  func(*evaluation) []row
}

// view has the columns k, n, d and ts, which is a time attribute.
type view struct {
	name string
	rows func(*evaluation) []row
	// hasNullTimes marks the rows of an outer join.
	hasNullTimes bool
}

type generator struct {
	*rand.Rand
	features
	tables []*table
	// ttl is zero without table.exec.state.ttl.
	ttl   int64
	views []string
	// made has the views that another step may read again.
	made []view
}

func generate(seed uint64, f features) *job {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), features: f}
	var script strings.Builder
	if !f.onlyFlink && g.IntN(4) == 0 {
		g.ttl = (1 + g.Int64N(8)) * second
		fmt.Fprintf(&script, "SET 'table.exec.state.ttl' = '%d s';\n", g.ttl/second)
	}
	start := pick(g.Rand, time.Date(2024, 3, 9, 10, 0, 0, 0, time.UTC).UnixMilli(), -30*second)
	if f.onlyFlink {
		start = max(start, 60*second)
	}
	for i, name := range []string{"clicks", "orders", "rates"} {
		t := &table{name: name, delay: pick[int64](g.Rand, 0, 2, 5) * second, isKeyed: name == "rates"}
		t.fill(g.Rand, i, start, f)
		g.tables = append(g.tables, t)
		script.WriteString(t.declaration())
	}

	last := g.step(1 + g.IntN(4))
	j := &job{tables: g.tables, columns: pick(g.Rand, allColumns, allColumns, allColumns, []string{"n", "ts"}, []string{"k", "n", "d"}, []string{"k"})}
	orderBy := ""
	if len(j.columns) == len(allColumns) && g.IntN(4) == 0 {
		last, orderBy = g.timed(last), " ORDER BY ts, n DESC"
		j.sortedBy = func(a, b row) int { return cmp.Or(cmp.Compare(a.ts, b.ts), cmp.Compare(b.n, a.n)) }
	}
	fmt.Fprintf(&script, "%sSELECT %s FROM %s%s;\n", strings.Join(g.views, ""), strings.Join(j.columns, ", "), last.name, orderBy)
	j.script, j.results = script.String(), last.rows
	return j
}

var allColumns = []string{"k", "n", "d", "ts"}

// define adds a view to the script, and gives its name.
func (g *generator) define(format string, args ...any) string {
	name := fmt.Sprintf("v%d", len(g.views)+1)
	g.views = append(g.views, fmt.Sprintf("CREATE VIEW %s AS %s;\n", name, fmt.Sprintf(format, args...)))
	return name
}

func (t *table) view() view {
	return view{name: t.name, rows: func(e *evaluation) []row { return e.tables[t.name] }}
}

// input is a view of at most so many steps, whose rows all have a time.
func (g *generator) input(depth int) view {
	switch {
	case len(g.made) > 0 && g.IntN(8) == 0:
		return pick(g.Rand, g.made...)
	case depth <= 0:
		return pick(g.Rand, g.tables[0], g.tables[0], g.tables[1], g.tables[1], g.tables[2]).view()
	}
	v := g.timed(g.step(depth))
	g.made = append(g.made, v)
	return v
}

// otherInput is mostly shallower, so that queries stay small.
func (g *generator) otherInput(depth int) view { return g.input(g.IntN(max(depth, 0) + 1)) }

func (g *generator) step(depth int) view {
	return pick(g.Rand, g.calculate, g.union, g.firstRows, g.over, g.over, g.intervalJoin, g.intervalJoin, g.temporalJoin,
		g.groupWindow, g.leaveWindows, g.leaveWindows, g.leaveWindows, g.leaveWindows)(depth - 1)
}

func (g *generator) timed(in view) view {
	if !in.hasNullTimes {
		return in
	}
	return view{name: g.define("SELECT * FROM %s WHERE ts IS NOT NULL", in.name), rows: func(e *evaluation) []row {
		return where(in.rows(e), func(r row) bool { return r.ts != null })
	}}
}

func (g *generator) calculate(depth int) view {
	in, n, filter := g.input(depth), g.number(), g.condition()
	return view{name: g.define("SELECT k, %s AS n, d, ts FROM %s WHERE %s", n.sql, in.name, filter.sql), rows: func(e *evaluation) []row {
		return mapped(where(in.rows(e), filter.holds), func(r row) row {
			r.n = n.of(r)
			return r
		})
	}}
}

func (g *generator) union(depth int) view {
	inputs := []view{g.input(depth), g.otherInput(depth)}
	name := g.define("SELECT k, n, d, ts FROM %s UNION ALL SELECT k, n, d, ts FROM %s", inputs[0].name, inputs[1].name)
	return view{name: name, rows: func(e *evaluation) (rows []row) {
		for i, in := range inputs {
			rows = append(rows, mapped(in.rows(e), func(r row) row {
				r.origin = origin{"union", []origin{r.origin}, []int64{int64(i)}}
				return r
			})...)
		}
		return rows
	}}
}

// hasExpired reports whether state that was written at one time is gone at another.
func (g *generator) hasExpired(written, now int64) bool { return g.ttl != 0 && now >= written+g.ttl }

// history is the rows before one, since its partition was last forgotten, and then that row.
func (g *generator) history(rows []row, index int) []row {
	first := index
	for first > 0 && !g.hasExpired(rows[first-1].ts, rows[first].ts) {
		first--
	}
	return rows[first : index+1]
}

func (g *generator) firstRows(depth int) view {
	in, by, limit := g.input(depth), g.key() || key(g.onlyFlink), 1
	if !g.onlyFlink {
		limit = pick(g.Rand, 1, 1, 3)
	}
	name := g.define("SELECT k, n, d, ts FROM (SELECT *, ROW_NUMBER() OVER (%sORDER BY ts) AS place FROM %s) WHERE place <= %d", by.sql("PARTITION BY k "), in.name, limit)
	return view{name: name, rows: func(e *evaluation) (rows []row) {
		for _, partition := range groups(in.rows(e), by.of) {
			partition = e.byTime(partition)
			for i, r := range partition {
				isFirst := i == 0 || g.hasExpired(rows[len(rows)-1].ts, r.ts)
				if limit == 1 && isFirst || limit > 1 && len(g.history(partition, i)) <= limit {
					rows = append(rows, r)
				}
			}
		}
		return rows
	}}
}

// frame is the rows of a partition, in order, that the one at an index sees.
type frame struct {
	sql    string
	byRows bool
	of     func(rows []row, index int) []row
}

func (g *generator) frame() frame {
	count, length := g.IntN(4), g.Int64N(8)*second
	return pick(g.Rand,
		frame{fmt.Sprintf(" ROWS BETWEEN %d PRECEDING AND CURRENT ROW", count), true, func(rows []row, i int) []row {
			all := g.history(rows, i)
			return all[max(len(all)-1-count, 0):]
		}},
		frame{" ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW", true, g.history},
		frame{" RANGE BETWEEN " + interval(length) + " PRECEDING AND CURRENT ROW", false, func(rows []row, i int) []row {
			return where(rows, func(r row) bool { return r.ts >= rows[i].ts-length && r.ts <= rows[i].ts })
		}},
		frame{"", false, func(rows []row, i int) []row {
			return slices.Concat(g.history(rows, i), where(rows[i+1:], func(r row) bool { return r.ts == rows[i].ts }))
		}},
	)
}

func (g *generator) over(depth int) view {
	in, by, n, d := g.input(depth), g.key(), g.wholeCall(true), g.centsCall()
	frames := [2]frame{g.frame(), g.frame()}
	if g.IntN(4) == 0 {
		back := 1 + g.IntN(2)
		frames[0] = frame{"", true, g.history}
		n = call{fmt.Sprintf("LAG(n, %d)", back), "%s", false, func(rows []row) int64 {
			return append([]row{nullRow, nullRow}, rows...)[len(rows)+1-back].n
		}}
	}
	switch {
	case g.onlyFlink && frames[0].byRows && frames[0].sql == "":
		d = call{"LAG(d)", "%s", false, func(rows []row) int64 { return append([]row{nullRow}, rows...)[len(rows)-1].d }}
		frames[1] = frames[0]
	case g.onlyFlink || frames[0].sql != "" && g.IntN(3) > 0:
		frames[1] = frames[0]
	}
	over := func(f frame) string { return " OVER (" + by.sql("PARTITION BY k ") + "ORDER BY ts" + f.sql + ")" }
	name := g.define("SELECT k, %s AS n, %s AS d, ts FROM %s", n.sql(over(frames[0])), d.sql(over(frames[1])), in.name)
	return view{name: name, rows: func(e *evaluation) (rows []row) {
		for _, partition := range groups(in.rows(e), by.of) {
			if frames[0].byRows || frames[1].byRows {
				partition = e.byTime(partition)
			} else {
				slices.SortFunc(partition, byStamp)
			}
			for i, r := range partition {
				r.n, r.d = n.result(e, frames[0].of(partition, i)), d.result(e, frames[1].of(partition, i))
				rows = append(rows, r)
			}
		}
		return rows
	}}
}

package queries_test

import (
	"fmt"
	"math"
	"slices"
)

// number is a BIGINT expression, as SQL and as Go.
type number struct {
	sql string
	of  func(row) int64
}

// condition is TRUE or not. Each one says itself what it makes of NULL.
type condition struct {
	sql   string
	holds func(row) bool
}

func unlessNull(result int64, operands ...int64) int64 {
	if slices.Contains(operands, null) {
		return null
	}
	return result
}

func coalesce(a, b int64) int64 {
	if a == null {
		return b
	}
	return a
}

func (g *generator) number() number {
	c := 2 + g.Int64N(5)
	if g.failingRows && g.IntN(3) == 0 {
		return number{fmt.Sprintf("100 / MOD(n, %d)", c), nil}
	}
	return pick(g.Rand,
		number{"n", func(r row) int64 { return r.n }},
		number{fmt.Sprintf("n + %d", c), func(r row) int64 { return unlessNull(r.n+c, r.n) }},
		number{fmt.Sprintf("n / %d", c), func(r row) int64 { return unlessNull(r.n/c, r.n) }},
		number{fmt.Sprintf("COALESCE(n, %d)", c), func(r row) int64 { return coalesce(r.n, c) }},
		number{"CAST(d AS BIGINT)", func(r row) int64 { return unlessNull(r.d/100, r.d) }},
		number{"CASE WHEN n <> 0 THEN 60 / n END", func(r row) int64 {
			if r.n == 0 {
				return null
			}
			return unlessNull(60/r.n, r.n)
		}},
	)
}

func (g *generator) condition() condition {
	c := g.Int64N(8)
	return pick(g.Rand,
		condition{fmt.Sprintf("n >= %d", c-3), func(r row) bool { return r.n >= c-3 }},
		condition{fmt.Sprintf("NOT (n = %d)", c), func(r row) bool { return r.n != null && r.n != c }},
		condition{"k <> 'b'", func(r row) bool { return r.k != null && r.k != 'b' }},
		condition{"(k IN ('a', 'c') OR d > 20.5)", func(r row) bool { return r.k == 'a' || r.k == 'c' || r.d > 2050 }},
		condition{"d IS NOT NULL", func(r row) bool { return r.d != null }},
	)
}

// key is what rows are grouped or partitioned by: k, or nothing.
type key bool

func (g *generator) key() key { return g.IntN(4) > 0 }

func (k key) of(r row) int64 {
	if k {
		return r.k
	}
	return null
}

// sql is a text for when there is a key.
func (k key) sql(text string) string {
	if k {
		return text
	}
	return ""
}

// call is an aggregate function, in an expression that gives it the type of its column.
type call struct {
	function, around string
	// inOrder marks one that takes its rows by event time, which Flink does not promise.
	inOrder bool
	of      func([]row) int64
}

func (c call) sql(over string) string { return fmt.Sprintf(c.around, c.function+over) }

func (c call) result(e *evaluation, rows []row) int64 {
	if c.inOrder {
		rows = e.byTime(rows)
	}
	return c.of(rows)
}

func letterOf(r row) int64 { return r.k }
func wholeOf(r row) int64  { return r.n }
func centsOf(r row) int64  { return r.d }

func present(rows []row, column func(row) int64) (values []int64) {
	for _, r := range rows {
		if column(r) != null {
			values = append(values, column(r))
		}
	}
	return values
}

func distinct(values []int64) []int64 { return slices.Compact(slices.Sorted(slices.Values(values))) }

func sum(values []int64) (total int64) {
	for _, v := range values {
		total += v
	}
	return total
}

// reduce is null if a column has no values.
func reduce(column func(row) int64, result func([]int64) int64) func([]row) int64 {
	return func(rows []row) int64 {
		if values := present(rows, column); values != nil {
			return result(values)
		}
		return null
	}
}

// wholeCall gives a BIGINT.
func (g *generator) wholeCall(isOver bool) call {
	distinctLetters := func(rows []row) int64 { return int64(len(distinct(present(rows, letterOf)))) }
	calls := []call{
		{"COUNT(*)", "%s", false, func(rows []row) int64 { return int64(len(rows)) }},
		{"COUNT(n)", "%s", false, func(rows []row) int64 { return int64(len(present(rows, wholeOf))) }},
		{"COUNT(DISTINCT k)", "%s", false, distinctLetters},
		{"SUM(n)", "%s", false, reduce(wholeOf, sum)},
		{"SUM(DISTINCT n)", "%s", false, reduce(wholeOf, func(v []int64) int64 { return sum(distinct(v)) })},
		{"AVG(n)", "%s", false, reduce(wholeOf, func(v []int64) int64 { return sum(v) / int64(len(v)) })},
		{"MIN(n)", "%s", false, reduce(wholeOf, slices.Min)},
		{"MAX(n)", "%s", false, reduce(wholeOf, slices.Max)},
		{"MAX(k)", "CAST(ASCII(%s) AS BIGINT)", false, reduce(letterOf, slices.Max)},
	}
	if !g.onlyFlink {
		calls = append(calls,
			call{"APPROX_COUNT_DISTINCT(k)", "%s", false, distinctLetters},
			call{"FIRST_VALUE(n)", "%s", true, reduce(wholeOf, func(v []int64) int64 { return v[0] })},
			call{"LAST_VALUE(n)", "%s", true, reduce(wholeOf, func(v []int64) int64 { return v[len(v)-1] })},
			call{"LISTAGG(k, '')", "CAST(POSITION('b' IN %s) AS BIGINT)", true, reduce(letterOf, func(v []int64) int64 { return int64(slices.Index(v, 'b') + 1) })},
			call{"LISTAGG(DISTINCT k, '')", "CAST(POSITION('b' IN %s) AS BIGINT)", true, reduce(letterOf, func(v []int64) int64 {
				return int64(len(distinct(v[:slices.Index(v, 'b')+1])))
			})},
			call{"ARRAY_AGG(n)", "(%s)[2]", true, func(rows []row) int64 { return append(slices.Clone(rows), nullRow, nullRow)[1].n }},
		)
	}
	c := pick(g.Rand, calls...)
	if g.IntN(5) > 0 || isOver && g.onlyFlink {
		return c
	}
	filter := g.condition()
	return call{c.function + " FILTER (WHERE " + filter.sql + ")", c.around, c.inOrder, func(rows []row) int64 { return c.of(where(rows, filter.holds)) }}
}

// centsCall gives a DECIMAL(18, 2).
func (g *generator) centsCall() call {
	const cast = "CAST(%s AS DECIMAL(18, 2))"
	return pick(g.Rand,
		call{"SUM(d)", cast, false, reduce(centsOf, sum)},
		call{"MIN(d)", "%s", false, reduce(centsOf, slices.Min)},
		call{"MAX(d)", "%s", false, reduce(centsOf, slices.Max)},
		call{"AVG(d)", cast, false, reduce(centsOf, func(v []int64) int64 {
			millionths := math.Round(float64(sum(v)) * 1e4 / float64(len(v)))
			return int64(math.Round(millionths / 1e4))
		})},
	)
}

package queries_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// null stands for NULL in any column. Like NULL, it sorts first.
const null = math.MinInt64

const second = 1000

// row has the columns that every generated table and view has, so that any step can follow any other.
type row struct {
	// k is the letter of a STRING, n is a BIGINT, and d is the cents of a DECIMAL.
	k, n, d int64
	// ts and the window's bounds are in milliseconds. Only a windowed view has the bounds.
	ts, start, end int64
	origin         origin
}

var nullRow = row{k: null, n: null, d: null, ts: null, start: null, end: null}

// origin orders rows of equal time: a table's by table, source and position, and others by what they were made from.
type origin struct {
	kind    string
	parents []origin
	numbers []int64
}

// source is for a table's row.
func (r row) source() int64 { return r.origin.numbers[1] }

const stampLayout = "2006-01-02T15:04:05.000"

// text is the JSON of some of a row's columns.
func (r row) text(columns ...string) string {
	var members []string
	for _, name := range columns {
		v := map[string]int64{"k": r.k, "n": r.n, "d": r.d, "ts": r.ts}[name]
		text := strconv.FormatInt(v, 10)
		switch {
		case v == null:
			text = "null"
		case name == "k":
			text = strconv.Quote(string(rune(v)))
		case name == "d":
			text = strconv.FormatFloat(float64(v)/100, 'f', 2, 64)
		case name == "ts":
			text = strconv.Quote(strings.Replace(time.UnixMilli(v).UTC().Format(stampLayout), "T", " ", 1))
		}
		members = append(members, fmt.Sprintf("%q:%s", name, text))
	}
	return "{" + strings.Join(members, ",") + "}"
}

// parseRow reads a result. A column that it lacks is null.
func parseRow(t testing.TB, text string) row {
	var object struct {
		K, Ts *string
		N     *int64
		D     *float64
	}
	require.NoError(t, json.Unmarshal([]byte(text), &object), text)
	r := nullRow
	if object.K != nil {
		r.k = int64((*object.K)[0])
	}
	if object.N != nil {
		r.n = *object.N
	}
	if object.D != nil {
		r.d = int64(math.Round(*object.D * 100))
	}
	if object.Ts != nil {
		at, err := time.Parse("2006-01-02T15:04:05", *object.Ts)
		require.NoError(t, err)
		r.ts = at.UnixMilli()
	}
	return r
}

// table is a source of rows, in the order in which they arrive.
type table struct {
	name  string
	delay int64
	// isKeyed gives it the primary key k.
	isKeyed bool
	rows    []row
}

func (t *table) declaration() string {
	key := ""
	if t.isKeyed {
		key = ", PRIMARY KEY (k) NOT ENFORCED"
	}
	return fmt.Sprintf("CREATE TABLE %s (k STRING, n BIGINT, d DECIMAL(18, 2), ts TIMESTAMP(3), WATERMARK FOR ts AS ts - %s%s)\n"+
		"  WITH ('connector' = 'filesystem', 'path' = '%[1]s.jsonl', 'format' = 'json');\n", t.name, interval(t.delay), key)
}

func interval(millis int64) string {
	return fmt.Sprintf("INTERVAL '%d' SECOND", millis/second)
}

// fill makes rows on whole seconds and just beside them, where windows and bounds have their edges.
func (t *table) fill(random *rand.Rand, index int, start int64, f features) {
	orNull := func(v int64) int64 { return pick(random, v, v, v, v, v, v, v, null) }
	now := start + random.Int64N(10)*second
	for position := range pick(random, 0, 3, 15, 30, 30, 45, 45, 45) {
		now += pick[int64](random, 0, 0, 1, 1, 1, 2, 3, 9) * second
		behind := random.Int64N(t.delay/second+1) * second
		if f.lateRows && random.IntN(5) == 0 {
			behind += random.Int64N(12) * second
		}
		r := row{k: 'a' + random.Int64N(3), n: orNull(random.Int64N(30) - 8), d: orNull(random.Int64N(5000) - 500), ts: now - behind}
		if !t.isKeyed {
			r.k = orNull(r.k)
		}
		r.ts += pick[int64](random, 0, 0, 0, 0, 0, -1, 1, 500)
		if f.onlyFlink {
			r.ts += int64(position*3+index) * pick[int64](random, 0, 1, 1, 1, 1, 1)
		}
		source := 0
		if f.twoSources {
			source = random.IntN(2)
		}
		r.origin = origin{kind: "table", numbers: []int64{int64(index), int64(source), int64(position)}}
		t.rows = append(t.rows, r)
	}
	if !f.lateRows {
		t.rows = t.punctualRows()
	}
}

// punctualRows leaves out those that are behind the table's watermark when they come.
func (t *table) punctualRows() (rows []row) {
	watermark := int64(math.MinInt64)
	for _, r := range t.rows {
		if r.ts >= watermark {
			rows = append(rows, r)
		}
		watermark = max(watermark, r.ts-t.delay)
	}
	return rows
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// evaluation is one naive run of a query: each step takes all the rows of its inputs at once.
type evaluation struct {
	tables map[string][]row
	// flinkMayDiffer is set once the order of rows of equal time has mattered, or a difference that docs/sql.md lists.
	flinkMayDiffer bool
	// isUndecided is set once two rows of equal time have an order that the manual leaves open, as a joined row and a table's do.
	isUndecided bool
}

func (e *evaluation) compareOrigins(a, b origin) int {
	e.flinkMayDiffer = true
	if a.kind != b.kind {
		// A joined row's missing parent comes first.
		e.isUndecided = e.isUndecided || a.kind != "" && b.kind != ""
		return cmp.Compare(a.kind, b.kind)
	}
	if order := slices.CompareFunc(a.parents, b.parents, e.compareOrigins); order != 0 {
		return order
	}
	return slices.Compare(a.numbers, b.numbers)
}

func byStamp(a, b row) int { return cmp.Compare(a.ts, b.ts) }

func (e *evaluation) compareTimes(a, b row) int {
	if a.ts != b.ts {
		return cmp.Compare(a.ts, b.ts)
	}
	return e.compareOrigins(a.origin, b.origin)
}

func (e *evaluation) byTime(rows []row) []row {
	return slices.SortedFunc(slices.Values(rows), e.compareTimes)
}

// groups divides rows by a key, and keeps their order.
func groups[K comparable](rows []row, key func(row) K) (all [][]row) {
	places := map[K]int{}
	for _, r := range rows {
		if _, known := places[key(r)]; !known {
			places[key(r)], all = len(all), append(all, nil)
		}
		all[places[key(r)]] = append(all[places[key(r)]], r)
	}
	return all
}

func where(rows []row, holds func(row) bool) []row {
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !holds(r) })
}

func mapped(rows []row, change func(row) row) (changed []row) {
	for _, r := range rows {
		changed = append(changed, change(r))
	}
	return changed
}

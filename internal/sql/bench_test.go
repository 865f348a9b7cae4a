package sql_test

import (
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql"
)

// BenchmarkJoin shows that a row's time and the memory held do not grow with the input,
// also when all rows have one key. Each table has a row every 100 ms, a minute ahead of its watermark.
func BenchmarkJoin(b *testing.B) {
	const tables = `
		CREATE TABLE a (id BIGINT, customer STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' MINUTE);
		CREATE TABLE b (id BIGINT, customer STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' MINUTE, PRIMARY KEY (customer) NOT ENFORCED);
		SELECT a.id, b.id FROM `
	const window = `TUMBLE(TABLE %s, DESCRIPTOR(ts), INTERVAL '%s' SECOND) %[1]s`
	windowJoin := func(seconds string) string {
		return fmt.Sprintf(window, "a", seconds) + " JOIN " + fmt.Sprintf(window, "b", seconds) + " USING (customer, window_start, window_end)"
	}
	const temporal = `a JOIN b FOR SYSTEM_TIME AS OF a.ts ON a.customer = b.customer AND b.ts >= a.ts - INTERVAL '10' MINUTE`
	for _, c := range []struct {
		name, from string
		oneKey     bool
	}{
		{"interval", `a JOIN b ON a.customer = b.customer AND b.ts BETWEEN a.ts AND a.ts + INTERVAL '10' MINUTE`, false},
		{"interval/one key", `a JOIN b ON a.customer = b.customer AND b.ts BETWEEN a.ts + INTERVAL '10' MINUTE AND a.ts + INTERVAL '10' MINUTE`, true},
		{"temporal", temporal, false},
		{"temporal/one key", temporal, true},
		{"window", windowJoin("60"), false},
		{"window/one key", windowJoin("0.1"), true},
	} {
		for _, rows := range []int{120_000, 1_200_000} {
			b.Run(fmt.Sprintf("%s/%d rows", c.name, rows), func(b *testing.B) { benchmarkJoin(b, tables+c.from, rows, c.oneKey) })
		}
	}
}

func benchmarkJoin(b *testing.B, script string, rows int, oneKey bool) {
	query, err := sql.Compile(script)
	if err != nil {
		b.Fatal(err)
	}
	var graph *operator.Graph
	results := 0
	for b.Loop() {
		graph = operator.NewGraph(query.Plan(sql.Limits{}), 2, operator.Owner{Result: func(*operator.Row) { results++ }})
		var row operator.Row
		for i := range int64(rows / 2) {
			now, customer := i*int64(100*time.Millisecond), "customer"
			if !oneKey {
				customer = strconv.FormatInt(10_000_000+i, 10)
			}
			for table := range 2 {
				row.Columns = append(row.Columns[:0], expr.IntValue(i), expr.TextValue(customer), expr.IntValue(now))
				row.Order = expr.AppendIntKey(append(row.Order[:0], byte(table)), i)
				graph.Process(table, &row)
			}
			graph.Advance([]int64{now - int64(time.Minute), now - int64(time.Minute)})
		}
	}
	if results < b.N*rows/4 {
		b.Fatalf("%d rows made only %d pairs", b.N*rows, results)
	}
	held := 0
	for _, running := range graph.Operators() {
		held += running.Status().Held
	}
	with := liveHeap()
	runtime.KeepAlive(graph)
	graph = nil
	bytes := float64(with - liveHeap())
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows), "ns/row")
	b.ReportMetric(float64(held), "rows-held")
	b.ReportMetric(bytes/float64(held), "B/row-held")
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

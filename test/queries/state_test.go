package queries_test

import (
	"fmt"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/expr"
)

const (
	tumbling   = "TABLE(TUMBLE(TABLE a, DESCRIPTOR(ts), INTERVAL '1' MINUTE))"
	sessions   = "TABLE(SESSION(TABLE a PARTITION BY k, DESCRIPTOR(ts), INTERVAL '1' MINUTE))"
	byWindow   = " GROUP BY k, window_start, window_end"
	byTime     = " OVER (PARTITION BY k ORDER BY ts"
	lastMinute = byTime + " RANGE BETWEEN INTERVAL '1' MINUTE PRECEDING AND CURRENT ROW)"
)

// keepers has a query for each way in which an operator keeps state.
var keepers = map[string]string{
	"window sums":       "SELECT k, COUNT(*), SUM(n), AVG(d), MAX(d) FROM " + tumbling + byWindow,
	"window of strings": "SELECT k, MAX(s), FIRST_VALUE(s) FROM " + tumbling + byWindow,
	"window distinct":   "SELECT k, COUNT(DISTINCT s) FROM " + tumbling + byWindow,
	"window list":       "SELECT k, LISTAGG(s) FROM " + tumbling + byWindow,
	"window sketches":   "SELECT k, APPROX_COUNT_DISTINCT(s), APPROX_PERCENTILE(n, 0.9) FROM " + tumbling + byWindow,
	"hop":               "SELECT k, SUM(n) FROM TABLE(HOP(TABLE a, DESCRIPTOR(ts), INTERVAL '10' SECOND, INTERVAL '1' MINUTE))" + byWindow,
	"session sums":      "SELECT k, SUM(n) FROM " + sessions + byWindow,
	"session rows":      "SELECT * FROM " + sessions,
	"regroup":           "SELECT k, SUM(n) FROM " + tumbling + " WHERE window_end > ts" + byWindow,
	"window top":        "SELECT * FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end, k ORDER BY n) AS place FROM " + tumbling + ") WHERE place <= 3",
	"first row":         "SELECT k, n FROM (SELECT *, ROW_NUMBER()" + byTime + ") AS place FROM a) WHERE place = 1",
	"over range":        "SELECT SUM(n)" + lastMinute + ", COUNT(*)" + lastMinute + " FROM a",
	"over extremes":     "SELECT MIN(s)" + lastMinute + ", MAX(s)" + lastMinute + " FROM a",
	"over distinct":     "SELECT COUNT(DISTINCT s)" + lastMinute + " FROM a",
	"over list":         "SELECT LISTAGG(DISTINCT s)" + lastMinute + " FROM a",
	"over percentile":   "SELECT APPROX_PERCENTILE(n, 0.5)" + lastMinute + " FROM a",
	"over rows":         "SELECT AVG(d)" + byTime + " ROWS BETWEEN 5 PRECEDING AND CURRENT ROW) FROM a",
	"over all":          "SELECT SUM(n)" + byTime + "), MAX(s)" + byTime + ") FROM a",
	"over all distinct": "SELECT COUNT(DISTINCT s)" + byTime + ") FROM a",
	"lag":               "SELECT LAG(s, 10)" + byTime + ") FROM a",
	"sort":              "SELECT * FROM late ORDER BY ts",
	"interval join":     "SELECT a.s, b.n FROM a FULL JOIN b ON a.s = b.s AND b.ts BETWEEN a.ts - INTERVAL '1' MINUTE AND a.ts + INTERVAL '1' MINUTE",
	"temporal join":     "SELECT a.s, b.s FROM a JOIN b FOR SYSTEM_TIME AS OF a.ts ON a.k = b.k",
	"window join":       "SELECT l.s, r.n FROM " + tumbling + " l JOIN " + tumbling + " r ON l.s = r.s AND l.window_start = r.window_start AND l.window_end = r.window_end",
}

// feeder gives every table of a query evenly spaced rows. A key lasts for so many, and never comes again.
type feeder struct {
	*rig
	spacing    time.Duration
	rowsPerKey int64
	count      int64
}

func newFeeder(t testing.TB, query string, spacing time.Duration, rowsPerKey int64) *feeder {
	const columns = "(k STRING, s STRING, n BIGINT, d DECIMAL(10, 2), ts TIMESTAMP(3), PRIMARY KEY (k) NOT ENFORCED, WATERMARK FOR ts AS ts - INTERVAL '%d' SECOND);"
	script := "SET 'table.exec.state.ttl' = '1 min';" + fmt.Sprintf("CREATE TABLE a "+columns+"CREATE TABLE b "+columns+"CREATE TABLE late "+columns, 0, 0, 60) + query
	return &feeder{rig: newRig(t, compile(t, script), nil), spacing: spacing, rowsPerKey: rowsPerKey}
}

func (f *feeder) value(column string) expr.Value {
	switch column {
	case "k":
		return expr.TextValue("user-" + strconv.FormatInt(1e6+f.count/f.rowsPerKey, 10))
	case "s":
		return expr.TextValue("/products/" + strconv.FormatInt(1e7+f.count, 10))
	case "ts":
		return expr.IntValue(1_700_000_040e9 + f.count*int64(f.spacing))
	}
	return expr.IntValue(1000 + f.count%50)
}

func (f *feeder) feed(rows int, afterEach func()) {
	for range rows {
		f.count++
		for i, table := range f.config.Query.Tables {
			event := engine.Event{Table: i}
			for _, field := range table.Fields {
				event.Columns = append(event.Columns, f.value(field.Name))
			}
			event.Time = f.value("ts").Int()
			f.apply(&event)
		}
		f.results = f.results[:0]
		afterEach()
	}
}

func TestStateIsNoLargerAtTenTimesTheInput(t *testing.T) {
	for name, query := range keepers {
		f, peak := newFeeder(t, query, time.Second, 5), int64(0)
		notePeak := func() { peak = max(peak, f.engine.Gauges().StateBytes) }
		f.feed(600, notePeak)
		first := peak
		f.feed(5400, notePeak)
		assert.Greater(t, first, int64(1000), name)
		assert.InEpsilon(t, first, peak, 0.02, name)
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// The rows last for twice as long as any is kept, so that state which is freed but still reachable shows too.
func TestTheCountOfBytesIsNearTheHeap(t *testing.T) {
	for name, query := range keepers {
		for _, rowsPerKey := range []int64{1, 20} {
			f := newFeeder(t, query, 5*time.Millisecond, rowsPerKey)
			f.feed(23_900, func() {})
			f.results = nil
			counted, held, heap := f.engine.Gauges().StateBytes, f.held(), liveHeap()
			f.open()
			ratio := float64(heap-liveHeap()) / float64(counted)
			runtime.KeepAlive(f)
			t.Logf("%-18s %2d rows a key: %4d bytes counted for each of %5d held, and the heap is %.2f of that", name, rowsPerKey, counted/int64(held), held, ratio)
			assert.True(t, ratio > 1/1.5 && ratio < 1.5, "%s with %d rows a key: the heap is %.2f of the count", name, rowsPerKey, ratio)
		}
	}
}

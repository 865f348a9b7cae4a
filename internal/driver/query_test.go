package driver_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
)

// The two sources of disorderly are two tables.
const (
	columns          = `(id INT, k STRING, u INT, v DECIMAL(10, 2), t TIMESTAMP(3), WATERMARK FOR t AS t - INTERVAL '3' SECOND`
	tables           = `CREATE TABLE a ` + columns + `); CREATE TABLE b ` + columns + `, PRIMARY KEY (k) NOT ENFORCED); `
	tenSecondWindows = ` FROM TUMBLE(TABLE a, DESCRIPTOR(t), INTERVAL '10' SECOND) GROUP BY window_start, window_end`
)

// queries have each operator with state. All select their time attribute as t.
var queries = map[string]string{
	"tumble": `SELECT k, window_time AS t, SUM(v) AS total, COUNT(DISTINCT u) AS users, LISTAGG(k) AS ks` + tenSecondWindows + `, window_time, k`,
	"hop": `SELECT k, window_time AS t, AVG(v) AS mean FROM HOP(TABLE a, DESCRIPTOR(t), INTERVAL '4' SECOND, INTERVAL '12' SECOND)
GROUP BY k, window_start, window_end, window_time`,
	"sessions": `SELECT k, window_time AS t, COUNT(*) AS n FROM SESSION(TABLE a PARTITION BY k, DESCRIPTOR(t), INTERVAL '6' SECOND)
GROUP BY k, window_start, window_end, window_time`,
	"top": `SELECT id, window_time AS t FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY v DESC) AS place
FROM TUMBLE(TABLE a, DESCRIPTOR(t), INTERVAL '10' SECOND)) WHERE place <= 2`,
	"first":    `SELECT id, t FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY id / 4 ORDER BY t) AS place FROM a) WHERE place = 1`,
	"over":     `SELECT id, t, SUM(v) OVER (PARTITION BY k ORDER BY t RANGE BETWEEN INTERVAL '20' SECOND PRECEDING AND CURRENT ROW) AS total FROM a`,
	"running":  `SELECT id, t, MAX(v) OVER w AS most, LAG(v) OVER w AS previous FROM a WINDOW w AS (PARTITION BY k ORDER BY t)`,
	"sort":     `SELECT id, t FROM (SELECT * FROM a UNION ALL SELECT * FROM b) ORDER BY t, id`,
	"interval": `SELECT a.id, b.id AS other, a.t FROM a LEFT JOIN b ON a.k = b.k AND b.t BETWEEN a.t - INTERVAL '8' SECOND AND a.t + INTERVAL '5' SECOND`,
	"temporal": `SELECT a.id, b.v, a.t FROM a LEFT JOIN b FOR SYSTEM_TIME AS OF a.t ON a.k = b.k`,
	"window join": `SELECT l.id, r.id AS other, l.window_time AS t FROM (SELECT * FROM TUMBLE(TABLE a, DESCRIPTOR(t), INTERVAL '10' SECOND)) l
JOIN (SELECT * FROM TUMBLE(TABLE b, DESCRIPTOR(t), INTERVAL '10' SECOND)) r ON l.window_start = r.window_start AND l.window_end = r.window_end AND l.k = r.k`,
}

// queryFields gives a query that reads one table every event.
func queryFields(query string, fields ...string) string {
	if strings.Contains(query, " b") {
		fields = append(fields, `table_mapping: 'root = if this.s == 0 { "a" } else { "b" }'`)
	}
	return strings.Join(append([]string{fmt.Sprintf("query: %q", tables+query)}, fields...), ", ")
}

func queryOf(t testing.TB, query string, fields ...string) *config.Config {
	t.Helper()
	return configOf(t, queryFields(query, fields...))
}

func inEachQuery(t *testing.T, test func(t *testing.T, query string, random *rand.Rand)) {
	for name, query := range queries {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, query, rand.New(rand.NewPCG(2, uint64(len(query))))) })
		})
	}
}

// inAnyOrder is for messages that an output's refusals have shuffled.
func inAnyOrder(messages []string) []string {
	return slices.Sorted(slices.Values(withoutBounds(messages)))
}

func TestRestartsChangeNoRowOfAQueryAtItsLimit(t *testing.T) {
	inEachQuery(t, func(t *testing.T, query string, random *rand.Rand) {
		events := disorderly(random, 150)
		r := (&world{}).start(t, queryOf(t, query), nil)
		r.send(events[:60]...)
		needed := r.Report().Gauges.StateBytes
		r.flush()

		cfg := queryOf(t, query, byOffset, fmt.Sprintf("limits: {max_state_bytes: %dB}", needed))
		want := unbroken(t, cfg, events)
		require.Contains(t, strings.Join(want.of(emit.Rejected), "\n"), "limits.max_state_bytes")
		require.Greater(t, len(want.of(emit.Result)), 5)
		require.Equal(t, inAnyOrder(want.distinct()), inAnyOrder(runRoughly(t, cfg, random, events).distinct()))
	})
}

func TestAQuerysLedgerHasEveryEventOnce(t *testing.T) {
	inEachQuery(t, func(t *testing.T, query string, random *rand.Rand) {
		events, w, s := disorderly(random, 150), &world{}, newMapStore()
		cfg := queryOf(t, query, "dedupe: {id_mapping: root = this.id, keep_for: 1h}")
		r := w.start(t, cfg, s)
		r.send(events[:100]...)
		r.stop()
		require.NoError(t, r.Start(t.Context(), w.routes(), s))
		r.send(events[90:]...)
		r.flush()

		ledger := r.Report().Ledger
		assert.EqualValues(t, len(events)+10, ledger.Received())
		assert.Len(t, w.of(emit.Late), int(ledger.Events[engine.Late]))
		assert.Len(t, w.of(emit.Rejected), int(ledger.Events[engine.Rejected]))
		assert.Greater(t, ledger.Events[engine.Duplicate], int64(5))
		assert.Equal(t, withoutBounds(unbroken(t, cfg, events).of(emit.Result)), withoutBounds(w.of(emit.Result)))
	})
}

// firstArrivals lists the rows of some messages, without their repeats.
func firstArrivals(messages []string) (rows []string) {
	for _, message := range messages {
		body, _, _ := strings.Cut(message, " map[")
		for row := range strings.SplitSeq(body, "\n") {
			if !slices.Contains(rows, row) {
				rows = append(rows, row)
			}
		}
	}
	return rows
}

func TestSortedRowsKeepTheirOrderThroughRefusalsAndRestarts(t *testing.T) {
	for _, archive := range []string{"none", "lines"} {
		synctest.Test(t, func(t *testing.T) {
			random, cfg := rand.New(rand.NewPCG(3, 4)), queryOf(t, queries["sort"], "emit: {archive: "+archive+"}")
			events := disorderly(random, 300)
			want := firstArrivals(unbroken(t, cfg, events).of(emit.Result))
			require.Equal(t, want, firstArrivals(runRoughly(t, cfg, random, events).of(emit.Result)))

			// A row that is set aside holds up all the rest, also after a restart.
			s, stored := &site{main: table{refuse: refusing(want[20], errUnfit)}}, newMapStore()
			fields := queryFields(queries["sort"], "emit: {archive: "+archive+"}")
			r := s.start(t, fields, stored)
			r.send(events...)
			pass(time.Minute)
			r.stop()
			r = s.start(t, fields, stored)
			pass(time.Minute)
			require.Positive(t, r.Report().SetAside)
			rows := func() []string {
				return firstArrivals(slices.DeleteFunc(s.main.with(""), func(line string) bool { return strings.Contains(line, `"k"`) }))
			}
			require.Equal(t, want[:20], rows())
			s.main.set(nil)
			pass(time.Minute)
			r.flush()
			require.Equal(t, want, rows())
		})
	}
}

func TestAQuerysCountOfBytesIsNearTheLiveHeap(t *testing.T) {
	const rows = 30_000
	for name, query := range queries {
		for _, keys := range []int{10, rows} {
			if name == "top" {
				query = strings.Replace(query, "window_end ORDER", "window_end, k ORDER", 1)
			}
			r := (&world{}).start(t, queryOf(t, query, "unarchive: lines"), nil)
			send := func(from, to int) {
				var text strings.Builder
				for i := from; i < to; i++ { // The tables have none in common, so no row leaves.
					text.WriteString(at(0, fmt.Sprintf(`"id":%d,"s":%d,"k":"key-%d","u":%[1]d,"v":%[1]d.25`, i, i%2, i%keys)) + "\n")
				}
				r.send(text.String())
			}
			send(0, 500)
			counted, heap := r.Report().Gauges.StateBytes, heapMB()
			for from := 500; from < rows; from += 500 {
				send(from, from+500)
			}
			countedMB, heap := float64(r.Report().Gauges.StateBytes-counted)/1e6, heapMB()-heap
			if max(countedMB, heap) > 0.5 { // Less is lost in the noise.
				ratio := countedMB / heap
				t.Logf("%s, %d keys: count ÷ heap = %.2f", name, keys, ratio)
				assert.Less(t, max(ratio, 1/ratio), 1.5, "%s, %d keys", name, keys)
			}
			r.stop()
		}
	}
}

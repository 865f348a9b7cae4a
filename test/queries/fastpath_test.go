package queries_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract"
)

// reading is all that shows of a query's run from the text of its tables.
type reading struct {
	results []result
	// refused has the events that were late or rejected, and stored is the state before the flush.
	refused []string
	stored  string
	ledger  engine.Ledger
	// watermarks has that of each result.
	watermarks []int64
}

// shortcuts counts the events that took each.
type shortcuts struct{ packed, prepared, plain int }

func read(t *testing.T, settings config.Config, batch service.MessageBatch, took *shortcuts) (got reading) {
	settings.Read.UnarchiveLines = true
	extractor, r := extract.New(&settings, nil), newRig(t, settings, map[string]string{})
	for seen := 0; seen < 1100; seen++ { // The first events are looked at one by one, for warnings.
		extractor.Each(batch, func(_ *service.Message, events []engine.Event) { seen += len(events) })
	}
	applyPacked := func(events *engine.Packed, from int) int {
		next := r.engine.ApplyPacked(events, from)
		took.packed += next - from
		return next
	}
	apply := func(_ *service.Message, events []engine.Event) {
		for i := range events {
			if events[i].IsPrepared {
				took.prepared++
			}
			if events[i].IsPrepared && events[i].Columns == nil {
				took.plain++
			}
			if verdict := r.engine.Apply(&events[i]); verdict.Outcome != engine.Counted {
				got.refused = append(got.refused, fmt.Sprint(events[i].Line, string(events[i].Text), *verdict))
			}
		}
	}
	for _, message := range batch { // Only the first message of a batch is packed.
		extractor.EachUntaken(service.MessageBatch{message}, applyPacked, apply)
	}
	r.commit()
	got.stored = fmt.Sprintf("%q", r.stored)
	r.flush()
	got.results, got.watermarks, got.ledger = r.results, r.watermarks, r.engine.Ledger()
	return got
}

func requireNoTraceOfShortcuts(t *testing.T, script string, batch service.MessageBatch, took *shortcuts) {
	quick := compile(t, script)
	general := quick
	general.NewPrefix = nil
	var none shortcuts
	require.Equal(t, read(t, general, batch, &none), read(t, quick, batch, took))
	require.Zero(t, none)
}

func TestReadersRunTheFirstOperatorsAsTheEngineWould(t *testing.T) {
	var took shortcuts
	forEachJob(t, *seeds/2, features{lateRows: true, failingRows: true}, func(t *testing.T, j *job, _ *rand.Rand) {
		var batch service.MessageBatch
		for _, table := range j.tables {
			var text strings.Builder
			for _, r := range table.rows {
				text.WriteString(r.text(allColumns...) + "\n")
			}
			batch = append(batch, service.NewMessage([]byte(text.String())))
			batch[len(batch)-1].MetaSetMut("kafka_topic", table.name)
		}
		requireNoTraceOfShortcuts(t, j.script, batch, &took)
	})
	require.Positive(t, took.prepared)
}

const plainTable = `CREATE TABLE e (ts TIMESTAMP(3), k STRING, n INT, d DECIMAL(20, 2), f DOUBLE, WATERMARK FOR ts AS ts - INTERVAL '3' SECOND);`

// mostlyPlainRows gives lines of one shape, with a few values that no shortcut takes.
func mostlyPlainRows(random *rand.Rand) (batch service.MessageBatch) {
	sometimes := func(usual any, odd ...string) any {
		if random.IntN(60) == 0 {
			return pick(random, odd...)
		}
		return usual
	}
	for message := range 20 {
		var text strings.Builder
		for i := range 20 {
			millis := 20_000 + 100*(20*message+i) - random.IntN(pick(random, 1000, 3000, 3000, 20_000))
			fmt.Fprintf(&text, `{"ts":"2025-01-01T00:00:%02d.%03dZ","k":%s,"n":%v,"d":%v,"f":%v}`+"\n", millis/1000, millis%1000,
				sometimes(pick(random, `"a"`, `"b"`, `"c"`), "null", `"\u00e9"`, "7"), sometimes(random.IntN(40)-5, "null", `"x"`, "1.5", `" 3"`),
				sometimes(float64(random.IntN(9000))/100, "null", "0.005", "123456789012345678.25", "1e2"),
				sometimes(float64(random.IntN(99))/8, "null", `"NaN"`, `"-Infinity"`, "0.1234567890123456"))
		}
		batch = append(batch, service.NewMessage([]byte(text.String())))
	}
	return batch
}

func TestPackedRowsGiveWhatOtherRowsDo(t *testing.T) {
	windows := []string{
		"TUMBLE(TABLE e, DESCRIPTOR(ts), INTERVAL '10' SECOND)",
		"HOP(TABLE e, DESCRIPTOR(ts), INTERVAL '5' SECOND, INTERVAL '20' SECOND)",
		"SESSION(TABLE e PARTITION BY k, DESCRIPTOR(ts), INTERVAL '1' SECOND)",
	}
	calls := []string{
		"COUNT(*)", "COUNT(n)", "COUNT(n, d)", "COUNT(*) FILTER (WHERE k = 'a')", "SUM(n)", "SUM(d)", "SUM(d * 1.5) FILTER (WHERE n > 2)",
		"SUM(f)", "AVG(n)", "AVG(d)", "AVG(f)", "MIN(n)", "MIN(d)", "MAX(d)", "SUM(10 / n)",
	}
	var took shortcuts
	for seed := range *seeds / 5 {
		random := rand.New(rand.NewPCG(seed, 2))
		batch := mostlyPlainRows(random)
		script := fmt.Sprintf("%s SELECT k, window_start, %s AS a, %s AS b, %s AS c FROM TABLE(%s) %s GROUP BY k, window_start, window_end", plainTable,
			pick(random, calls...), pick(random, calls...), pick(random, calls...), pick(random, windows[:2+seed%2]...), pick(random, "", "WHERE n <> 3", "WHERE 9 / n < 5"))
		t.Run(fmt.Sprint(seed), func(t *testing.T) { requireNoTraceOfShortcuts(t, script, batch, &took) })
	}
	require.Greater(t, took.packed, int(*seeds)*10, "too few rows were packed")
}

func TestPackedRowsPassNoTimerOfALaterOperator(t *testing.T) {
	const script = plainTable + `CREATE VIEW sums AS SELECT k, window_time AS closed, SUM(n) AS total
		FROM TABLE(TUMBLE(TABLE e, DESCRIPTOR(ts), INTERVAL '10' SECOND)) GROUP BY k, window_start, window_end, window_time;
		SELECT window_start, SUM(total) AS total FROM TABLE(TUMBLE(TABLE sums, DESCRIPTOR(closed), INTERVAL '7' SECOND)) GROUP BY window_start, window_end`
	var took shortcuts
	for seed := range uint64(10) {
		requireNoTraceOfShortcuts(t, script, mostlyPlainRows(rand.New(rand.NewPCG(seed, 4))), &took)
	}
	require.Greater(t, took.packed, 1000)
}

func TestRowsOfOneShapeGiveWhatOtherRowsDo(t *testing.T) {
	queries := []string{
		"SELECT k || '!' AS loud, 10 / n AS share, d FROM e WHERE f > 2",
		"SELECT ts, k, SUM(d * 1.5) OVER (PARTITION BY k ORDER BY ts RANGE BETWEEN INTERVAL '5' SECOND PRECEDING AND CURRENT ROW) AS s FROM e WHERE n <> 3",
		"SELECT a.d, b.f FROM e a JOIN e b ON a.k = b.k AND b.ts BETWEEN a.ts - INTERVAL '1' SECOND AND a.ts WHERE a.n > 20 AND 30 / b.n > 2",
		"SELECT a.d, b.f FROM e a LEFT JOIN e b ON a.k = b.k AND b.ts BETWEEN a.ts - INTERVAL '1' SECOND AND a.ts AND 10 / (a.n - b.n) > 1 WHERE a.n > 5",
		"SELECT ts, k, SUM(10 / n) OVER (PARTITION BY k ORDER BY ts ROWS BETWEEN 2 PRECEDING AND CURRENT ROW) AS s FROM e WHERE f > 1",
		"SELECT k, window_end, COUNT(DISTINCT 10 / n) AS c FROM TABLE(HOP(TABLE e, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '6' SECOND)) WHERE f > 1 GROUP BY k, window_start, window_end",
		"SELECT ts, n FROM e WHERE n > 3 ORDER BY ts",
	}
	for _, query := range queries {
		var took shortcuts
		for seed := range uint64(10) {
			requireNoTraceOfShortcuts(t, plainTable+query, mostlyPlainRows(rand.New(rand.NewPCG(seed, 3))), &took)
		}
		require.Greater(t, took.plain+took.packed, 2000, "too few rows took the shortcut in %s", query)
		require.Greater(t, took.plain, 300, "too few rows were left to the engine's general path in %s", query)
		if strings.Contains(query, "ts") {
			require.Greater(t, took.packed, 300, "too few rows took its fast path in %s", query)
		}
	}
}

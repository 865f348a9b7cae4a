package reconcile

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/cli/clitest"
	"example.com/tidemark/internal/cli/replay/replaytest"
	"example.com/tidemark/internal/cli/sql"
)

const (
	tables = "CREATE TABLE a (k STRING, v DECIMAL(10, 2), t TIMESTAMP_LTZ(3), WATERMARK FOR t AS t) WITH ('connector' = 'filesystem', 'path' = 'a');\n" +
		"CREATE TABLE b (k STRING, t TIMESTAMP_LTZ(3), WATERMARK FOR t AS t) WITH ('connector' = 'filesystem', 'path' = 'b');\n"
	summed = tables + "SELECT window_start, k, SUM(v) AS total FROM TABLE(TUMBLE(TABLE a, DESCRIPTOR(t), INTERVAL '10' SECOND)) GROUP BY k, window_start, window_end"
)

// differingRows gives, for each difference, the sides that have the row, and the table and line of each late row behind it.
func differingRows(t *testing.T, arguments string) (rows []string, r report) {
	got := clitest.Run(t, Command(), "", arguments+" --json")
	require.NoError(t, json.Unmarshal([]byte(got.Stdout), &r), got.Stderr)
	assert.Equal(t, min(r.Differing, 1), got.Code)
	for _, d := range r.Differences {
		row := map[[2]bool]string{{true, true}: "both", {true, false}: "batch", {false, true}: "stream"}[[2]bool{string(d.Batch) != null, string(d.Stream) != null}]
		for _, event := range d.Events {
			row += fmt.Sprintf(" %s:%d", event.Table, event.Line)
		}
		rows = append(rows, row)
	}
	return rows, r
}

func TestTheLateRowsBehindAQuerysDifferences(t *testing.T) {
	var long []int
	for second := range 20_000 { // Many blocks of the event log.
		long = append(long, second)
	}
	for name, c := range map[string]struct {
		script, a, b string
		want         []string
	}{
		"none":            {summed, replaytest.At(1, 12), "", nil},
		"two windows":     {summed, replaytest.At(1, 12, 3, 35, 4, 21), "", []string{"both a:3 a:5", "batch a:6"}},
		"far apart":       {summed, replaytest.At(append(long, 15_005, 5)...), "", []string{"both a:20002", "both a:20001"}},
		"a long window":   {strings.Replace(summed, "'10' SECOND", "'1' HOUR", 1), replaytest.At(append(long, 5)...), "", []string{"both a:20001"}},
		"one of its hops": {strings.Replace(summed, "TUMBLE(TABLE a, DESCRIPTOR(t),", "HOP(TABLE a, DESCRIPTOR(t), INTERVAL '5' SECOND,", 1), replaytest.At(6, 12, 7), "", []string{"both a:3"}},
		"an outer join": {
			tables + "SELECT a.t, b.t AS paid FROM a LEFT JOIN b ON a.k = b.k AND b.t BETWEEN a.t AND a.t + INTERVAL '5' SECOND",
			replaytest.At(1, 100), replaytest.At(101, 2),
			[]string{"both b:2"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			clitest.InFolder(t, "q.sql", c.script, "a", c.a, "b", c.b)
			rows, r := differingRows(t, "q.sql --batch answer")
			assert.Equal(t, c.want, rows)
			assert.Zero(t, r.Unexplained)
			assert.ElementsMatch(t, strings.Fields(clitest.Run(t, sql.Command(), "", "q.sql --batch").Stdout), strings.Fields(clitest.Read(t, "answer")))
		})
	}
}

func TestALateRowIsTracedThoughItCameTwice(t *testing.T) {
	const config = "buffer: {event_sql: {query_file: q.sql, dedupe: {id_mapping: root = this.t, keep_for: 1h}}}"
	clitest.InFolder(t, "q.sql", summed, "c.yaml", config, "a", replaytest.At(1, 12, 3, 3))
	rows, _ := differingRows(t, "c.yaml --events a")
	assert.Equal(t, []string{"both a:3"}, rows)
}

func TestAQuerysRowsFromProduction(t *testing.T) {
	const second = `{"total":1.5,"k":"a","window_start":"2025-06-15T15:06:50"}` + "\n"
	first := func(total string) string {
		return "level=info\n" + `{"window_start":"2025-06-15T15:06:40","k":"a","total":` + total + "}\n"
	}
	clitest.InFolder(t, "q.sql", summed, "a", replaytest.At(1, 12, 3), "right", first("3")+second, "streamed", first("1.50")+second, "wrong", first("9")+second,
		"exported", "k,window_start,total\na,2025-06-15 15:06:40,3\na,2025-06-15 15:06:50,1.500\n")
	for results, want := range map[string][2]int{"right": {0, 0}, "exported": {0, 0}, "streamed": {1, 0}, "wrong": {1, 1}} {
		_, r := differingRows(t, "q.sql --results "+results)
		assert.Equal(t, want, [2]int{r.Differing, r.Unexplained}, results)
	}
	for _, flag := range []string{"--corrections new", "--against right"} {
		assert.Contains(t, clitest.Run(t, Command(), "", "q.sql "+flag).Stderr, "needs an event_window")
	}
}

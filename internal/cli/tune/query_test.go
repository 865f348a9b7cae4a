package tune

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/cli/clitest"
	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/cli/replay/replaytest"
	"example.com/tidemark/internal/cli/sql"
)

const (
	noDelay = "WATERMARK FOR t AS t"
	tables  = "CREATE TABLE a (k STRING, t TIMESTAMP_LTZ(3), " + noDelay + ") WITH ('connector' = 'filesystem', 'path' = 'a');\n" +
		"CREATE TABLE b (k STRING, t TIMESTAMP_LTZ(3), " + noDelay + ") WITH ('connector' = 'filesystem', 'path' = 'b');\n"
	joined = tables + "SELECT a.k, a.t FROM a JOIN b ON a.k = b.k AND b.t BETWEEN a.t AND a.t + INTERVAL '1' SECOND"
)

type tunedTables struct {
	Tables []struct {
		Table     string
		Events    int
		Delay     float64 `json:"recommended_delay_ms"`
		Watermark string  `json:"recommended_watermark"`
	}
}

func tuneTables(t *testing.T, arguments string) (found tunedTables) {
	got := clitest.Run(t, Command(), "", arguments+" --json")
	require.NoError(t, json.Unmarshal([]byte(got.Stdout), &found), got.Stderr)
	return found
}

func TestAPastedWatermarkMeetsTheTargetAndAShorterOneDoesNot(t *testing.T) {
	lateWith := func(script, clause string) int {
		require.NoError(t, os.WriteFile("pasted.sql", []byte(strings.Replace(script, noDelay+")", clause+")", 1)), 0o600))
		got := clitest.Run(t, sql.Command(), "", "pasted.sql")
		require.Zero(t, got.Code, got.Stderr)
		late, err := strconv.Atoi(regexp.MustCompile(` late=(\d+)`).FindStringSubmatch(got.Stderr)[1])
		require.NoError(t, err)
		return late
	}
	windowed := tables + "SELECT k, COUNT(*) AS n FROM TABLE(TUMBLE(TABLE a, DESCRIPTOR(t), INTERVAL '5' SECOND)) GROUP BY k, window_start, window_end"
	for _, script := range []string{joined, windowed} {
		clitest.InFolder(t, "q.sql", script, "a", replaytest.Disorderly(1, 2000), "b", replaytest.At(1, 2, 3))
		found := tuneTables(t, "q.sql").Tables
		assert.LessOrEqual(t, lateWith(script, found[0].Watermark), 20)
		assert.Greater(t, lateWith(script, fmt.Sprintf("%s - INTERVAL '%.3f' SECOND", noDelay, 0.9*found[0].Delay/1000)), 20)
		if script == joined {
			assert.Equal(t, noDelay+" - INTERVAL '0' SECOND", found[1].Watermark)
		}
		got := clitest.Run(t, Command(), "", "q.sql --html page")
		assert.Contains(t, got.Stdout, found[0].Watermark)
		assert.Equal(t, len(found), strings.Count(clitest.Read(t, "page"), "WATERMARK FOR"))
	}
}

func TestAConfigsTablesMayShareAFile(t *testing.T) {
	a, b := replaytest.Disorderly(1, 500), replaytest.Disorderly(2, 300)
	clitest.InFolder(t, "q.sql", joined, "a", a, "b", b,
		"mapped.yaml", "buffer: {event_sql: {query_file: q.sql, table_mapping: root = this.kafka_topic}}", "topics.yaml", "buffer: {event_sql: {query_file: q.sql}}",
		"mixed", strings.ReplaceAll(a, "{", `{"kafka_topic":"a",`)+strings.ReplaceAll(b, "{", `{"kafka_topic":"b",`))
	want := tuneTables(t, "q.sql")
	require.Len(t, want.Tables, 2)
	assert.Equal(t, 300, want.Tables[1].Events)
	for _, arguments := range []string{"mapped.yaml --events mixed", "topics.yaml --events mixed", "mapped.yaml --table a=a --table b=b"} {
		assert.Equal(t, want, tuneTables(t, arguments), arguments)
	}
	assert.Contains(t, clitest.Run(t, Command(), "", "q.sql --events a").Stderr, "--table NAME=FILE")
}

func TestEveryWatermarkClauseCompilesToItsDelay(t *testing.T) {
	for _, column := range []string{"ts", "`time`", "`my time`"} {
		script := func(clause string) *replay.Job {
			job, err := replay.ParseScript("CREATE TABLE a (" + column + " TIMESTAMP(3), " + clause + "); SELECT * FROM a ORDER BY " + column)
			require.NoError(t, err, clause)
			return job
		}
		query := script("WATERMARK FOR " + column + " AS " + column).Query
		for _, delay := range []time.Duration{0, 250 * time.Millisecond, 58 * time.Second, 130 * time.Second, 50 * time.Minute, 86_000 * time.Second, 25 * time.Hour, 2401 * time.Hour} {
			assert.Equal(t, delay, script(watermarkClause(query, 0, delay)).Query.Tables[0].Delay)
		}
	}
}

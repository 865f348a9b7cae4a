package sql

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/cli/clitest"
	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/cli/replay/replaytest"
	"example.com/tidemark/internal/engine"
)

const (
	table = "CREATE TABLE sales (shop STRING, amount DECIMAL(10, 2), ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND) " +
		"WITH ('connector' = 'filesystem', 'path' = 'sales*', 'format' = 'csv');\n"
	perMinute = table + "SELECT window_start, shop, SUM(amount) AS total FROM TABLE(TUMBLE(TABLE sales, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) GROUP BY shop, window_start, window_end"
)

func sale(second int, amount string) string {
	return fmt.Sprintf(`{"shop":"a","amount":%s,"ts":"2025-01-01 00:%02d:%02d"}`+"\n", amount, second/60, second%60)
}

func total(minute int, amount string) string {
	return fmt.Sprintf(`{"window_start":"2025-01-01T00:%02d:00.000","shop":"a","total":%s}`+"\n", minute, amount)
}

func connectSQL(t *testing.T, stdin, arguments string) clitest.Outcome {
	t.Helper()
	return clitest.Run(t, Command(), stdin, arguments)
}

func TestLateAndRejectedRowsAreCountedAndKept(t *testing.T) {
	clitest.InFolder(t, "q.sql", perMinute, "sales.jsonl", sale(1, "1")+sale(70, "2")+sale(2, "4")+sale(71, `"lots"`))
	for range 2 { // The second run replaces the files of the first.
		got := connectSQL(t, "", "q.sql --late late --rejected rejected")
		assert.Equal(t, 1, got.Code, got.Stderr)
		assert.Equal(t, total(0, "1.00")+total(1, "2.00"), got.Stdout)
		assert.Contains(t, got.Stderr, "Rejected line 4: column sales.amount")
		assert.Contains(t, got.Stderr, "the first at line 3")
		assert.Contains(t, got.Stderr, "received=4 counted=2 late=1 rejected=1")
		assert.Equal(t, sale(2, "4"), clitest.Read(t, "late"))
		assert.Equal(t, sale(71, `"lots"`), clitest.Read(t, "rejected"))
	}
	assert.Equal(t, total(0, "5.00")+total(1, "2.00"), connectSQL(t, "", "--batch q.sql").Stdout)
}

func TestAFileForLateRowsIsReplacedOnlyIfNoRowIsLost(t *testing.T) {
	yesterday := strings.Replace(sale(0, "9"), "2025-01-01", "2024-12-31", 1)
	clitest.InFolder(t, "q.sql", perMinute, "sales.jsonl", sale(1, "1")+sale(70, "2")+sale(2, "4"), "late", yesterday)
	got := connectSQL(t, "", "q.sql --late late")
	assert.Equal(t, 2, got.Code)
	assert.Contains(t, got.Stderr, "--force")
	assert.Equal(t, yesterday, clitest.Read(t, "late")) //nolint:testifylint // The bytes must be the same.

	assert.Equal(t, 0, connectSQL(t, "", "q.sql --late late --force").Code)
	assert.Equal(t, sale(2, "4"), clitest.Read(t, "late"))

	assert.Equal(t, 0, connectSQL(t, "", "q.sql --late late --batch").Code, "its row is in the input, though no longer late")
	assert.Empty(t, clitest.Read(t, "late"))
}

func TestARowThatFailsAfterItsWindow(t *testing.T) {
	clitest.InFolder(t, "q.sql", strings.Replace(perMinute, "SUM(amount)", "1 / SUM(amount)", 1), "sales", sale(1, "0")+sale(70, "2"))
	got := connectSQL(t, "", "q.sql --rejected rejected")
	assert.Equal(t, 1, got.Code)
	assert.Equal(t, 1, strings.Count(got.Stdout, "\n"))
	assert.Contains(t, got.Stderr, "by zero")
	assert.Contains(t, clitest.Read(t, "rejected"), `"a"`)
}

func TestEveryWayToFeedATable(t *testing.T) {
	const first, second = "a,1,2025-01-01 00:00:01\n", "a,2,2025-01-01 00:00:02\n"
	clitest.InFolder(t, "q.sql", "\ufeff"+perMinute, "sales1", first, "sales2", "shop,amount,ts\n"+second,
		"both", sale(1, "1")+sale(2, "2"), "array", "[\n"+sale(1, "1")+","+sale(2, "2")+"]", "titled", "Sales,,\n,,\nshop,amount,ts\n"+first+second, "bare", "1|a|2025-01-01 00:00:01\n2|a|2025-01-01 00:00:02\n")
	require.NoError(t, os.Mkdir("folder", 0o700))
	require.NoError(t, os.Link("both", filepath.Join("folder", "part-0")))
	require.NoError(t, os.Link("both", filepath.Join("folder", ".part-1.inprogress")))
	for _, flags := range []string{
		"", "--table sales=both", "--table sales=array", "--table sales=-", "--table sales=sales1 --table sales=sales2",
		"--table sales=folder", "--table sales=fold*", "--table sales=titled", "--table sales=bare --columns amount,shop,ts",
	} {
		got := connectSQL(t, first+second, "q.sql "+flags)
		assert.Equal(t, total(0, "3.00"), got.Stdout, flags)
		assert.Zero(t, got.Code, got.Stderr)
	}
}

func TestMetadataColumnsComeFromFields(t *testing.T) {
	clitest.InFolder(t, "q.sql", "CREATE TABLE t (p INT METADATA FROM 'partition', sent TIMESTAMP_LTZ(3) METADATA FROM 'timestamp') WITH ('connector' = 'kafka'); SELECT * FROM t")
	for row, flags := range map[string]string{
		`{"partition":3,"timestamp":1750000000000}`:                "",
		`{"kafka_partition":3,"kafka_timestamp_ms":1750000000000}`: "",
		"p,sent\n3,2025-06-15T15:06:40Z":                           "",
		`{"m":{"p":3},"sent":1750000000000}`:                       "--meta partition=m.p",
	} {
		got := connectSQL(t, row, "q.sql --table t=- "+flags)
		assert.JSONEq(t, `{"p":3,"sent":"2025-06-15T15:06:40.000Z"}`, got.Stdout, got.Stderr)
	}
	assert.Contains(t, connectSQL(t, `{"p":3}`, "q.sql --table t=-").Stderr, "column t.sent needs the metadata @timestamp")
}

func TestOutputFormatsKeepTextAsText(t *testing.T) {
	clitest.InFolder(t, "q.sql", table+"SELECT shop, amount FROM sales",
		"sales", strings.Replace(sale(1, "-1"), `"a"`, `"=1+1"`, 1)+strings.Replace(sale(2, "null"), `"a"`, `"b,\u001b[2J"`, 1))
	assert.Equal(t, "shop,amount\n'=1+1,-1.00\n\"b,\x1b[2J\",\n", connectSQL(t, "", "q.sql --output-format csv").Stdout)
	assert.Equal(t, "shop         amount\n=1+1          -1.00\nb,\\u001b[2J    NULL\n", connectSQL(t, "", "q.sql --output-format table").Stdout)
}

func TestErrorsExitWithTwo(t *testing.T) {
	clitest.InFolder(t, "q.sql", perMinute, "wrong.sql", table+"SELECT shopp FROM sales", "kafka.sql", strings.Replace(perMinute, "filesystem", "kafka", 1),
		"in", sale(1, "1"), "report.csv", "day,total\n")
	for arguments, want := range map[string]string{
		"":                                      "give one script",
		"job.yaml":                              "not a config",
		"absent.sql":                            "absent.sql",
		"wrong.sql":                             "wrong.sql at line 2, column 8",
		"q.sql":                                 "table sales: sales* matches no file",
		"kafka.sql":                             "add --table sales=FILE",
		"q.sql --table in":                      "is not NAME=FILE",
		"q.sql --table sails=in":                "no such table, only sales",
		"q.sql --table sales=- --table sales=-": "both be standard input",
		"q.sql --output-format xml":             "json, csv or table",
		"q.sql --table sales=in --encoding latin9000": "--encoding",
		"q.sql --table sales=in --late in":            "one of the inputs",
		"q.sql --table sales=in --late report.csv":    "--force",
	} {
		got := connectSQL(t, "", arguments)
		assert.Equal(t, 2, got.Code, arguments)
		assert.Contains(t, got.Stderr, want)
		assert.Empty(t, got.Stdout)
	}
	assert.Regexp(t, `SELECT shopp FROM sales\n +\^`, connectSQL(t, "", "wrong.sql").Stderr)
	assert.Contains(t, connectSQL(t, "", "kafka.sql --explain").Stdout, "sales")
}

func TestAnEmptyOrReversedFileIsNamed(t *testing.T) {
	clitest.InFolder(t, "q.sql", perMinute)
	assert.Contains(t, connectSQL(t, "", "q.sql --table sales=-").Stderr, "no rows")
	var sales []string
	for i := range 100 {
		sales = append(sales, sale(30*i, "1"))
	}
	right := connectSQL(t, strings.Join(sales, ""), "q.sql --table sales=-")
	slices.Reverse(sales)
	assert.Regexp(t, "newest first.*connect sql --batch", connectSQL(t, strings.Join(sales, ""), "q.sql --table sales=-").Stderr)
	assert.Equal(t, right, connectSQL(t, strings.Join(sales, ""), "q.sql --table sales=- --batch"))
}

func TestARowComesOutWhileTheInputIsOpen(t *testing.T) {
	clitest.InFolder(t, "q.sql", perMinute)
	stdin, feed := io.Pipe()
	rows, stdout := io.Pipe()
	ended := make(chan clitest.Outcome)
	go func() { ended <- clitest.Stream(Command(), stdin, stdout, "q.sql --table sales=-") }()
	lines := bufio.NewReader(rows)
	for _, step := range [][2]string{{sale(1, "1") + sale(70, "2"), total(0, "1.00")}, {sale(130, "4"), total(1, "2.00")}} {
		_, err := io.WriteString(feed, step[0])
		require.NoError(t, err)
		line, err := lines.ReadString('\n')
		require.NoError(t, err)
		assert.Equal(t, step[1], line)
	}
	require.NoError(t, feed.Close())
	line, err := lines.ReadString('\n')
	require.NoError(t, err)
	assert.Equal(t, total(2, "4.00"), line)
	assert.Zero(t, (<-ended).Code)
}

// gapMeter notes how far one table gets ahead of the other.
type gapMeter struct {
	newest [2]int64
	widest int64
}

func (m *gapMeter) Events(_ string, events []engine.Event) {
	last := &events[len(events)-1]
	m.newest[last.Table] = last.Time
	if min(m.newest[0], m.newest[1]) > 0 {
		m.widest = max(m.widest, m.newest[0]-m.newest[1], m.newest[1]-m.newest[0])
	}
}

func (m *gapMeter) EndChunk(bool) error { return nil }

func (m *gapMeter) EndTable(int) {}

func TestTablesAreReadInStepByEventTime(t *testing.T) {
	const columns = " (t TIMESTAMP_LTZ(3), WATERMARK FOR t AS t);"
	job, err := replay.ParseScript("CREATE TABLE dense" + columns + "CREATE TABLE sparse" + columns + "SELECT t FROM dense UNION ALL SELECT t FROM sparse")
	require.NoError(t, err)
	const span = 200_000
	input := func(name string, step int) replay.Input {
		var seconds []int
		for second := 0; second < span; second += step {
			seconds = append(seconds, second)
		}
		return replay.Input{Table: name, Files: []replay.File{replaytest.File(name, replaytest.At(seconds...))}}
	}
	var meter gapMeter
	_, err = job.Read([]replay.Input{input("dense", 1), input("sparse", 3)}, &meter)
	require.NoError(t, err)
	assert.Positive(t, meter.widest)
	assert.Less(t, meter.widest, int64(span/5*1e9))
}

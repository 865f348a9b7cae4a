//go:build integration

package postgres

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/emit/permanent"
	"example.com/tidemark/internal/testkit/postgrestest"
)

func openOutput(t *testing.T, dsn, fields string) *output {
	t.Helper()
	conf, err := outputSpec().ParseYAML(fmt.Sprintf("driver: postgres\ndsn: %q\n%s", dsn, fields), nil)
	require.NoError(t, err)
	out, err := newOutput(conf, service.MockResources().Logger())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, out.Close(context.Background())) })
	return out
}

func connectOutput(t *testing.T, db *postgrestest.Server, fields string) *output {
	t.Helper()
	out := openOutput(t, db.DSN(), fields)
	require.NoError(t, out.Connect(t.Context()))
	return out
}

// startStream runs a config's output in Benthos. The function it returns sends
// a batch and waits for the output's answer.
func startStream(t *testing.T, db *postgrestest.Server, config string) service.MessageBatchHandlerFunc {
	t.Helper()
	builder := service.NewStreamBuilder()
	builder.SetEnvVarLookupFunc(func(name string) (string, bool) { return db.DSN(), name == "POSTGRES_DSN" })
	builder.SetLogger(slog.New(slog.DiscardHandler))
	require.NoError(t, builder.AddOutputYAML(strings.TrimPrefix(config, "\noutput:")))
	send, err := builder.AddBatchProducerFunc()
	require.NoError(t, err)
	stream, err := builder.Build()
	require.NoError(t, err)

	done := make(chan error, 1)
	go func() { done <- stream.Run(context.Background()) }()
	t.Cleanup(func() {
		require.NoError(t, stream.StopWithin(time.Minute))
		require.NoError(t, <-done)
	})
	return send
}

func TestValuesArriveIntact(t *testing.T) {
	db := postgrestest.New(t)
	db.MustQuery("CREATE TYPE mood AS ENUM ('calm', 'busy')")
	db.MustQuery("CREATE DOMAIN document AS jsonb")

	for _, tc := range []struct{ column, document, expr, want string }{
		{"numeric", `59.70`, "this", "59.70"},
		{"numeric", `123456789012345678901234567890.000000001`, "this", "123456789012345678901234567890.000000001"},
		{"numeric", `"12.50"`, "this", "12.50"},
		{"numeric", `1.5e-7`, "this", "0.00000015"},
		{"numeric", `{}`, "this.missing", "NULL"},
		{"bigint", `9223372036854775807`, "this", "9223372036854775807"},
		{"bigint", `3.0`, "this", "3"},
		{"double precision", `0.1`, "this", "0.1"},
		{"boolean", `true`, "this", "t"},
		{"text", `"'); DROP TABLE one; --"`, "this", "'); DROP TABLE one; --"},
		{"text", `""`, "this", ""},
		{"text", `1.50`, "this", "1.50"},
		{"text", `["é",1]`, "this", `["é",1]`},
		{"bytea", `a\b`, "content()", `\x615c62`},
		{"timestamptz", `"2026-06-27T12:00:00.25+02:00"`, "this", "2026-06-27 10:00:00.25+00"},
		{"timestamptz", `"27/06/2026"`, `this.ts_strptime("%d/%m/%Y")`, "2026-06-27 00:00:00+00"},
		{"jsonb", `{"n":9007199254740993.10}`, "this", `{"n": 9007199254740993.10}`},
		{"jsonb", `{"n":1}`, "content()", `{"n": 1}`},
		{"jsonb", `"eu"`, "this", `"eu"`},
		{"jsonb", `["a"]`, "this", `["a"]`},
		{"document", `"eu"`, "this", `"eu"`},
		{"text[]", `["a/\"eu\"","b\\,","NULL",null,""]`, "this", `{"a/\"eu\"","b\\,","NULL",NULL,""}`},
		{"text[]", `[]`, "this", `{}`},
		{"numeric[]", `[[1.10,2],[3,4]]`, "this", `{{1.10,2},{3,4}}`},
		{"jsonb[]", `[[1],{"a":2}]`, "this", `{[1],"{\"a\": 2}"}`},
		{"mood[]", `["busy"]`, "this", `{busy}`},
	} {
		t.Run(tc.column, func(t *testing.T) {
			out := connectOutput(t, db, fmt.Sprintf(`
init_statement: DROP TABLE IF EXISTS one; CREATE TABLE one (v %s)
query: INSERT INTO one VALUES ($1)
args_mapping: root = [ %s ]`, tc.column, tc.expr))
			require.NoError(t, out.WriteBatch(t.Context(), batchOf(tc.document)))
			rows, err := db.Query("SELECT v FROM one")
			require.NoError(t, err)
			assert.Equal(t, [][]string{{tc.want}}, rows)
		})
	}
}

func TestExampleUpsertsByRevisionAndDeletesReplaced(t *testing.T) {
	db := postgrestest.New(t)
	send := startStream(t, db, upsertExample)

	require.NoError(t, send(t.Context(), batchOf(
		`{"window_id":"a/\"eu\"","key":"eu","revenue":1.10,"revision":0}`,
		`{"window_id":"b/\"eu\"","key":"eu","revenue":2.20,"revision":0}`,
		`{"window_id":"c/1","key":1,"revenue":5,"revision":0}`,
		`{"window_id":"c/1","key":1,"revenue":7.00,"revision":1}`,
		`{"window_id":"c/1","key":1,"revenue":5,"revision":0}`,
		`{"window_id":"ab/\"eu\"","key":"eu","revenue":3.30,"revision":0,"replaces":["a/\"eu\"","b/\"eu\""]}`,
	)))
	assert.Equal(t, [][]string{{`ab/"eu"`, `"eu"`, "3.30", "0"}, {"c/1", "1", "7.00", "1"}},
		db.MustQuery("SELECT window_id, key, revenue, revision FROM revenue ORDER BY 1"))
}

func TestBatchIsOneOrderedTransaction(t *testing.T) {
	db := postgrestest.New(t)
	out := connectOutput(t, db, `
init_statement: CREATE TABLE log (position serial, n integer)
queries:
  - { query: INSERT INTO log (n) VALUES ($1), args_mapping: "root = [ this.first ]" }
  - { query: INSERT INTO log (n) VALUES ($1), args_mapping: "root = [ this.second ]" }`)

	tooBig := batchOf(`{"first":1,"second":2}`, `{"first":3,"second":4000000000}`)
	err := out.WriteBatch(t.Context(), tooBig)
	require.ErrorContains(t, err, "queries[1].query, message 2 of 2")
	require.ErrorContains(t, err, "out of range")
	require.ErrorContains(t, out.WriteBatch(t.Context(), batchOf(`{"first":1}`, `{"first":2.5}`)), `"2.5"`)
	require.ErrorContains(t, out.WriteBatch(t.Context(), batchOf(`{"first":1}`, `not JSON`)), "queries[0].args_mapping, message 2")
	assert.Empty(t, db.MustQuery("SELECT n FROM log"))

	db.MustQuery("ALTER TABLE log ALTER n TYPE bigint")
	require.NoError(t, out.WriteBatch(t.Context(), tooBig), "the retry sees the wider column")
	assert.Equal(t, [][]string{{"1,2,3,4000000000", "1"}},
		db.MustQuery("SELECT string_agg(n::text, ',' ORDER BY position), count(DISTINCT xmin::text) FROM log"))
}

func TestBatchSurvivesRestart(t *testing.T) {
	db := postgrestest.New(t)
	// The table is created without IF NOT EXISTS: a reconnection must not run that again.
	send := startStream(t, db, `
sql_raw:
  driver: postgres
  dsn: ${POSTGRES_DSN}
  init_statement: CREATE TABLE log (position serial, n integer)
  query: INSERT INTO log (n) SELECT $1::integer FROM pg_advisory_xact_lock_shared($1::integer)
  args_mapping: root = [ this ]`)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()

	require.NoError(t, send(ctx, batchOf("1")))
	db.Restart()
	require.NoError(t, send(ctx, batchOf("2")), "the connection broke while idle")

	// A lock holds each batch after its first row, and the server goes down then.
	for i, end := range []func(){db.Stop, db.Crash} {
		first, second := strconv.Itoa(3+2*i), strconv.Itoa(4+2*i)
		go func() { _, _ = db.Query("SELECT pg_advisory_lock(" + second + "), pg_sleep(60)") }()
		awaitRow(t, db, "SELECT 1 FROM pg_locks WHERE locktype = 'advisory'")
		sent := make(chan error, 1)
		go func() { sent <- send(ctx, batchOf(first, second)) }()
		awaitRow(t, db, "SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted")
		end()
		db.Start()
		require.NoError(t, <-sent)
	}
	assert.Equal(t, [][]string{{"1,2,3,4,5,6"}}, db.MustQuery("SELECT string_agg(n::text, ',' ORDER BY position) FROM log"))
}

func awaitRow(t *testing.T, db *postgrestest.Server, sql string) {
	t.Helper()
	require.Eventually(t, func() bool {
		rows, err := db.Query(sql)
		return err == nil && len(rows) > 0
	}, 30*time.Second, 20*time.Millisecond, sql)
}

func TestErrorsNameTheCauseButNotThePassword(t *testing.T) {
	db := postgrestest.New(t)
	check := func(err error, want string) {
		t.Helper()
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), postgrestest.Password)
	}
	wrongPassword := strings.Replace(db.DSN(), postgrestest.Password, postgrestest.Password+"2", 1)
	check(openOutput(t, wrongPassword, "query: SELECT 1").Connect(t.Context()), "password authentication failed")
	check(openOutput(t, db.DSN(), "query: SELECT 1\ninit_statement: CRATE").Connect(t.Context()), "init_statement: ERROR: syntax error")
	check(connectOutput(t, db, "query: DELETE FROM absent").WriteBatch(t.Context(), batchOf("1")), `query: ERROR: relation "absent"`)
	db.Stop()
	check(openOutput(t, db.DSN(), "query: SELECT 1").Connect(t.Context()), "connection refused")
}

func TestOnlyTheMessageThatCanNeverBeWrittenIsMarked(t *testing.T) {
	db := postgrestest.New(t)
	out := connectOutput(t, db, `
init_statement: |
  CREATE TABLE parent (id integer PRIMARY KEY);
  CREATE TABLE one (key text PRIMARY KEY, n integer CHECK (n > 0), parent integer REFERENCES parent)
query: INSERT INTO one VALUES ($1, $2, $3)
args_mapping: root = [ this.key, this.n, this.parent ]`)
	long := ""
	for len(long) < 3000 {
		long += rand.Text()
	}
	for _, bad := range []string{`{"key":"a\u0000b"}`, `{"key":"` + long + `"}`, `{"key":"c","n":0}`, `{"key":"c","n":"x"}`, `not JSON`} {
		batch := batchOf(`{"key":"a"}`, `{"key":"b"}`, bad, `{"key":"d"}`)
		indexer := batch.Index()
		var failed *service.BatchError
		require.ErrorAs(t, out.WriteBatch(t.Context(), batch), &failed)
		var marked []bool
		failed.WalkMessagesIndexedBy(indexer, func(_ int, _ *service.Message, err error) bool {
			require.Error(t, err, "the batch is one transaction")
			marked = append(marked, permanent.Is(err))
			return true
		})
		assert.Equal(t, []bool{false, false, true, false}, marked, "%.30s", bad)
		assert.True(t, permanent.Is(out.WriteBatch(t.Context(), batchOf(bad))), "%.30s", bad)
	}
	assert.Empty(t, db.MustQuery("SELECT key FROM one"))

	mendable := func(out *output, document string) {
		t.Helper()
		err := out.WriteBatch(t.Context(), batchOf(document))
		require.Error(t, err)
		assert.False(t, permanent.Is(err), err)
	}
	mendable(out, `{"key":"a","parent":1}`)
	mendable(connectOutput(t, db, "query: INSERT INTO one VALUES ('a', 'typo')"), `{}`)
	db.MustQuery("DROP TABLE one")
	mendable(out, `{"key":"a"}`)
	db.Stop()
	mendable(out, `{"key":"a"}`)
}

const insertNumber = "query: INSERT INTO log VALUES ($1)\nargs_mapping: root = [ this ]"

func TestWritesFollowASwitchover(t *testing.T) {
	first := postgrestest.New(t)
	first.MustQuery("CREATE TABLE log (n integer)")
	second := first.NewStandby()
	out := openOutput(t, postgrestest.DSNOfAll(first, second), insertNumber)
	write := func(n string) {
		t.Helper()
		require.EventuallyWithT(t, func(c *assert.CollectT) { assert.NoError(c, out.WriteBatch(t.Context(), batchOf(n))) }, 10*time.Second, 20*time.Millisecond)
	}
	write("1")
	first.SwitchOverTo(second)
	write("2")
	assert.Equal(t, [][]string{{"1"}, {"2"}}, second.MustQuery("SELECT n FROM log ORDER BY n"))

	// A primary may also be fenced off while its connections stay open.
	first.MustQuery("SELECT pg_promote()")
	second.MustQuery("ALTER SYSTEM SET default_transaction_read_only = on")
	second.MustQuery("SELECT pg_reload_conf()")
	awaitRow(t, second, "SELECT 1 WHERE current_setting('transaction_read_only')::boolean")
	require.NoError(t, out.WriteBatch(t.Context(), batchOf("3")))
	assert.Len(t, first.MustQuery("SELECT n FROM log WHERE n = 3"), 1)
}

func TestWritesThroughPgBouncerInTransactionMode(t *testing.T) {
	db := postgrestest.New(t)
	db.MustQuery("CREATE TABLE log (n integer)")
	dsn := db.StartPgBouncer()
	// The two share one server connection.
	outputs := []*output{openOutput(t, dsn, insertNumber), openOutput(t, dsn, insertNumber)}
	for i := range 6 {
		out := outputs[i%2]
		require.NoError(t, out.Connect(t.Context()))
		require.NoError(t, out.WriteBatch(t.Context(), batchOf("1", "2")))
		require.ErrorContains(t, out.WriteBatch(t.Context(), batchOf("100", `"x"`)), "message 2 of 2")
	}
	assert.Equal(t, [][]string{{"18"}}, db.MustQuery("SELECT sum(n) FROM log"))
}

// distant is a loopback connection that claims to be to another host.
type distant struct{ net.Conn }

func (distant) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1), Port: 5432} }

func TestWarnsOnceOfAnotherHostWithoutTLS(t *testing.T) {
	db := postgrestest.New(t)
	var logged strings.Builder
	conf, err := outputSpec().ParseYAML("driver: postgres\nquery: SELECT 1\ndsn: "+db.DSN(), nil)
	require.NoError(t, err)
	out, err := newOutput(conf, service.NewLoggerFromSlog(slog.New(slog.NewTextHandler(&logged, nil))))
	require.NoError(t, err)
	defer out.pool.Close()
	require.NoError(t, out.Connect(t.Context()))
	assert.Empty(t, logged.String())

	settings := out.pool.Config().ConnConfig.Config
	dial := settings.DialFunc
	settings.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		return distant{conn}, err
	}
	for range 2 {
		conn, err := pgconn.ConnectConfig(t.Context(), &settings)
		require.NoError(t, err)
		require.NoError(t, conn.Close(t.Context()))
	}
	assert.Equal(t, 1, strings.Count(logged.String(), "at 192.0.2.1:5432 has no TLS"))
	assert.False(t, isExposed(tls.Client(distant{}, nil)))
}

package status

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/testkit/connecttest"
)

const (
	hostile = "<img src=x onerror=alert(1)>\x1b[31m\u009b\u202e"

	ordersConfig = `
http: { enabled: false }
logger: { level: error }
input: { stdin: {} }
buffer:
  event_window:
    timestamp_mapping: root = this.at
    key_mapping: root = this.region
    window: { size: 5m }
    watermark: { max_out_of_orderness: 2m, source_mapping: root = this.partition }
    late: { allowed_lateness: 3m }
    aggregates: [ { name: revenue, type: sum, mapping: root = this.amount } ]
    status: { address: "%s", show_values: true }
output: { drop: {} }
`

	// queryConfig reads the same orders, as two tables.
	queryConfig = `
http: { enabled: false }
logger: { level: error }
input: { stdin: {} }
buffer:
  event_sql:
    query: |
      CREATE TABLE rates (region STRING, amount DECIMAL(10, 2), ` + "`at`" + ` TIMESTAMP_LTZ(3),
        WATERMARK FOR ` + "`at` AS `at`" + ` - INTERVAL '1' MINUTE, PRIMARY KEY (region) NOT ENFORCED);
      CREATE TABLE orders (region STRING, amount DECIMAL(10, 2), ` + "`at`" + ` TIMESTAMP_LTZ(3),
        WATERMARK FOR ` + "`at` AS `at`" + ` - INTERVAL '2' MINUTE);
      CREATE VIEW converted (region, amount, ts) AS SELECT o.region, o.amount * r.amount, o.` + "`at`" + `
        FROM orders o JOIN rates FOR SYSTEM_TIME AS OF o.` + "`at`" + ` r ON o.region = r.region;
      SELECT region, window_start, 1 / SUM(amount) AS share
        FROM TUMBLE(TABLE converted, DESCRIPTOR(ts), INTERVAL '5' MINUTE) GROUP BY region, window_start, window_end;
    table_mapping: root = this.partition
    status: { address: "%s" }
output: { drop: {} }
`
)

// process is the real binary, reading orders from a pipe.
type process struct {
	t       *testing.T
	url     string
	command *exec.Cmd
	stdin   io.WriteCloser
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

func start(t *testing.T, address string) *process { return startConfig(t, ordersConfig, address) }

func startConfig(t *testing.T, format, address string) *process {
	config := filepath.Join(t.TempDir(), "orders.yaml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, format, address), 0o600))
	p := &process{t: t, url: "http://" + address + "/", command: exec.Command(connecttest.Binary(t), "run", config)}
	p.command.Stderr = t.Output()
	var err error
	p.stdin, err = p.command.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, p.command.Start())
	t.Cleanup(func() {
		_ = p.command.Process.Kill()
		_ = p.command.Wait()
	})
	p.await(`"received":0,`)
	return p
}

func (p *process) order(partition, region string, after time.Duration, amount string) {
	order := map[string]string{"partition": partition, "region": region, "at": tenOClock.Add(after).Format(time.RFC3339Nano), "amount": amount}
	require.NoError(p.t, json.NewEncoder(p.stdin).Encode(order))
}

// await returns the first /status.json that contains a string.
func (p *process) await(want string) (body string) {
	require.EventuallyWithT(p.t, func(c *assert.CollectT) {
		response, err := http.Get(p.url + "status.json")
		require.NoError(c, err)
		defer func() { _ = response.Body.Close() }()
		text, err := io.ReadAll(response.Body)
		require.NoError(c, err)
		body = string(text)
		require.Contains(c, body, want)
	}, 30*time.Second, 20*time.Millisecond)
	return body
}

func TestStatusJSONOfTheBinary(t *testing.T) {
	p := start(t, freeAddress(t))
	p.order("orders/0", "eu", time.Minute, "5")
	p.order("orders/0", "eu", 8*time.Minute, "5")
	p.order(hostile, "us", 9*time.Minute, "5")
	p.order(hostile, "us", -time.Hour, "5")
	p.order("orders/0", "eu", 8*time.Minute, hostile)
	body := p.await(`"received":5,`)

	var fields map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(body), &fields))
	assert.Regexp(t, `^"10:05–10:10 waits for .*orders/0`, string(fields["reason"]))
	assert.JSONEq(t, `"2025-06-27T10:06:00Z"`, string(fields["watermark"]))
	assert.JSONEq(t, `{"received":5,"counted":3,"late":1,"rejected":1,"duplicate":0,"partly_late":0,"results":1,"filtered":0}`, string(fields["ledger"]))
	assert.JSONEq(t, `[
		{"start":"2025-06-27T10:00:00Z","end":"2025-06-27T10:05:00Z","fired":true,"keys":1,"events":1},
		{"start":"2025-06-27T10:05:00Z","end":"2025-06-27T10:10:00Z","fired":false,"keys":2,"events":2}]`, string(fields["windows"]))
	assert.Regexp(t, `^\[{"name":"orders/0","newest":"2025-06-27T10:08:00Z","watermark":"2025-06-27T10:06:00Z",.*onerror`, string(fields["sources"]))
	assert.Contains(t, string(fields["lateness_ms"]), `{"from":3932160,"to":4194304,"events":1}`)
	assert.Contains(t, string(fields["late"]), "stamped 2025-06-27T09:00:00Z")
	assert.Regexp(t, "aggregates.revenue.*onerror", string(fields["rejected"]))
	assert.False(t, strings.ContainsAny(body, "<\x1b\u009b\u202e"), body)

	docs, err := os.ReadFile(filepath.Join(connecttest.Root(t), "docs", "status.md"))
	require.NoError(t, err)
	for name := range fields {
		assert.Contains(t, string(docs), "`"+name+"`")
	}
}

// startQuery leaves a window open, and an order that waits for its rate. One row has failed.
func startQuery(t *testing.T) *process {
	p := startConfig(t, queryConfig, freeAddress(t))
	p.order("rates", "eu", 0, "2")
	p.order("orders", "eu", time.Minute, "0")
	p.order("orders", "eu", 6*time.Minute, "5")
	p.order("orders", "eu", 12*time.Minute, "5")
	p.order("orders", "eu", 2*time.Minute, "5")
	p.order("rates", "eu", 8*time.Minute, "3")
	return p
}

func TestStatusJSONOfAQuery(t *testing.T) {
	var status struct {
		Reason    string
		Ledger    json.RawMessage
		Operators []struct {
			Name, Watermark string
			Held, Bytes     int
		}
	}
	require.NoError(t, json.Unmarshal([]byte(startQuery(t).await(`"received":6,`)), &status))
	assert.Equal(t, "10:05–10:10 waits for an event stamped 10:11 or later from rates, now at 10:08.", status.Reason)
	assert.JSONEq(t, `{"received":6,"counted":5,"late":1,"rejected":0,"duplicate":0,"partly_late":0,"results":0,"filtered":0,"failed_rows":1}`, string(status.Ledger))
	var holding []string
	for _, operator := range status.Operators {
		assert.NotEmpty(t, operator.Watermark, operator.Name)
		if operator.Bytes > 0 {
			holding = append(holding, fmt.Sprint(operator.Name, " ", operator.Held, " ", operator.Watermark))
		}
	}
	assert.Regexp(t, `(?i)^temporal join.* 3 2025-06-27T10:07:00Z\nwindow aggregate.* 1 2025-06-27T10:07:00Z$`, strings.Join(holding, "\n"))
}

func (p *process) get(path, key string) (code int, body string) {
	response, err := http.Get(p.url + path + "?key=" + url.QueryEscape(key))
	require.NoError(p.t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	require.NoError(p.t, err)
	return response.StatusCode, string(text)
}

func TestValuesOfTheBinary(t *testing.T) {
	p := start(t, freeAddress(t))
	p.order("0", "eu", time.Minute, "5")
	p.order("0", "eu", 8*time.Minute, "9007199254740993.10")
	p.order("0", "eu", 8*time.Minute, "1")
	p.order("0", hostile, 8*time.Minute, "2")
	p.await(`"received":4,`)

	_, body := p.get("windows.json", ` "\u0065u"`)
	//nolint:testifylint // JSONEq would round the sum to a float.
	assert.Equal(t, `{"windows":[`+
		`{"window_id":"2025-06-27T10:00:00Z/2025-06-27T10:05:00Z/\"eu\"","window_start":"2025-06-27T10:00:00Z","window_end":"2025-06-27T10:05:00Z","key":"eu","revenue":5,"timing":"on_time","revision":0},`+
		`{"window_id":"2025-06-27T10:05:00Z/2025-06-27T10:10:00Z/\"eu\"","window_start":"2025-06-27T10:05:00Z","window_end":"2025-06-27T10:10:00Z","key":"eu","revenue":9007199254740994.10,"timing":"early","revision":0}`+
		`],"truncated":false}`+"\n", body)
	_, body = p.get("windows.json", `"us"`)
	assert.JSONEq(t, `{"windows":[],"truncated":false}`, body)
	for _, key := range []string{"eu", "", "1e999999"} {
		code, body := p.get("windows.json", key)
		assert.Equal(t, http.StatusBadRequest, code, key)
		assert.Contains(t, body, `such as key="eu"`)
	}

	quoted, err := json.Marshal(hostile)
	require.NoError(t, err)
	_, body = p.get("windows.json", string(quoted))
	assert.Contains(t, body, `"revenue":2,`)
	assert.False(t, strings.ContainsAny(body, "<\x1b\u009b\u202e"), body)

	_, body = p.get("", "eu")
	assert.Contains(t, body, "<td>9007199254740994.10</td>")
	_, body = p.get("", `">`+hostile)
	assert.Contains(t, body, "No window is open for the key")
	assert.NotContains(t, body, "<img")
}

func TestValuesAreHiddenUnlessAskedFor(t *testing.T) {
	handler := newPipeline(t, fiveMinutes()).handler()
	response := request(handler, http.MethodGet, "/windows.json?key=1")
	assert.Equal(t, http.StatusNotFound, response.Code)
	assert.Contains(t, response.Body.String(), "status.show_values")
	assert.NotContains(t, request(handler, http.MethodGet, "/?key=1").Body.String(), "<form")
}

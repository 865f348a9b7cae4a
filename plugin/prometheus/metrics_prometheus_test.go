package prometheus

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func exporterFrom(t testing.TB, config string) *exporter {
	t.Helper()
	conf, err := exporterSpec().ParseYAML(config, nil)
	require.NoError(t, err)
	e, err := newExporter(conf, service.MockResources().Logger())
	require.NoError(t, err)
	return e
}

func scrape(t require.TestingT, handler http.Handler) string {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	require.Equal(t, http.StatusOK, response.Code)
	return response.Body.String()
}

// samples is a scrape without its comments.
func samples(t *testing.T, e *exporter) []string {
	t.Helper()
	var lines []string
	for line := range strings.Lines(scrape(t, e.HandlerFunc())) {
		if !strings.HasPrefix(line, "#") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	return lines
}

func TestNamesAndUnitsFollowConventions(t *testing.T) {
	e := exporterFrom(t, "histogram_buckets: [ 0.1, 1 ]")
	e.NewCounterCtor("events", "outcome")("late").Incr(3)
	e.NewCounterCtor("bytes_total")().Incr(4)
	e.NewCounterCtor("waited_ms")().Incr(250)
	e.NewCounterCtor("5xx.httpErrors")().Incr(1)
	e.NewGaugeCtor("lag_ms")().Set(-1750)
	e.NewGaugeCtor("timestamp_ms")().Set(1782554400123)
	e.NewGaugeCtor("share")().(*series).SetFloat64(1.75)
	e.NewGaugeCtor("never_set")
	e.NewTimerCtor("latency_ns")().Timing(500_000_000)
	e.NewTimerCtor("step")().Timing(50_000_000)

	assert.ElementsMatch(t, []string{
		`events_total{outcome="late"} 3`,
		`bytes_total 4`,
		`waited_seconds_total 0.25`,
		`_5xx_http_errors_total 1`,
		`lag_seconds -1.75`,
		`timestamp_seconds 1.782554400123e+09`,
		`share 1.75`,
		`latency_seconds_bucket{le="0.1"} 0`, `latency_seconds_bucket{le="1"} 1`, `latency_seconds_bucket{le="+Inf"} 1`,
		`latency_seconds_sum 0.5`, `latency_seconds_count 1`,
		`step_seconds_bucket{le="0.1"} 1`, `step_seconds_bucket{le="1"} 1`, `step_seconds_bucket{le="+Inf"} 1`,
		`step_seconds_sum 0.05`, `step_seconds_count 1`,
	}, samples(t, e))
}

func TestComponentsMayLabelOneMetricDifferently(t *testing.T) {
	e := exporterFrom(t, "{}")
	e.NewCounterCtor("sent", "a", "b")("1", "2").Incr(1)
	e.NewCounterCtor("sent", "b", "a")("2", "1").Incr(1)
	e.NewCounterCtor("sent", "a", "b")("1", "").Incr(5)
	e.NewCounterCtor("sent", "a")("1").Incr(5)

	assert.ElementsMatch(t, []string{`sent_total{a="1",b="2"} 2`, `sent_total{a="1"} 10`}, samples(t, e))
}

func TestSeriesAreBoundedAndTotalsKept(t *testing.T) {
	e := exporterFrom(t, "max_series_per_metric: 2")
	orders, balance := e.NewCounterCtor("orders", "user"), e.NewGaugeCtor("balance", "user")
	report := func() {
		for user := range 100 {
			orders(strconv.Itoa(user)).Incr(1)
			balance(strconv.Itoa(user)).Set(7)
		}
	}
	var reporters sync.WaitGroup
	for range 4 {
		reporters.Go(report)
	}
	scrape(t, e.HandlerFunc())
	reporters.Wait()

	assert.ElementsMatch(t, []string{
		`orders_total{user="0"} 4`, `orders_total{user="1"} 4`, `orders_total{overflow="true"} 392`,
		`balance{user="0"} 7`, `balance{user="1"} 7`,
	}, samples(t, e))
}

func TestAwkwardMetricsDoNotBreakTheScrape(t *testing.T) {
	e := exporterFrom(t, "histogram_buckets: [ 1 ]")
	e.NewCounterCtor("falls")().Incr(-1)
	e.NewCounterCtor("repeats", "path", "path", "__name__")("a", "b", "c").Incr(1)
	e.NewCounterCtor("short", "a", "b")("1").Incr(1)
	text := e.NewCounterCtor("text", "v")
	text("\"\n\xff").Incr(1)
	text("\"\n\xfe").Incr(1)
	text(strings.Repeat("x", 5000)).Incr(1)
	e.NewTimerCtor("wait_ns", "le")("x").Timing(0)
	e.NewGaugeCtor("wait_ms")().Set(9)

	assert.ElementsMatch(t, []string{
		`falls_total 0`,
		`repeats_total{_name_="c",exported_path="b",path="a"} 1`,
		`short_total{a="1"} 1`,
		`text_total{v="\"\n�"} 2`,
		`text_total{v="` + strings.Repeat("x", maxLabelValueBytes) + `"} 1`,
		`wait_seconds_bucket{exported_le="x",le="1"} 1`, `wait_seconds_bucket{exported_le="x",le="+Inf"} 1`,
		`wait_seconds_sum{exported_le="x"} 0`, `wait_seconds_count{exported_le="x"} 1`,
	}, samples(t, e))

	e.NewGaugeCtor("wait_seconds_count")().Set(9)
	assert.Contains(t, samples(t, e), `falls_total 0`, "a clash found only while gathering")
}

func TestBadSettingsAreRefused(t *testing.T) {
	require.NoError(t, service.NewStreamBuilder().SetMetricsYAML("prometheus: { histogram_buckets: [ 0.5, 1, 2.5 ] }"))

	for config, want := range map[string]string{
		"{ histogram_buckets: [ 2, 1 ] }": "above the one before",
		"{ histogram_buckets: [ 1, 1 ] }": "above the one before",
		"{ max_series_per_metric: 0 }":    "at least 1",
	} {
		require.ErrorContains(t, service.NewStreamBuilder().SetMetricsYAML("prometheus: "+config), want)

		conf, err := exporterSpec().ParseYAML(config, nil)
		require.NoError(t, err)
		_, err = newExporter(conf, nil)
		require.ErrorContains(t, err, want)
	}
}

func BenchmarkUpdate(b *testing.B) {
	events := exporterFrom(b, "{}").NewCounterCtor("events", "label", "path", "outcome")
	values := []string{"revenue", "root.pipeline.processors.0", "counted"}
	b.ReportAllocs()
	for b.Loop() {
		events(values...).Incr(1)
	}
}

package prometheus

import (
	"context"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	_ "example.com/tidemark/plugin"
)

// Two windows see every event, and one of them waits for a source that never
// speaks. The other components are there for their stock metrics.
const pipelineConfig = `
metrics:
  prometheus: { add_process_metrics: true, add_go_metrics: true }
cache_resources: [ { label: seen, memory: {} } ]
rate_limit_resources: [ { label: pace, local: { count: 100000 } } ]
buffer:
  memory: {}
pipeline:
  threads: 1
  processors:
    - cache: { resource: seen, operator: set, key: last, value: x }
    - rate_limit: { resource: pace }
output:
  broker:
    batching: { count: 1, period: 10ms }
    outputs:
      - drop: {}
        processors:
          - label: running
            event_window:
              timestamp_mapping: root = this.at
              window: { size: 1m }
              watermark: { max_out_of_orderness: 0s, source_mapping: root = "one", expected_sources: 1 }
              output: { drop: {} }
      - drop: {}
        processors:
          - label: waiting
            event_window:
              timestamp_mapping: root = this.at
              window: { size: 1m }
              watermark: { max_out_of_orderness: 0s, source_mapping: root = "one", expected_sources: 2 }
              output: { drop: {} }
`

const (
	firstEvent      = `{"at":"2020-06-27T10:00:00.5Z"}`
	lateEvent       = `{"at":"2020-06-27T09:00:00Z"}`
	unreadableEvent = `{"at":"soon"}`
)

type pipeline struct {
	*http.ServeMux
	producer service.MessageHandlerFunc
}

func startPipeline(t *testing.T) pipeline {
	t.Helper()
	p := pipeline{ServeMux: http.NewServeMux()}
	builder := service.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(pipelineConfig))
	builder.SetLogger(slog.New(slog.DiscardHandler))
	builder.SetHTTPMux(p)
	var err error
	p.producer, err = builder.AddProducerFunc()
	require.NoError(t, err)
	stream, err := builder.Build()
	require.NoError(t, err)

	done := make(chan error, 1)
	go func() { done <- stream.Run(context.Background()) }()
	t.Cleanup(func() {
		require.NoError(t, stream.StopWithin(time.Minute))
		require.NoError(t, <-done)
	})
	return p
}

func (p pipeline) send(t require.TestingT, event string) {
	require.NoError(t, p.producer(context.Background(), service.NewMessage([]byte(event))))
}

// scrapeAfterOneOfEach sends a counted, a late and a rejected event, and waits
// for a scrape that shows them.
func (p pipeline) scrapeAfterOneOfEach(t *testing.T) string {
	t.Helper()
	for _, event := range []string{firstEvent, lateEvent, unreadableEvent} {
		p.send(t, event)
	}
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		text := scrape(t, p)
		for _, outcome := range []string{"counted", "late", "rejected"} {
			assert.Regexp(t, `event_window_events_total\{label="running",outcome="`+outcome+`",path="root[^"]+"\} 1\n`, text)
		}
		assert.Regexp(t, `event_window_watermark_timestamp_seconds\{label="running",.*\} 1\.5932520005e\+09\n`, text)
		assert.Regexp(t, `event_window_open_windows\{label="waiting",.*\} [1-9]`, text)
	}, 30*time.Second, 10*time.Millisecond)
	return scrape(t, p)
}

func TestPipelineScrapeFollowsConventions(t *testing.T) {
	text := startPipeline(t).scrapeAfterOneOfEach(t)

	problems, err := promlint.New(strings.NewReader(text)).Lint()
	require.NoError(t, err)
	assert.Empty(t, problems)

	for _, name := range []string{"output_sent_total", "processor_latency_seconds_bucket", "cache_success_total", "go_goroutines"} {
		assert.Contains(t, text, "\n"+name)
	}
	assert.NotContains(t, text, `event_window_watermark_timestamp_seconds{label="waiting"`)
	assert.NotRegexp(t, `# HELP event_window_\w+ The Benthos`, text, "a metric has no entry in descriptions")
}

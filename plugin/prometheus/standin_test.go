package prometheus

import (
	"context"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// A stand-in that reports event_window's metrics for pipelineConfig. To test
// the real one, replace this file with a blank import of the plugin package.
func init() {
	spec := service.NewConfigSpec().Fields(
		service.NewAnyField("timestamp_mapping"), service.NewAnyField("window"),
		service.NewAnyField("watermark"), service.NewAnyField("output"),
	)
	service.MustRegisterProcessor("event_window", spec,
		func(conf *service.ParsedConfig, res *service.Resources) (service.Processor, error) {
			expected, err := conf.FieldInt("watermark", "expected_sources")
			return &standIn{metrics: res.Metrics(), waiting: expected > 1}, err
		})
}

type standIn struct {
	metrics *service.Metrics
	waiting bool
	newest  time.Time
}

func (s *standIn) Process(_ context.Context, msg *service.Message) (service.MessageBatch, error) {
	content, err := msg.AsBytes()
	if err != nil {
		return nil, err
	}
	outcome := "counted"
	switch stamp, err := time.Parse(`{"at":"`+time.RFC3339+`"}`, string(content)); {
	case err != nil:
		outcome = "rejected"
	case stamp.After(s.newest):
		s.newest = stamp
	case stamp.Before(s.newest) && !s.waiting:
		outcome = "late"
	}

	m := s.metrics
	m.NewCounter("event_window_events", "outcome").Incr(1, outcome)
	m.NewCounter("event_window_results", "timing").Incr(0, "on_time")
	for _, name := range []string{"partly_late_events", "future_events", "offset_holes_closed", "delivery_failures", "commit_failures"} {
		m.NewCounter("event_window_" + name).Incr(0)
	}
	for name, value := range map[string]int64{"open_windows": 1, "sources": 1, "idle_sources": 0, "undelivered_messages": 0} {
		m.NewGauge("event_window_" + name).Set(value)
	}
	m.NewGauge("event_window_lateness_ms", "percentile").Set(0, "50")
	m.NewTimer("event_window_commit_latency_ns").Timing(0)
	if !s.waiting {
		m.NewGauge("event_window_watermark_timestamp_ms").Set(s.newest.UnixMilli())
		m.NewGauge("event_window_watermark_lag_ms").Set(time.Since(s.newest).Milliseconds())
	}
	return nil, nil
}

func (s *standIn) Close(context.Context) error { return nil }

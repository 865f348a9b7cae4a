package metrics

import (
	"strconv"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// latenessSpan is how long the lateness gauges gather events before they start afresh.
const latenessSpan = time.Minute

var latenessPercentiles = []int{50, 95, 99, 100}

// series are in whole milliseconds, as the stock exporters drop fractions.
type series struct {
	stats *service.Metrics

	events, results, partlyLate, future, failedRows, holes, deliveryFailures, commitFailures *service.MetricCounter
	open, stateBytes, sources, idle, undelivered, lateness                                   *service.MetricGauge
	commitLatency                                                                            *service.MetricTimer
	diverted                                                                                 *service.MetricCounter
	setAside, deliveryStalled, commitStalled                                                 *service.MetricGauge
	// watermark and lag are made with the first watermark, so that they never read as 1970.
	watermark, lag *service.MetricGauge

	last driver.Report
	// latenessBefore is the histogram one to two spans ago, and latenessNext will replace it.
	latenessBefore, latenessNext engine.Histogram
	latenessTurnedAt             time.Time
}

func newSeries(stats *service.Metrics) *series {
	return &series{
		stats:            stats,
		events:           stats.NewCounter("event_window_events", "outcome"),
		results:          stats.NewCounter("event_window_results", "timing"),
		partlyLate:       stats.NewCounter("event_window_partly_late_events"),
		future:           stats.NewCounter("event_window_future_events"),
		failedRows:       stats.NewCounter("event_window_failed_rows"),
		holes:            stats.NewCounter("event_window_offset_holes_closed"),
		deliveryFailures: stats.NewCounter("event_window_delivery_failures"),
		commitFailures:   stats.NewCounter("event_window_commit_failures"),
		open:             stats.NewGauge("event_window_open_windows"),
		stateBytes:       stats.NewGauge("event_window_state_bytes"),
		sources:          stats.NewGauge("event_window_sources"),
		idle:             stats.NewGauge("event_window_idle_sources"),
		undelivered:      stats.NewGauge("event_window_undelivered_messages"),
		lateness:         stats.NewGauge("event_window_lateness_ms", "percentile"),
		diverted:         stats.NewCounter("event_window_undeliverable_messages"),
		setAside:         stats.NewGauge("event_window_set_aside_messages"),
		deliveryStalled:  stats.NewGauge("event_window_delivery_stalled_ms"),
		commitStalled:    stats.NewGauge("event_window_commit_stalled_ms"),
		commitLatency:    stats.NewTimer("event_window_commit_latency_ns"),
	}
}

func (m *series) update(report *driver.Report, now time.Time) {
	ledger, last := &report.Ledger, &m.last.Ledger
	for outcome, count := range ledger.Events {
		m.events.Incr(count-last.Events[outcome], engine.Outcome(outcome).String())
	}
	for timing, count := range ledger.Results {
		m.results.Incr(count-last.Results[timing], windowing.Timing(timing).String())
	}
	m.partlyLate.Incr(ledger.PartlyLate - last.PartlyLate)
	m.future.Incr(ledger.Future - last.Future)
	m.failedRows.Incr(ledger.FailedRows - last.FailedRows)
	m.holes.Incr(ledger.HolesClosed - last.HolesClosed)
	m.deliveryFailures.Incr(report.DeliveryFailures - m.last.DeliveryFailures)
	m.commitFailures.Incr(report.CommitFailures - m.last.CommitFailures)
	if report.Commits != m.last.Commits {
		m.commitLatency.Timing(int64(report.CommitLatency))
	}

	m.open.Set(int64(report.Gauges.OpenWindows))
	m.stateBytes.Set(report.Gauges.StateBytes)
	m.sources.Set(int64(report.Gauges.Sources))
	m.idle.Set(int64(report.Gauges.IdleSources))
	m.undelivered.Set(int64(report.Undelivered.Total()))
	m.diverted.Incr(report.Diverted - m.last.Diverted)
	m.setAside.Set(int64(report.SetAside))
	m.deliveryStalled.Set(report.DeliveryStalled.Milliseconds())
	m.commitStalled.Set(report.CommitStalled.Milliseconds())
	m.updateWatermark(report.Gauges.Watermark, now)
	m.updateLateness(&ledger.Lateness, now)
	m.last = *report
}

func (m *series) updateWatermark(at int64, now time.Time) {
	if at == watermark.None {
		return
	}
	if m.watermark == nil {
		m.watermark, m.lag = m.stats.NewGauge("event_window_watermark_timestamp_ms"), m.stats.NewGauge("event_window_watermark_lag_ms")
	}
	millis := time.Unix(0, at).UnixMilli()
	m.watermark.Set(millis)
	m.lag.Set(now.UnixMilli() - millis)
}

func (m *series) updateLateness(all *engine.Histogram, now time.Time) {
	if now.Sub(m.latenessTurnedAt) >= latenessSpan {
		m.latenessBefore, m.latenessNext, m.latenessTurnedAt = m.latenessNext, m.last.Ledger.Lateness, now
	}
	recent := *all
	for bucket := range recent {
		recent[bucket] -= m.latenessBefore[bucket]
	}
	for _, percentile := range latenessPercentiles {
		lateness, _ := recent.Quantile(float64(percentile) / 100)
		m.lateness.Set(lateness.Milliseconds(), strconv.Itoa(percentile))
	}
}

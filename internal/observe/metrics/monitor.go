// Package metrics turns a running component's reports into metrics and warnings.
package metrics

import (
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/engine"
)

const (
	lookEvery = 250 * time.Millisecond
	// sumUpEvery spaces out the warnings about late and rejected events after the first.
	sumUpEvery = time.Minute
	// heldTooLong is the silence that earns a warning, which is repeated every remindEvery.
	heldTooLong = time.Minute
	remindEvery = 10 * time.Minute
)

// Monitor is for one goroutine at a time, apart from the one that it starts.
type Monitor struct {
	report  func() driver.Report
	log     *service.Logger
	metrics *series

	summedUp   engine.Ledger
	summedUpAt time.Time
	remindedAt time.Time
}

// New watches whatever report describes. The stats may be nil.
func New(report func() driver.Report, stats *service.Metrics, log *service.Logger) *Monitor {
	return &Monitor{report: report, log: log, metrics: newSeries(stats), summedUpAt: time.Now()}
}

// Start looks now and then. stop takes a last look, and returns that report.
func (m *Monitor) Start() (stop func() driver.Report) {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		timer := time.NewTimer(0)
		defer timer.Stop()
		for {
			select {
			case <-timer.C:
				started := time.Now()
				m.look()
				// A report costs more with every source that has its own windows.
				timer.Reset(min(max(lookEvery, 50*time.Since(started)), 5*time.Second))
			case <-done:
				return
			}
		}
	})
	return func() driver.Report {
		close(done)
		running.Wait()
		return m.look()
	}
}

func (m *Monitor) look() driver.Report {
	report, now := m.report(), time.Now()
	m.metrics.update(&report, now)
	if report.Reason.Silence < heldTooLong {
		m.remindedAt = time.Time{}
	} else if now.Sub(m.remindedAt) >= remindEvery {
		m.remindedAt = now
		m.log.Warnf("%s", report.Reason.Text)
	}
	if now.Sub(m.summedUpAt) >= sumUpEvery {
		m.sumUp(&report, now.Sub(m.summedUpAt))
		m.summedUp, m.summedUpAt = report.Ledger, now
	}
	return report
}

func (m *Monitor) sumUp(report *driver.Report, period time.Duration) {
	for _, outcome := range []engine.Outcome{engine.Late, engine.Rejected} {
		count, cause := report.Ledger.Events[outcome]-m.summedUp.Events[outcome], ""
		for _, problem := range report.Problems {
			if problem.Outcome == outcome {
				cause = problem.Cause()
			}
		}
		// The very first has had a warning of its own.
		if count > 0 && report.Ledger.Events[outcome] > 1 {
			m.log.Warnf("%d of %d events in the last %s were %s. The latest: %s",
				count, report.Ledger.Received()-m.summedUp.Received(), period.Round(time.Second), outcome, cause)
		}
	}
}

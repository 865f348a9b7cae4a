package consumer

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions"
)

// Report adds up the drivers. Its counts include those that have ended.
func (c *Consumer) Report() driver.Report {
	report := c.common.Report()
	c.drivers.addTo(&report)
	if c.config.RepartitionTopic != "" { // Each receiver has every input partition for a source, so their sum is too high.
		report.Gauges.Sources, report.Gauges.IdleSources = 0, 0
		c.mode.inspect(func(e engine.View) {
			for source := range e.Sources() {
				report.Gauges.Sources++
				if source.Idle {
					report.Gauges.IdleSources++
				}
			}
		})
	}
	if why := c.whyUnread(); why != "" {
		report.Reason = engine.Reason{Window: report.Reason.Window, Text: why}
	}
	return report
}

// Inspect lends each engine in turn, to look at.
func (c *Consumer) Inspect(look func(engine.View)) {
	c.common.Inspect(look)
	c.mode.inspect(look)
}

// Unfinished says what would be lost if the process ended now, and is nil if nothing would.
func (c *Consumer) Unfinished() error {
	if refusal := c.refusal.Load(); refusal != nil {
		return *refusal
	}
	return errors.Join(c.common.Unfinished(), c.drivers.firstUnfinished())
}

// driverSet is the running drivers, and the sum of those that have ended. Its
// lock keeps one that is ending from being counted twice, or not at all.
type driverSet struct {
	mu         sync.Mutex
	running    map[*driver.Driver]bool
	ended      driver.Report
	unfinished error
}

func (s *driverSet) add(d *driver.Driver) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[d] = true
}

// remove keeps what a driver left undone only at shutdown. Otherwise the next owner does it.
func (s *driverSet) remove(d *driver.Driver, why partitions.Reason) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, d)
	report := d.Report()
	s.ended.AddCounts(&report)
	if why != partitions.Stopping {
		return
	}
	s.ended.Undelivered.Add(report.Undelivered)
	if s.unfinished == nil {
		s.unfinished = d.Unfinished()
	}
}

func (s *driverSet) list() []*driver.Driver {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.running))
}

func (s *driverSet) addTo(report *driver.Report) {
	s.mu.Lock()
	defer s.mu.Unlock()
	report.AddCounts(&s.ended)
	report.Undelivered.Add(s.ended.Undelivered)
	for d := range s.running {
		other := d.Report()
		report.Add(&other)
	}
}

// firstUnfinished lets one driver speak for all, since they share a broker.
func (s *driverSet) firstUnfinished() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.unfinished
	for d := range s.running {
		if err == nil {
			err = d.Unfinished()
		}
	}
	return err
}

// forgetUnfinished is for a new start, which does what the last stop left undone.
func (s *driverSet) forgetUnfinished() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended.Undelivered, s.unfinished = emit.Counts{}, nil
}

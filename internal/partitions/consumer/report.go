package consumer

import (
	"errors"
	"maps"
	"slices"

	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions"
)

// Report adds up the drivers. Its counts include those that have ended.
func (c *Consumer) Report() driver.Report {
	report := c.common.Report()
	c.accounts.Lock()
	report.AddCounts(&c.ended)
	report.Undelivered.Add(c.ended.Undelivered)
	for d := range c.own {
		other := d.Report()
		report.Add(&other)
	}
	c.accounts.Unlock()
	if why := c.whyUnread(); why != "" {
		report.Reason = engine.Reason{Window: report.Reason.Window, Text: why}
	}
	return report
}

// Inspect lends each engine in turn.
func (c *Consumer) Inspect(look func(*engine.Engine)) {
	c.common.Inspect(look)
	c.accounts.Lock()
	own := slices.Collect(maps.Keys(c.own))
	c.accounts.Unlock()
	for _, d := range own {
		d.Inspect(look)
	}
}

// Unfinished says what would be lost if the process ended now, and is nil if nothing would.
func (c *Consumer) Unfinished() error {
	c.accounts.Lock()
	defer c.accounts.Unlock()
	err := c.unfinished
	for d := range c.own {
		if err == nil { // They share a broker, so one speaks for all.
			err = d.Unfinished()
		}
	}
	return errors.Join(c.common.Unfinished(), err)
}

func (c *Consumer) openAccount(d *driver.Driver) {
	c.accounts.Lock()
	defer c.accounts.Unlock()
	c.own[d] = true
}

// closeAccount keeps what a driver left undone only at shutdown. Otherwise the next owner does it.
func (c *Consumer) closeAccount(d *driver.Driver, why partitions.Reason) {
	c.accounts.Lock()
	defer c.accounts.Unlock()
	delete(c.own, d)
	report := d.Report()
	c.ended.AddCounts(&report)
	if why != partitions.Stopping {
		return
	}
	c.ended.Undelivered.Add(report.Undelivered)
	if c.unfinished == nil {
		c.unfinished = d.Unfinished()
	}
}

// forgetUnfinished is for a new start, which does what the last stop left undone.
func (c *Consumer) forgetUnfinished() {
	c.accounts.Lock()
	defer c.accounts.Unlock()
	c.ended.Undelivered, c.unfinished = emit.Counts{}, nil
}

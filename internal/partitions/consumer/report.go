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
func (f *Follower) Report() driver.Report {
	report := f.common.Report()
	f.accounts.Lock()
	report.AddCounts(&f.ended)
	report.Undelivered.Add(f.ended.Undelivered)
	for d := range f.own {
		other := d.Report()
		report.Add(&other)
	}
	f.accounts.Unlock()
	if why := f.whyUnread(); why != "" {
		report.Reason = engine.Reason{Window: report.Reason.Window, Text: why}
	}
	return report
}

// Inspect lends each engine in turn.
func (f *Follower) Inspect(look func(*engine.Engine)) {
	f.common.Inspect(look)
	f.accounts.Lock()
	own := slices.Collect(maps.Keys(f.own))
	f.accounts.Unlock()
	for _, d := range own {
		d.Inspect(look)
	}
}

// Unfinished says what would be lost if the process ended now, and is nil if nothing would.
func (f *Follower) Unfinished() error {
	f.accounts.Lock()
	defer f.accounts.Unlock()
	err := f.unfinished
	for d := range f.own {
		if err == nil { // They share a broker, so one speaks for all.
			err = d.Unfinished()
		}
	}
	return errors.Join(f.common.Unfinished(), err)
}

func (f *Follower) openAccount(d *driver.Driver) {
	f.accounts.Lock()
	defer f.accounts.Unlock()
	f.own[d] = true
}

// closeAccount keeps what a driver left undone only at shutdown. Otherwise the next owner does it.
func (f *Follower) closeAccount(d *driver.Driver, why partitions.Reason) {
	f.accounts.Lock()
	defer f.accounts.Unlock()
	delete(f.own, d)
	report := d.Report()
	f.ended.AddCounts(&report)
	if why != partitions.Stopping {
		return
	}
	f.ended.Undelivered.Add(report.Undelivered)
	if f.unfinished == nil {
		f.unfinished = d.Unfinished()
	}
}

// forgetUnfinished is for a new start, which does what the last stop left undone.
func (f *Follower) forgetUnfinished() {
	f.accounts.Lock()
	defer f.accounts.Unlock()
	f.ended.Undelivered, f.unfinished = emit.Counts{}, nil
}

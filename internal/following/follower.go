package following

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract"
	"example.com/tidemark/internal/outbox"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/store"
)

// Follower has the methods of a driver, and is as safe for concurrent use.
type Follower struct {
	config *config.Config
	res    *service.Resources
	log    *service.Logger
	// common takes every partition, or with state.kafka only the messages that are from none.
	common    *driver.Driver
	errAstray error
	// pacer is nil unless partitions share a watermark. The lock of common guards it.
	pacer *pacer

	subscription *partitions.Subscription

	// mu is never held while a driver is called, since common calls back.
	mu      sync.Mutex
	routes  outbox.Routes
	running bool
	held    map[partitions.Assignment]*partition
	total   int
	// lost names the partitions that had events here, and have not come back since they were lost.
	lost map[partitions.ID]bool

	// accounts keeps a driver from being counted twice, or not at all, as it ends.
	accounts   sync.Mutex
	own        map[*driver.Driver]bool
	ended      driver.Report
	unfinished error
}

// New makes a follower that has yet to be started.
func New(cfg *config.Config, extractor *extract.Extractor, res *service.Resources) *Follower {
	f := &Follower{
		config: cfg, res: res, log: res.Logger(), common: driver.New(cfg, extractor, res.Logger()),
		errAstray: fmt.Errorf("watermark.partitions_from: the message was not read by the input %q, so it has no partition: "+
			"read it with that input, or use watermark.source_mapping", cfg.PartitionsFrom),
		held: map[partitions.Assignment]*partition{}, lost: map[partitions.ID]bool{}, own: map[*driver.Driver]bool{},
	}
	if !cfg.Engine.PerSource {
		f.pacer = &pacer{listener: f, maxCells: cfg.Engine.Windows.MaxCells}
	}
	if !f.stateFollows() {
		f.common.Follow(f.watchAll)
	}
	return f
}

func (f *Follower) stateFollows() bool { return f.config.StateTopic != "" }

// Start begins, or goes on after Stop. The store is that of state.directory, or nil.
func (f *Follower) Start(ctx context.Context, routes outbox.Routes, stored store.Store) error {
	if err := f.common.Start(ctx, routes, stored); err != nil {
		return err
	}
	f.accounts.Lock()
	f.ended.Undelivered, f.unfinished = outbox.Counts{}, nil
	f.accounts.Unlock()
	f.mu.Lock()
	f.routes, f.running = routes, true
	f.mu.Unlock()
	f.subscription = partitions.Listen(f.res, f.config.PartitionsFrom, partitions.Subscriber{
		Listener: f, NeedsAll: !f.config.Engine.PerSource, InFlight: f.inFlight(),
	})
	return nil
}

// inFlight trades about a kilobyte for each record against commits, which write every window that their batches touched.
func (f *Follower) inFlight() int {
	switch {
	case f.stateFollows(): // Each batch is a commit.
		return 96 << 10
	case f.config.HasState(): // Partitions share a commit, and a batch may overshoot the pacer.
		return min(32<<10, f.config.Engine.Windows.MaxCells/8)
	}
	return 0
}

// Stop usually finds that the input has closed, and has revoked all that it gave.
func (f *Follower) Stop(ctx context.Context, flush bool) {
	f.mu.Lock()
	f.running = false
	f.mu.Unlock()
	f.endAll(ctx, f.partitions(), partitions.Stopping, flush)
	f.subscription.Close()
	f.common.Stop(ctx, flush)
}

func (f *Follower) partitions() []*partition {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Values(f.held))
}

func (f *Follower) partitionOf(a partitions.Assignment) *partition {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.held[a]
}

// Report adds up the drivers. Its counts include those that have ended.
func (f *Follower) Report() driver.Report {
	report := f.common.Report()
	f.accounts.Lock()
	report.AddCounts(&f.ended)
	for kind, count := range f.ended.Undelivered {
		report.Undelivered[kind] += count
	}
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
	for kind, count := range report.Undelivered {
		f.ended.Undelivered[kind] += count
	}
	if f.unfinished == nil {
		f.unfinished = d.Unfinished()
	}
}

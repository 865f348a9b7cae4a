package consumer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/extract"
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
	routes  emit.Routes
	running bool
	held    map[partitions.Assignment]*partition
	total   int
	// lost names the partitions that had events here, and have not come back since they were lost.
	lost map[partitions.ID]bool
	// carried is what common has had of each partition that is no longer assigned.
	carried map[partitions.ID]history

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
		carried: map[partitions.ID]history{},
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
func (f *Follower) Start(ctx context.Context, routes emit.Routes, stored store.Store) error {
	if err := f.common.Start(ctx, routes, stored); err != nil {
		return err
	}
	f.forgetUnfinished()
	f.mu.Lock()
	f.routes, f.running = routes, true
	if stored != nil {
		clear(f.carried) // The store may lack what was applied last.
	}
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

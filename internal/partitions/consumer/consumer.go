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

// Consumer has the methods of a driver, and is as safe for concurrent use.
type Consumer struct {
	config *config.Config
	res    *service.Resources
	log    *service.Logger
	// common takes every partition, or with state.kafka only the messages that are from none.
	common         *driver.Driver
	errNoPartition error
	// aligner is nil unless partitions share a watermark. The lock of common guards it.
	aligner *watermarkAligner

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

// New makes a consumer that has yet to be started.
func New(cfg *config.Config, extractor *extract.Extractor, res *service.Resources) *Consumer {
	c := &Consumer{
		config: cfg, res: res, log: res.Logger(), common: driver.New(cfg, extractor, res.Logger()),
		errNoPartition: fmt.Errorf("watermark.partitions_from: the message was not read by the input %q, so it has no partition: "+
			"read it with that input, or use watermark.source_mapping", cfg.PartitionsFrom),
		held: map[partitions.Assignment]*partition{}, lost: map[partitions.ID]bool{}, own: map[*driver.Driver]bool{},
		carried: map[partitions.ID]history{},
	}
	if !cfg.Engine.PerSource {
		c.aligner = &watermarkAligner{listener: c, maxCells: cfg.Engine.Windows.MaxCells}
	}
	if !c.stateFollows() {
		c.common.Follow(c.watchAll)
	}
	return c
}

func (c *Consumer) stateFollows() bool { return c.config.StateTopic != "" }

// Start begins, or goes on after Stop. The store is that of state.directory, or nil.
func (c *Consumer) Start(ctx context.Context, routes emit.Routes, stored store.Store) error {
	if err := c.common.Start(ctx, routes, stored); err != nil {
		return err
	}
	c.forgetUnfinished()
	c.mu.Lock()
	c.routes, c.running = routes, true
	if stored != nil {
		clear(c.carried) // The store may lack what was applied last.
	}
	c.mu.Unlock()
	c.subscription = partitions.Listen(c.res, c.config.PartitionsFrom, partitions.Subscriber{
		Listener: c, NeedsAll: !c.config.Engine.PerSource, InFlight: c.inFlight(),
	})
	return nil
}

// inFlight trades about a kilobyte for each record against commits, which write every window that their batches touched.
func (c *Consumer) inFlight() int {
	switch {
	case c.stateFollows(): // Each batch is a commit.
		return 96 << 10
	case c.config.HasState(): // Partitions share a commit, and a batch may overshoot the aligner.
		return min(32<<10, c.config.Engine.Windows.MaxCells/8)
	}
	return 0
}

// Stop usually finds that the input has closed, and has revoked all that it gave.
func (c *Consumer) Stop(ctx context.Context, flush bool) {
	c.mu.Lock()
	c.running = false
	c.mu.Unlock()
	c.endAll(ctx, c.partitions(), partitions.Stopping, flush)
	c.subscription.Close()
	c.common.Stop(ctx, flush)
}

func (c *Consumer) partitions() []*partition {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.held))
}

func (c *Consumer) partitionOf(a partitions.Assignment) *partition {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.held[a]
}

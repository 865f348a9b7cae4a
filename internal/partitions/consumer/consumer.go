package consumer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/store"
)

// Consumer has the methods of a driver, and is as safe for concurrent use.
type Consumer struct {
	config *config.Config
	res    *service.Resources
	log    *service.Logger
	mode   mode
	// common takes every partition, or with state.kafka only the messages that are from none.
	common *driver.Driver
	// drivers are those of single partitions.
	drivers        driverSet
	errNoPartition error

	subscription *partitions.Subscription
	// refusal is why the input has ended without reading.
	refusal atomic.Pointer[error]

	mu      sync.Mutex
	routes  emit.Routes
	running bool
	held    map[partitions.Assignment]*partition
	total   int
}

// mode decides which driver a partition feeds, and what outlives its assignment.
type mode interface {
	// start starts the common driver.
	start(ctx context.Context, routes emit.Routes, stored store.Store) error
	stop()
	// subscriber is what to ask of the input. Its InFlight trades about a kilobyte for each
	// record against commits, which write every window that their batches touched.
	subscriber() partitions.Subscriber
	// inspect lends the engines of single partitions.
	inspect(look func(engine.View))

	// assigned sets new partitions up, and calls publish once other goroutines may reach them.
	assigned(added []*partition, all []partitions.ID, publish func())
	restore(ctx context.Context, a partitions.Assignment) (*partitions.Restored, error)
	// end is called with the partition's lock held.
	end(ctx context.Context, p *partition, why partitions.Reason, flush bool)
	// revoked follows once all the partitions that leave together have ended.
	revoked(ended []*partition, why partitions.Reason)

	classOf(message *service.Message) messageClass
	// apply takes messages of one delivery, whose partition is nil if they are from none of ours.
	apply(ctx context.Context, p *partition, messages service.MessageBatch, acks *ackCounter) (unrouted service.MessageBatch, err error)
	// applyEnded takes messages whose assignment has ended.
	applyEnded(ctx context.Context, from partitions.Assignment, messages service.MessageBatch, acks *ackCounter) (unrouted service.MessageBatch, err error)
}

// New makes a consumer that has yet to be started.
func New(cfg *config.Config, extractor *extract.Extractor, res *service.Resources) *Consumer {
	c := &Consumer{
		config: cfg, res: res, log: res.Logger(), common: driver.New(cfg, extractor, res.Logger()),
		errNoPartition: fmt.Errorf("watermark.partitions_from: the message was not read by the input %q, so it has no partition: "+
			"read it with that input, or use watermark.source_mapping", cfg.PartitionsFrom),
		held:    map[partitions.Assignment]*partition{},
		drivers: driverSet{running: map[*driver.Driver]bool{}},
	}
	switch {
	case cfg.StateTopic == "":
		c.mode = newSharedMode(c)
	case cfg.RepartitionTopic != "":
		c.mode = newRepartitionMode(c)
	default:
		c.mode = changelogMode{c}
	}
	return c
}

// Start begins, or goes on after Stop. The store is that of state.directory, or nil.
func (c *Consumer) Start(ctx context.Context, routes emit.Routes, stored store.Store) error {
	if err := c.mode.start(ctx, routes, stored); err != nil {
		return err
	}
	c.drivers.forgetUnfinished()
	c.mu.Lock()
	c.routes, c.running = routes, true
	c.mu.Unlock()
	subscriber := c.mode.subscriber()
	subscriber.Changelog, subscriber.Refuse = c.config.StateTopic, func(err error) { c.refusal.Store(&err) }
	c.subscription = partitions.Listen(c.res, c.config.PartitionsFrom, subscriber)
	return nil
}

// Stop usually finds that the input has closed, and has revoked all that it gave.
func (c *Consumer) Stop(ctx context.Context, flush bool) {
	c.mu.Lock()
	c.running = false
	c.mu.Unlock()
	c.endAll(ctx, c.partitions(), partitions.Stopping, flush)
	c.mode.stop()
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

// Extractor is the one that a caller may have read ahead.
func (c *Consumer) Extractor() *extract.Extractor { return c.common.Extractor() }

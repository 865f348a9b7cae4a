package consumer

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/watermark"
)

// partition is one assignment. Its states are in the package's documentation.
type partition struct {
	partitions.Assignment
	source []byte

	accepting, committing, holding             context.Context
	stopAccepting, stopCommitting, stopHolding context.CancelFunc
	ending                                     sync.Once

	// mu is held while the partition is restored, takes a batch, or ends.
	mu       sync.Mutex
	progress progress

	// driver is changelogMode's. It is nil before and after the state is here.
	driver *driver.Driver

	// These are repartitionMode's. One of the last two is set once the partition is restored.
	isKeyPartition bool
	sender         atomic.Pointer[sender]
	receiver       atomic.Pointer[receiver]

	// lead serves whichever mode pauses partitions.
	lead lead

	// These are sharedMode's.
	returned  returned
	hadEvents atomic.Bool
}

// sourceOf names a partition in canonical JSON. A topic's name needs no escapes.
func sourceOf(id partitions.ID) []byte { return fmt.Appendf(nil, `"%s"`, id) }

func newPartition(a partitions.Assignment) *partition {
	p := &partition{Assignment: a, source: sourceOf(a.ID())}
	p.lead.reached = watermark.None
	p.holding, p.stopHolding = context.WithCancel(context.Background())
	p.committing, p.stopCommitting = context.WithCancel(p.holding)
	p.accepting, p.stopAccepting = context.WithCancel(p.committing)
	return p
}

// endingWith returns a context that ends with either of two.
func endingWith(ctx, other context.Context) (joined context.Context, release func()) {
	joined, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(other, cancel)
	return joined, func() {
		stop()
		cancel()
	}
}

// Assigned implements partitions.Listener.
func (c *Consumer) Assigned(given []partitions.Assignment, all []partitions.ID) {
	added := make([]*partition, len(given))
	for i, a := range given {
		added[i] = newPartition(a)
	}
	c.mode.assigned(added, all, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, p := range added {
			c.held[p.Assignment] = p
		}
		c.total = len(all)
	})
}

// Restore implements partitions.Listener.
func (c *Consumer) Restore(ctx context.Context, a partitions.Assignment) (*partitions.Restored, error) {
	return c.mode.restore(ctx, a)
}

// Revoked implements partitions.Listener.
func (c *Consumer) Revoked(ctx context.Context, lost []partitions.Assignment, why partitions.Reason) {
	var ending []*partition
	for _, a := range lost {
		if p := c.partitionOf(a); p != nil {
			ending = append(ending, p)
		}
	}
	c.endAll(ctx, ending, why, why == partitions.Stopping && c.config.FlushOnShutdown)
	c.mode.revoked(ending, why)
}

func (c *Consumer) endAll(ctx context.Context, ending []*partition, why partitions.Reason, flush bool) {
	var all sync.WaitGroup
	for _, p := range ending {
		all.Go(func() { p.ending.Do(func() { c.end(ctx, p, why, flush) }) })
	}
	all.Wait()
}

func (c *Consumer) end(ctx context.Context, p *partition, why partitions.Reason, flush bool) {
	p.stopAccepting()
	if why == partitions.Lost {
		p.stopCommitting()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	c.mode.end(ctx, p, why, flush)
	// stopHolding acknowledges batches that were never stored. Were the
	// assignment still live, the input would commit their offsets and lose them.
	if !p.Ended() {
		p.Renew()
	}
	p.stopHolding()
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.held, p.Assignment)
}

// dropSourcesOutside drops the partitions that the input no longer reads, which
// would hold the watermark for ever. It follows Await, or the watermark could
// leap ahead of the partitions that take their place.
func (c *Consumer) dropSourcesOutside(d *driver.Driver, all []partitions.ID) {
	if len(all) == 0 {
		return
	}
	read := map[string]bool{}
	for _, id := range all {
		read[string(sourceOf(id))] = true
	}
	var unread []string
	d.Inspect(func(e engine.View) {
		for source := range e.Sources() {
			if !read[source.Name] {
				unread = append(unread, source.Name)
			}
		}
	})
	if len(unread) == 0 {
		return
	}
	slices.Sort(unread)
	c.log.Warnf("Partitions %v are no longer among the input's topics. They are dropped as sources, so that the watermark does not wait for them. "+
		"What they sent stays counted.", unread)
	d.DropSources(unread)
}

package consumer

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/watermark"
)

// partition is one assignment.
type partition struct {
	partitions.Assignment
	source []byte
	// accepting ends first, then committing, and holding once its driver has stopped.
	accepting, committing, holding             context.Context
	stopAccepting, stopCommitting, stopHolding context.CancelFunc
	ending                                     sync.Once
	spoke                                      atomic.Bool

	// mu is held while the partition is restored, takes a batch, or ends.
	mu sync.Mutex
	// own is nil without state.kafka, and before and after the state is here.
	own *driver.Driver
	history

	lead lead
}

// sourceOf names a partition in canonical JSON. A topic's name needs no escapes.
func sourceOf(a partitions.Assignment) []byte { return fmt.Appendf(nil, `"%s"`, a.ID()) }

func newPartition(a partitions.Assignment) *partition {
	p := &partition{Assignment: a, source: sourceOf(a)}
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
func (c *Consumer) Assigned(given []partitions.Assignment, total int) {
	added := make([]*partition, len(given))
	c.mu.Lock()
	for i, a := range given {
		added[i] = newPartition(a)
		added[i].spoke.Store(c.lost[a.ID()])
		delete(c.lost, a.ID())
		added[i].history = c.carried[a.ID()]
		delete(c.carried, a.ID())
		c.held[a] = added[i]
	}
	gone := slices.Collect(maps.Keys(c.lost))
	clear(c.lost)
	c.total = total
	c.mu.Unlock()

	if !c.stateFollows() {
		c.common.Inspect(func(e *engine.Engine) {
			for _, p := range added {
				e.Await(p.source)
			}
		})
		c.leaveBehind(gone)
	}
}

// Restore implements partitions.Listener.
func (c *Consumer) Restore(ctx context.Context, a partitions.Assignment) (*partitions.Restored, error) {
	if !c.stateFollows() {
		return nil, nil
	}
	c.mu.Lock()
	p, routes, running := c.held[a], c.routes, c.running
	c.mu.Unlock()
	if p == nil || !running {
		<-ctx.Done() // Stop is about to unsubscribe, which ends the assignment.
		return nil, ctx.Err()
	}
	ctx, release := endingWith(ctx, p.accepting)
	defer release()
	p.mu.Lock()
	defer p.mu.Unlock()
	if err := p.accepting.Err(); err != nil {
		return nil, err
	}

	started := time.Now()
	opened, err := a.OpenStore(ctx, c.config.StateTopic)
	if err != nil {
		return nil, err
	}
	stored := &changelog{Store: opened, fenced: func(err error) { c.giveUp(p, err) }}
	d := c.common.Sibling()
	d.Follow(p.watch)
	if err := d.Start(ctx, routes, stored); err != nil {
		_ = opened.Close() // It has written nothing.
		return nil, fmt.Errorf("state.kafka.topic %q: %w", c.config.StateTopic, err)
	}
	p.own, p.progress = d, progress{position: stored.position, floor: stored.position.from}
	c.openAccount(d)
	if !stored.position.restored {
		return nil, nil
	}
	next := stored.position.next()
	c.log.Infof("Restored %s in %s: %d open windows, next offset %d", a.ID(), time.Since(started).Round(time.Millisecond), d.Report().Gauges.OpenWindows, next)
	return &partitions.Restored{From: stored.position.from, Last: next - 1}, nil
}

// giveUp ends an assignment whose state can never be written again.
func (c *Consumer) giveUp(p *partition, cause error) {
	if !p.Ended() {
		c.log.Warnf("Dropping the uncommitted work on %s, which its next owner does again: %v", p.ID(), cause)
	}
	p.Renew()
	p.stopCommitting()
}

// Revoked implements partitions.Listener.
func (c *Consumer) Revoked(ctx context.Context, lost []partitions.Assignment, why partitions.Reason) {
	var ending []*partition
	var heard []partitions.ID
	for _, a := range lost {
		if p := c.partitionOf(a); p != nil {
			ending = append(ending, p)
			if p.spoke.Load() {
				heard = append(heard, p.ID())
			}
		}
	}
	c.endAll(ctx, ending, why, why == partitions.Stopping && c.config.FlushOnShutdown)

	switch {
	case c.stateFollows():
	case why == partitions.Moved:
		c.leaveBehind(heard)
	case why == partitions.Lost: // After a broker's restart they come back.
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, id := range heard {
			c.lost[id] = true
		}
	}
}

// leaveBehind deals with partitions that another process reads on without their windows.
func (c *Consumer) leaveBehind(moved []partitions.ID) {
	if len(moved) == 0 || !c.config.Engine.PerSource {
		return
	}
	c.log.Warnf("Partitions %v have moved to another process, and their open windows cannot follow. Open windows are flushed here, "+
		"and each process then gives a partial result under the same window_id. Set state.kafka to hand windows over.", moved)
	c.common.Flush()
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
	if p.own != nil {
		ctx, release := endingWith(p.committing, ctx)
		defer release()
		p.own.Stop(ctx, flush)
		c.closeAccount(p.own, why)
		p.own = nil
	}
	if !p.Ended() {
		p.Renew() // What stopHolding acknowledges must not count.
	}
	p.stopHolding()
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.held, p.Assignment)
	if !c.stateFollows() {
		c.carried[p.ID()] = history{progress{position: p.progress.position, failed: p.progress.failed}, p.returned}
	}
}

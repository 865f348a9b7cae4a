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
func (f *Follower) Assigned(given []partitions.Assignment, total int) {
	added := make([]*partition, len(given))
	f.mu.Lock()
	for i, a := range given {
		added[i] = newPartition(a)
		added[i].spoke.Store(f.lost[a.ID()])
		delete(f.lost, a.ID())
		added[i].history = f.carried[a.ID()]
		delete(f.carried, a.ID())
		f.held[a] = added[i]
	}
	gone := slices.Collect(maps.Keys(f.lost))
	clear(f.lost)
	f.total = total
	f.mu.Unlock()

	if !f.stateFollows() {
		sources := make([][]byte, len(added))
		for i, p := range added {
			sources[i] = p.source
		}
		f.common.Await(sources...)
		f.leaveBehind(gone)
	}
}

// Restore implements partitions.Listener.
func (f *Follower) Restore(ctx context.Context, a partitions.Assignment) (*partitions.Restored, error) {
	if !f.stateFollows() {
		return nil, nil
	}
	f.mu.Lock()
	p, routes, running := f.held[a], f.routes, f.running
	f.mu.Unlock()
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
	opened, err := a.OpenStore(ctx, f.config.StateTopic)
	if err != nil {
		return nil, err
	}
	stored := &changelog{Store: opened, fenced: func(err error) { f.giveUp(p, err) }}
	d := f.common.Sibling()
	d.Follow(p.watch)
	if err := d.Start(ctx, routes, stored); err != nil {
		_ = opened.Close() // It has written nothing.
		return nil, fmt.Errorf("state.kafka.topic %q: %w", f.config.StateTopic, err)
	}
	p.own, p.progress = d, progress{position: stored.position, floor: stored.position.from}
	f.openAccount(d)
	if !stored.position.restored {
		return nil, nil
	}
	next := stored.position.next()
	f.log.Infof("Restored %s in %s: %d open windows, next offset %d", a.ID(), time.Since(started).Round(time.Millisecond), d.Report().Gauges.OpenWindows, next)
	return &partitions.Restored{From: stored.position.from, Last: next - 1}, nil
}

// giveUp ends an assignment whose state can never be written again.
func (f *Follower) giveUp(p *partition, cause error) {
	if !p.Ended() {
		f.log.Warnf("Dropping the uncommitted work on %s, which its next owner does again: %v", p.ID(), cause)
	}
	p.Renew()
	p.stopCommitting()
}

// Revoked implements partitions.Listener.
func (f *Follower) Revoked(ctx context.Context, lost []partitions.Assignment, why partitions.Reason) {
	var ending []*partition
	var heard []partitions.ID
	for _, a := range lost {
		if p := f.partitionOf(a); p != nil {
			ending = append(ending, p)
			if p.spoke.Load() {
				heard = append(heard, p.ID())
			}
		}
	}
	f.endAll(ctx, ending, why, why == partitions.Stopping && f.config.FlushOnShutdown)

	switch {
	case f.stateFollows():
	case why == partitions.Moved:
		f.leaveBehind(heard)
	case why == partitions.Lost: // After a broker's restart they come back.
		f.mu.Lock()
		defer f.mu.Unlock()
		for _, id := range heard {
			f.lost[id] = true
		}
	}
}

// leaveBehind deals with partitions that another process reads on without their windows.
func (f *Follower) leaveBehind(moved []partitions.ID) {
	if len(moved) == 0 || !f.config.Engine.PerSource {
		return
	}
	f.log.Warnf("Partitions %v have moved to another process, and their open windows cannot follow. Open windows are flushed here, "+
		"and each process then gives a partial result under the same window_id. Set state.kafka to hand windows over.", moved)
	f.common.Flush()
}

func (f *Follower) endAll(ctx context.Context, ending []*partition, why partitions.Reason, flush bool) {
	var all sync.WaitGroup
	for _, p := range ending {
		all.Go(func() { p.ending.Do(func() { f.end(ctx, p, why, flush) }) })
	}
	all.Wait()
}

func (f *Follower) end(ctx context.Context, p *partition, why partitions.Reason, flush bool) {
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
		f.closeAccount(p.own, why)
		p.own = nil
	}
	if !p.Ended() {
		p.Renew() // What stopHolding acknowledges must not count.
	}
	p.stopHolding()
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.held, p.Assignment)
	if !f.stateFollows() {
		f.carried[p.ID()] = history{progress{position: p.progress.position, failed: p.progress.failed}, p.returned}
	}
}

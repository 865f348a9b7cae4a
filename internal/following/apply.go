package following

import (
	"context"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions"
)

// Apply gives each run of one partition's messages to its driver, and calls
// acknowledge when all are safe or discarded. It fails only when ctx ends, and
// then never acknowledges.
func (f *Follower) Apply(ctx context.Context, batch service.MessageBatch, acknowledge func()) (unrouted service.MessageBatch, err error) {
	all := &receipt{acknowledge: acknowledge}
	done := all.expect()
	for len(batch) > 0 {
		run, from := f.firstRun(batch)
		batch = batch[len(run):]
		passed, err := f.applyRun(ctx, run, from, all)
		if err != nil {
			return nil, err
		}
		unrouted = append(unrouted, passed...)
	}
	done()
	return unrouted, nil
}

// receipt acknowledges a batch once each of its parts is done.
type receipt struct {
	waiting     atomic.Int64
	acknowledge func()
}

func (r *receipt) expect() (done func()) {
	r.waiting.Add(1)
	return func() {
		if r.waiting.Add(-1) == 0 {
			r.acknowledge()
		}
	}
}

// firstRun takes the leading messages of one assignment, which is nil for those
// with no origin. A signal that must reach other drivers is a run of its own.
func (f *Follower) firstRun(batch service.MessageBatch) (service.MessageBatch, partitions.Assignment) {
	first, _ := partitions.OriginOf(batch[0])
	for i, message := range batch {
		if origin, _ := partitions.OriginOf(message); origin.Assignment != first.Assignment {
			return batch[:i], first.Assignment
		}
		if f.stateFollows() && driver.IsSignal(message) {
			return batch[:max(i, 1)], first.Assignment
		}
	}
	return batch, first.Assignment
}

func (f *Follower) applyRun(ctx context.Context, run service.MessageBatch, from partitions.Assignment, all *receipt) (unrouted service.MessageBatch, err error) {
	// Asked in this order, since an assignment ends before it is dropped.
	p, isNew := f.partitionOf(from), true
	switch {
	case from != nil && from.Ended():
		return nil, nil
	case p == nil:
		unrouted, err = f.common.ApplyRun(ctx, driver.Run{Batch: run, Refusal: f.errAstray}, all.expect())
	case f.stateFollows():
		isNew, err = p.applyUnseen(ctx, run, all)
	default:
		unrouted, err = f.applyToCommon(ctx, p, run, all)
	}
	if err != nil || !isNew || !f.stateFollows() || !driver.IsSignal(run[0]) {
		return unrouted, err
	}
	for _, other := range f.partitions() {
		if other != p {
			if err := other.relay(ctx, run, all); err != nil {
				return nil, err
			}
		}
	}
	return unrouted, nil
}

func (f *Follower) applyToCommon(ctx context.Context, p *partition, run service.MessageBatch, all *receipt) (service.MessageBatch, error) {
	p.spoke.Store(true)
	unrouted, err := p.applyTo(ctx, f.common, driver.Run{Batch: run}, all.expect())
	if err == nil && f.pacer != nil && f.pacer.isDue(p, len(run)) {
		f.common.Inspect(func(e *engine.Engine) { f.pacer.pace(e, f.partitions()) })
	}
	return unrouted, err
}

// applyUnseen skips what the partition's state has seen, and reports whether anything was left.
func (p *partition) applyUnseen(ctx context.Context, run service.MessageBatch, all *receipt) (bool, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.own == nil {
		return false, nil
	}
	after := p.progress
	// Even an empty run waits for a commit, since what was seen may not be stored yet.
	run = after.unseen(run)
	if _, err := p.applyTo(ctx, p.own, driver.Run{Batch: run, Note: after.applied.note()}, p.atTheLatest(all.expect())); err != nil {
		return false, err
	}
	p.progress = after
	return len(run) > 0, nil
}

func (p *partition) relay(ctx context.Context, signal service.MessageBatch, all *receipt) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.own == nil {
		return nil
	}
	_, err := p.applyTo(ctx, p.own, driver.Run{Batch: signal, Relayed: true}, p.atTheLatest(all.expect()))
	return err
}

// applyTo discards the run if the assignment ends while it waits for room.
func (p *partition) applyTo(ctx context.Context, d *driver.Driver, run driver.Run, done func()) (service.MessageBatch, error) {
	waiting, release := endingWith(ctx, p.accepting)
	defer release()
	run.Source = p.source
	unrouted, err := d.ApplyRun(waiting, run, done)
	if err != nil && ctx.Err() == nil {
		done()
		return nil, nil
	}
	return unrouted, err
}

// atTheLatest has done called when the assignment is over, if its driver has not
// called it by then. Benthos would wait for ever for a batch that is never answered.
func (p *partition) atTheLatest(done func()) func() {
	stop := context.AfterFunc(p.holding, done)
	return func() {
		if stop() {
			done()
		}
	}
}

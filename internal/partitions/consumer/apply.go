package consumer

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions"
)

// Apply gives each run of one partition's messages to its driver, and calls
// acknowledge when all are safe or discarded. It fails only when ctx ends, and
// then never acknowledges.
func (c *Consumer) Apply(ctx context.Context, batch service.MessageBatch, acknowledge func()) (unrouted service.MessageBatch, err error) {
	all := &ackCounter{acknowledge: acknowledge}
	done := all.expect()
	for len(batch) > 0 {
		run, from := c.firstRun(batch)
		batch = batch[len(run):]
		passed, err := c.applyRun(ctx, run, from, all)
		if err != nil {
			return nil, err
		}
		unrouted = append(unrouted, passed...)
	}
	done()
	return unrouted, nil
}

// ackCounter acknowledges a batch once each of its parts is done.
type ackCounter struct {
	waiting     atomic.Int64
	acknowledge func()
}

func (r *ackCounter) expect() (done func()) {
	r.waiting.Add(1)
	return func() {
		if r.waiting.Add(-1) == 0 {
			r.acknowledge()
		}
	}
}

// firstRun takes the leading messages of one delivery. Its assignment is nil for those
// with no origin. A signal that must reach other drivers is a run of its own.
func (c *Consumer) firstRun(batch service.MessageBatch) (service.MessageBatch, partitions.Assignment) {
	first, _ := partitions.OriginOf(batch[0])
	apart := c.goesApart(batch[0])
	for i, message := range batch {
		if origin, _ := partitions.OriginOf(message); origin.Assignment != first.Assignment || origin.Delivery != first.Delivery || c.goesApart(message) != apart {
			return batch[:i], first.Assignment
		}
		if c.stateFollows() && driver.IsSignal(message) {
			return batch[:max(i, 1)], first.Assignment
		}
	}
	return batch, first.Assignment
}

// goesApart reports a message that is treated differently, and shares a run only with its like.
func (c *Consumer) goesApart(message *service.Message) bool {
	if c.stateFollows() {
		return partitions.IsArchived(message)
	}
	return hasFailed(message)
}

func (c *Consumer) applyRun(ctx context.Context, run service.MessageBatch, from partitions.Assignment, all *ackCounter) (service.MessageBatch, error) {
	// Looked up first, since an assignment ends before it is dropped.
	switch p := c.partitionOf(from); {
	case from != nil && from.Ended():
		return c.applyLeftovers(ctx, run, from, all)
	case p == nil:
		unrouted, err := c.common.ApplyFrom(ctx, driver.SourceBatch{Batch: run, Refusal: c.errNoPartition}, all.expect())
		if err == nil {
			err = c.relaySignal(ctx, run, nil, all)
		}
		return unrouted, err
	case c.stateFollows():
		applied, err := p.applyUnseen(ctx, run, all)
		if applied {
			err = c.relaySignal(ctx, run, p, all)
		}
		return nil, err
	default:
		return c.applyToCommon(ctx, p, run, all)
	}
}

// applyLeftovers discards what will be read again. That is all, unless a buffer
// on the way has acknowledged some, and the state does not keep its own offset.
func (c *Consumer) applyLeftovers(ctx context.Context, run service.MessageBatch, from partitions.Assignment, all *ackCounter) (service.MessageBatch, error) {
	run = slices.DeleteFunc(slices.Clone(run), func(message *service.Message) bool {
		origin, _ := partitions.OriginOf(message)
		return c.stateFollows() || origin.Next > from.Acknowledged()
	})
	if len(run) == 0 {
		return nil, nil
	}
	return c.common.ApplyFrom(ctx, driver.SourceBatch{Batch: run, Source: sourceOf(from)}, all.expect())
}

func (c *Consumer) applyToCommon(ctx context.Context, p *partition, run service.MessageBatch, all *ackCounter) (service.MessageBatch, error) {
	p.spoke.Store(true)
	unrouted, applied, err := p.applyShared(ctx, c.common, run, all)
	if !applied && err == nil {
		return c.applyLeftovers(ctx, run, p.Assignment, all)
	}
	if applied && c.aligner != nil && c.aligner.isDue(p, len(run)) {
		c.common.Inspect(func(e *engine.Engine) { c.aligner.align(e, c.partitions()) })
	}
	return unrouted, err
}

// applyShared skips what a driver that outlives the assignment has seen.
func (p *partition) applyShared(ctx context.Context, d *driver.Driver, run service.MessageBatch, all *ackCounter) (unrouted service.MessageBatch, applied bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.accepting.Err() != nil { // Its history may have been handed on.
		return nil, false, nil
	}
	origin, _ := partitions.OriginOf(run[0])
	failed := hasFailed(run[0])
	run, after := p.progress.unseen(run)
	if unrouted, applied, err = p.applyTo(ctx, d, driver.SourceBatch{Batch: run}, all.expect()); !applied {
		return nil, false, err
	}
	p.progress = after
	return p.returned.along(origin, after.floor, failed, unrouted), true, nil
}

var errArchived = errors.New("state.kafka: an archive processor has merged records before the window, so it could not tell after a restart which of them it has counted: " +
	"remove that processor")

// applyUnseen skips what the partition's state has seen, and reports whether it applied anything.
func (p *partition) applyUnseen(ctx context.Context, run service.MessageBatch, all *ackCounter) (bool, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.own == nil {
		return false, nil
	}
	var refusal error
	if partitions.IsArchived(run[0]) {
		refusal = errArchived
	}
	// Even an empty run waits for a commit, since what was seen may not be stored yet.
	run, after := p.progress.unseen(run)
	_, applied, err := p.applyTo(ctx, p.own, driver.SourceBatch{Batch: run, Refusal: refusal, Note: after.note()}, p.atTheLatest(all.expect()))
	if applied {
		p.progress = after
	}
	return applied && len(run) > 0, err
}

// relaySignal gives a run that is a signal to the drivers of the other partitions.
func (c *Consumer) relaySignal(ctx context.Context, run service.MessageBatch, from *partition, all *ackCounter) error {
	if !c.stateFollows() || !driver.IsSignal(run[0]) {
		return nil
	}
	for _, p := range c.partitions() {
		if p != from {
			if err := p.relay(ctx, run, all); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *partition) relay(ctx context.Context, signal service.MessageBatch, all *ackCounter) (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.own != nil {
		_, _, err = p.applyTo(ctx, p.own, driver.SourceBatch{Batch: signal, Relayed: true}, p.atTheLatest(all.expect()))
	}
	return err
}

// applyTo gives up, and calls done, if the assignment ends while it waits for room.
func (p *partition) applyTo(ctx context.Context, d *driver.Driver, run driver.SourceBatch, done func()) (unrouted service.MessageBatch, applied bool, err error) {
	waiting, release := endingWith(ctx, p.accepting)
	defer release()
	run.Source = p.source
	if unrouted, err = d.ApplyFrom(waiting, run, done); err != nil && ctx.Err() == nil {
		done()
		return nil, false, nil
	}
	return unrouted, err == nil, err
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

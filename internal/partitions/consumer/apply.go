package consumer

import (
	"context"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/partitions"
)

// Apply gives each partition's messages to its driver, and calls acknowledge
// when all are safe or discarded. It fails only when ctx ends, and then never acknowledges.
func (c *Consumer) Apply(ctx context.Context, batch service.MessageBatch, acknowledge func()) (unrouted service.MessageBatch, err error) {
	acks := &ackCounter{acknowledge: acknowledge}
	done := acks.expect()
	for len(batch) > 0 {
		messages, from := c.firstPart(batch)
		batch = batch[len(messages):]
		passed, err := c.applyPart(ctx, from, messages, acks)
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

func (a *ackCounter) expect() (done func()) {
	a.waiting.Add(1)
	return func() {
		if a.waiting.Add(-1) == 0 {
			a.acknowledge()
		}
	}
}

// firstPart takes the leading messages that can be applied together. They are
// of one delivery, whose assignment is nil if they have no origin.
func (c *Consumer) firstPart(batch service.MessageBatch) (service.MessageBatch, partitions.Assignment) {
	first, _ := partitions.OriginOf(batch[0])
	class := c.mode.classOf(batch[0])
	for i := 1; i < len(batch); i++ {
		origin, _ := partitions.OriginOf(batch[i])
		if origin.Assignment != first.Assignment || origin.Delivery != first.Delivery || class == signalMessage || c.mode.classOf(batch[i]) != class {
			return batch[:i], first.Assignment
		}
	}
	return batch, first.Assignment
}

// messageClass tells apart the messages of one delivery that cannot be applied together. Each signal goes alone.
type messageClass uint8

const (
	usualMessage messageClass = iota
	failedMessage
	archivedMessage
	signalMessage
)

func (c *Consumer) applyPart(ctx context.Context, from partitions.Assignment, messages service.MessageBatch, acks *ackCounter) (service.MessageBatch, error) {
	// An assignment ends before it is dropped. Asked the other way round, one that
	// did both in between would have its messages rejected as another input's.
	p := c.partitionOf(from)
	if from != nil && from.Ended() {
		return c.mode.applyEnded(ctx, from, messages, acks)
	}
	return c.mode.apply(ctx, p, messages, acks)
}

// rejectForeign rejects messages that another input read. A signal among them still acts.
func (c *Consumer) rejectForeign(ctx context.Context, messages service.MessageBatch, acks *ackCounter) (service.MessageBatch, error) {
	return c.common.ApplyFrom(ctx, driver.SourceBatch{Batch: messages, Refusal: c.errNoPartition}, acks.expect())
}

// applyTo gives up, and calls done, if the assignment ends while it waits for room.
func (p *partition) applyTo(ctx context.Context, d *driver.Driver, batch driver.SourceBatch, done func()) (unrouted service.MessageBatch, applied bool, err error) {
	waiting, release := endingWith(ctx, p.accepting)
	defer release()
	batch.Source = p.source
	unrouted, err = d.ApplyFrom(waiting, batch, done)
	if err != nil && ctx.Err() == nil {
		done()
		return nil, false, nil
	}
	return unrouted, err == nil, err
}

package consumer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/store"
)

// changelogMode is state.kafka: each assignment has a driver of its own, and
// only what is in the changelog outlives it.
type changelogMode struct{ *Consumer }

func (m changelogMode) start(ctx context.Context, routes emit.Routes, stored store.Store) error {
	return m.common.Start(ctx, routes, stored)
}

func (changelogMode) stop() {}

// subscriber asks for large batches, because each is a commit.
func (m changelogMode) subscriber() partitions.Subscriber {
	return partitions.Subscriber{Listener: m.Consumer, InFlight: 96 << 10}
}

func (m changelogMode) inspect(look func(engine.View)) {
	for _, d := range m.drivers.list() {
		d.Inspect(look)
	}
}

func (changelogMode) assigned(_ []*partition, _ []partitions.ID, publish func()) { publish() }

func (m changelogMode) restore(ctx context.Context, a partitions.Assignment) (*partitions.Restored, error) {
	return m.restoreWith(ctx, a, func(ctx context.Context, p *partition) (*driver.Driver, position, error) {
		opened, err := a.OpenStore(ctx, m.config.StateTopic)
		if err != nil {
			return nil, position{}, err
		}
		d := m.common.Sibling(m.config.Engine)
		d.Follow(p.watch)
		restored, err := m.startDriver(ctx, p, d, opened)
		return d, restored, err
	})
}

// startDriver restores a partition's driver from its store, and returns the position that was stored.
func (m changelogMode) startDriver(ctx context.Context, p *partition, d *driver.Driver, opened store.Store) (position, error) {
	m.mu.Lock()
	routes := m.routes
	m.mu.Unlock()
	stored := &changelog{Store: opened, fenced: func(err error) { m.giveUp(p, err) }}
	if err := d.Start(ctx, routes, stored); err != nil {
		_ = opened.Close() // It has written nothing.
		return position{}, fmt.Errorf("state.kafka.topic %q: %w", m.config.StateTopic, err)
	}
	return stored.position, nil
}

func (m changelogMode) restoreWith(
	ctx context.Context, a partitions.Assignment, start func(context.Context, *partition) (*driver.Driver, position, error),
) (*partitions.Restored, error) {
	m.mu.Lock()
	p, running := m.held[a], m.running
	m.mu.Unlock()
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
	d, restored, err := start(ctx, p)
	if err != nil {
		return nil, err
	}
	p.driver, p.progress = d, progress{position: restored, floor: restored.from}
	m.drivers.add(d)
	if !restored.restored {
		return nil, nil
	}
	next := restored.next()
	m.log.Infof("Restored %s in %s: %d open windows, next offset %d", a.ID(), time.Since(started).Round(time.Millisecond), d.Report().Gauges.OpenWindows, next)
	log := restored.furthestLog()
	if p.isKeyPartition { // No processor filters its records, so the one before next was applied.
		log = restored.log
	}
	return &partitions.Restored{From: restored.from, Last: next - 1, Log: log}, nil
}

// giveUp ends an assignment whose state can never be written again.
func (m changelogMode) giveUp(p *partition, cause error) {
	if !p.Ended() {
		m.log.Warnf("Dropping the uncommitted work on %s, which its next owner does again: %v", p.ID(), cause)
	}
	p.Renew()
	p.stopCommitting()
}

func (m changelogMode) end(ctx context.Context, p *partition, why partitions.Reason, flush bool) {
	if p.driver == nil {
		return
	}
	ctx, release := endingWith(p.committing, ctx)
	defer release()
	p.driver.Stop(ctx, flush)
	m.drivers.remove(p.driver, why)
	p.driver = nil
}

// revoked has nothing to add: the windows follow their partitions.
func (changelogMode) revoked([]*partition, partitions.Reason) {}

// classOf sets a signal apart, to relay it, and archives, to reject them.
func (changelogMode) classOf(message *service.Message) messageClass {
	switch {
	case driver.IsSignal(message):
		return signalMessage
	case partitions.IsArchived(message):
		return archivedMessage
	}
	return usualMessage
}

func (m changelogMode) apply(ctx context.Context, p *partition, messages service.MessageBatch, acks *ackCounter) (unrouted service.MessageBatch, err error) {
	isNew := true
	if p == nil {
		unrouted, err = m.rejectForeign(ctx, messages, acks)
	} else {
		isNew, err = p.applyUnseen(ctx, messages, acks)
	}
	if err == nil && isNew && driver.IsSignal(messages[0]) {
		err = m.relay(ctx, messages, p, acks)
	}
	return unrouted, err
}

// applyEnded discards all: the next owner reads on from the changelog's position, whatever was acknowledged.
func (changelogMode) applyEnded(context.Context, partitions.Assignment, service.MessageBatch, *ackCounter) (service.MessageBatch, error) {
	return nil, nil
}

var errArchived = errors.New("state.kafka: an archive processor has merged records before the window, so it could not tell after a restart which of them it has counted: " +
	"remove that processor")

// applyUnseen skips what the partition's state has seen, and reports whether it applied anything.
func (p *partition) applyUnseen(ctx context.Context, messages service.MessageBatch, acks *ackCounter) (bool, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.driver == nil {
		return false, nil
	}
	var refusal error
	if partitions.IsArchived(messages[0]) {
		refusal = errArchived
	}
	// Even if nothing is new, the acknowledgement waits for a commit: what was
	// seen may not be stored yet, and a crash would lose it.
	unseen, after := p.progress.unseen(messages)
	_, applied, err := p.applyTo(ctx, p.driver, driver.SourceBatch{Batch: unseen, Refusal: refusal, BeforeEvents: p.noteOffset(), Note: after.note()}, p.orWhenEnded(acks.expect()))
	if applied {
		p.progress = after
	}
	return applied && len(unseen) > 0, err
}

// noteOffset tells the partition's sender where each message was read. It is nil if there is no sender.
func (p *partition) noteOffset() func(*service.Message) {
	s := p.sender.Load()
	if s == nil {
		return nil
	}
	return func(message *service.Message) {
		origin, _ := partitions.OriginOf(message)
		s.writer.SetOffset(origin.Next - 1)
	}
}

// relay gives a signal to the drivers of the other partitions. A receiver has it from the senders, behind their events.
func (m changelogMode) relay(ctx context.Context, signal service.MessageBatch, from *partition, acks *ackCounter) error {
	for _, p := range m.partitions() {
		if p == from || p.isKeyPartition {
			continue
		}
		if err := p.applyRelayed(ctx, signal, acks); err != nil {
			return err
		}
	}
	return nil
}

func (p *partition) applyRelayed(ctx context.Context, signal service.MessageBatch, acks *ackCounter) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.driver == nil {
		return nil
	}
	_, _, err := p.applyTo(ctx, p.driver, driver.SourceBatch{Batch: signal, Relayed: true}, p.orWhenEnded(acks.expect()))
	return err
}

// orWhenEnded has done called when the assignment is over, if its driver has not
// called it by then. Benthos would wait for ever for a batch that is never answered.
func (p *partition) orWhenEnded(done func()) func() {
	stop := context.AfterFunc(p.holding, done)
	return func() {
		if stop() {
			done()
		}
	}
}

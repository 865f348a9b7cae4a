package consumer

import (
	"context"
	"slices"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/store"
)

// sharedMode feeds every partition to the common driver, which outlives their assignments.
type sharedMode struct {
	*Consumer
	// aligner is nil unless partitions share a watermark.
	aligner *watermarkAligner

	mu sync.Mutex
	// lost names the partitions that had events here, and have not come back since they were lost.
	lost map[partitions.ID]bool
	// carried is what the driver has had of each partition that is no longer assigned.
	carried map[partitions.ID]history
}

// history keeps a partition that is given back from being counted twice.
type history struct {
	progress progress
	returned returned
}

func newSharedMode(c *Consumer) *sharedMode {
	m := &sharedMode{Consumer: c, lost: map[partitions.ID]bool{}, carried: map[partitions.ID]history{}}
	if !c.config.Engine.PerSource {
		m.aligner = &watermarkAligner{listener: c, maxCells: c.config.Engine.Windows.MaxCells}
	}
	c.common.Follow(m.watchAll)
	return m
}

func (m *sharedMode) start(ctx context.Context, routes emit.Routes, stored store.Store) error {
	if err := m.common.Start(ctx, routes, stored); err != nil {
		return err
	}
	if stored != nil {
		// The store may lack what was applied last, which must then not be skipped.
		m.mu.Lock()
		defer m.mu.Unlock()
		clear(m.carried)
	}
	return nil
}

func (*sharedMode) stop() {}

// subscriber asks for moderate batches, because partitions share a commit, and a batch may overshoot the aligner.
func (m *sharedMode) subscriber() partitions.Subscriber {
	subscriber := partitions.Subscriber{Listener: m.Consumer, NeedsAll: !m.config.Engine.PerSource}
	if m.config.HasState() {
		subscriber.InFlight = min(32<<10, m.config.Engine.Windows.MaxCells/8)
	}
	return subscriber
}

func (*sharedMode) inspect(func(engine.View)) {}

func (m *sharedMode) assigned(added []*partition, all []partitions.ID, publish func()) {
	m.mu.Lock()
	for _, p := range added {
		id := p.ID()
		p.hadEvents.Store(m.lost[id])
		p.progress, p.returned = m.carried[id].progress, m.carried[id].returned
		delete(m.lost, id)
		delete(m.carried, id)
	}
	moved := slices.DeleteFunc(slices.Clone(all), func(id partitions.ID) bool { return !m.lost[id] })
	clear(m.lost)
	m.mu.Unlock()

	publish()
	sources := make([][]byte, len(added))
	for i, p := range added {
		sources[i] = p.source
	}
	m.common.Await(sources...)
	m.dropSourcesOutside(m.common, all)
	m.leaveBehind(moved)
}

// restore leaves the offset to the consumer group.
func (*sharedMode) restore(context.Context, partitions.Assignment) (*partitions.Restored, error) {
	return nil, nil
}

func (m *sharedMode) end(_ context.Context, p *partition, _ partitions.Reason, _ bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.carried[p.ID()] = history{progress{position: p.progress.position, failed: p.progress.failed}, p.returned}
}

func (m *sharedMode) revoked(ended []*partition, why partitions.Reason) {
	var withEvents []partitions.ID
	for _, p := range ended {
		if p.hadEvents.Load() {
			withEvents = append(withEvents, p.ID())
		}
	}
	if why == partitions.Moved {
		m.leaveBehind(withEvents)
	}
	// Lost ones come back after a broker's restart, so a flush now would be early.
	if why == partitions.Lost {
		m.mu.Lock()
		defer m.mu.Unlock()
		for _, id := range withEvents {
			m.lost[id] = true
		}
	}
}

// leaveBehind deals with partitions that another process reads on without their windows.
func (m *sharedMode) leaveBehind(moved []partitions.ID) {
	if len(moved) == 0 || !m.config.Engine.PerSource {
		return
	}
	m.log.Warnf("Partitions %v have moved to another process, and their open windows cannot follow. Open windows are flushed here, "+
		"and each process then gives a partial result under the same window_id. Set state.kafka to hand windows over.", moved)
	m.common.Flush()
}

// classOf sets apart the messages that failed before the window, since those are tried again.
func (*sharedMode) classOf(message *service.Message) messageClass {
	if hasFailed(message) {
		return failedMessage
	}
	return usualMessage
}

func (m *sharedMode) apply(ctx context.Context, p *partition, messages service.MessageBatch, acks *ackCounter) (service.MessageBatch, error) {
	if p == nil {
		return m.rejectForeign(ctx, messages, acks)
	}
	p.hadEvents.Store(true)
	unrouted, applied, err := m.applyUnseen(ctx, p, messages, acks)
	if !applied && err == nil {
		return m.applyEnded(ctx, p.Assignment, messages, acks)
	}
	if applied && m.aligner != nil && m.aligner.isDue(p, len(messages)) {
		m.common.Inspect(func(e engine.View) { m.aligner.align(e, m.partitions()) })
	}
	return unrouted, err
}

func (m *sharedMode) applyUnseen(ctx context.Context, p *partition, messages service.MessageBatch, acks *ackCounter) (unrouted service.MessageBatch, applied bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// Its history may have been handed on, and would not show these messages as seen.
	if p.accepting.Err() != nil {
		return nil, false, nil
	}
	origin, _ := partitions.OriginOf(messages[0])
	failed := hasFailed(messages[0])
	unseen, after := p.progress.unseen(messages)
	unrouted, applied, err = p.applyTo(ctx, m.common, driver.SourceBatch{Batch: unseen}, acks.expect())
	if !applied {
		return nil, false, err
	}
	p.progress = after
	return p.returned.along(origin, after.floor, failed, unrouted), true, nil
}

// applyEnded discards what will be read again. It keeps what a buffer on the way
// has acknowledged, which would else be lost.
func (m *sharedMode) applyEnded(ctx context.Context, from partitions.Assignment, messages service.MessageBatch, acks *ackCounter) (service.MessageBatch, error) {
	acknowledged := slices.DeleteFunc(slices.Clone(messages), func(message *service.Message) bool {
		origin, _ := partitions.OriginOf(message)
		return origin.Next > from.Acknowledged()
	})
	if len(acknowledged) == 0 {
		return nil, nil
	}
	return m.common.ApplyFrom(ctx, driver.SourceBatch{Batch: acknowledged, Source: sourceOf(from.ID())}, acks.expect())
}

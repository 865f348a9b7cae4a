package consumer

import (
	"context"
	"slices"
	"sync/atomic"

	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/partitions/repartition"
	"example.com/tidemark/internal/store"
)

// sender is the store of an input partition whose events go on to key partitions.
type sender struct {
	partitions.SenderStore
	partition *partition
	driver    *driver.Driver
	writer    *repartition.Writer
	onCommit  func(s *sender, events int64)
	// table is nil if the partition's events have no time that a watermark waits for.
	table *engine.Table

	// watermark is that of the last commit. All events that it covers are in the repartition topic.
	watermark atomic.Int64
	// isNew belongs to the goroutine that states watermarks, which clears it.
	isNew bool
}

func (m *repartitionMode) startSender(ctx context.Context, p *partition, exchange partitions.Exchange) (*driver.Driver, position, error) {
	opened, err := exchange.OpenSender(ctx, p.Assignment)
	if err != nil {
		return nil, position{}, err
	}
	s := &sender{SenderStore: opened, partition: p, writer: repartition.NewWriter(exchange.Layout()), onCommit: m.noteCommit, isNew: true}
	s.driver = m.common.Sibling(m.config.Engine.AsSender(s.writer))
	s.driver.Follow(p.watch)
	restored, err := m.startDriver(ctx, p, s.driver, s)
	if err != nil {
		return nil, position{}, err
	}

	cfg := s.driver.Config()
	index, feedsTable := cfg.Engine.TableOfTopic(p.ID().Topic)
	s.writer.Configure(cfg, index, p.source)
	if cfg.Query == nil {
		s.table = &engine.Table{Delay: cfg.Engine.Watermark.Delay}
	} else if feedsTable && !cfg.Engine.Tables[index].Untimed {
		s.table = &cfg.Engine.Tables[index]
	}
	s.driver.Await(p.source) // Otherwise an empty partition would never be known, and so never idle.
	s.driver.Inspect(func(e engine.View) { s.watermark.Store(e.SentWatermark()) })
	p.sender.Store(s)
	m.wakeToState()
	return s.driver, restored, nil
}

// Commit sends the events that the batch covers.
func (s *sender) Commit(ctx context.Context, batch *store.Batch) error {
	sealed := s.writer.TakeSealed()
	if err := s.CommitAndSend(ctx, batch, sealed.Records); err != nil {
		return err
	}
	s.watermark.Store(sealed.Watermark)
	s.onCommit(s, sealed.Events)
	return nil
}

// isIdle asks the input again, since a process that was frozen has not run its timers.
func (s *sender) isIdle() (idle bool) {
	if s.partition.Status() == partitions.AtEnd {
		s.driver.Inspect(func(e engine.View) { idle = e.Gauges().IdleSources > 0 })
	}
	return idle
}

// senders are those that have been restored, in the order of their partitions.
func (m *repartitionMode) senders() (senders []*sender) {
	for _, p := range m.partitions() {
		if s := p.sender.Load(); s != nil {
			senders = append(senders, s)
		}
	}
	slices.SortFunc(senders, func(a, b *sender) int { return a.partition.ID().Compare(b.partition.ID()) })
	return senders
}

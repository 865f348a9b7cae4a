package consumer

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/store"
)

// repartitionMode is changelogMode with a repartition topic. The driver of an input
// partition is a sender (sender.go), and that of a key partition a receiver (receiver.go).
type repartitionMode struct {
	changelogMode
	// committed is signalled when a sender has something new to state.
	committed chan struct{}

	stopLoops context.CancelFunc
	loops     sync.WaitGroup

	mu sync.Mutex
	// inputs are the input partitions of all processes.
	inputs []partitions.ID
	// exchange is nil until a partition has been restored.
	exchange partitions.Exchange
	// remote is how far each input partition has come, by its last commit.
	remote map[partitions.ID]int64
}

func newRepartitionMode(c *Consumer) *repartitionMode {
	return &repartitionMode{changelogMode: changelogMode{c}, committed: make(chan struct{}, 1)}
}

func (m *repartitionMode) start(ctx context.Context, routes emit.Routes, stored store.Store) error {
	if err := m.changelogMode.start(ctx, routes, stored); err != nil {
		return err
	}
	ctx, m.stopLoops = context.WithCancel(context.WithoutCancel(ctx))
	// Each has a goroutine of its own, so that a slow coordinator holds up no watermark.
	m.loops.Go(func() { m.stateWatermarks(ctx) })
	m.loops.Go(func() { m.shareProgress(ctx) })
	m.loops.Go(func() { m.trim(ctx) })
	return nil
}

func (m *repartitionMode) stop() {
	m.stopLoops()
	m.loops.Wait()
}

func (m *repartitionMode) subscriber() partitions.Subscriber {
	subscriber := m.changelogMode.subscriber()
	subscriber.Repartition = &partitions.Repartition{Topic: m.config.RepartitionTopic, Receiver: m}
	return subscriber
}

func (m *repartitionMode) assigned(added []*partition, all []partitions.ID, publish func()) {
	for _, p := range added {
		p.isKeyPartition = p.ID().Topic == m.config.RepartitionTopic
	}
	m.mu.Lock()
	m.inputs = all
	m.mu.Unlock()
	publish()
}

// shared returns what the loops and the partitions have in common.
func (m *repartitionMode) shared() (exchange partitions.Exchange, inputs []partitions.ID) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.exchange, m.inputs
}

func (m *repartitionMode) restore(ctx context.Context, a partitions.Assignment) (*partitions.Restored, error) {
	exchange, err := a.Exchange(ctx, m.config.RepartitionTopic)
	if err != nil {
		return nil, fmt.Errorf("state.kafka.repartition_topic: %w", err)
	}
	m.mu.Lock()
	m.exchange = exchange
	m.mu.Unlock()
	return m.restoreWith(ctx, a, func(ctx context.Context, p *partition) (*driver.Driver, position, error) {
		if p.isKeyPartition {
			return m.startReceiver(ctx, p)
		}
		return m.startSender(ctx, p, exchange)
	})
}

// end never flushes a sender, since that would flush the receivers of every process.
func (m *repartitionMode) end(ctx context.Context, p *partition, why partitions.Reason, flush bool) {
	m.changelogMode.end(ctx, p, why, flush && p.isKeyPartition)
}

// inspect shows each input partition once: as the slowest receiver has heard it, or else as its sender knows it.
func (m *repartitionMode) inspect(look func(engine.View)) {
	drivers := m.drivers.list()
	receivers := slices.DeleteFunc(slices.Clone(drivers), func(d *driver.Driver) bool { return d.Config().Engine.KeyPartition == "" })
	var slowest *driver.Driver
	var lowest int64
	for _, d := range receivers {
		d.Inspect(func(e engine.View) {
			if at := e.Gauges().Watermark; slowest == nil || at < lowest {
				slowest, lowest = d, at
			}
		})
	}
	if slowest == nil {
		m.changelogMode.inspect(look)
		return
	}
	for _, d := range receivers {
		d.Inspect(func(e engine.View) {
			if d != slowest {
				e = withoutSources{e}
			}
			look(e)
		})
	}
}

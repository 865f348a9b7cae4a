package consumer

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/partitions/repartition"
	"example.com/tidemark/watermark"
)

// trimEvery is how long records stay in the repartition topic once the changelog holds them.
const trimEvery = 5 * time.Second

// receiver is what a key partition has beside its driver.
type receiver struct {
	reader *repartition.Reader
	// stored is the offset before which all records are in the changelog. It is zero if none was read
	// since the last trim: an older offset may be that of a topic that has since been made anew.
	stored atomic.Int64
}

func (m *repartitionMode) startReceiver(ctx context.Context, p *partition) (*driver.Driver, position, error) {
	opened, err := p.OpenStore(ctx, m.config.StateTopic)
	if err != nil {
		return nil, position{}, err
	}
	d := m.common.Sibling(m.config.Engine.AsReceiver(strconv.Itoa(int(p.ID().Partition))))
	d.Follow(func(*engine.Engine) bool { return p.Status() != partitions.Unknown })
	restored, err := m.startDriver(ctx, p, d, opened)
	if err != nil {
		return nil, position{}, err
	}

	_, inputs := m.shared()
	var topics []string
	for _, id := range inputs {
		d.Await(sourceOf(id))
		topics = append(topics, id.Topic)
	}
	m.dropSourcesOutside(d, inputs)
	p.receiver.Store(&receiver{reader: repartition.NewReader(d.Config(), slices.Compact(topics))})
	return d, restored, nil
}

// Receive implements partitions.Receiver.
func (m *repartitionMode) Receive(ctx context.Context, a partitions.Assignment, records []partitions.Record) (taken int, err error) {
	p := m.partitionOf(a)
	if p == nil {
		return 0, errEnded
	}
	ctx, release := endingWith(ctx, p.accepting)
	defer release()
	stored := make(chan struct{})
	acks := &ackCounter{acknowledge: func() { close(stored) }}
	allApplied := acks.expect()
	for i, record := range records {
		if err := p.receive(ctx, record, acks); err != nil {
			return i, err
		}
	}
	allApplied()
	select {
	case <-stored:
		p.receiver.Load().stored.Store(records[len(records)-1].Offset + 1)
		return len(records), nil
	case <-ctx.Done():
		return len(records), ctx.Err()
	}
}

var errEnded = fmt.Errorf("%w: the assignment has ended", partitions.ErrFenced)

func (p *partition) receive(ctx context.Context, record partitions.Record, acks *ackCounter) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.driver == nil {
		return errEnded
	}
	reader := p.receiver.Load().reader
	if err := reader.Decode(record.Value); err != nil {
		return fmt.Errorf("the record at offset %d cannot be read: %w", record.Offset, err)
	}
	at := &p.progress.position
	if at.log != record.Log { // What was applied in part is another record.
		at.applied = nil
	}
	feed := func(e *engine.Engine, apply func(*engine.Event)) driver.Note {
		stoppedAfter := reader.Feed(e, int(at.applied.count(record.Offset)), apply)
		*at = position{from: record.Offset + 1, log: record.Log}
		if stoppedAfter > 0 {
			at.from, at.applied = record.Offset, offsetCounts{{record.Offset, record.Offset + 1, int64(stoppedAfter)}}
		}
		return at.note()
	}
	for {
		_, err := p.driver.ApplyFrom(ctx, driver.SourceBatch{Feed: feed, StandIn: repartition.StandIn}, acks.expect())
		if err != nil || at.from > record.Offset {
			return err
		}
	}
}

// trim keeps the repartition topic short. It has no retention by time, which could delete unread events.
func (m *repartitionMode) trim(ctx context.Context) {
	complain := rate.Sometimes{Interval: time.Minute}
	for sleep(ctx, trimEvery) {
		before := map[int32]int64{}
		for _, p := range m.partitions() {
			if r := p.receiver.Load(); r != nil {
				before[p.ID().Partition] = r.stored.Swap(0)
			}
		}
		maps.DeleteFunc(before, func(_ int32, offset int64) bool { return offset == 0 })
		if len(before) == 0 {
			continue
		}
		exchange, _ := m.shared()
		if err := exchange.Trim(ctx, before); err != nil && ctx.Err() == nil {
			complain.Do(func() { m.log.Warnf("Cannot trim the repartition topic, which grows until that works: %v", err) })
		}
	}
}

// withoutSources hides the sources that another receiver shows.
type withoutSources struct{ engine.View }

func (withoutSources) Sources() iter.Seq[watermark.Source] {
	return func(func(watermark.Source) bool) {}
}

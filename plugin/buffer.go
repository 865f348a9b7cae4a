package plugin

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/partitions"
)

// readAhead is enough large messages to keep the other cores reading while one fires a window.
const readAhead = 12

// buffer mounts a component between the input and the pipeline, which it treats as one more output.
type buffer struct {
	component *component
	handoffs  chan handoff
	queue     *orderedQueue

	ending sync.Once
	// draining is cancelled by a hard stop. ended is closed when the component has closed.
	draining context.Context
	abort    context.CancelFunc
	ended    chan struct{}
	// unanswered counts the batches that the pipeline has taken, and neither confirmed nor refused.
	unanswered atomic.Int32
}

// handoff is a batch on its way to ReadBatch.
type handoff struct {
	batch  service.MessageBatch
	answer chan error
}

func newBuffer(name config.Component, parsed *service.ParsedConfig, res *service.Resources) (service.BatchBuffer, error) {
	b := &buffer{queue: newOrderedQueue(readAhead), handoffs: make(chan handoff), ended: make(chan struct{})}
	c, err := newComponent(name, parsed, res, config.Buffer, &emit.Output{Name: "the pipeline", Write: b.handOff})
	if err != nil {
		return nil, err
	}
	b.component = c
	if err := b.component.open(context.Background()); err != nil {
		return nil, err
	}
	b.draining, b.abort = context.WithCancel(context.Background())
	return b, nil
}

// WriteBatch reads large messages side by side, and applies all in order.
func (b *buffer) WriteBatch(ctx context.Context, batch service.MessageBatch, acknowledge service.AckFunc) error {
	extractor := b.component.driver.Extractor()
	if !extractor.CanReadAhead(batch) {
		b.queue.wait()
		return b.apply(ctx, batch, acknowledge)
	}
	return b.queue.add(ctx, func(awaitTurn func()) {
		defer extractor.ReadAhead(batch)()
		awaitTurn()
		if err := b.apply(b.draining, batch, acknowledge); err != nil {
			// If the input has stopped and misses this refusal, the batch stays unacknowledged, so it is not lost.
			_ = acknowledge(context.Background(), err)
		}
	})
}

func (b *buffer) apply(ctx context.Context, batch service.MessageBatch, acknowledge service.AckFunc) error {
	if !b.component.holdIfOpen() { // A hard stop can close the buffer while the input still writes.
		return fmt.Errorf("%s has closed: %w", b.component.name, partitions.ErrNotTaken)
	}
	defer b.component.lifecycle.RUnlock()
	_, err := b.component.driver.Apply(ctx, batch, func() {
		// If the input has stopped and misses this acknowledgement, it sends the batch again at the next start.
		_ = acknowledge(b.draining, nil)
	})
	return err
}

func (b *buffer) handOff(ctx context.Context, batch service.MessageBatch) error {
	answer := make(chan error, 1)
	select {
	case b.handoffs <- handoff{batch, answer}:
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-answer:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (b *buffer) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	select {
	case h := <-b.handoffs:
		b.unanswered.Add(1)
		return h.batch, func(_ context.Context, err error) error {
			b.unanswered.Add(-1)
			h.answer <- err
			return nil
		}, nil
	case <-b.ended:
		return nil, nil, service.ErrEndOfBuffer
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
}

// EndOfInput drains in the background, since ReadBatch must go on meanwhile.
func (b *buffer) EndOfInput() {
	b.ending.Do(func() {
		go func() {
			defer close(b.ended)
			b.queue.wait()
			b.component.closeIfOpen(b.draining, b.component.config.FlushOnShutdown)
			if b.unanswered.Load() > 0 && b.draining.Err() == nil && b.component.place.Stream == "" {
				running.giveUp()
			}
		}()
	})
}

// Close comes after the drain, unless the stop is a hard one.
func (b *buffer) Close(context.Context) error {
	b.abort()
	b.EndOfInput()
	<-b.ended
	return nil
}

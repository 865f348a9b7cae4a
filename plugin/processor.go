package plugin

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
)

// processor mounts a component among processors. Each worker calls Close after its own
// last message, so another worker's message may come later. That opens the component again.
type processor struct {
	component *component

	// firstWorker is the Done channel of the first context seen. Each worker has its own.
	firstWorker  atomic.Pointer[<-chan struct{}]
	warnOfWorker sync.Once
}

func newProcessor(name config.Component, parsed *service.ParsedConfig, res *service.Resources) (service.BatchProcessor, error) {
	c, err := newComponent(name, parsed, res, config.Processor, nil)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(c.place.Path, "processor_resources") {
		// Resources are built on first use, where an error only fails the message.
		err := fmt.Errorf("%s cannot be in processor_resources, where Benthos may build several and close one, after its outputs: move it to input.processors, or mount it as a buffer", name)
		running.refuse(err)
		return nil, err
	}
	if !c.config.HasOutput && !c.underTest() {
		c.log.Warnf("%s has no output, so results leave only when a message passes, their delivery is not confirmed, and windows open at shutdown are lost. Give it an output, or mount it as a buffer.", name)
	}
	if err := c.open(context.Background()); err != nil {
		return nil, err
	}
	return &processor{component: c}, nil
}

func (p *processor) ProcessBatch(ctx context.Context, batch service.MessageBatch) ([]service.MessageBatch, error) {
	p.noteWorker(ctx)
	if err := p.holdOpen(ctx); err != nil {
		return nil, err
	}
	defer p.component.lifecycle.RUnlock()
	passed, err := p.apply(ctx, batch)
	if len(passed) == 0 {
		return nil, err
	}
	return []service.MessageBatch{passed}, nil
}

// apply returns when the batch is safe, since Benthos acknowledges it then.
func (p *processor) apply(ctx context.Context, batch service.MessageBatch) (service.MessageBatch, error) {
	if !p.component.config.HasState() {
		return p.component.driver.Apply(ctx, batch, func() {})
	}
	safe := make(chan struct{})
	passed, err := p.component.driver.Apply(ctx, batch, func() { close(safe) })
	if err != nil {
		return nil, err
	}
	select {
	case <-safe:
		return passed, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// holdOpen returns with the read lock held, unless ctx ends. It blocks rather
// than fails, as Benthos would pass on and acknowledge a failed message.
func (p *processor) holdOpen(ctx context.Context) error {
	for !p.component.holdIfOpen() {
		if err := p.component.openIfClosed(ctx); err != nil {
			p.component.log.Errorf("A message came after Close, and waits until %s can open again: %v", p.component.name, err)
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

func (p *processor) noteWorker(ctx context.Context) {
	if first := p.firstWorker.Load(); first == nil {
		p.firstWorker.CompareAndSwap(nil, new(ctx.Done()))
	} else if *first != ctx.Done() && !p.component.underTest() {
		p.warnOfWorker.Do(func() {
			p.component.log.Warnf("Several workers share this %s, so events reach it out of order and its results can differ between runs. Set pipeline.threads: 1, move it to input.processors, or mount it as a buffer.", p.component.name)
		})
	}
}

func (p *processor) Close(ctx context.Context) error {
	p.component.closeIfOpen(ctx, p.component.config.FlushOnShutdown)
	return nil
}

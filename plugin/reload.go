package plugin

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/time/rate"

	"example.com/tidemark/internal/host"
	"example.com/tidemark/internal/partitions"
)

// survivingReloads makes a constructor return a stand-in, and no error, when a reload fails.
// Benthos builds a stream's input first, and never closes it if a later constructor fails.
// That input would keep its port, or its partitions, from every later config.
func survivingReloads[T any](
	construct func(*service.ParsedConfig, *service.Resources) (T, error),
	standIn func(*refusal) T,
) func(*service.ParsedConfig, *service.Resources) (T, error) {
	return func(parsed *service.ParsedConfig, res *service.Resources) (T, error) {
		place := host.Locate(res)
		built, err := construct(parsed, res)
		if err == nil {
			startedPaths(res, place).Store(place.Path, true)
			return built, nil
		}
		if !isReload(res, place) {
			return built, err
		}
		r := &refusal{
			err:    fmt.Errorf("the new config was refused at %s: %w", place.Path, err),
			log:    res.Logger(),
			remind: rate.Sometimes{Interval: 10 * time.Second},
		}
		r.report()
		return standIn(r), nil
	}
}

type startedPathsKey struct{ stream string }

// startedPaths is the set of paths in a stream at which a component has started. It outlives a reload.
func startedPaths(res *service.Resources, place host.Place) *sync.Map {
	paths, _ := res.GetOrSetGeneric(startedPathsKey{place.Stream}, new(sync.Map))
	return paths.(*sync.Map)
}

// isReload is false for a first start, where an error ends the process or answers the request to the streams API.
func isReload(res *service.Resources, place host.Place) bool {
	if place.Path == "" || strings.HasPrefix(place.Path, "processor_resources") {
		return false
	}
	cli, paths := running.cli.Load(), startedPaths(res, place)
	if cli == nil { // Only an earlier start at this place tells, and a broker's copies share a place.
		_, started := paths.Load(place.Path)
		return started && !strings.HasPrefix(place.Path, "input.broker")
	}
	streamHasRun := false
	for range paths.Range {
		streamHasRun = true
	}
	return cli.Launched() && (cli.watcher.Load() || streamHasRun)
}

// refusal is why a stand-in takes no batches.
type refusal struct {
	err    error
	log    *service.Logger
	remind rate.Sometimes
}

func (r *refusal) report() {
	r.remind.Do(func() {
		r.log.Errorf("No event is taken until the config is mended or put back, as %v", r.err)
	})
}

// refusedBuffer hands each batch back to the input. Holding it would delay the next reload,
// since Benthos waits for an input's batches until it stops the stream by force.
type refusedBuffer struct {
	*refusal
	ended context.Context
	end   context.CancelFunc
}

func newRefusedBuffer(r *refusal) service.BatchBuffer {
	b := &refusedBuffer{refusal: r}
	b.ended, b.end = context.WithCancel(context.Background())
	return b
}

func (b *refusedBuffer) WriteBatch(ctx context.Context, _ service.MessageBatch, _ service.AckFunc) error {
	b.report()
	select {
	case <-time.After(100 * time.Millisecond): // Most inputs offer a refused batch again at once.
	case <-ctx.Done():
	}
	return fmt.Errorf("%w: %w", partitions.ErrNotTaken, b.err)
}

func (b *refusedBuffer) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	select {
	case <-b.ended.Done():
		return nil, nil, service.ErrEndOfBuffer
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
}

func (b *refusedBuffer) EndOfInput() { b.end() }

func (b *refusedBuffer) Close(context.Context) error { return nil }

// refusedProcessor holds its batch until Benthos stops the stream by force.
// A batch that failed sooner would be passed on and acknowledged.
type refusedProcessor struct{ *refusal }

func newRefusedProcessor(r *refusal) service.BatchProcessor { return refusedProcessor{r} }

func (p refusedProcessor) ProcessBatch(ctx context.Context, _ service.MessageBatch) ([]service.MessageBatch, error) {
	for tick := time.Tick(time.Second); ; {
		p.report()
		select {
		case <-tick:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (refusedProcessor) Close(context.Context) error { return nil }

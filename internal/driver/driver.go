package driver

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract"
	"example.com/tidemark/internal/store"
)

// Driver is safe for concurrent use, but Apply must not overlap Start or Stop.
type Driver struct {
	config    *config.Config
	extractor *extract.Extractor
	log       *service.Logger

	stopTimers func()

	mu     sync.Mutex
	engine *engine.Engine
	clock  idleClock
	mail   mailroom
	outbox *emit.Outbox
	// committer is nil without a store.
	committer *committer
	problems  problemLog
	// watcher is nil unless Follow was called, and run is the one being applied.
	watcher *watcher
	run     SourceBatch
	// earlier is the accounts of engines and outboxes that Start has replaced.
	earlier Report
}

// New makes a driver that has yet to be started.
func New(cfg *config.Config, extractor *extract.Extractor, log *service.Logger) *Driver {
	return &Driver{config: cfg, extractor: extractor, log: log, problems: problemLog{log: log, warned: new([engine.Rejected + 1]atomic.Bool)}}
}

// Start begins, or goes on after Stop. With a store it goes on from what that
// holds, and Stop closes the store. Letters of a kind with no route are
// returned by Apply, which a driver with a store cannot do.
func (d *Driver) Start(ctx context.Context, routes emit.Routes, stored store.Store) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	current := d.engine
	if current == nil || stored != nil {
		var err error
		if current, err = engine.New(d.config.Engine, stored != nil, d.addResult); err != nil {
			return err
		}
	}
	var committer *committer
	if stored != nil {
		committer = newCommitter(d, stored)
		if err := committer.restore(ctx, current); err != nil {
			return err
		}
	}

	if d.engine != nil {
		d.earlier = d.carriedOver(current)
	}
	d.engine, d.committer, d.outbox = current, committer, emit.New(routes, d.log)
	d.mail.open(d.config, routes)
	if committer != nil {
		committer.start()
		d.clock = idleClock{}
		d.watcher.restart()
	}
	d.clock.read(time.Now(), true)
	d.stopTimers = d.startTimers()
	return nil
}

// Apply books a batch, once there is room for what it may cause. It calls
// acknowledge when the batch is safe: before it returns, unless there is a
// store. After an error it has done nothing.
func (d *Driver) Apply(ctx context.Context, batch service.MessageBatch, acknowledge func()) (unrouted service.MessageBatch, err error) {
	return d.ApplyFrom(ctx, SourceBatch{Batch: batch}, acknowledge)
}

// ApplyFrom is Apply for a caller that knows where the batch is from.
func (d *Driver) ApplyFrom(ctx context.Context, run SourceBatch, acknowledge func()) (unrouted service.MessageBatch, err error) {
	waited, err := d.waitForRoom(ctx)
	if err != nil {
		return nil, err
	}
	d.mu.Lock()
	d.engine.SetClock(d.watcher.betweenTicks(d.clock.read(time.Now(), waited)))
	d.run = run
	d.applyAll(run.Batch)
	d.run = SourceBatch{}
	unrouted = d.mail.takeUnrouted()
	if d.committer != nil {
		d.committer.hold(run, acknowledge)
		d.mu.Unlock()
		return unrouted, nil
	}
	d.send()
	d.mu.Unlock()
	acknowledge()
	return unrouted, nil
}

func (d *Driver) waitForRoom(ctx context.Context) (waited bool, err error) {
	if d.committer != nil {
		if waited, err = d.committer.waitForRoom(ctx); err != nil {
			return waited, err
		}
	}
	waitedForOutput, err := d.outbox.WaitForRoom(ctx)
	return waited || waitedForOutput, err
}

// applyAll takes events and signals in their order.
func (d *Driver) applyAll(batch service.MessageBatch) {
	var shortCut extract.FastPath
	if d.run.Refusal == nil && d.run.Source == nil {
		shortCut = d.engine.ApplyPacked
	}
	first := 0
	for i, message := range batch {
		if IsSignal(message) {
			d.extractor.EachUntaken(batch[first:i], shortCut, d.applyEvents)
			d.applySignal(message)
			first = i + 1
		}
	}
	d.extractor.EachUntaken(batch[first:], shortCut, d.applyEvents)
}

func (d *Driver) applyEvents(message *service.Message, events []engine.Event) {
	for i := range events {
		if i%engine.PrefetchEvents == 0 {
			d.engine.Prefetch(events[i:min(i+engine.PrefetchEvents, len(events))])
		}
		event := &events[i]
		if d.run.Refusal != nil {
			event.Err = d.run.Refusal
		} else if d.run.Source != nil {
			event.Source = d.run.Source
		}
		d.applyEvent(message, event)
	}
}

func (d *Driver) applyEvent(message *service.Message, event *engine.Event) {
	if verdict := d.engine.Apply(event); verdict.Outcome == engine.Late || verdict.Outcome == engine.Rejected {
		d.mail.addEvent(message, event, verdict)
		d.problems.note(event, verdict, d.mail.routes)
	}
}

// addResult lets the output begin on a long firing before it has ended.
func (d *Driver) addResult(result *engine.Result) {
	const enoughBytes = 1 << 20
	if d.mail.addResult(result); d.mail.bytes >= enoughBytes && d.committer == nil {
		d.send()
	}
}

// send passes the new letters on: to the store if there is one, and else to the outbox.
func (d *Driver) send() {
	if d.committer != nil {
		if d.mail.hasLetters() || d.outbox.Status().HasDelivered {
			d.committer.wake()
		}
		return
	}
	letters := d.mail.takeLetters()
	d.outbox.Post(letters, 0)
	d.mail.recycle(letters)
	d.mail.outputIsBehind = d.mail.archive != nil && d.outbox.Status().Full
}

// Flush does what the signal does.
func (d *Driver) Flush() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.engine.Flush()
	d.send()
}

// Stop flushes if asked, and delivers and stores what it can, until ctx ends or
// nothing has moved for the drain timeout. Report.Unfinished tells what was left.
func (d *Driver) Stop(ctx context.Context, flush bool) {
	d.stopTimers()
	d.mu.Lock()
	if flush {
		d.engine.Flush()
	}
	d.send()
	d.mu.Unlock()

	committed := d.committer == nil || d.committer.drain(ctx)
	if committed {
		d.outbox.Drain(ctx, d.config.DrainTimeout)
	}
	d.outbox.Close()
	if d.committer != nil {
		if committed {
			d.committer.drain(ctx) // Deletes what was just delivered.
		}
		d.committer.close()
	}
}

// Inspect lends the engine to a function that only reads it. It must be quick: no event is booked meanwhile.
func (d *Driver) Inspect(look func(*engine.Engine)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	look(d.engine)
}

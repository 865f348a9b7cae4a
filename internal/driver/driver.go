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
	"example.com/tidemark/internal/observe/fileorder"
	"example.com/tidemark/internal/store"
)

// Driver is safe for concurrent use, but Apply must not overlap Start or Stop.
type Driver struct {
	config    *config.Config
	extractor *extract.Extractor
	log       *service.Logger

	stopTimers func()

	mu      sync.Mutex
	engine  *engine.Engine
	clock   idleClock
	routes  emit.Routes
	builder emit.Builder
	outbox  *emit.Outbox
	// unacknowledged holds the acknowledgement of each batch that was applied since the last release.
	unacknowledged []func()
	// committer is nil without a store.
	committer *committer
	problems  problemLog
	orders    fileorder.Tables
	// idleGate is nil unless Follow was called.
	idleGate *idleGate
	// applying is the batch that is being applied.
	applying SourceBatch
	progress progress
	pieces   pieces
	// paused is nil unless the rest of a batch waits for a firing to end.
	paused *pausedBatch
	// earlier is the accounts of engines and outboxes that Start has replaced.
	earlier Report
}

// New makes a driver that has yet to be started.
func New(cfg *config.Config, extractor *extract.Extractor, log *service.Logger) *Driver {
	return &Driver{
		config: cfg, extractor: extractor, log: log,
		problems: problemLog{log: log, hasLateOutput: cfg.HasLateOutput, tables: cfg.Engine.Tables, warned: new([engine.Rejected + 1]atomic.Bool)},
	}
}

// Start begins, or goes on after Stop. With a store it goes on from what that
// holds, and Stop closes the store. Messages of a kind with no route are
// returned by Apply, which a driver with a store cannot do.
func (d *Driver) Start(ctx context.Context, routes emit.Routes, stored store.Store) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	current := d.engine
	var committer *committer
	var err error
	if stored != nil {
		committer = newCommitter(d, stored)
		current, err = committer.restore(ctx)
	} else if current == nil {
		current, err = engine.New(d.config.Engine, false, d.addResult)
	}
	if err != nil {
		return err
	}

	if d.engine != nil {
		d.earlier = d.carriedOver(current)
	}
	d.engine, d.committer, d.outbox = current, committer, emit.New(routes, d.log)
	d.routes = routes
	d.builder.Open(d.config, routes)
	d.engine.OnFired(d.builder.EndFiring)
	if committer != nil {
		committer.start()
		d.paused = committer.paused
		d.clock = idleClock{}
		d.idleGate.restart()
	}
	d.clock.read(time.Now(), true)
	d.pieces = pieces{turn: make(chan struct{}, 1), due: make(chan struct{}, 1)}
	d.engine.CutIntoPieces(d.pieceIsFull)
	d.engine.Resume() // The last process may have ended between two pieces.
	d.passOn()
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
func (d *Driver) ApplyFrom(ctx context.Context, batch SourceBatch, acknowledge func()) (unrouted service.MessageBatch, err error) {
	waited, err := d.waitForRoom(ctx)
	if err != nil {
		return nil, err
	}
	if err := d.pieces.takeTurn(ctx); err != nil {
		return nil, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	wait := d.waitingOn(ctx)
	if err := d.catchUp(wait); err != nil {
		d.pieces.endTurn()
		d.passOn()
		return nil, err
	}
	d.engine.SetClock(d.idleGate.betweenTicks(d.clock.read(time.Now(), waited)))
	size, _ := d.applyBatch(batch, pausedBatch{}, wait) // If ctx ends, the rest of the batch is stored and applied later.
	d.pieces.endTurn()
	unrouted = d.builder.TakeUnrouted()
	d.unacknowledged = append(d.unacknowledged, acknowledge)
	if d.committer != nil {
		d.committer.noteFiles(batch.Batch)
		d.committer.hold(batch.Note, size)
	}
	d.passOn()
	return unrouted, nil
}

func (d *Driver) waitForRoom(ctx context.Context) (waited bool, err error) {
	if d.committer != nil {
		waited, err = d.committer.waitForRoom(ctx)
		if err != nil {
			return waited, err
		}
	}
	waitedForOutput, err := d.outbox.WaitForRoom(ctx)
	return waited || waitedForOutput, err
}

// applyAll takes events and signals in their order.
func (d *Driver) applyAll(batch service.MessageBatch) {
	var fastPath extract.FastPath
	if d.applying.Refusal == nil && d.applying.BeforeEvents == nil {
		fastPath = d.applyPacked
	}
	first := 0
	for i, message := range batch {
		if IsSignal(message) {
			d.extractor.EachUntaken(batch[first:i], fastPath, d.applyEvents)
			if d.admit() {
				d.applySignal(message)
			}
			first = i + 1
		}
	}
	d.extractor.EachUntaken(batch[first:], fastPath, d.applyEvents)
}

func (d *Driver) applyPacked(events *engine.Packed, from int) (next int) {
	if d.progress.skip > 0 || d.progress.err != nil {
		return from
	}
	events.Source = d.applying.Source
	next = d.engine.ApplyPacked(events, from)
	d.progress.done += next - from
	d.notePackedOrder(events, from, next)
	return next
}

func (d *Driver) applyEvents(message *service.Message, events []engine.Event) {
	if d.applying.BeforeEvents != nil {
		d.applying.BeforeEvents(message)
	}
	for i := range events {
		if i%engine.PrefetchEvents == 0 {
			d.engine.Prefetch(events[i:min(i+engine.PrefetchEvents, len(events))])
		}
		if !d.admit() {
			continue
		}
		event := &events[i]
		if d.applying.Refusal != nil {
			event.Err = d.applying.Refusal
		} else if d.applying.Source != nil {
			event.Source = d.applying.Source
		}
		d.applyEvent(message, event)
	}
	if warning := d.engine.TakeOffsetWarning(); warning != "" {
		d.log.Warn(warning)
	}
}

func (d *Driver) applyEvent(message *service.Message, event *engine.Event) {
	d.noteOrder(event)
	if verdict := d.engine.Apply(event); verdict.Outcome == engine.Late || verdict.Outcome == engine.Rejected {
		d.builder.AddEvent(message, event, verdict)
		d.problems.note(event, verdict, d.routes)
	}
}

func (d *Driver) applyReceived(event *engine.Event) {
	if verdict := d.engine.Apply(event); verdict.Outcome == engine.Late || verdict.Outcome == engine.Rejected {
		d.builder.AddEvent(d.applying.StandIn(event), event, verdict)
		d.problems.note(event, verdict, d.routes)
	}
}

// addResult lets the output begin on a long firing before it has ended.
func (d *Driver) addResult(result *engine.Result) {
	const enoughBytes = 1 << 20
	if result.Row != nil && result.Row.Err != nil {
		d.problems.noteFailedRow(result.Row, d.routes)
	}
	if d.builder.Bytes() >= enoughBytes && d.committer == nil {
		d.passOn()
	}
	d.builder.AddResult(result) // It stays in the builder, since it may be the last of its firing.
}

// Flush does what the signal does.
func (d *Driver) Flush() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.engine.Flush()
	d.passOn()
}

// Inspect lends a view of the engine. look must be quick, since no event is applied meanwhile.
func (d *Driver) Inspect(look func(engine.View)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	look(d.engine)
}

// Extractor is the one given to New, unless Start found the state of a query that needs more columns.
func (d *Driver) Extractor() *extract.Extractor { return d.extractor }

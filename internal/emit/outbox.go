package emit

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Output takes a batch, and returns once it is confirmed or refused.
type Output struct {
	// Name is for the log, such as late.output.
	Name  string
	Write func(context.Context, service.MessageBatch) error
	// Undeliverable, if set, takes the messages that this output never will.
	Undeliverable *Output
}

// Routes gives the output for each Kind. Kinds that share one stay in order.
type Routes [kinds]*Output

// load is an amount of messages.
type load struct{ messages, bytes int }

func (l load) exceeds(limit load) bool { return l.messages > limit.messages || l.bytes > limit.bytes }

// The outbox is full past either of these, and the input then waits.
var (
	maxQueued = load{messages: 10_000, bytes: 4 << 20}
	maxAside  = load{messages: 10_000, bytes: 64 << 20}
)

// Outbox is safe for concurrent use.
type Outbox struct {
	log     *service.Logger
	stop    context.CancelFunc
	stopped sync.WaitGroup

	// mu guards the writers too. Each lets go of it only to write or to wait.
	mu sync.Mutex
	// moved is signalled when messages come, go or are set aside.
	moved         *sync.Cond
	writers       [kinds]*outputWriter
	queued, aside load
	origins       origins
	// status has the counts that Status does not work out.
	status Status
	// changed holds the stored batches that are no longer as the store has them.
	changed     []*storedBatch
	confirmedAt time.Time
}

// New starts delivering. A kind with no route must not be posted.
func New(routes Routes, log *service.Logger) *Outbox {
	ctx, stop := context.WithCancel(context.Background())
	o := &Outbox{log: log, stop: stop, origins: origins{}}
	o.moved = sync.NewCond(&o.mu)
	for kind, output := range routes {
		if first := slices.Index(routes[:], output); first < kind {
			o.writers[kind] = o.writers[first]
		} else if output != nil {
			w := newOutputWriter(o, output)
			o.writers[kind] = w
			o.stopped.Go(func() { w.run(ctx) })
		}
	}
	return o
}

// Post queues messages in order.
func (o *Outbox) Post(batch Batch) {
	if len(batch.Messages) == 0 {
		return
	}
	var stored *storedBatch
	if batch.ID != 0 {
		stored = &storedBatch{id: batch.ID, kind: batch.Messages[0].Kind}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, message := range batch.Messages {
		message.stored = stored
		o.count(&message, 1)
		o.writers[message.Kind].add(&message)
	}
	o.moved.Broadcast()
}

// count adds a message to the outbox's sums, or with -1 takes it out.
func (o *Outbox) count(message *Message, sign int) {
	sum := &o.queued
	if message.countsAsAside {
		sum = &o.aside
	} else if message.stored != nil {
		message.stored.queued += sign
	}
	o.origins.count(message.bound, sign)
	sum.messages += sign
	sum.bytes += sign * message.Size
	o.status.Undelivered[message.Kind] += sign * message.Count
}

// countAsAside moves a message from one of the two limits to the other.
func (o *Outbox) countAsAside(message *Message, isAside bool) {
	o.count(message, -1)
	message.countsAsAside = isAside
	o.count(message, 1)
	o.moved.Broadcast()
}

// confirm forgets a message that an output has taken.
func (o *Outbox) confirm(messages ...Message) {
	for i := range messages {
		o.count(&messages[i], -1)
		o.origins.dropIfDelivered(messages[i].bound)
		o.markChanged(messages[i].stored)
	}
	o.confirmedAt, o.status.HasConfirmed = time.Now(), true
	o.moved.Broadcast()
}

// WaitForRoom blocks while the outbox is full, and reports whether it had to.
func (o *Outbox) WaitForRoom(ctx context.Context) (waited bool, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.full() {
		return false, nil
	}
	return true, o.waitUntil(ctx, func() bool { return !o.full() })
}

// Backlog is the size of what is queued, and whether the outbox is full. Unlike Status, it reads no clock.
func (o *Outbox) Backlog() (bytes int, isFull bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.queued.bytes + max(o.aside.bytes-maxAside.bytes, 0), o.full()
}

func (o *Outbox) full() bool { return o.queued.exceeds(maxQueued) || o.aside.exceeds(maxAside) }

// waitUntil is called with the lock held.
func (o *Outbox) waitUntil(ctx context.Context, done func() bool) error {
	defer context.AfterFunc(ctx, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.moved.Broadcast()
	})()
	for !done() {
		if err := ctx.Err(); err != nil {
			return err
		}
		o.moved.Wait()
	}
	return nil
}

// Status is the outbox at one moment.
type Status struct {
	// InFlight is those of the Undelivered that are in a write which has had no answer.
	Undelivered, InFlight Counts
	// Failures counts the writes that were refused, and Diverted the messages that an Undeliverable output took.
	Failures, Diverted int64
	// SetAside counts messages.
	SetAside int
	// AsideIsFull says that what is set aside makes the outbox Full.
	Full, AsideIsFull bool
	// ResultsStuck is how long the output of results has had some and confirmed none, and Stuck the longest of any output.
	ResultsStuck, Stuck time.Duration
	// HasConfirmed says that some output has taken a message.
	HasConfirmed bool
	// HasChanges says that TakeChanges has something to return.
	HasChanges bool
}

// Status is cheap.
func (o *Outbox) Status() Status {
	o.mu.Lock()
	defer o.mu.Unlock()
	status := o.status
	status.SetAside = o.aside.messages
	status.Full, status.AsideIsFull = o.full(), o.aside.exceeds(maxAside)
	status.HasChanges = slices.ContainsFunc(o.changed, (*storedBatch).isSettled)
	for _, w := range o.writers {
		status.Stuck = max(status.Stuck, w.stuckFor())
	}
	status.ResultsStuck = o.writers[Result].stuckFor()
	return status
}

// Drain waits until all is confirmed, ctx ends, or nothing has been confirmed for
// patience. Once all that is left is set aside, asidePatience applies instead.
// It reports whether the output has taken all but that.
func (o *Outbox) Drain(ctx context.Context, patience, asidePatience time.Duration) (drained bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.confirmedAt = time.Now()
	for o.queued.messages+o.aside.messages > 0 && ctx.Err() == nil {
		deadline := o.confirmedAt.Add(patience)
		if o.queued.messages == 0 {
			deadline = o.confirmedAt.Add(asidePatience)
		}
		if !time.Now().Before(deadline) {
			break
		}
		queued, aside := o.queued, o.aside
		round, cancel := context.WithDeadline(ctx, deadline)
		_ = o.waitUntil(round, func() bool { return o.queued != queued || o.aside != aside }) // The loop tells why it ended.
		cancel()
	}
	return o.queued.messages == 0
}

// Close stops delivering. Status still tells what was left.
func (o *Outbox) Close() {
	o.stop()
	o.stopped.Wait()
}

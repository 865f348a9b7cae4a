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
}

// Routes gives the output for each Kind. Kinds that share one stay in order.
type Routes [kinds]*Output

// The outbox is full past either of these, and the input then waits.
const (
	fullBytes    = 4 << 20
	fullMessages = 10_000
)

// Outbox is safe for concurrent use.
type Outbox struct {
	log     *service.Logger
	stop    context.CancelFunc
	stopped sync.WaitGroup

	mu sync.Mutex
	// moved is signalled when messages come or go.
	moved           *sync.Cond
	writers         [kinds]*outputWriter
	bytes, messages int
	undelivered     Counts
	delivered       []uint64
	failures        int64
	confirmedAt     time.Time
}

// New starts delivering. A kind with no route must not be posted.
func New(routes Routes, log *service.Logger) *Outbox {
	ctx, stop := context.WithCancel(context.Background())
	o := &Outbox{log: log, stop: stop}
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

// Post queues messages in order. A batch's ID comes back from TakeDelivered once they are confirmed.
// That is in order, or a restart could send an old revision after the latest.
func (o *Outbox) Post(batch Batch) {
	if len(batch.Messages) == 0 {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for i, message := range batch.Messages {
		if i == len(batch.Messages)-1 {
			message.endsBatch = batch.ID
		}
		w := o.writers[message.Kind]
		w.queue = append(w.queue, message)
		o.bytes += message.Size
		o.messages++
		o.undelivered[message.Kind] += message.Count
	}
	o.moved.Broadcast()
}

// confirm is called with the lock held.
func (o *Outbox) confirm(message *Message) {
	o.bytes -= message.Size
	o.messages--
	o.undelivered[message.Kind] -= message.Count
	if message.endsBatch != 0 {
		o.delivered = append(o.delivered, message.endsBatch)
	}
}

// TakeDelivered returns the IDs of the batches that were confirmed since its last call.
func (o *Outbox) TakeDelivered() []uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	delivered := o.delivered
	o.delivered = nil
	return delivered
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

func (o *Outbox) full() bool { return o.bytes > fullBytes || o.messages > fullMessages }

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
	Undelivered Counts
	// Failures counts the writes that were refused.
	Failures int64
	Full     bool
	// ResultsStuck is how long the output of results has had some and confirmed none.
	ResultsStuck time.Duration
	// HasDelivered says that TakeDelivered has something to return.
	HasDelivered bool
}

// Status is cheap.
func (o *Outbox) Status() Status {
	o.mu.Lock()
	defer o.mu.Unlock()
	status := Status{Undelivered: o.undelivered, Failures: o.failures, Full: o.full(), HasDelivered: len(o.delivered) > 0}
	if w := o.writers[Result]; w != nil && !w.waitingSince.IsZero() {
		status.ResultsStuck = time.Since(w.waitingSince)
	}
	return status
}

// Drain waits until all is confirmed, ctx ends, or nothing has been confirmed for patience.
func (o *Outbox) Drain(ctx context.Context, patience time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.confirmedAt = time.Now(); o.messages > 0 && ctx.Err() == nil && time.Since(o.confirmedAt) < patience; {
		round, cancel := context.WithDeadline(ctx, o.confirmedAt.Add(patience))
		_ = o.waitUntil(round, func() bool { return o.messages == 0 }) // The loop's condition tells why it ended.
		cancel()
	}
}

// Close stops delivering. Status still tells what was left.
func (o *Outbox) Close() {
	o.stop()
	o.stopped.Wait()
}

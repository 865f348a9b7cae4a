// Package emit holds messages until their outputs confirm them.
//
// Each output has one write in flight, which is retried until it is confirmed
// and never timed out, since the first copy would still be queued.
package emit

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Kind says what a message is. The values are stored.
type Kind uint8

// The kinds of message.
const (
	Result Kind = iota
	Late
	Rejected
	kinds
)

// String is the kind's name in metadata.
func (k Kind) String() string { return [...]string{"result", "late", "rejected"}[k] }

// Letter is one message to deliver.
type Letter struct {
	Kind    Kind
	Message *service.Message
	// Body, if set, gives the message's bytes. It is asked by Pack and before each write, and by nothing else.
	Body func() []byte
	// Key tells apart the results whose order matters.
	Key string
	// Size is roughly the memory that the message holds, and Count the results or events in it.
	Size, Count int

	// endsParcel is set on the last of the letters that were stored together.
	endsParcel uint64
}

// Output takes a batch, and returns once it is confirmed or refused.
type Output struct {
	// Name is for the log, such as late.output.
	Name  string
	Write func(context.Context, service.MessageBatch) error
}

// Routes gives the output for each Kind. Kinds that share one stay in order.
type Routes [kinds]*Output

// Counts is a number of results or events for each Kind.
type Counts [kinds]int

// Add adds other to c, kind by kind.
func (c *Counts) Add(other Counts) {
	for kind, count := range other {
		c[kind] += count
	}
}

// The outbox is full past either of these, and the input then waits.
const (
	fullBytes   = 4 << 20
	fullLetters = 10_000
)

// Outbox is safe for concurrent use.
type Outbox struct {
	log     *service.Logger
	stop    context.CancelFunc
	stopped sync.WaitGroup

	mu sync.Mutex
	// moved is signalled when letters come or go.
	moved          *sync.Cond
	couriers       [kinds]*courier
	bytes, letters int
	undelivered    Counts
	delivered      []uint64
	failures       int64
	confirmedAt    time.Time
}

// New starts delivering. A kind with no route must not be posted.
func New(routes Routes, log *service.Logger) *Outbox {
	ctx, stop := context.WithCancel(context.Background())
	o := &Outbox{log: log, stop: stop}
	o.moved = sync.NewCond(&o.mu)
	for kind, output := range routes {
		if first := slices.Index(routes[:], output); first < kind {
			o.couriers[kind] = o.couriers[first]
		} else if output != nil {
			c := &courier{outbox: o, output: output, limit: fullLetters}
			o.couriers[kind] = c
			o.stopped.Go(func() { c.run(ctx) })
		}
	}
	return o
}

// Post queues letters in order. Unless it is zero, parcelID names letters of one
// kind. It comes back from TakeDelivered once they are confirmed. That is in
// order, so a restart never ends on an old revision.
func (o *Outbox) Post(letters []Letter, parcelID uint64) {
	if len(letters) == 0 {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for i, letter := range letters {
		if i == len(letters)-1 {
			letter.endsParcel = parcelID
		}
		c := o.couriers[letter.Kind]
		c.queue = append(c.queue, letter)
		o.bytes += letter.Size
		o.letters++
		o.undelivered[letter.Kind] += letter.Count
	}
	o.moved.Broadcast()
}

// confirm is called with the lock held.
func (o *Outbox) confirm(letter *Letter) {
	o.bytes -= letter.Size
	o.letters--
	o.undelivered[letter.Kind] -= letter.Count
	if letter.endsParcel != 0 {
		o.delivered = append(o.delivered, letter.endsParcel)
	}
}

// TakeDelivered returns the parcels that were confirmed since its last call.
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

func (o *Outbox) full() bool { return o.bytes > fullBytes || o.letters > fullLetters }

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
	if c := o.couriers[Result]; c != nil && !c.waitingSince.IsZero() {
		status.ResultsStuck = time.Since(c.waitingSince)
	}
	return status
}

// Drain waits until all is confirmed, ctx ends, or nothing has been confirmed for patience.
func (o *Outbox) Drain(ctx context.Context, patience time.Duration) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.confirmedAt = time.Now(); o.letters > 0 && ctx.Err() == nil && time.Since(o.confirmedAt) < patience; {
		round, cancel := context.WithDeadline(ctx, o.confirmedAt.Add(patience))
		_ = o.waitUntil(round, func() bool { return o.letters == 0 }) // The loop's condition tells why it ended.
		cancel()
	}
}

// Close stops delivering. Status still tells what was left.
func (o *Outbox) Close() {
	o.stop()
	o.stopped.Wait()
}

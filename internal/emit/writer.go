package emit

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/time/rate"

	"example.com/tidemark/internal/emit/permanent"
	"example.com/tidemark/internal/observe/printable"
	"example.com/tidemark/internal/retry"
)

// slowOutput is how long an output must keep us waiting, without a failure,
// before a write may hold several results of one key.
const slowOutput = 500 * time.Millisecond

// outputWriter delivers to one output. Its methods are called with the outbox's lock held.
//
// Many outputs go on with a batch after one of its messages has failed, so a
// write holds only one result of each key, and a retry cannot reorder them. That
// would starve an output that batches by period. One that is slow, and has
// never failed just a part of a batch, is therefore given all that is waiting.
type outputWriter struct {
	outbox *Outbox
	output *Output

	// While the writer has let go of the lock, queue is only appended to.
	queue []Message
	aside asideQueues
	// lastTaken is the latest message that the output confirmed. It has no payload before the first.
	lastTaken    Message
	waitingSince time.Time

	// limit halves with each failure, until a write gets through or holds one message.
	limit       int
	backOff     backoff.BackOff
	behindSince time.Time
	// isFlaky marks an output that has taken a message just after refusing it.
	failedInPart, isFlaky bool
	// keepsBounds is set for a write that relies on its order to keep the promise of bound.go.
	keepsBounds bool
	// isReordered lasts from when a message is set aside until nothing waits.
	isReordered bool
	// failing is set by a refused write, and cleared when no message waits any more.
	failing                      bool
	logFailure, logUndeliverable rate.Sometimes
}

func newOutputWriter(outbox *Outbox, output *Output) *outputWriter {
	return &outputWriter{
		outbox: outbox, output: output, aside: newAsideQueues(), limit: maxQueued.messages, backOff: retry.NewBackOff(),
		logFailure: rate.Sometimes{Interval: retry.LogEvery}, logUndeliverable: rate.Sometimes{Interval: retry.LogEvery},
	}
}

// add queues a message that the outbox has counted.
func (w *outputWriter) add(message *Message) {
	if !w.tryHoldingBack(message) {
		w.queue = append(w.queue, *message)
	}
}

func (w *outputWriter) run(ctx context.Context) {
	w.outbox.mu.Lock()
	defer w.outbox.mu.Unlock()
	for ctx.Err() == nil {
		switch {
		case w.aside.isDue():
			w.retryAside(ctx)
		case len(w.queue) == 0:
			w.idle(ctx)
		case w.tryHoldingBackLines():
		default:
			w.deliverNext(ctx)
		}
	}
}

// idle waits for a message, or for the next retry of one that is set aside.
func (w *outputWriter) idle(ctx context.Context) {
	w.behindSince, w.waitingSince = time.Time{}, time.Time{}
	aside := len(w.aside.inTurn)
	w.isReordered = aside > 0
	if aside > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, w.aside.retryAt)
		defer cancel()
	} else if w.failing {
		w.failing, w.logFailure = false, rate.Sometimes{Interval: retry.LogEvery}
		w.outbox.log.Infof("%s has recovered, and all that waited is delivered.", w.output.Name)
	}
	_ = w.outbox.waitUntil(ctx, func() bool { return len(w.queue) > 0 || len(w.aside.inTurn) != aside }) // run tells why it ended.
}

func (w *outputWriter) deliverNext(ctx context.Context) {
	count := w.nextCount()
	err := w.write(ctx, w.queue[:count])
	w.keepsBounds = false
	if err == nil {
		w.confirm(0, count)
		w.limit = min(w.limit*2, maxQueued.messages)
		return
	}
	w.limit, w.behindSince = max(count/2, 1), time.Time{}
	if count == 1 {
		w.diagnoseFront(ctx, err)
	} else if !permanent.Is(err) {
		w.pause(ctx)
	}
}

// nextCount is how many messages from the front of the queue the next write holds.
func (w *outputWriter) nextCount() int {
	now := time.Now()
	if w.waitingSince.IsZero() {
		w.waitingSince = now
	}
	if w.behindSince.IsZero() {
		w.behindSince = now
	}
	messages := w.queue[:min(len(w.queue), w.limit)]
	if len(w.aside.byKey) > 0 {
		// A later archive may have lines to hold back, which happens only at the front.
		if archive := slices.IndexFunc(messages[1:], Message.mayBeArchive); archive >= 0 {
			messages = messages[:archive+1]
		}
	}
	if len(messages) == 1 {
		return 1
	}
	behind := now.Sub(w.behindSince)
	isSlow := !w.failedInPart && behind >= slowOutput
	if isSlow && len(w.outbox.origins) > 1 && !w.isReordered {
		w.keepsBounds = true // A write for each origin's highest bound would starve it too.
		return len(messages)
	}
	messages = messages[:w.outbox.origins.beforeRaise(messages, behind < exactBoundsFor && len(w.queue) <= exactBoundsQueued)]
	if isSlow {
		return len(messages)
	}
	return oneOfEachKey(messages)
}

// oneOfEachKey counts the messages before the first that repeats a key. An archive may hold any key of its origin.
func oneOfEachKey(messages []Message) int {
	keys, origins := map[string]bool{}, map[string]bool{}
	for i := range messages {
		switch message := &messages[i]; {
		case message.Kind != Result:
		case keys[message.Key], message.mayBeArchive() && origins[message.bound.origin]:
			return i
		default:
			keys[message.Key], origins[message.bound.origin] = !message.mayBeArchive(), true
		}
	}
	return len(messages)
}

// write takes an error as a refusal of every message. Benthos may say which failed,
// but calls a message fine that an output's processors merged into one that was not.
func (w *outputWriter) write(ctx context.Context, messages []Message) error {
	err := w.send(ctx, w.output, messages)
	var counted interface{ IndexedErrors() int }
	if errors.As(err, &counted) && counted.IndexedErrors() > 0 && counted.IndexedErrors() < len(messages) {
		w.failedInPart = true
	}
	if err != nil && ctx.Err() == nil && !permanent.Is(err) && !messages[0].undeliverable {
		w.failing = true
		w.logFailure.Do(func() {
			w.outbox.log.Errorf("%s refused a write, which is retried until it succeeds: %v", w.output.Name, err)
		})
	}
	return err
}

// send lets go of the lock while the output has the messages.
func (w *outputWriter) send(ctx context.Context, output *Output, messages []Message) error {
	o := w.outbox
	if err := ctx.Err(); err != nil {
		return err
	}
	batch, inFlight := make(service.MessageBatch, len(messages)), Counts{}
	for i := range messages {
		batch[i] = messages[i].Payload.Copy() // The output's processors may change it.
		w.restateBound(batch[i], messages[i].bound)
		inFlight[messages[i].Kind] += messages[i].Count
	}
	o.status.InFlight.Add(inFlight)

	o.mu.Unlock()
	for i := range messages {
		if body := messages[i].Body; body != nil {
			batch[i].SetBytes(body())
		}
	}
	stopReporting := retry.WhileWaiting(func(waited time.Duration) {
		o.log.Errorf("%s has neither confirmed nor refused a write for %s. It is waited for, and blocks the input once enough is queued.", output.Name, printable.Duration(waited))
	})
	err := output.Write(ctx, batch)
	stopReporting()
	o.mu.Lock()

	if err != nil && ctx.Err() != nil {
		return err // The write was abandoned and not withdrawn, so it stays in flight.
	}
	for kind, count := range inFlight {
		o.status.InFlight[kind] -= count
	}
	if err != nil {
		o.status.Failures++
	}
	return err
}

// confirm takes messages that the output has taken out of the queue.
func (w *outputWriter) confirm(from, to int) {
	w.outbox.confirm(w.queue[from:to]...)
	w.lastTaken, w.waitingSince = w.queue[to-1], time.Time{}
	w.backOff.Reset()
	w.remove(from, to)
}

// remove moves the messages before the gap, which are fewer than those after it.
func (w *outputWriter) remove(from, to int) {
	copy(w.queue[to-from:], w.queue[:from])
	clear(w.queue[:to-from])
	w.queue = w.queue[to-from:]
}

func (w *outputWriter) pause(ctx context.Context) {
	w.outbox.mu.Unlock()
	defer w.outbox.mu.Lock()
	select {
	case <-time.After(w.backOff.NextBackOff()):
	case <-ctx.Done():
	}
}

func (w *outputWriter) stuckFor() time.Duration {
	if w == nil || w.waitingSince.IsZero() {
		return 0
	}
	return time.Since(w.waitingSince)
}

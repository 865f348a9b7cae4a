package emit

import (
	"context"
	"errors"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"golang.org/x/time/rate"

	"example.com/tidemark/internal/retry"
)

// slowOutput is how long an output must keep us waiting, without a failure,
// before a write may hold several results of one key.
const slowOutput = 500 * time.Millisecond

// outputWriter delivers to one output.
//
// Many outputs go on with a batch after one of its messages has failed, so a
// write holds only one result of each key, and a retry cannot reorder them. That
// would starve an output that batches by period. One that is slow, and has
// never failed just a part of a batch, is therefore given all that is waiting.
type outputWriter struct {
	outbox *Outbox
	output *Output

	// These are guarded by the outbox's lock.
	queue        []Message
	waitingSince time.Time

	// limit halves with each failure, so that a write gets through an output that refuses some messages at random.
	limit        int
	behindSince  time.Time
	failedInPart bool
	// failing lasts from a refused write until the queue is empty.
	failing    bool
	logFailure rate.Sometimes
}

func newOutputWriter(outbox *Outbox, output *Output) *outputWriter {
	return &outputWriter{outbox: outbox, output: output, limit: fullMessages, logFailure: rate.Sometimes{Interval: retry.LogEvery}}
}

func (w *outputWriter) run(ctx context.Context) {
	pause := retry.NewBackOff()
	for {
		messages, err := w.next(ctx)
		if err != nil {
			return
		}
		err = w.write(ctx, messages)
		if err == nil {
			w.confirm(len(messages))
			pause.Reset()
			continue
		}
		if ctx.Err() == nil {
			w.fail(len(messages), err)
		}
		select {
		case <-time.After(pause.NextBackOff()):
		case <-ctx.Done():
			return
		}
	}
}

// next waits for messages, and returns those for one write. They stay in the queue.
func (w *outputWriter) next(ctx context.Context) ([]Message, error) {
	o := w.outbox
	o.mu.Lock()
	if len(w.queue) == 0 {
		w.behindSince = time.Time{}
		if err := o.waitUntil(ctx, func() bool { return len(w.queue) > 0 }); err != nil {
			o.mu.Unlock()
			return nil, err
		}
	}
	now := time.Now()
	if w.waitingSince.IsZero() {
		w.waitingSince = now
	}
	messages := w.queue[:min(len(w.queue), w.limit)]
	o.mu.Unlock()

	if w.behindSince.IsZero() {
		w.behindSince = now
	}
	if len(messages) == 1 || !w.failedInPart && now.Sub(w.behindSince) >= slowOutput {
		return messages, nil
	}
	keys := map[string]bool{}
	for i := range messages {
		if message := &messages[i]; message.Kind == Result {
			if keys[message.Key] {
				return messages[:i], nil
			}
			keys[message.Key] = true
		}
	}
	return messages, nil
}

// write takes an error as a refusal of every message. Benthos may say which failed,
// but calls a message fine that an output's processors merged into one that was not.
func (w *outputWriter) write(ctx context.Context, messages []Message) error {
	batch := make(service.MessageBatch, len(messages))
	for i := range messages {
		batch[i] = messages[i].Payload.Copy() // The output's processors may change it.
		if body := messages[i].Body; body != nil {
			batch[i].SetBytes(body())
		}
	}
	err := w.output.Write(ctx, batch)
	var counted interface{ IndexedErrors() int }
	if errors.As(err, &counted) && counted.IndexedErrors() > 0 && counted.IndexedErrors() < len(batch) {
		w.failedInPart = true
	}
	return err
}

// confirm takes the messages of a write off the front of the queue.
func (w *outputWriter) confirm(written int) {
	o := w.outbox
	o.mu.Lock()
	defer o.mu.Unlock()
	for i := range written {
		o.confirm(&w.queue[i])
	}
	clear(w.queue[:written])
	w.queue = w.queue[written:]
	o.confirmedAt, w.waitingSince = time.Now(), time.Time{}
	o.moved.Broadcast()

	w.limit = min(w.limit*2, fullMessages)
	if w.failing && len(w.queue) == 0 {
		w.failing, w.logFailure = false, rate.Sometimes{Interval: retry.LogEvery}
		o.log.Infof("%s has recovered, and all that waited is delivered.", w.output.Name)
	}
}

func (w *outputWriter) fail(written int, err error) {
	w.outbox.mu.Lock()
	w.outbox.failures++
	w.outbox.mu.Unlock()
	w.limit, w.behindSince = max(written/2, 1), time.Time{}
	w.failing = true
	w.logFailure.Do(func() {
		w.outbox.log.Errorf("%s refused a write, which is retried until it succeeds: %v", w.output.Name, err)
	})
}

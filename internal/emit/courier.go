package emit

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/redpanda-data/benthos/v4/public/service"
)

const (
	// slowOutput is how long an output must keep us waiting, without a failure,
	// before a write may hold several results of one key.
	slowOutput = 500 * time.Millisecond
	// complainEvery spaces out the log lines about one failing output.
	complainEvery = 10 * time.Second
)

// courier delivers to one output.
//
// Many outputs go on with a batch after one of its messages has failed, so a
// write holds only one result of each key, and a retry cannot reorder them. That
// would starve an output that batches by period. One that is slow, and has
// never failed just a part of a batch, is therefore given all that is waiting.
type courier struct {
	outbox *Outbox
	output *Output

	// These are guarded by the outbox's lock.
	queue        []Letter
	waitingSince time.Time

	// limit halves with each failure, so that a write gets through an output that refuses some messages at random.
	limit        int
	behindSince  time.Time
	failedInPart bool
	complainedAt time.Time
}

func (c *courier) run(ctx context.Context) {
	retry := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(20*time.Millisecond), backoff.WithMaxInterval(2*time.Second), backoff.WithMaxElapsedTime(0))
	for {
		letters, err := c.next(ctx)
		if err != nil {
			return
		}
		if err = c.write(ctx, letters); err == nil {
			c.confirm(len(letters))
			retry.Reset()
			continue
		}
		if ctx.Err() == nil {
			c.fail(len(letters), err)
		}
		select {
		case <-time.After(retry.NextBackOff()):
		case <-ctx.Done():
			return
		}
	}
}

// next waits for letters, and returns those for one write. They stay in the queue.
func (c *courier) next(ctx context.Context) ([]Letter, error) {
	o := c.outbox
	o.mu.Lock()
	if len(c.queue) == 0 {
		c.behindSince = time.Time{}
		if err := o.waitUntil(ctx, func() bool { return len(c.queue) > 0 }); err != nil {
			o.mu.Unlock()
			return nil, err
		}
	}
	now := time.Now()
	if c.waitingSince.IsZero() {
		c.waitingSince = now
	}
	letters := c.queue[:min(len(c.queue), c.limit)]
	o.mu.Unlock()

	if c.behindSince.IsZero() {
		c.behindSince = now
	}
	if len(letters) == 1 || !c.failedInPart && now.Sub(c.behindSince) >= slowOutput {
		return letters, nil
	}
	keys := map[string]bool{}
	for i := range letters {
		if letter := &letters[i]; letter.Kind == Result {
			if keys[letter.Key] {
				return letters[:i], nil
			}
			keys[letter.Key] = true
		}
	}
	return letters, nil
}

// write takes an error as a refusal of every letter. Benthos may say which failed,
// but calls a message fine that an output's processors merged into one that was not.
func (c *courier) write(ctx context.Context, letters []Letter) error {
	batch := make(service.MessageBatch, len(letters))
	for i := range letters {
		batch[i] = letters[i].Message.Copy() // The output's processors may change it.
		if body := letters[i].Body; body != nil {
			batch[i].SetBytes(body())
		}
	}
	err := c.output.Write(ctx, batch)
	var counted interface{ IndexedErrors() int }
	if errors.As(err, &counted) && counted.IndexedErrors() > 0 && counted.IndexedErrors() < len(batch) {
		c.failedInPart = true
	}
	return err
}

// confirm takes the letters of a write off the front of the queue.
func (c *courier) confirm(written int) {
	o := c.outbox
	o.mu.Lock()
	defer o.mu.Unlock()
	for i := range written {
		o.confirm(&c.queue[i])
	}
	clear(c.queue[:written])
	c.queue = c.queue[written:]
	o.confirmedAt, c.waitingSince = time.Now(), time.Time{}
	o.moved.Broadcast()

	c.limit = min(c.limit*2, fullLetters)
	if !c.complainedAt.IsZero() && len(c.queue) == 0 {
		c.complainedAt = time.Time{}
		o.log.Infof("%s has recovered, and all that waited is delivered.", c.output.Name)
	}
}

func (c *courier) fail(written int, err error) {
	c.outbox.mu.Lock()
	c.outbox.failures++
	c.outbox.mu.Unlock()
	c.limit, c.behindSince = max(written/2, 1), time.Time{}
	if time.Since(c.complainedAt) >= complainEvery {
		c.complainedAt = time.Now()
		c.outbox.log.Errorf("%s refused a write, which is retried until it succeeds: %v", c.output.Name, err)
	}
}

package outbox

import (
	"context"
	"errors"
	"slices"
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

	// limit halves with each failure, so that an output that cannot say which message failed still gets through.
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
		confirmed, err := c.write(ctx, letters)
		if err != nil && ctx.Err() != nil {
			return
		}
		c.settle(letters, confirmed, err)
		if err == nil || slices.Contains(confirmed, true) {
			retry.Reset()
		}
		if err != nil {
			c.complain(err)
			select {
			case <-time.After(retry.NextBackOff()):
			case <-ctx.Done():
				return
			}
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

// write returns, after an error, which of the letters got through all the same.
func (c *courier) write(ctx context.Context, letters []Letter) (confirmed []bool, err error) {
	batch := make(service.MessageBatch, len(letters))
	for i := range letters {
		batch[i] = letters[i].Message.Copy() // The output's processors may change it.
	}
	indexer := batch.Index()
	if err = c.output.Write(ctx, batch); err == nil {
		return nil, nil
	}

	var counted interface{ IndexedErrors() int }
	if errors.As(err, &counted) && counted.IndexedErrors() > 0 && counted.IndexedErrors() < len(batch) {
		c.failedInPart = true
	}
	// A message that the error does not mention may have been merged into one that failed.
	confirmed, failed := make([]bool, len(letters)), make([]bool, len(letters))
	var indexed *service.BatchError
	if errors.As(err, &indexed) {
		indexed.WalkMessagesIndexedBy(indexer, func(i int, _ *service.Message, err error) bool {
			if i >= 0 && i < len(letters) {
				failed[i] = failed[i] || err != nil
				confirmed[i] = !failed[i]
			}
			return true
		})
	}
	if !slices.Contains(failed, true) {
		clear(confirmed)
	}
	// What followed a failed result of the same key goes again, so that the last to arrive is the latest.
	behind := map[string]bool{}
	for i := range letters {
		if letter := &letters[i]; letter.Kind == Result {
			behind[letter.Key] = behind[letter.Key] || !confirmed[i]
			confirmed[i] = !behind[letter.Key]
		}
	}
	return confirmed, err
}

// settle takes the confirmed letters off the front of the queue.
func (c *courier) settle(letters []Letter, confirmed []bool, err error) {
	o := c.outbox
	o.mu.Lock()
	defer o.mu.Unlock()
	kept := len(letters)
	for i := len(letters) - 1; i >= 0; i-- {
		if err == nil || confirmed[i] {
			o.confirm(&c.queue[i])
		} else {
			kept--
			c.queue[kept] = c.queue[i]
		}
	}
	clear(c.queue[:kept])
	c.queue = c.queue[kept:]
	if kept > 0 {
		o.confirmedAt, c.waitingSince = time.Now(), time.Time{}
		o.moved.Broadcast()
	}

	if err != nil {
		o.failures++
		c.limit, c.behindSince = max(len(letters)/2, 1), time.Time{}
		return
	}
	c.limit = min(c.limit*2, fullLetters)
	if !c.complainedAt.IsZero() && len(c.queue) == 0 {
		c.complainedAt = time.Time{}
		o.log.Infof("%s has recovered, and all that waited is delivered.", c.output.Name)
	}
}

func (c *courier) complain(err error) {
	if time.Since(c.complainedAt) >= complainEvery {
		c.complainedAt = time.Now()
		c.outbox.log.Errorf("%s refused a write, which is retried until it succeeds: %v", c.output.Name, err)
	}
}

// Package retry holds the one backoff for whatever is tried until it succeeds.
package retry

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// LogEvery spaces out the log lines about one failure that lasts.
const LogEvery = 10 * time.Second

// NewBackOff grows from 20 ms to about 2 s, with jitter, and never gives up.
func NewBackOff() backoff.BackOff {
	return backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(20*time.Millisecond), backoff.WithMaxInterval(2*time.Second), backoff.WithMaxElapsedTime(0))
}

// Do calls try until it succeeds, returns a [backoff.Permanent] error, or ctx
// ends. It gives each failure that will be retried to onFailure.
func Do(ctx context.Context, try func() error, onFailure func(error)) error {
	return backoff.RetryNotify(try, backoff.WithContext(NewBackOff(), ctx), func(err error, _ time.Duration) { onFailure(err) })
}

// WhileWaiting calls report every LogEvery until stop is called, for a call that may hang without an error.
func WhileWaiting(report func(waited time.Duration)) (stop func()) {
	done := make(chan struct{})
	// The goroutine starts only after the first interval, since nearly every call is over by then.
	timer := time.AfterFunc(LogEvery, func() {
		for waited := LogEvery; ; waited += LogEvery {
			report(waited)
			select {
			case <-time.After(LogEvery):
			case <-done:
				return
			}
		}
	})
	return func() {
		timer.Stop()
		close(done)
	}
}

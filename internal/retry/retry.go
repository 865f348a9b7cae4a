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

package plugin

import (
	"context"
	"sync/atomic"
)

// orderedQueue runs jobs that begin side by side and end in the order that they were added.
type orderedQueue struct {
	slots chan struct{}
	// last is closed when the latest job has ended.
	last atomic.Pointer[chan struct{}]
}

func newOrderedQueue(capacity int) *orderedQueue {
	q := &orderedQueue{slots: make(chan struct{}, capacity)}
	q.last.Store(new(make(chan struct{})))
	close(*q.last.Load())
	return q
}

// add blocks while the queue is full. The job must call awaitTurn, which returns when the job before it has ended.
func (q *orderedQueue) add(ctx context.Context, job func(awaitTurn func())) error {
	select {
	case q.slots <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	ended := make(chan struct{})
	previous := *q.last.Swap(&ended)
	go func() {
		job(func() { <-previous })
		<-q.slots
		close(ended)
	}()
	return nil
}

// wait returns when every job added so far has ended.
func (q *orderedQueue) wait() { <-*q.last.Load() }

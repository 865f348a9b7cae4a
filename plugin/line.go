package plugin

import (
	"context"
	"sync/atomic"
)

// line runs jobs that begin side by side and end in the order that they joined.
type line struct {
	places chan struct{}
	// last is closed when the latest job has ended.
	last atomic.Pointer[chan struct{}]
}

func newLine(length int) *line {
	l := &line{places: make(chan struct{}, length)}
	l.last.Store(new(make(chan struct{})))
	close(*l.last.Load())
	return l
}

// join blocks while the line is full. The job must call awaitTurn.
func (l *line) join(ctx context.Context, job func(awaitTurn func())) error {
	select {
	case l.places <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	ended := make(chan struct{})
	previous := *l.last.Swap(&ended)
	go func() {
		job(func() { <-previous })
		<-l.places
		close(ended)
	}()
	return nil
}

func (l *line) wait() { <-*l.last.Load() }

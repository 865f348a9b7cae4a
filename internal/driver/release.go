package driver

import (
	"context"

	"example.com/tidemark/internal/emit"
)

// commitStep makes the engine's changes and these messages durable, and returns the
// messages as they were stored. It is called with the driver's lock held, and may
// let go of it once it has taken the changes.
type commitStep func(context.Context, []emit.Message) ([]emit.Batch, error)

// commitNothing is the commitStep of a driver without a store.
func commitNothing(_ context.Context, messages []emit.Message) ([]emit.Batch, error) {
	return []emit.Batch{{Messages: messages}}, nil
}

// release takes all that has been applied through the other three steps.
// The driver's lock is held, but not while a batch is acknowledged.
func (d *Driver) release(ctx context.Context, commit commitStep) error {
	messages, acknowledgements := d.builder.Take(), d.unacknowledged
	d.unacknowledged, d.pieces.start = nil, 0

	batches, err := commit(ctx, messages)
	if err != nil {
		return err
	}

	for _, batch := range batches {
		d.outbox.Post(batch)
	}
	d.builder.Recycle(messages)

	if len(acknowledgements) > 0 {
		d.mu.Unlock() // An acknowledgement runs the input's code, which may be waiting for this lock.
		defer d.mu.Lock()
		for _, acknowledge := range acknowledgements {
			acknowledge()
		}
	}
	return nil
}

// passOn releases the new messages at once, or with a store has the committer do so. The driver's lock is held.
func (d *Driver) passOn() {
	if d.isBehind() {
		notify(d.pieces.due)
	}
	if d.committer == nil {
		_ = d.release(context.Background(), commitNothing) // That step cannot fail.
		queued, isFull := d.outbox.Backlog()
		d.builder.OutputIsBehind, d.pieces.farBehind = isFull, queued > farBehindBytes
	} else if !d.builder.IsEmpty() || d.outbox.Status().HasChanges {
		d.committer.wake()
	}
}

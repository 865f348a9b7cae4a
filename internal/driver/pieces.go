package driver

import (
	"context"
	"errors"
)

// One event can make millions of results due, which would all wait in memory for their
// commit or their output. So the engine stops a long firing after each piece, and the
// driver releases that piece, waits for room and resumes. No event is applied in between.
const (
	// pieceBytes is what one batch may give before it is cut for a commit.
	pieceBytes = 2 << 20
	// farBehindBytes in the outbox cut a firing where there is no store. It is large,
	// so that a quick output never makes the engine wait.
	farBehindBytes = 32 << 20
)

// pieces is how far the driver is with a firing. The driver's lock guards it.
type pieces struct {
	// start is the builder's size when the piece began.
	start int
	// farBehind is set while there is no store and the outbox holds too much.
	farBehind bool
	// turn holds a token while a batch is applied or a firing is finished. It is taken before the driver's lock.
	turn chan struct{}
	// due holds a token when the background may have a firing to finish.
	due chan struct{}
}

// waitFunc blocks until there is room for another piece. It is called without the driver's lock.
type waitFunc func() error

var errStalled = errors.New("nothing has moved in time")

func (d *Driver) pieceIsFull() bool {
	if d.committer == nil {
		return d.pieces.farBehind
	}
	return d.builder.Bytes()-d.pieces.start >= pieceBytes && d.progress.bytes <= maxPausedBatchBytes
}

// isBehind reports work that must be done before the next batch.
func (d *Driver) isBehind() bool { return d.engine.Busy() || d.paused != nil }

// catchUp finishes a firing that was cut, and the batch that it interrupted. The caller has the turn and the lock.
func (d *Driver) catchUp(wait waitFunc) error {
	if err := d.finishFiring(wait); err != nil {
		return err
	}
	if d.paused != nil {
		if err := d.resumeBatch(wait); err != nil {
			return err
		}
	}
	return d.finishFiring(wait)
}

func (d *Driver) finishFiring(wait waitFunc) error {
	for d.engine.Busy() {
		d.passOn()
		d.mu.Unlock()
		err := wait()
		d.mu.Lock()
		if err != nil {
			return err
		}
		d.pieces.farBehind = false
		d.engine.Resume()
	}
	return nil
}

// waitingOn gives a waitFunc that ends with ctx.
func (d *Driver) waitingOn(ctx context.Context) waitFunc {
	return func() error {
		if c := d.committer; c != nil {
			if _, err := c.waitUntil(ctx, func() bool { return c.failure == nil && !d.pieceIsFull() }); err != nil {
				return err
			}
		}
		_, err := d.outbox.WaitForRoom(ctx)
		return err
	}
}

func (p *pieces) takeTurn(ctx context.Context) error {
	select {
	case p.turn <- struct{}{}: // A free turn is taken even if ctx has ended, as free room is.
		return nil
	default:
	}
	select {
	case p.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (p *pieces) endTurn() { <-p.turn }

// catchUpInBackground finishes what no later batch comes to finish, until ctx ends.
func (d *Driver) catchUpInBackground(ctx context.Context) {
	for {
		select {
		case <-d.pieces.due:
		case <-ctx.Done():
			return
		}
		if d.pieces.takeTurn(ctx) != nil {
			return
		}
		d.mu.Lock()
		_ = d.catchUp(d.waitingOn(ctx)) // It fails only when ctx ends, and Stop then takes over.
		d.passOn()
		d.mu.Unlock()
		d.pieces.endTurn()
	}
}

func notify(token chan<- struct{}) {
	select {
	case token <- struct{}{}:
	default:
	}
}

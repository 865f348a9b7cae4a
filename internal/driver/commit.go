package driver

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/memory"
	"example.com/tidemark/internal/observe/printable"
	"example.com/tidemark/internal/retry"
	"example.com/tidemark/internal/store"
	"example.com/tidemark/internal/store/format"
)

// While batches keep coming, a commit waits for more of them, up to these
// limits. Most cells then open and close without ever being written.
const (
	maxLinger      = 200 * time.Millisecond
	lingerStep     = time.Millisecond
	maxHeldBytes   = 32 << 20
	maxHeldBatches = 10_000
	// A commit copies what it covers several times, so a process with little memory holds only this part of it.
	heldPartOfMemory = 32
	// storedBatchBytes bounds one stored value, and what a crash may deliver twice.
	storedBatchBytes = 4 << 20
)

// committer releases applied batches on a goroutine of its own, and is the commit step of that.
type committer struct {
	driver  *Driver
	store   store.Store
	woken   chan struct{}
	stop    context.CancelFunc
	stopped chan struct{}
	// mostHeldBytes is maxHeldBytes, or less in a small process.
	mostHeldBytes int

	// These are guarded by the driver's lock.
	heldBytes int
	// notes holds the latest value of each Note since the last commit, and our own entries of that kind. Nil deletes.
	notes map[string][]byte
	files fileHistory
	// moved is closed, and replaced, when a commit starts, fails or ends.
	moved chan struct{}
	// busySince is zero between commits.
	busySince time.Time
	// lastMessages is the start of the latest commit that had any.
	lastMessages time.Time
	// failure is why the commit under way has not yet succeeded.
	failure     error
	failures    int64
	latency     time.Duration
	commits     int64
	lastBatchID uint64

	// These are what restore found for the driver to go on with.
	restored []emit.Batch
	paused   *pausedBatch
	// newHeader is nil once the store has it.
	newHeader []byte
	changes   store.Batch
	packer    emit.Packer
}

func batchKey(id uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte(format.OutboxPrefix), id)
}

func newCommitter(d *Driver, s store.Store) *committer {
	return &committer{
		driver: d, store: s, notes: map[string][]byte{}, mostHeldBytes: int(min(maxHeldBytes, memory.Limit()/heldPartOfMemory)),
		files: fileHistory{dedupesByLine: dedupesByLine(d.config.Read.Offset, d.config.Read.Partition)},
		woken: make(chan struct{}, 1), stopped: make(chan struct{}), moved: make(chan struct{}),
	}
}

// start sends again what was stored and not confirmed, ahead of anything new.
func (c *committer) start() {
	for _, batch := range c.restored {
		c.driver.outbox.Post(batch)
	}
	c.restored = nil
	var ctx context.Context
	ctx, c.stop = context.WithCancel(context.Background())
	go func() {
		defer close(c.stopped)
		for {
			select {
			case <-c.woken:
				c.linger()
				if c.release(ctx) != nil {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}()
}

func (c *committer) wake() { notify(c.woken) }

// hold asks for a commit that covers a batch of some size. The driver's lock is held.
func (c *committer) hold(note Note, size int) {
	c.keepNote(note)
	c.heldBytes += size
	c.wake()
}

func (c *committer) keepNote(note Note) {
	if note.Key != "" {
		c.notes[note.Key] = note.Value
	}
}

func (c *committer) full() bool {
	return len(c.driver.unacknowledged) >= maxHeldBatches || c.heldBytes+c.driver.builder.Bytes() >= c.mostHeldBytes
}

func (c *committer) stalled() bool {
	return c.failure != nil || c.busyFor() > maxIdleStep
}

// busyFor is the age of the commit under way, and zero if there is none.
func (c *committer) busyFor() time.Duration {
	if c == nil || c.busySince.IsZero() {
		return 0
	}
	return time.Since(c.busySince)
}

// linger returns at once for an input that waits for each acknowledgement. Nor does it hold back the
// first messages after a pause, such as a window's results. That adds at most one commit in maxLinger.
func (c *committer) linger() {
	for start, seen := time.Now(), 1; time.Since(start) < maxLinger; time.Sleep(lingerStep) {
		c.driver.mu.Lock()
		held, full := len(c.driver.unacknowledged), c.full() || c.driver.engine.Busy()
		isUrgent := !c.driver.builder.IsEmpty() && time.Since(c.lastMessages) >= maxLinger
		c.driver.mu.Unlock()
		if held <= seen || full || isUrgent {
			return
		}
		seen = held
	}
}

// release fails only if ctx ends before the commit succeeds.
func (c *committer) release(ctx context.Context) error {
	d, started := c.driver, time.Now()
	d.mu.Lock()
	defer d.mu.Unlock()
	c.heldBytes, c.busySince = 0, started
	if !d.builder.IsEmpty() {
		c.lastMessages = started
	}
	c.announce()
	if err := d.release(ctx, c.commit); err != nil {
		return err
	}
	c.busySince, c.failure, c.latency = time.Time{}, nil, time.Since(started)
	c.commits++
	c.announce()
	return nil
}

// commit is the commitStep of a driver with a store.
func (c *committer) commit(ctx context.Context, messages []emit.Message) ([]emit.Batch, error) {
	d := c.driver
	c.changes.Reset()
	d.engine.Changes(c.changes.Put)
	for key, value := range c.notes {
		c.changes.Put([]byte(key), value)
	}
	clear(c.notes)
	d.mu.Unlock() // The next batches are applied while this one is written.
	defer d.mu.Lock()

	for _, batch := range d.outbox.TakeChanges() {
		c.put(batch)
	}
	batches := c.pack(messages)
	if c.changes.Len() == 0 {
		return nil, nil
	}
	return batches, c.write(ctx)
}

// pack keeps kinds apart, so that one stuck output keeps no other's messages in the store.
func (c *committer) pack(messages []emit.Message) (batches []emit.Batch) {
	slices.SortStableFunc(messages, func(a, b emit.Message) int { return cmp.Compare(a.Kind, b.Kind) })
	first, size := 0, 0
	for i := range messages {
		size += messages[i].Size
		if size >= storedBatchBytes || i == len(messages)-1 || messages[i+1].Kind != messages[i].Kind {
			c.lastBatchID++
			batch := emit.Batch{ID: c.lastBatchID, Messages: messages[first : i+1]}
			batches = append(batches, batch)
			c.put(batch)
			first, size = i+1, 0
		}
	}
	return batches
}

// put deletes a batch that has no messages left.
func (c *committer) put(batch emit.Batch) {
	var value []byte
	if len(batch.Messages) > 0 {
		value = c.packer.Pack(batch.Messages)
	}
	c.changes.Put(batchKey(batch.ID), value)
}

// write retries until the batch is stored. Refusing the input instead would
// rely on it to send the messages again, which some inputs do not.
func (c *committer) write(ctx context.Context) error {
	d := c.driver
	if c.newHeader != nil {
		c.changes.Put([]byte(format.HeaderKey), c.newHeader)
		c.newHeader = nil
	}
	failed, logFailure := false, rate.Sometimes{Interval: retry.LogEvery}
	attempt := func() error {
		defer retry.WhileWaiting(func(waited time.Duration) {
			d.log.Errorf("The state's store has not answered a write for %s. Nothing is emitted or acknowledged until it does.", printable.Duration(waited))
		})()
		return c.store.Commit(ctx, &c.changes)
	}
	err := retry.Do(ctx, attempt, func(err error) {
		failed = true
		d.mu.Lock()
		c.failure = err
		c.failures++
		c.announce()
		d.mu.Unlock()
		logFailure.Do(func() { d.log.Errorf("The state cannot be written, so the input is blocked until it can: %v", err) })
	})
	if err == nil && failed {
		d.log.Info("The state is written again, and the input goes on.")
	}
	return err
}

func (c *committer) announce() {
	close(c.moved)
	c.moved = make(chan struct{})
}

// waitUntil asks done with the driver's lock held, and reports whether it had to wait.
func (c *committer) waitUntil(ctx context.Context, done func() bool) (waited bool, err error) {
	for ; ; waited = true {
		c.driver.mu.Lock()
		finished, moved := done(), c.moved
		c.driver.mu.Unlock()
		if finished {
			return waited, nil
		}
		select {
		case <-moved:
		case <-ctx.Done():
			return true, ctx.Err()
		}
	}
}

func (c *committer) waitForRoom(ctx context.Context) (waited bool, err error) {
	return c.waitUntil(ctx, func() bool { return c.failure == nil && !c.full() })
}

// drain commits all that has been applied, and reports whether that succeeded in time.
func (c *committer) drain(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, c.driver.config.DrainTimeout)
	defer cancel()
	c.driver.mu.Lock()
	target := c.commits + 1
	if !c.busySince.IsZero() {
		target++ // The commit under way began too early.
	}
	c.driver.mu.Unlock()
	c.wake()
	_, err := c.waitUntil(ctx, func() bool { return c.commits >= target })
	return err == nil
}

func (c *committer) close() {
	c.stop()
	<-c.stopped
	if err := c.store.Close(); err != nil {
		c.driver.log.Errorf("Closing the state: %v", err)
	}
}

package driver

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v4"

	"example.com/tidemark/internal/emit"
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
	// parcelBytes bounds one stored value, and what a crash may deliver twice.
	parcelBytes = 4 << 20
)

// committer makes applied batches durable, then lets their letters and acknowledgements go.
type committer struct {
	driver  *Driver
	store   store.Store
	woken   chan struct{}
	stop    context.CancelFunc
	stopped chan struct{}

	// These are guarded by the driver's lock.
	held      []func()
	heldBytes int
	note      Note
	// moved is closed, and replaced, when a commit starts, fails or ends.
	moved chan struct{}
	// busySince is zero between commits.
	busySince time.Time
	// failure is why the commit under way has not yet succeeded.
	failure    error
	failures   int64
	latency    time.Duration
	commits    int64
	lastParcel uint64

	restored []parcel
	// newHeader is nil once the store has it.
	newHeader []byte
	batch     store.Batch
	packer    emit.Packer
}

type parcel struct {
	id      uint64
	letters []emit.Letter
}

func parcelKey(id uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte(format.OutboxPrefix), id)
}

func newCommitter(d *Driver, s store.Store) *committer {
	return &committer{driver: d, store: s, woken: make(chan struct{}, 1), stopped: make(chan struct{}), moved: make(chan struct{})}
}

// start sends again what was stored and not confirmed, ahead of anything new.
func (c *committer) start() {
	for _, p := range c.restored {
		c.driver.outbox.Post(p.letters, p.id)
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
				if !c.commit(ctx) {
					return
				}
			case <-ctx.Done():
				return
			}
		}
	}()
}

func (c *committer) wake() {
	select {
	case c.woken <- struct{}{}:
	default:
	}
}

// hold keeps a batch's acknowledgement for the next commit. The driver's lock is held.
func (c *committer) hold(run SourceBatch, acknowledge func()) {
	if run.Note.Key != "" {
		c.note = run.Note
	}
	c.held = append(c.held, acknowledge)
	for _, message := range run.Batch {
		c.heldBytes += sizeOf(message) + messageOverhead
	}
	c.wake()
}

func (c *committer) full() bool {
	return len(c.held) >= maxHeldBatches || c.heldBytes+c.driver.mail.bytes >= maxHeldBytes
}

func (c *committer) stalled() bool {
	return c.failure != nil || !c.busySince.IsZero() && time.Since(c.busySince) > hiccup
}

// linger returns at once for an input that waits for each acknowledgement.
func (c *committer) linger() {
	for start, seen := time.Now(), 1; time.Since(start) < maxLinger; time.Sleep(lingerStep) {
		c.driver.mu.Lock()
		held, full := len(c.held), c.full()
		c.driver.mu.Unlock()
		if held <= seen || full {
			return
		}
		seen = held
	}
}

// commit returns false if ctx ended before it succeeded.
func (c *committer) commit(ctx context.Context) bool {
	d, started := c.driver, time.Now()
	d.mu.Lock()
	acknowledgements, letters := c.held, d.mail.takeLetters()
	c.held, c.heldBytes, c.busySince = nil, 0, started
	c.batch.Reset()
	d.engine.Changes(c.batch.Put)
	if c.note.Key != "" {
		c.batch.Put([]byte(c.note.Key), c.note.Value)
		c.note = Note{}
	}
	delivered := d.outbox.TakeDelivered()
	c.announce()
	d.mu.Unlock()

	for _, id := range delivered {
		c.batch.Put(parcelKey(id), nil)
	}
	parcels := c.pack(letters)
	if c.batch.Len() > 0 && c.write(ctx) != nil {
		return false
	}
	for _, p := range parcels {
		d.outbox.Post(p.letters, p.id)
	}
	for _, acknowledge := range acknowledgements {
		acknowledge()
	}

	d.mu.Lock()
	defer d.mu.Unlock()
	c.busySince, c.failure, c.latency = time.Time{}, nil, time.Since(started)
	c.commits++
	c.announce()
	return true
}

// pack keeps kinds apart, so that one stuck output keeps no other's letters in the store.
func (c *committer) pack(letters []emit.Letter) (parcels []parcel) {
	slices.SortStableFunc(letters, func(a, b emit.Letter) int { return cmp.Compare(a.Kind, b.Kind) })
	first, size := 0, 0
	for i := range letters {
		if size += letters[i].Size; size >= parcelBytes || i == len(letters)-1 || letters[i+1].Kind != letters[i].Kind {
			c.lastParcel++
			parcels = append(parcels, parcel{c.lastParcel, letters[first : i+1]})
			c.batch.Put(parcelKey(c.lastParcel), c.packer.Pack(letters[first:i+1]))
			first, size = i+1, 0
		}
	}
	return parcels
}

// write retries until the batch is stored. Refusing the input instead would
// rely on it to send the messages again, which some inputs do not.
func (c *committer) write(ctx context.Context) error {
	d := c.driver
	if c.newHeader != nil {
		c.batch.Put([]byte(format.HeaderKey), c.newHeader)
		c.newHeader = nil
	}
	var complainedAt time.Time
	retry := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(50*time.Millisecond), backoff.WithMaxInterval(2*time.Second), backoff.WithMaxElapsedTime(0))
	err := backoff.RetryNotify(func() error { return c.store.Commit(ctx, &c.batch) }, backoff.WithContext(retry, ctx),
		func(err error, _ time.Duration) {
			d.mu.Lock()
			c.failure = err
			c.failures++
			c.announce()
			d.mu.Unlock()
			if time.Since(complainedAt) >= 10*time.Second {
				complainedAt = time.Now()
				d.log.Errorf("The state cannot be written, so the input is blocked until it can: %v", err)
			}
		})
	if err == nil && !complainedAt.IsZero() {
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

package kafka

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/retry"
)

// staleAfter is how long word that a partition is at its end stays good.
const staleAfter = 6 * quietInterval

// The range of batch sizes without checkpoint_limit.
const (
	usualBatch   = 1024
	largestBatch = 16384
)

// partitionReader is one assignment of one partition. It ends in three steps, each a
// context inside the next: it stops reading, it stops counting
// acknowledgements, and it stops owning the partition's state.
type partitionReader struct {
	id          partitions.ID
	member      *groupMember
	subscribers []partitions.Subscriber
	// receiver is set for a key partition, whose one subscriber it belongs to.
	receiver partitions.Receiver

	reading, counting, owning             context.Context
	stopReading, stopCounting, stopOwning context.CancelFunc
	done                                  chan struct{}
	wake                                  chan struct{} // a reason to withhold batches came or went

	// These belong to run.
	next                position // after the last chunk
	batcher             *batcher // nil without batching
	deliveries, rewinds uint32

	acked      atomic.Pointer[position] // every record before it is acknowledged
	groupStart atomic.Pointer[position]
	committed  atomic.Pointer[checkpoint] // what the group need not be told again

	mu       sync.Mutex
	status   partitions.Status
	statusAt time.Time
	pausedBy map[partitions.Listener]struct{}
	// changelogs are those that listeners opened, and inherited those that the group's offset named.
	changelogs map[string]*changelog
	inherited  string
	progress   map[string]int64
}

func newPartitionReader(m *groupMember, id partitions.ID, subscribers []partitions.Subscriber) *partitionReader {
	r := &partitionReader{
		id: id, member: m, subscribers: subscribers,
		done: make(chan struct{}), wake: make(chan struct{}, 1),
		pausedBy: map[partitions.Listener]struct{}{}, changelogs: map[string]*changelog{}, progress: map[string]int64{},
	}
	for _, s := range subscribers {
		if s.Repartition != nil && s.Repartition.Topic == id.Topic {
			r.subscribers, r.receiver = []partitions.Subscriber{s}, s.Repartition.Receiver
		}
	}
	r.owning, r.stopOwning = context.WithCancel(context.Background())
	r.counting, r.stopCounting = context.WithCancel(r.owning)
	r.reading, r.stopReading = context.WithCancel(r.counting)
	r.acked.Store(&noPosition)
	r.groupStart.Store(&noPosition)
	r.committed.Store(&noCheckpoint)
	return r
}

func (r *partitionReader) ID() partitions.ID { return r.id }

func (r *partitionReader) String() string { return r.id.String() }

func (r *partitionReader) Status() partitions.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	stale := r.status == partitions.AtEnd && time.Since(r.statusAt) > staleAfter
	if stale || r.member.incomplete.Load() || r.reading.Err() != nil {
		return partitions.Unknown
	}
	return r.status
}

func (r *partitionReader) setStatus(status partitions.Status, at time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status, r.statusAt = status, at
}

func (r *partitionReader) SetPaused(by partitions.Listener, paused bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, was := r.pausedBy[by]; was == paused {
		return
	}
	if paused {
		r.pausedBy[by] = struct{}{}
	} else {
		delete(r.pausedBy, by)
	}
	signal(r.wake)
}

func (r *partitionReader) PausedByOther(than partitions.Listener) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for by := range r.pausedBy {
		if by != than {
			return true
		}
	}
	return false
}

func (r *partitionReader) Ended() bool { return r.counting.Err() != nil }

func (r *partitionReader) Acknowledged() int64 { return r.acked.Load().offset }

func (r *partitionReader) GroupOffset() int64 { return r.groupStart.Load().offset }

func (r *partitionReader) withheld() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.pausedBy) > 0 || r.member.incomplete.Load()
}

func (r *partitionReader) Renew() {
	r.stopCounting()
	signal(r.member.renewals)
}

func (r *partitionReader) batchLimit() int {
	m := r.member
	if r.isOfKeyPartition() {
		return 0 // Each record holds many events, so the size of a fetch is the limit.
	}
	if m.config.batchLimit != 0 {
		return m.config.batchLimit
	}
	wanted := 0
	for _, s := range r.subscribers {
		wanted = max(wanted, s.InFlight)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return min(max(wanted/max(m.inputReaders(), 1), usualBatch), largestBatch)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (r *partitionReader) run() {
	defer close(r.done)
	if !r.isOfKeyPartition() && !r.retry("Cannot batch %v: %v", func() (err error) {
		r.batcher, err = newBatcher(r.member.config, r.member.res)
		return err
	}) {
		return
	}
	defer r.batcher.close()
	for c := r.open(); c != nil; {
		displaced := r.readFrom(c)
		c.close()
		if displaced == nil {
			return
		}
		c = r.reopen(displaced)
	}
}

// readFrom returns nil when the reader stops, and an error when the cursor can go no further.
func (r *partitionReader) readFrom(c *cursor) (displaced error) {
	for r.reading.Err() == nil {
		asked := time.Now()
		got, err := r.read(c)
		if len(got.records) > 0 {
			r.setStatus(partitions.Backlog, asked)
			if !r.deliver(got) {
				return nil
			}
		}
		r.advance(got.next)
		switch {
		case r.reading.Err() != nil:
		case errors.Is(err, errDisplaced):
			return err
		case err != nil:
			r.member.problems.errorf("Cannot read %v: %v", r, err)
			r.setStatus(partitions.Unknown, asked)
		case got.next.offset < got.end || c.client.BufferedFetchRecords() > 0:
			r.setStatus(partitions.Backlog, asked)
		default:
			r.setStatus(partitions.AtEnd, asked)
		}
	}
	return nil
}

func (r *partitionReader) read(c *cursor) (chunk, error) {
	fetch := func() (chunk, error) { return c.read(r.reading, r.batchLimit()) }
	if r.batcher == nil {
		return fetch()
	}
	return r.batcher.gather(r.next, fetch)
}

// advance never takes the group back, though a restored listener may have the reader read from earlier.
func (r *partitionReader) advance(next position) {
	r.next = next
	if group := r.groupStart.Load(); group.offset > next.offset {
		r.acked.Store(group)
	} else {
		r.acked.Store(&next)
	}
}

// deliver reports whether the chunk was acknowledged while that still counted.
func (r *partitionReader) deliver(c chunk) bool {
	if r.isOfKeyPartition() {
		return r.handToReceiver(c)
	}
	return r.retry("A batch of %v was refused and is sent again: %v", func() error {
		batch, err := r.batcher.process(r.reading, newBatch(r, c))
		if err != nil || len(batch) == 0 {
			return err
		}
		d := delivery{batch: batch, outcome: make(chan error, 1)}
		if err := r.send(d); err != nil {
			return err
		}
		var refusal error
		select {
		case refusal = <-d.outcome:
		case <-r.counting.Done():
		}
		// A listener discards, and acknowledges, what it gets after this.
		if err := r.counting.Err(); err != nil {
			return err
		}
		if refusal != nil && !r.member.config.replayNacks && !errors.Is(refusal, partitions.ErrNotTaken) {
			r.member.problems.errorf("Offsets %d to %d of %v were refused, and are dropped since auto_replay_nacks is false: %v",
				c.records[0].Offset, c.next.offset-1, r, refusal)
			return nil
		}
		return refusal
	})
}

func (r *partitionReader) send(d delivery) error {
	for r.reading.Err() == nil {
		deliveries := r.member.deliveries
		if r.withheld() {
			deliveries = nil
		}
		select {
		case deliveries <- d:
			return nil
		case <-r.wake:
		case <-r.reading.Done():
		}
	}
	return r.reading.Err()
}

// retry reports whether try succeeded before the reader stopped reading.
func (r *partitionReader) retry(complaint string, try func() error) bool {
	return nil == retry.Do(r.reading, try, func(err error) { r.member.problems.errorf(complaint, r, err) })
}

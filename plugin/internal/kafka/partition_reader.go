package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/retry"
	"example.com/tidemark/internal/store"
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

	reading, counting, owning             context.Context
	stopReading, stopCounting, stopOwning context.CancelFunc
	done                                  chan struct{}
	wake                                  chan struct{} // a reason to withhold batches came or went

	// These belong to run.
	next                int64 // the offset after the last chunk
	deliveries, rewinds uint32

	acked       atomic.Int64 // every record before this offset is acknowledged
	groupOffset atomic.Int64
	committed   atomic.Int64 // what the group need not be told again

	mu       sync.Mutex
	status   partitions.Status
	statusAt time.Time
	pausedBy map[partitions.Listener]struct{}
}

func newPartitionReader(m *groupMember, id partitions.ID, subscribers []partitions.Subscriber) *partitionReader {
	r := &partitionReader{
		id: id, member: m, subscribers: subscribers,
		done: make(chan struct{}), wake: make(chan struct{}, 1),
		pausedBy: map[partitions.Listener]struct{}{},
	}
	r.owning, r.stopOwning = context.WithCancel(context.Background())
	r.counting, r.stopCounting = context.WithCancel(r.owning)
	r.reading, r.stopReading = context.WithCancel(r.counting)
	r.acked.Store(partitions.NoOffset)
	r.committed.Store(partitions.NoOffset)
	r.groupOffset.Store(partitions.NoOffset)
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

func (r *partitionReader) Acknowledged() int64 { return r.acked.Load() }

func (r *partitionReader) GroupOffset() int64 { return r.groupOffset.Load() }

func (r *partitionReader) withheld() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.pausedBy) > 0 || r.member.incomplete.Load()
}

func (r *partitionReader) Renew() {
	r.stopCounting()
	signal(r.member.renewals)
}

func (r *partitionReader) OpenStore(ctx context.Context, topic string) (store.Store, error) {
	config := r.member.config
	if config.group == "" {
		return nil, errors.New("state.kafka needs a consumer_group on the input, to settle who owns a partition")
	}
	if len(config.topics) != 1 {
		return nil, fmt.Errorf("state.kafka needs an input with one topic, and this one has %d", len(config.topics))
	}
	log, err := openChangelog(ctx, changelogConfig{
		connection: config.connection, cluster: r.member.cluster,
		topic: topic, group: config.group, input: r.id,
		owning: r.owning, confirmOwner: r.member.confirmMembership,
	})
	if err != nil {
		return nil, fmt.Errorf("state.kafka.topic: %w", err)
	}
	return log, nil
}

func (r *partitionReader) batchLimit() int {
	m := r.member
	if m.config.batchLimit != 0 {
		return m.config.batchLimit
	}
	wanted := 0
	for _, s := range r.subscribers {
		wanted = max(wanted, s.InFlight)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return min(max(wanted/max(len(m.readers), 1), usualBatch), largestBatch)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (r *partitionReader) run() {
	defer close(r.done)
	c := r.open()
	if c == nil {
		return
	}
	defer c.close()
	for r.reading.Err() == nil {
		asked := time.Now()
		got, err := c.read(r.reading, r.batchLimit())
		if err != nil && r.reading.Err() == nil {
			r.member.problems.errorf("Cannot read %v: %v", r, err)
		}
		r.noticeRewind(got)
		if len(got.records) > 0 {
			r.setStatus(partitions.Backlog, asked)
			if !r.deliver(got) {
				return
			}
		}
		r.advance(got.next)
		switch {
		case err != nil:
			r.setStatus(partitions.Unknown, asked)
		case got.next < got.end || c.client.BufferedFetchRecords() > 0:
			r.setStatus(partitions.Backlog, asked)
		default:
			r.setStatus(partitions.AtEnd, asked)
		}
	}
}

// advance never takes the group back, though a restored listener may have the reader read from earlier.
func (r *partitionReader) advance(next int64) {
	r.next = next
	r.acked.Store(max(next, r.groupOffset.Load()))
}

func (r *partitionReader) noticeRewind(got chunk) {
	first := got.next
	if len(got.records) > 0 {
		first = got.records[0].Offset
	}
	if first >= r.next {
		return
	}
	r.member.log.Warnf("%v went back from offset %d to %d: its topic was made anew, or its log was cut. Records from there on count as new.", r, r.next, first)
	r.rewinds++
	r.groupOffset.Store(partitions.NoOffset)
	r.advance(first)
}

// deliver reports whether the chunk was acknowledged while that still counted.
func (r *partitionReader) deliver(c chunk) bool {
	return r.retry("A batch of %v was refused and is sent again: %v", func() error {
		d := newDelivery(r, c)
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
		if r.member.config.replayNacks {
			return refusal
		}
		return nil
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

package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/store"
)

// staleAfter is how long word that a partition is at its end stays good.
const staleAfter = 6 * quietInterval

// The range of batch sizes without checkpoint_limit.
const (
	usualBatch   = 1024
	largestBatch = 16384
)

// lane is one assignment of one partition. It ends in three steps, each a
// context inside the next: it stops reading, it stops counting
// acknowledgements, and it stops owning the partition's state.
type lane struct {
	id          partitions.ID
	member      *member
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

func newLane(m *member, id partitions.ID, subscribers []partitions.Subscriber) *lane {
	l := &lane{
		id: id, member: m, subscribers: subscribers,
		done: make(chan struct{}), wake: make(chan struct{}, 1),
		pausedBy: map[partitions.Listener]struct{}{},
	}
	l.owning, l.stopOwning = context.WithCancel(context.Background())
	l.counting, l.stopCounting = context.WithCancel(l.owning)
	l.reading, l.stopReading = context.WithCancel(l.counting)
	l.acked.Store(partitions.NoOffset)
	l.committed.Store(partitions.NoOffset)
	l.groupOffset.Store(partitions.NoOffset)
	return l
}

func (l *lane) ID() partitions.ID { return l.id }

func (l *lane) String() string { return l.id.String() }

func (l *lane) Status() partitions.Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	stale := l.status == partitions.AtEnd && time.Since(l.statusAt) > staleAfter
	if stale || l.member.incomplete.Load() || l.reading.Err() != nil {
		return partitions.Unknown
	}
	return l.status
}

func (l *lane) setStatus(status partitions.Status, at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status, l.statusAt = status, at
}

func (l *lane) SetPaused(by partitions.Listener, paused bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, was := l.pausedBy[by]; was == paused {
		return
	}
	if paused {
		l.pausedBy[by] = struct{}{}
	} else {
		delete(l.pausedBy, by)
	}
	signal(l.wake)
}

func (l *lane) PausedByOther(than partitions.Listener) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for by := range l.pausedBy {
		if by != than {
			return true
		}
	}
	return false
}

func (l *lane) Ended() bool { return l.counting.Err() != nil }

func (l *lane) Acknowledged() int64 { return l.acked.Load() }

func (l *lane) GroupOffset() int64 { return l.groupOffset.Load() }

func (l *lane) withheld() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.pausedBy) > 0 || l.member.incomplete.Load()
}

func (l *lane) Renew() {
	l.stopCounting()
	signal(l.member.renewals)
}

func (l *lane) OpenStore(ctx context.Context, topic string) (store.Store, error) {
	config := l.member.config
	if config.group == "" {
		return nil, errors.New("state.kafka needs a consumer_group on the input, to settle who owns a partition")
	}
	if len(config.topics) != 1 {
		return nil, fmt.Errorf("state.kafka needs an input with one topic, and this one has %d", len(config.topics))
	}
	log, err := openChangelog(ctx, changelogConfig{
		connection: config.connection, cluster: l.member.cluster,
		topic: topic, group: config.group, input: l.id,
		owning: l.owning, confirmOwner: l.member.confirmMembership,
	})
	if err != nil {
		return nil, fmt.Errorf("state.kafka.topic: %w", err)
	}
	return log, nil
}

func (l *lane) batchLimit() int {
	m := l.member
	if m.config.batchLimit != 0 {
		return m.config.batchLimit
	}
	wanted := 0
	for _, s := range l.subscribers {
		wanted = max(wanted, s.InFlight)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	return min(max(wanted/max(len(m.lanes), 1), usualBatch), largestBatch)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (l *lane) run() {
	defer close(l.done)
	c := l.open()
	if c == nil {
		return
	}
	defer c.close()
	for l.reading.Err() == nil {
		asked := time.Now()
		got, err := c.read(l.reading, l.batchLimit())
		if err != nil && l.reading.Err() == nil {
			l.member.problems.errorf("Cannot read %v: %v", l, err)
		}
		l.noticeRewind(got)
		if len(got.records) > 0 {
			l.setStatus(partitions.Backlog, asked)
			if !l.deliver(got) {
				return
			}
		}
		l.advance(got.next)
		switch {
		case err != nil:
			l.setStatus(partitions.Unknown, asked)
		case got.next < got.end || c.client.BufferedFetchRecords() > 0:
			l.setStatus(partitions.Backlog, asked)
		default:
			l.setStatus(partitions.AtEnd, asked)
		}
	}
}

// advance never takes the group back, though a restored listener may have the lane read from earlier.
func (l *lane) advance(next int64) {
	l.next = next
	l.acked.Store(max(next, l.groupOffset.Load()))
}

func (l *lane) noticeRewind(got chunk) {
	first := got.next
	if len(got.records) > 0 {
		first = got.records[0].Offset
	}
	if first >= l.next {
		return
	}
	l.member.log.Warnf("%v went back from offset %d to %d: its topic was made anew, or its log was cut. Records from there on count as new.", l, l.next, first)
	l.rewinds++
	l.groupOffset.Store(partitions.NoOffset)
	l.advance(first)
}

// deliver reports whether the chunk was acknowledged while that still counted.
func (l *lane) deliver(c chunk) bool {
	return l.retry("A batch of %v was refused and is sent again: %v", func() error {
		d := newDelivery(l, c)
		if err := l.send(d); err != nil {
			return err
		}
		var refusal error
		select {
		case refusal = <-d.outcome:
		case <-l.counting.Done():
		}
		// A listener discards, and acknowledges, what it gets after this.
		if err := l.counting.Err(); err != nil {
			return err
		}
		if l.member.config.replayNacks {
			return refusal
		}
		return nil
	})
}

func (l *lane) send(d delivery) error {
	for l.reading.Err() == nil {
		deliveries := l.member.deliveries
		if l.withheld() {
			deliveries = nil
		}
		select {
		case deliveries <- d:
			return nil
		case <-l.wake:
		case <-l.reading.Done():
		}
	}
	return l.reading.Err()
}

// retry reports whether try succeeded before the lane stopped reading.
func (l *lane) retry(complaint string, try func() error) bool {
	pace := backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(20*time.Millisecond),
		backoff.WithMaxInterval(2*time.Second),
		backoff.WithMaxElapsedTime(0))
	return nil == backoff.RetryNotify(try, backoff.WithContext(pace, l.reading), func(err error, _ time.Duration) {
		l.member.problems.errorf(complaint, l, err)
	})
}

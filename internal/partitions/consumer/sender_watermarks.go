package consumer

import (
	"bytes"
	"context"
	"math"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/partitions/repartition"
	"example.com/tidemark/internal/retry"
	"example.com/tidemark/watermark"
)

const (
	// shortestPause is between two rounds of watermarks, or of progress.
	shortestPause = 25 * time.Millisecond
	// pausePerPartition lengthens that, so that a process writes at most 1,000 watermark records a second.
	pausePerPartition = time.Millisecond
	// lookForIdlenessEvery is how soon it is stated, since no commit comes with it.
	lookForIdlenessEvery = 100 * time.Millisecond
	// restateIdlenessEvery serves a receiver that was restored, and so has forgotten who is idle.
	restateIdlenessEvery = time.Second
	// notWaitedFor is the progress of a partition that holds no watermark back.
	notWaitedFor = math.MaxInt64
)

func pauseAmong(partitions int) time.Duration {
	return max(shortestPause, time.Duration(partitions)*pausePerPartition)
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func (m *repartitionMode) wakeToState() {
	select {
	case m.committed <- struct{}{}:
	default:
	}
}

// stateWatermarks sends each key partition one record for all of this process's senders. It needs no
// transaction: a watermark that was committed stays true, even if its partition has moved since.
func (m *repartitionMode) stateWatermarks(ctx context.Context) {
	var stated []byte
	var statedAt time.Time
	complain := rate.Sometimes{Interval: retry.LogEvery}
	for {
		select {
		case <-m.committed:
		case <-time.After(lookForIdlenessEvery):
		case <-ctx.Done():
			return
		}
		senders := m.senders()
		statements := make([]engine.Statement, len(senders))
		anyNew, anyIdle := false, false
		for i, s := range senders {
			statements[i] = engine.Statement{Source: s.partition.source, Watermark: s.watermark.Load(), Idle: s.isIdle()}
			anyNew, anyIdle = anyNew || s.isNew, anyIdle || statements[i].Idle
		}
		record := repartition.EncodeStatements(statements, anyNew)
		isDue := anyNew || !bytes.Equal(record, stated) || anyIdle && time.Since(statedAt) >= restateIdlenessEvery
		if len(senders) == 0 || !isDue {
			continue
		}

		exchange, _ := m.shared()
		if err := exchange.Broadcast(ctx, record); err == nil {
			stated, statedAt = record, time.Now()
			for _, s := range senders {
				s.isNew = false
			}
		} else if ctx.Err() == nil {
			stated = nil // Some key partitions may have it and some not.
			complain.Do(func() { m.log.Errorf("Cannot send watermarks, so windows wait until that works: %v", err) })
		}
		sleep(ctx, pauseAmong(exchange.Layout().Partitions))
	}
}

// progress is the event time that the partition has reached. It leaves out the delay, or a
// table with a short one would be kept behind a table with a long one for ever.
func (s *sender) progress() int64 {
	at := s.watermark.Load()
	switch {
	case s.table == nil:
		return notWaitedFor
	case at == watermark.None:
		return at
	}
	return min(at, notWaitedFor-int64(s.table.Delay)) + int64(s.table.Delay)
}

// shareProgress pauses the senders that are far ahead of the slowest in any process. A
// receiver cannot, since all senders' events come to it in one partition.
func (m *repartitionMode) shareProgress(ctx context.Context) {
	complain := rate.Sometimes{Interval: retry.LogEvery}
	var failingSince time.Time
	for {
		exchange, inputs := m.shared()
		if !sleep(ctx, pauseAmong(len(inputs))) {
			return
		}
		senders := m.senders()
		if len(senders) == 0 || exchange == nil {
			continue
		}
		own := map[partitions.Assignment]int64{}
		for _, s := range senders {
			own[s.partition.Assignment] = s.progress()
			// Two windows that tell time differently could each wait for a partition that the other has paused.
			if s.isIdle() || s.partition.PausedByOther(m.Consumer) {
				own[s.partition.Assignment] = notWaitedFor
			}
		}

		if len(senders) < len(inputs) {
			// After an error, what is known is only too low, and so too careful.
			if remote, err := exchange.ShareProgress(ctx, own); err == nil {
				m.remote, failingSince = remote, time.Time{}
			} else if failingSince.IsZero() { // Each rebalance refuses a few commits.
				failingSince = time.Now()
			} else if time.Since(failingSince) >= retry.LogEvery && ctx.Err() == nil {
				complain.Do(func() {
					m.log.Errorf("Cannot learn how far the other processes have read, so reading may pause: %v", err)
				})
			}
		}
		m.align(senders, own, inputs)
	}
}

func (m *repartitionMode) align(senders []*sender, own map[partitions.Assignment]int64, inputs []partitions.ID) {
	slowest := int64(notWaitedFor)
	for _, progress := range own {
		slowest = min(slowest, progress)
	}
	for _, id := range inputs {
		_, isOurs := slices.BinarySearchFunc(senders, id, func(s *sender, id partitions.ID) int { return s.partition.ID().Compare(id) })
		if progress, known := m.remote[id]; known && !isOurs {
			slowest = min(slowest, progress)
		} else if !isOurs {
			slowest = watermark.None
		}
	}
	for _, s := range senders {
		if p := s.partition; s.table != nil {
			p.lead.mark(s.progress())
			p.SetPaused(m.Consumer, p.lead.past(slowest) >= allowedLead(len(inputs)))
		}
	}
}

// allowedLead grows with the pause between rounds: the older the news of the others, the further ahead a sender seems.
func allowedLead(inputs int) int64 { return maxLead * int64(pauseAmong(inputs)/shortestPause) }

// noteCommit pauses a sender that has read a whole lead since the last round, until the next.
// Otherwise it would read on without bound while a slow coordinator holds that round up.
func (m *repartitionMode) noteCommit(s *sender, events int64) {
	_, inputs := m.shared()
	if s.partition.lead.unmarked.Add(events) >= allowedLead(len(inputs)) && s.table != nil {
		s.partition.SetPaused(m.Consumer, true)
	}
	m.wakeToState()
}

package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/tidemark/internal/partitions"
)

// farewellTimeout keeps a dead broker from using up the time allowed for shutdown.
const farewellTimeout = 3 * time.Second

func (m *groupMember) joinGroup() (err error) {
	m.group, err = m.config.membership.open(
		kgo.WithContext(m.ctx),
		kgo.OnPartitionsAssigned(m.onAssigned),
		kgo.OnPartitionsRevoked(m.onEnded(partitions.Moved)),
		kgo.OnPartitionsLost(m.onEnded(partitions.Lost)),
	)
	if err != nil {
		return err
	}
	m.group.PauseFetchTopics(m.config.topics...) // Partition readers do the fetching.
	m.background.Go(m.reportGroupErrors)
	m.background.Go(m.commitPeriodically)
	return nil
}

func (m *groupMember) onAssigned(ctx context.Context, _ *kgo.Client, given map[string][]int32) {
	m.changing.Lock()
	defer m.changing.Unlock()
	// A rebalance is how we learn that a topic has grown.
	if counts, err := m.cluster.partitionCounts(ctx, m.config.topics...); err == nil {
		m.total = 0
		for _, count := range counts {
			m.total += int(count)
		}
	}
	var ids []partitions.ID
	for topic, numbers := range given {
		for _, number := range numbers {
			ids = append(ids, partitions.ID{Topic: topic, Partition: number})
		}
	}
	m.start(ids)
}

func (m *groupMember) onEnded(why partitions.Reason) func(context.Context, *kgo.Client, map[string][]int32) {
	return func(_ context.Context, _ *kgo.Client, ended map[string][]int32) {
		m.changing.Lock()
		defer m.changing.Unlock()
		m.stop(m.readersWhere(func(r *partitionReader) bool {
			return why == partitions.Lost || slices.Contains(ended[r.id.Topic], r.id.Partition)
		}), why)
	}
}

// reportGroupErrors polls the group's client, which yields nothing but errors.
func (m *groupMember) reportGroupErrors() {
	defer m.group.Close()
	for {
		fetches := m.group.PollFetches(m.ctx)
		if m.ctx.Err() != nil {
			return
		}
		fetches.EachError(func(_ string, _ int32, err error) {
			m.problems.errorf("Consumer group %q: %v", m.config.group, explain(err))
		})
	}
}

func (m *groupMember) commitPeriodically() {
	ticker := time.NewTicker(m.config.commitPeriod)
	defer ticker.Stop()
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-ticker.C:
			m.commit(farewellTimeout, func() []*partitionReader { return m.readersWhere(func(*partitionReader) bool { return true }) })
		}
	}
}

// commit tells the group what is acknowledged. It chooses the readers under its
// lock, so that nothing is committed for a reader after its last commit.
func (m *groupMember) commit(timeout time.Duration, choose func() []*partitionReader) {
	if m.config.group == "" {
		return
	}
	m.committing.Lock()
	defer m.committing.Unlock()
	offsets := map[string]map[int32]kgo.EpochOffset{}
	sent := map[*partitionReader]int64{}
	for _, r := range choose() {
		acked := r.acked.Load()
		if acked == partitions.NoOffset || acked == r.committed.Load() {
			continue
		}
		if offsets[r.id.Topic] == nil {
			offsets[r.id.Topic] = map[int32]kgo.EpochOffset{}
		}
		offsets[r.id.Topic][r.id.Partition] = kgo.EpochOffset{Epoch: -1, Offset: acked}
		sent[r] = acked
	}
	if len(sent) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(m.ctx, timeout)
	defer cancel()
	m.group.CommitOffsetsSync(ctx, offsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, resp *kmsg.OffsetCommitResponse, err error) {
		err = commitError(resp, err)
		if err != nil {
			m.problems.errorf("Cannot commit offsets, so another member may read some records again: %v", explain(err))
			return
		}
		for r, offset := range sent {
			r.committed.Store(offset)
		}
	})
}

func commitError(resp *kmsg.OffsetCommitResponse, err error) error {
	if err != nil {
		return err
	}
	for _, topic := range resp.Topics {
		for _, partition := range topic.Partitions {
			if err := kerr.ErrorForCode(partition.ErrorCode); err != nil {
				return err
			}
		}
	}
	return nil
}

// confirmMembership asks the group's coordinator whether we still belong. A
// process that was frozen believes so until its next heartbeat.
func (m *groupMember) confirmMembership(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	req := kmsg.NewPtrHeartbeatRequest()
	req.Group, req.InstanceID = m.config.group, m.config.instanceID
	req.MemberID, req.Generation = m.group.GroupMetadata()
	resp, err := req.RequestWith(ctx, m.group)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	switch {
	// A rebalance gives nothing of ours away until we have let go of it.
	case err == nil, errors.Is(err, kerr.RebalanceInProgress):
		return nil
	case errors.Is(err, kerr.UnknownMemberID), errors.Is(err, kerr.FencedInstanceID):
		return fmt.Errorf("%w: this process is no longer in the consumer group: %w", partitions.ErrFenced, err)
	}
	return fmt.Errorf("asking the consumer group who owns the partition: %w", explain(err))
}

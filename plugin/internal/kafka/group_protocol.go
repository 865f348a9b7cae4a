package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"example.com/tidemark/internal/partitions"
)

// farewellTimeout keeps a dead broker from using up the time allowed for shutdown.
const farewellTimeout = 3 * time.Second

func (m *groupMember) joinGroup() (err error) {
	// Later versions of Metadata give topic ids. Knowing one, the client would refuse
	// to commit for a topic that is made anew. The offsets' metadata guards against that.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.Metadata.Int16(), 9)
	m.group, err = m.config.membership.open(
		kgo.MaxVersions(versions),
		// Partition readers do the fetching, so this client is given nothing to fetch.
		kgo.AdjustFetchOffsetsFn(func(context.Context, map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
			return nil, nil
		}),
		kgo.WithContext(m.ctx),
		kgo.Balancers(newBalancer(func(topic string) bool { return m.wantedRepartitions()[topic].Repartition != nil })),
		kgo.OnPartitionsAssigned(m.onAssigned),
		kgo.OnPartitionsRevoked(m.onEnded(partitions.Moved)),
		kgo.OnPartitionsLost(m.onEnded(partitions.Lost)),
	)
	if err != nil {
		return err
	}
	m.background.Go(m.reportGroupErrors)
	m.background.Go(m.commitPeriodically)
	return nil
}

func (m *groupMember) onAssigned(ctx context.Context, _ *kgo.Client, given map[string][]int32) {
	m.changing.Lock()
	defer m.changing.Unlock()
	// The rebalance may be for new partitions. After an error, watchTopics finds them.
	if topics, err := m.lookUpTopics(ctx, m.cluster); err == nil {
		m.all = m.existing(topics)
	}
	for topic, numbers := range given {
		for _, number := range numbers {
			m.granted[partitions.ID{Topic: topic, Partition: number}] = true
		}
	}
	m.reconcile()
}

func (m *groupMember) onEnded(why partitions.Reason) func(context.Context, *kgo.Client, map[string][]int32) {
	return func(_ context.Context, _ *kgo.Client, ended map[string][]int32) {
		m.changing.Lock()
		defer m.changing.Unlock()
		maps.DeleteFunc(m.granted, func(id partitions.ID, _ bool) bool {
			return why == partitions.Lost || slices.Contains(ended[id.Topic], id.Partition)
		})
		m.stop(m.readersWhere(func(r *partitionReader) bool { return !m.granted[r.id] }), why)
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

func (m *groupMember) commit(timeout time.Duration, choose func() []*partitionReader) {
	if err := m.tryCommit(timeout, choose); err != nil {
		m.problems.errorf("Cannot commit offsets, so another member may read some records again: %v", err)
	}
}

// tryCommit tells the group what is acknowledged. It chooses the readers under its
// lock, so that nothing is committed for a reader after its last commit.
func (m *groupMember) tryCommit(timeout time.Duration, choose func() []*partitionReader) (refusal error) {
	if m.config.group == "" {
		return nil
	}
	m.committing.Lock()
	defer m.committing.Unlock()
	offsets := map[string]map[int32]kgo.EpochOffset{}
	sent := map[*partitionReader]checkpoint{}
	metadata := map[partitions.ID]string{}
	for _, r := range choose() {
		acked := r.checkpoint()
		if acked.offset == partitions.NoOffset || acked == *r.committed.Load() {
			continue
		}
		if offsets[r.id.Topic] == nil {
			offsets[r.id.Topic] = map[int32]kgo.EpochOffset{}
		}
		offsets[r.id.Topic][r.id.Partition] = kgo.EpochOffset{Epoch: acked.epoch, Offset: acked.offset}
		sent[r], metadata[r.id] = acked, acked.metadata()
	}
	if len(sent) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(m.ctx, timeout)
	defer cancel()
	m.group.CommitOffsetsSync(withMetadata(ctx, metadata), offsets, func(_ *kgo.Client, _ *kmsg.OffsetCommitRequest, resp *kmsg.OffsetCommitResponse, err error) {
		refusal = commitError(resp, err)
	})
	if refusal != nil {
		return explain(refusal)
	}
	for r, acked := range sent {
		r.committed.Store(&acked)
	}
	return nil
}

func withMetadata(ctx context.Context, metadata map[partitions.ID]string) context.Context {
	return kgo.PreCommitFnContext(ctx, func(req *kmsg.OffsetCommitRequest) error {
		for _, topic := range req.Topics {
			for i, p := range topic.Partitions {
				topic.Partitions[i].Metadata = new(metadata[partitions.ID{Topic: topic.Topic, Partition: p.Partition}])
			}
		}
		return nil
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

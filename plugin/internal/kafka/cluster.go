package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"example.com/tidemark/internal/partitions"
)

// cluster asks questions that are answered at once. All of an input's readers
// share it. They are about single partitions and are never cached, unlike kadm's.
type cluster struct{ client *kgo.Client }

func openCluster(c connection) (cluster, error) {
	// Later versions of Fetch want a topic's id where peek has its name.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.Fetch.Int16(), 12)
	// Callers retry, and are better told the cause than that time ran out.
	client, err := c.open(kgo.MaxVersions(versions), kgo.RetryTimeout(2*time.Second))
	return cluster{client}, err
}

var errNoAnswer = errors.New("the broker's answer leaves the partition out")

func (c cluster) partitionCounts(ctx context.Context, topics ...string) (map[string]int32, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	req := kmsg.NewPtrMetadataRequest()
	for _, topic := range topics {
		req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	resp, err := req.RequestWith(ctx, c.client)
	if err != nil {
		return nil, explain(err)
	}
	counts := map[string]int32{}
	for _, t := range resp.Topics {
		if t.Topic == nil {
			continue
		}
		if err := kerr.ErrorForCode(t.ErrorCode); err != nil {
			return nil, topicError(*t.Topic, err)
		}
		counts[*t.Topic] = int32(len(t.Partitions))
	}
	return counts, nil
}

func topicError(topic string, err error) error {
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return fmt.Errorf("topic %q does not exist: create it, or correct its name: %w", topic, err)
	}
	return fmt.Errorf("topic %q: %w", topic, explain(err))
}

// bound is a place in a partition's log, as ListOffsets spells it.
type bound struct {
	timestamp int64
	isolation int8
}

var (
	logStart   = bound{timestamp: -2}
	logEnd     = bound{timestamp: -1}
	lastStable = bound{timestamp: -1, isolation: readCommitted} // before any open transaction
)

const readCommitted = 1

func (c cluster) offset(ctx context.Context, id partitions.ID, b bound) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	partition := kmsg.NewListOffsetsRequestTopicPartition()
	partition.Partition, partition.Timestamp = id.Partition, b.timestamp
	req := kmsg.NewPtrListOffsetsRequest()
	req.IsolationLevel = b.isolation
	req.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: id.Topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{partition}}}
	resp, err := req.RequestWith(ctx, c.client)
	if err != nil {
		return 0, explain(err)
	}
	if len(resp.Topics) == 0 || len(resp.Topics[0].Partitions) == 0 {
		return 0, errNoAnswer
	}
	answer := resp.Topics[0].Partitions[0]
	return answer.Offset, kerr.ErrorForCode(answer.ErrorCode)
}

// committed returns a group's offset, or NoOffset.
func (c cluster) committed(ctx context.Context, group string, id partitions.ID) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	req := kmsg.NewPtrOffsetFetchRequest()
	req.Group = group
	req.Topics = []kmsg.OffsetFetchRequestTopic{{Topic: id.Topic, Partitions: []int32{id.Partition}}}
	resp, err := req.RequestWith(ctx, c.client)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil {
		return 0, fmt.Errorf("consumer_group %q: %w", group, explain(err))
	}
	if len(resp.Topics) == 0 || len(resp.Topics[0].Partitions) == 0 {
		return 0, errNoAnswer
	}
	answer := resp.Topics[0].Partitions[0]
	return answer.Offset, kerr.ErrorForCode(answer.ErrorCode)
}

// peek fetches a little from a partition's leader, without waiting or retrying.
func (c cluster) peek(ctx context.Context, leader int32, id partitions.ID, offset int64) (*kmsg.FetchResponseTopicPartition, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = id.Partition, offset, 16<<10
	req := kmsg.NewPtrFetchRequest()
	req.IsolationLevel = readCommitted
	req.Topics = []kmsg.FetchRequestTopic{{Topic: id.Topic, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	resp, err := req.RequestWith(ctx, c.client.Broker(int(leader)))
	if err != nil {
		return nil, explain(err)
	}
	if len(resp.Topics) == 0 || len(resp.Topics[0].Partitions) == 0 {
		return nil, errNoAnswer
	}
	answer := &resp.Topics[0].Partitions[0]
	return answer, kerr.ErrorForCode(answer.ErrorCode)
}

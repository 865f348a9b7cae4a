package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/partitions/lineage"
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

type topicInfo = kmsg.MetadataResponseTopic

// topics describes the named topics, or all if none is named.
func (c cluster) topics(ctx context.Context, names ...string) (map[string]topicInfo, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	req := kmsg.NewPtrMetadataRequest()
	for _, name := range names {
		req.Topics = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	resp, err := req.RequestWith(ctx, c.client)
	if err != nil {
		return nil, explain(err)
	}
	topics := map[string]topicInfo{}
	for _, t := range resp.Topics {
		if t.Topic == nil {
			continue
		}
		// In a list of all, a fault in somebody else's topic must not stop ours.
		if err := kerr.ErrorForCode(t.ErrorCode); err != nil && len(names) > 0 {
			return nil, topicError(*t.Topic, err)
		}
		topics[*t.Topic] = t
	}
	return topics, nil
}

func (c cluster) topic(ctx context.Context, name string) (topicInfo, error) {
	topics, err := c.topics(ctx, name)
	return topics[name], err
}

func (c cluster) settings(ctx context.Context, topic string) (map[string]string, error) {
	described, err := kadm.NewClient(c.client).DescribeTopicConfigs(ctx, topic)
	if err == nil {
		_, err = described.On(topic, func(c *kadm.ResourceConfig) error { return c.Err })
	}
	if err != nil {
		return nil, fmt.Errorf("reading the settings of topic %q: %w", topic, err)
	}
	settings := map[string]string{}
	for _, c := range described[0].Configs {
		settings[c.Key] = c.MaybeValue()
	}
	return settings, nil
}

// isTopicGone reports a topic that was deleted, and perhaps made anew.
func isTopicGone(err error) bool {
	return errors.Is(err, kerr.UnknownTopicID) || errors.Is(err, kerr.UnknownTopicOrPartition)
}

func topicError(topic string, err error) error {
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		return fmt.Errorf("topic %q does not exist: create it, or correct its name: %w", topic, err)
	}
	return fmt.Errorf("topic %q: %w", topic, explain(err))
}

// isolation says whether the records of open and aborted transactions are read.
type isolation int8

const (
	readUncommitted isolation = iota
	readCommitted
)

func (i isolation) option() kgo.IsolationLevel {
	if i == readCommitted {
		return kgo.ReadCommitted()
	}
	return kgo.ReadUncommitted()
}

// bound is a place in a partition's log, as ListOffsets spells it.
type bound struct {
	timestamp int64
	isolation isolation
}

var (
	logStart = bound{timestamp: -2}
	logEnd   = bound{timestamp: -1}
)

// logExtent is what a partition's log holds now.
type logExtent struct {
	start position
	end   int64
}

func (c cluster) extent(ctx context.Context, id partitions.ID) (logExtent, error) {
	topic, err := c.topic(ctx, id.Topic)
	if err != nil {
		return logExtent{}, err
	}
	start, err := c.offset(ctx, id, logStart)
	if err != nil {
		return logExtent{}, err
	}
	end, err := c.offset(ctx, id, logEnd)
	return logExtent{position{start, lineage.NoEpoch, topic.TopicID}, end}, err
}

// epochEnd is the offset after the last record that the log has from a leader, or NoOffset if the broker cannot say.
func (c cluster) epochEnd(ctx context.Context, id partitions.ID, epoch int32) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	ends, err := kadm.NewClient(c.client).OffsetForLeaderEpoch(ctx, kadm.OffsetForLeaderEpochRequest{id.Topic: {id.Partition: epoch}})
	if err != nil {
		return 0, explain(err)
	}
	end, found := ends[id.Topic][id.Partition]
	if !found {
		return 0, errNoAnswer
	}
	return end.EndOffset, end.Err
}

func (c cluster) offset(ctx context.Context, id partitions.ID, b bound) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	partition := kmsg.NewListOffsetsRequestTopicPartition()
	partition.Partition, partition.Timestamp = id.Partition, b.timestamp
	req := kmsg.NewPtrListOffsetsRequest()
	req.IsolationLevel = int8(b.isolation)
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

// committed returns what a group has for a partition. Its offset may be NoOffset.
func (c cluster) committed(ctx context.Context, group string, id partitions.ID) (checkpoint, error) {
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
		return noCheckpoint, fmt.Errorf("consumer_group %q: %w", group, explain(err))
	}
	if len(resp.Topics) == 0 || len(resp.Topics[0].Partitions) == 0 {
		return noCheckpoint, errNoAnswer
	}
	answer := resp.Topics[0].Partitions[0]
	return readCheckpoint(answer.Offset, answer.LeaderEpoch, answer.Metadata), kerr.ErrorForCode(answer.ErrorCode)
}

// peek fetches a little from a partition's leader, without waiting or retrying.
func (c cluster) peek(ctx context.Context, leader int32, id partitions.ID, offset int64, level isolation) (*kmsg.FetchResponseTopicPartition, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition, partition.FetchOffset, partition.PartitionMaxBytes = id.Partition, offset, 16<<10
	req := kmsg.NewPtrFetchRequest()
	req.IsolationLevel = int8(level)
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

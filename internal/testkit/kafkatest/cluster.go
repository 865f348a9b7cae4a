// Package kafkatest gives a test a Kafka cluster of its own: [Fake] runs in the
// process, and [Start] runs Apache Kafka through scripts/kafka-broker.
package kafkatest

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// patience is generous because tests share a machine with a JVM.
const patience = 90 * time.Second

// Cluster is a fake or a real cluster. Its methods fail the test on any error.
type Cluster struct {
	// Addr is a value for seed_brokers, without TLS or SASL.
	Addr string
}

// Fake starts a one-broker kfake cluster that ends with the test.
func Fake(t testing.TB, opts ...kfake.Opt) (Cluster, *kfake.Cluster) {
	t.Helper()
	defaults := []kfake.Opt{kfake.NumBrokers(1), kfake.GroupMinSessionTimeout(100 * time.Millisecond)}
	fake, err := kfake.NewCluster(append(defaults, opts...)...)
	require.NoError(t, err)
	t.Cleanup(fake.Close)
	return Cluster{Addr: fake.ListenAddrs()[0]}, fake
}

// Client returns a client that is closed with the test. It writes each record to the partition that it names.
func (c Cluster) Client(t testing.TB, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	defaults := []kgo.Opt{
		kgo.SeedBrokers(c.Addr), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.MetadataMinAge(50 * time.Millisecond), kgo.DisableClientMetrics(),
	}
	client, err := kgo.NewClient(append(defaults, opts...)...)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

// CreateTopic returns once the topic can be read. Settings may be nil.
func (c Cluster) CreateTopic(t testing.TB, topic string, partitions int32, settings map[string]string) {
	t.Helper()
	c.create(t, kmsg.CreateTopicsRequestTopic{Topic: topic, NumPartitions: partitions, ReplicationFactor: 1}, partitions, settings)
}

// CreateTopicOn creates a topic of one partition on these brokers, of which the first leads.
func (c Cluster) CreateTopicOn(t testing.TB, topic string, brokers []int32, settings map[string]string) {
	t.Helper()
	c.create(t, kmsg.CreateTopicsRequestTopic{
		Topic: topic, NumPartitions: -1, ReplicationFactor: -1,
		ReplicaAssignment: []kmsg.CreateTopicsRequestTopicReplicaAssignment{{Replicas: brokers}},
	}, 1, settings)
}

func (c Cluster) create(t testing.TB, topic kmsg.CreateTopicsRequestTopic, partitions int32, settings map[string]string) {
	t.Helper()
	client := c.Client(t)
	defer client.Close()
	for name, value := range settings {
		topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: &value})
	}
	req := kmsg.NewPtrCreateTopicsRequest()
	req.Topics = append(req.Topics, topic)
	resp, err := req.RequestWith(t.Context(), client)
	require.NoError(t, err)
	require.NoError(t, kerr.ErrorForCode(resp.Topics[0].ErrorCode))
	require.Eventually(t, func() bool {
		ends, err := kadm.NewClient(client).ListEndOffsets(t.Context(), topic.Topic)
		return errors.Join(err, ends.Error()) == nil && len(ends[topic.Topic]) == int(partitions)
	}, patience, 20*time.Millisecond)
}

// Admin returns a client that is closed with the test.
func (c Cluster) Admin(t testing.TB) *kadm.Client {
	t.Helper()
	return kadm.NewClient(c.Client(t))
}

// DeleteTopic returns once the topic is gone.
func (c Cluster) DeleteTopic(t testing.TB, topic string) {
	t.Helper()
	admin := c.Admin(t)
	defer admin.Close()
	_, err := admin.DeleteTopic(t.Context(), topic)
	require.NoError(t, err)
	require.Eventually(t, func() bool {
		topics, err := admin.ListTopics(t.Context())
		return err == nil && !topics.Has(topic)
	}, patience, 20*time.Millisecond)
}

// RecreateTopic deletes a topic, and makes an empty one of the same name.
func (c Cluster) RecreateTopic(t testing.TB, topic string, partitions int32) {
	t.Helper()
	c.DeleteTopic(t, topic)
	c.CreateTopic(t, topic, partitions, nil)
}

// DeleteRecords deletes those before an offset of partition 0, as retention would.
func (c Cluster) DeleteRecords(t testing.TB, topic string, before int64) {
	t.Helper()
	deleted, err := c.Admin(t).DeleteRecords(t.Context(), kadm.Offsets{topic: {0: {Topic: topic, At: before}}})
	require.NoError(t, errors.Join(err, deleted.Error()))
}

// Produce writes records to the topics and partitions that they name.
func (c Cluster) Produce(t testing.TB, records ...*kgo.Record) {
	t.Helper()
	client := c.Client(t)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	require.NoError(t, client.ProduceSync(ctx, records...).FirstErr())
}

// Records makes a record of each value.
func Records(topic string, partition int32, values ...string) []*kgo.Record {
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = &kgo.Record{Topic: topic, Partition: partition, Value: []byte(value)}
	}
	return records
}

// Consume returns the committed records that a topic holds now, in order within each partition.
func (c Cluster) Consume(t testing.TB, topic string) []*kgo.Record {
	t.Helper()
	client := c.Client(t, kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), kgo.FetchMaxWait(100*time.Millisecond))
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	ends, err := kadm.NewClient(client).ListCommittedOffsets(ctx, topic)
	require.NoError(t, errors.Join(err, ends.Error()))
	starts, err := kadm.NewClient(client).ListStartOffsets(ctx, topic)
	require.NoError(t, errors.Join(err, starts.Error()))
	unread := map[int32]int64{}
	for partition, end := range ends[topic] {
		if end.Offset > starts[topic][partition].Offset {
			unread[partition] = end.Offset
		}
	}
	var records []*kgo.Record
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		require.NoError(t, fetches.Err())
		for _, r := range fetches.Records() {
			if r.Offset < unread[r.Partition] && !r.Attrs.IsControl() {
				records = append(records, r)
			}
			if r.Offset+1 >= unread[r.Partition] {
				delete(unread, r.Partition)
			}
		}
	}
	return records
}

// Committed returns a group's offsets in a topic, by partition.
func (c Cluster) Committed(t testing.TB, group, topic string) map[int32]int64 {
	t.Helper()
	admin := kadm.NewClient(c.Client(t))
	defer admin.Close()
	fetched, err := admin.FetchOffsets(t.Context(), group)
	if !errors.Is(err, kerr.GroupIDNotFound) {
		require.NoError(t, err)
	}
	offsets := map[int32]int64{}
	for partition, offset := range fetched[topic] {
		offsets[partition] = offset.At
	}
	return offsets
}

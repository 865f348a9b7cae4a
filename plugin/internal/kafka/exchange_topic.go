package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/partitions"
)

// wantedRepartitions are those that listeners ask for now, by topic, each with its listener.
func (m *groupMember) wantedRepartitions() map[string]partitions.Subscriber {
	m.mu.Lock()
	defer m.mu.Unlock()
	wanted := map[string]partitions.Subscriber{}
	for _, s := range m.subscribers {
		if s.Repartition != nil {
			wanted[s.Repartition.Topic] = s
		}
	}
	return wanted
}

// followRepartitions has the group share out the repartition topics that are wanted, and no others.
// A process that has no input partition learns of them only here.
func (m *groupMember) followRepartitions() {
	wanted := m.wantedRepartitions()
	for topic := range wanted {
		if _, err := m.exchange(m.ctx, topic); err != nil && m.ctx.Err() == nil {
			m.problems.errorf("state.kafka.repartition_topic: %v", err)
		}
	}
	m.exchanging.Lock()
	for topic, x := range m.exchanges {
		if _, isWanted := wanted[topic]; !isWanted {
			m.group.PurgeTopicsFromConsuming(topic)
			x.producer.Close()
			delete(m.exchanges, topic)
		}
	}
	m.exchanging.Unlock()

	m.changing.Lock()
	defer m.changing.Unlock()
	// A listener that has come back finds key partitions that the group gave us meanwhile.
	if len(m.keyPartitions()) > len(m.readersWhere((*partitionReader).isOfKeyPartition)) {
		m.reconcile()
	}
}

// keyPartitions are those that the group has given us, and a listener wants. m.changing is held.
func (m *groupMember) keyPartitions() (ids []partitions.ID) {
	wanted := m.wantedRepartitions()
	for id := range m.granted {
		if _, isWanted := wanted[id.Topic]; isWanted {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, partitions.ID.Compare)
	return ids
}

// exchange prepares a repartition topic the first time, and adds it to what the group shares out.
func (m *groupMember) exchange(ctx context.Context, topic string) (*exchange, error) {
	m.exchanging.Lock()
	defer m.exchanging.Unlock()
	if x := m.exchanges[topic]; x != nil {
		return x, nil
	}
	subscriber, isWanted := m.wantedRepartitions()[topic]
	if !isWanted {
		return nil, errRevoked
	}
	x := &exchange{member: m, topic: topic, changelog: subscriber.Changelog}
	if err := m.config.checkChangelog(x.changelog, topic); err != nil {
		return nil, err
	}
	if err := x.prepareTopics(ctx); err != nil {
		return nil, err
	}
	var err error
	// A watermark may be written twice, and a producer that is not idempotent can give up on a write.
	x.producer, err = m.config.connection.open(kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.DisableIdempotentWrite(), kgo.ProducerLinger(0))
	if err != nil {
		return nil, err
	}
	m.exchanges[topic] = x
	m.group.AddConsumeTopics(topic)
	return x, nil
}

// prepareTopics creates or checks the repartition topic and its changelog.
func (x *exchange) prepareTopics(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	m := x.member
	topic, err := m.cluster.topic(ctx, x.topic)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		topic, err = x.createTopic(ctx)
	}
	if err != nil {
		return err
	}
	x.keyPartitions = len(topic.Partitions)

	settings, err := m.cluster.settings(ctx, x.topic)
	if err != nil {
		return err
	}
	if policy := settings["cleanup.policy"]; policy != "delete" {
		return fmt.Errorf("topic %q has cleanup.policy=%s, which deletes events before they are read: set cleanup.policy=delete", x.topic, policy)
	}
	if settings["retention.ms"] != "-1" {
		m.log.Warnf("The repartition topic %q has retention.ms=%s, so a long stop would lose the events that wait in it. Set it to -1: the job trims the topic itself.", x.topic, settings["retention.ms"])
	}
	x.batchBytes, err = batchBytesOf(x.topic, settings)
	if err != nil {
		return err
	}

	changelog := changelogConfig{cluster: m.cluster, problems: m.problems, topic: x.changelog, input: partitions.ID{Topic: x.topic}}
	limits, err := changelog.prepareTopic(ctx)
	if err != nil {
		return fmt.Errorf("its changelog: %w", err)
	}
	x.job, x.batchBytes = limits.topicID[:], min(x.batchBytes, limits.batchBytes)
	return nil
}

// createTopic takes the number of key partitions from the changelog, or else from the widest input topic.
func (x *exchange) createTopic(ctx context.Context) (topicInfo, error) {
	m := x.member
	inputs, err := m.cluster.topics(ctx, m.config.topics...)
	if err != nil {
		return topicInfo{}, err
	}
	count, replicas := 0, int16(1)
	for _, input := range inputs {
		count, replicas = max(count, len(input.Partitions)), max(replicas, replication(input))
	}
	if changelog, err := m.cluster.topic(ctx, x.changelog); err == nil {
		count = len(changelog.Partitions)
	}
	settings := map[string]*string{"cleanup.policy": new("delete"), "retention.ms": new("-1")}
	_, err = kadm.NewClient(m.cluster.client).CreateTopic(ctx, int32(count), replicas, settings, x.topic)
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return topicInfo{}, fmt.Errorf("topic %q does not exist and could not be created: create it with %d partitions and retention.ms=-1: %w", x.topic, count, err)
	}
	return m.cluster.awaitTopic(ctx, x.topic)
}

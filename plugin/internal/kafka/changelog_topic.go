package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"example.com/tidemark/internal/retry"
)

const (
	minBatchBytes = 4 << 10 // room for a part, the longest record key and their framing
	maxBatchBytes = 1_000_000
)

// changelogSettings keep a restore short. A broker never compacts the segment
// being written, which by default grows for a week or to a gigabyte.
var changelogSettings = map[string]*string{
	"cleanup.policy":      new("compact"),
	"segment.bytes":       new("33554432"),
	"segment.ms":          new("600000"),
	"delete.retention.ms": new("3600000"), // A restore must not take longer.
}

// prepareTopic creates or checks a changelog topic, and returns the largest batch to send it.
func prepareTopic(ctx context.Context, cl cluster, topic, inputTopic string) (batchLimit int32, err error) {
	if topic == inputTopic {
		return 0, fmt.Errorf("%q is the input's topic: give state a topic of its own", topic)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	counts, err := cl.partitionCounts(ctx, inputTopic)
	if err != nil {
		return 0, err
	}
	want := counts[inputTopic]
	admin := kadm.NewClient(cl.client)

	counts, err = cl.partitionCounts(ctx, topic)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		const brokersReplication = -1
		_, err = admin.CreateTopic(ctx, want, brokersReplication, changelogSettings, topic)
		if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
			return 0, fmt.Errorf("topic %q does not exist and could not be created: create it with %d partitions and cleanup.policy=compact: %w", topic, want, err)
		}
		// Brokers hear of a new topic a moment later.
		err = retry.Do(ctx, func() (err error) {
			counts, err = cl.partitionCounts(ctx, topic)
			return err
		}, func(error) {})
	}
	if err != nil {
		return 0, err
	}
	if counts[topic] != want {
		return 0, fmt.Errorf("topic %q has %d partitions and needs %d, one for each partition of %q", topic, counts[topic], want, inputTopic)
	}
	return checkSettings(ctx, admin, topic)
}

func checkSettings(ctx context.Context, admin *kadm.Client, topic string) (batchLimit int32, err error) {
	described, err := admin.DescribeTopicConfigs(ctx, topic)
	if err == nil {
		_, err = described.On(topic, func(c *kadm.ResourceConfig) error { return c.Err })
	}
	if err != nil {
		return 0, fmt.Errorf("reading the settings of topic %q: %w", topic, err)
	}
	settings := map[string]string{}
	for _, c := range described[0].Configs {
		settings[c.Key] = c.MaybeValue()
	}
	if policy := settings["cleanup.policy"]; policy != "compact" {
		return 0, fmt.Errorf("topic %q has cleanup.policy=%s, which deletes state that is still in use: set cleanup.policy=compact", topic, policy)
	}
	limit, err := strconv.Atoi(settings["max.message.bytes"])
	if err != nil {
		return maxBatchBytes, nil // Not every broker tells; this fits Kafka's default.
	}
	if limit < minBatchBytes {
		return 0, fmt.Errorf("topic %q has max.message.bytes=%d and needs at least %d", topic, limit, minBatchBytes)
	}
	return int32(min(limit, maxBatchBytes)), nil
}

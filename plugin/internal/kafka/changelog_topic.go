package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"example.com/tidemark/internal/retry"
)

const (
	minBatchBytes = 4 << 10 // room for a part, the longest record key and their framing
	maxBatchBytes = 1_000_000
)

// preferredSettings keep a restore short. A broker never compacts the segment
// being written, which by default grows for a week or to a gigabyte.
var preferredSettings = map[string]string{
	"segment.bytes":       "67108864", // Some hosted brokers allow no less than 50 MiB.
	"segment.ms":          "600000",
	"delete.retention.ms": "3600000",
}

// changelogLimits are what a changelog topic's settings allow.
type changelogLimits struct {
	topicID       [16]byte
	partitions    int
	batchBytes    int32
	tombstoneLife time.Duration
}

// prepareTopic creates or checks the changelog topic.
func (c changelogConfig) prepareTopic(ctx context.Context) (changelogLimits, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	input, err := c.cluster.topic(ctx, c.layoutTopic())
	if err != nil {
		return changelogLimits{}, err
	}
	topic, err := c.cluster.topic(ctx, c.topic)
	if errors.Is(err, kerr.UnknownTopicOrPartition) {
		topic, err = c.createTopic(ctx, input)
	}
	if err != nil {
		return changelogLimits{}, err
	}
	if have, want := len(topic.Partitions), len(input.Partitions); have != want {
		return changelogLimits{}, fmt.Errorf("topic %q has %d partitions and needs %d, one for each partition of %q", c.topic, have, want, c.layoutTopic())
	}
	if have, want := replication(topic), replication(input); have < want {
		c.problems.warnf("Changelog %q has a replication factor of %d, and its input %q has %d. Losing a broker can lose the state: give it as many replicas.",
			c.topic, have, c.layoutTopic(), want)
	}
	limits, err := c.checkSettings(ctx)
	limits.topicID, limits.partitions = topic.TopicID, len(topic.Partitions)
	return limits, err
}

// replication takes the partition with the fewest replicas, since one that is being moved has more for a while.
func replication(topic topicInfo) int16 {
	fewest := math.MaxInt16
	for _, p := range topic.Partitions {
		fewest = min(fewest, len(p.Replicas))
	}
	return int16(fewest)
}

func (c changelogConfig) createTopic(ctx context.Context, input topicInfo) (created topicInfo, err error) {
	admin := kadm.NewClient(c.cluster.client)
	count, replicas := int32(len(input.Partitions)), replication(input)
	configs := func(names ...string) map[string]*string {
		chosen := map[string]*string{"cleanup.policy": new("compact")}
		for _, name := range names {
			chosen[name] = new(preferredSettings[name])
		}
		return chosen
	}
	names := slices.Sorted(maps.Keys(preferredSettings))
	_, err = admin.CreateTopic(ctx, count, replicas, configs(names...), c.topic)
	if refusesSetting(err) {
		// The error names the setting only in the broker's own words, so each is tried alone.
		names = slices.DeleteFunc(names, func(name string) bool {
			answers, err := admin.ValidateCreateTopics(ctx, count, replicas, configs(name), c.topic)
			return err != nil || refusesSetting(answers.Error())
		})
		c.problems.log.Infof("The broker refuses some settings of changelog %q. It is created with %v, and the rest are left to the broker: %v", c.topic, names, err)
		_, err = admin.CreateTopic(ctx, count, replicas, configs(names...), c.topic)
	}
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return created, fmt.Errorf("topic %q does not exist and could not be created: create it with %d partitions and cleanup.policy=compact: %w", c.topic, count, err)
	}
	return c.cluster.awaitTopic(ctx, c.topic)
}

// awaitTopic is for a topic that was just created, which brokers hear of a moment later.
func (c cluster) awaitTopic(ctx context.Context, name string) (created topicInfo, err error) {
	err = retry.Do(ctx, func() (err error) {
		created, err = c.topic(ctx, name)
		return err
	}, func(error) {})
	return created, err
}

func refusesSetting(err error) bool {
	return errors.Is(err, kerr.PolicyViolation) || errors.Is(err, kerr.InvalidConfig) || errors.Is(err, kerr.InvalidRequest)
}

func (c changelogConfig) checkSettings(ctx context.Context) (changelogLimits, error) {
	// Not every broker tells these. They fit Kafka's defaults.
	limits := changelogLimits{tombstoneLife: 24 * time.Hour}
	settings, err := c.cluster.settings(ctx, c.topic)
	if err != nil {
		return limits, err
	}
	if policy := settings["cleanup.policy"]; policy != "compact" {
		return limits, fmt.Errorf("topic %q has cleanup.policy=%s, which deletes state that is still in use: set cleanup.policy=compact", c.topic, policy)
	}
	if life, err := time.ParseDuration(settings["delete.retention.ms"] + "ms"); err == nil && life >= 0 {
		limits.tombstoneLife = life
	}
	limits.batchBytes, err = batchBytesOf(c.topic, settings)
	return limits, err
}

// batchBytesOf is the largest batch to send a topic.
func batchBytesOf(topic string, settings map[string]string) (int32, error) {
	size, err := strconv.Atoi(settings["max.message.bytes"])
	switch {
	case err != nil:
		return maxBatchBytes, nil //nolint:nilerr // Not every broker tells, and this fits Kafka's default.
	case size < minBatchBytes:
		return 0, fmt.Errorf("topic %q has max.message.bytes=%d and needs at least %d", topic, size, minBatchBytes)
	}
	return int32(min(size, maxBatchBytes)), nil
}

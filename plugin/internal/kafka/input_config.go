package kafka

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/partitions"
)

func inputSpec() *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Reads Kafka topics, alone or in a consumer group.").
		Description(`
Each batch is of one partition, and the next of that partition follows once it is acknowledged, so a partition stays in order even when a batch is refused and sent again. Batching further down therefore needs a `+"`period`"+`. Only acknowledged offsets are committed, and records of aborted or open transactions are not read. Each partition is fetched over connections of its own.

Give the input a label and name it in `+"`watermark.partitions_from`"+`, and `+"`event_window`"+` follows its partitions.

Each message has its record's headers as metadata, and `+"`kafka_key`, `kafka_topic`, `kafka_partition`, `kafka_offset`, `kafka_lag`, `kafka_timestamp_ms`, `kafka_timestamp_unix` and `kafka_tombstone_message`.").
		Fields(connectionFields()...).
		Fields(
			service.NewStringListField("topics").
				Description("Topics to read. An item may hold several, separated by commas. Without a `consumer_group`, "+
					"`orders:0` is one partition, `orders:0-5` a range, and `orders:0:100` starts at an offset.").
				Example([]string{"orders"}).Example([]string{"orders:0-5"}),
			service.NewStringField("consumer_group").
				Description("The group that shares out the partitions and keeps their offsets. Without one, nothing is committed.").
				Optional(),
			service.NewStringField("instance_id").
				Description("Makes this a static member, which keeps its partitions over a restart shorter than `session_timeout`.").
				Default("").Advanced(),
			service.NewStringEnumField("start_offset", startEarliest, startLatest, startCommitted).
				Description("Where to start in a partition with no committed offset. `committed` reads no such partition, and logs an error.").
				Default(startEarliest).Advanced(),
			service.NewBoolField("start_from_oldest").
				Description("`false` is the older way to say `start_offset: latest`.").Default(true).Advanced(),
			service.NewIntField("checkpoint_limit").
				Description("The most records of one partition that may be unacknowledged, and so the largest batch. "+
					"Unset, it is 1024. An `event_window` with state that follows this input raises that to at most 16384, the less the more partitions there are.").
				Optional().Advanced().
				LintRule(`root = if this.type() == "number" && this < 1 { "checkpoint_limit must be at least 1" }`),
			durationField("commit_period", "5s", "How often to commit offsets. They are also committed on a handover and at shutdown."),
			durationField("session_timeout", "1m", "How long the group waits for a silent member before it gives its partitions away."),
			durationField("heartbeat_interval", "3s", "How often to tell the group that we are alive. At most a third of `session_timeout` is usual."),
			durationField("rebalance_timeout", "45s", "How long the group waits for a member to hand partitions over."),
			durationField("fetch_max_wait", "5s", "How long a broker may wait for `fetch_min_bytes`."),
			sizeField("fetch_min_bytes", "1B", "How much a broker gathers before it answers."),
			sizeField("fetch_max_bytes", "50MiB", "The most to ask for in one fetch."),
			sizeField("fetch_max_partition_bytes", "1MiB", "The most to fetch ahead in one partition."),
			service.NewStringField("rack_id").Description("Where this client is, to read from a replica nearby.").
				Default("").Advanced(),
			service.NewBoolField("multi_header").
				Description("Gives each header as a list of its values, where otherwise the last one wins.").
				Default(false).Advanced(),
			service.NewAutoRetryNacksToggleField(),
		).
		LintRule(`
let grouped = this.consumer_group.or("") != ""
root = if $grouped && this.topics.or([]).any(t -> t.string().contains(":")) {
  "a consumer group chooses the partitions: remove consumer_group, or the partitions from topics"
} else if !$grouped && this.start_offset.or("") == "committed" {
  "start_offset: committed needs a consumer_group"
}`)
}

func durationField(name, fallback, description string) *service.ConfigField {
	return service.NewDurationField(name).Description(description).Default(fallback).Advanced()
}

func sizeField(name, fallback, description string) *service.ConfigField {
	return service.NewStringField(name).Description(description).Default(fallback).Advanced()
}

const (
	startEarliest  = "earliest"
	startLatest    = "latest"
	startCommitted = "committed"
)

type inputConfig struct {
	connection       connection
	fetching         connection
	membership       connection
	selections       []selection
	topics           []string
	group            string
	instanceID       *string
	start            string
	batchLimit       int // 0 if not set
	commitPeriod     time.Duration
	rebalanceTimeout time.Duration
	multiHeader      bool
	replayNacks      bool
}

func parseInput(conf *service.ParsedConfig, problems *problemLog) (*inputConfig, error) {
	f := &fields{conf: conf}
	c := &inputConfig{
		connection:       parseConnection(f, problems),
		start:            f.text("start_offset"),
		commitPeriod:     f.duration("commit_period"),
		rebalanceTimeout: f.duration("rebalance_timeout"),
		multiHeader:      f.flag("multi_header"),
		replayNacks:      f.flag(service.AutoRetryNacksToggleFieldName),
	}
	if conf.Contains("consumer_group") {
		c.group = f.text("consumer_group")
	}
	if c.start == startEarliest && !f.flag("start_from_oldest") {
		c.start = startLatest
	}
	if conf.Contains("checkpoint_limit") {
		c.batchLimit = field(f, conf.FieldInt, "checkpoint_limit")
		if c.batchLimit < 1 {
			f.fail("checkpoint_limit", errors.New("must be at least 1"))
		}
	}
	for _, item := range f.list("topics") {
		s, err := parseSelection(item)
		if err != nil {
			f.fail("topics", err)
		} else if !s.whole && c.group != "" {
			f.fail("topics", fmt.Errorf("%q names partitions, which is for the consumer_group to do", item))
		}
		c.selections = append(c.selections, s)
		if !slices.Contains(c.topics, s.topic) {
			c.topics = append(c.topics, s.topic)
		}
	}

	c.fetching = c.connection.with(
		kgo.FetchMaxWait(f.duration("fetch_max_wait")),
		kgo.FetchMinBytes(f.size("fetch_min_bytes")),
		kgo.FetchMaxBytes(f.size("fetch_max_bytes")),
		kgo.FetchMaxPartitionBytes(f.size("fetch_max_partition_bytes")),
		kgo.Rack(f.text("rack_id")),
	)
	session, heartbeat := f.duration("session_timeout"), f.duration("heartbeat_interval")
	if heartbeat >= session {
		f.fail("heartbeat_interval", errors.New("must be shorter than session_timeout"))
	}
	c.membership = c.connection.with(
		kgo.ConsumerGroup(c.group), kgo.ConsumeTopics(c.topics...), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(session), kgo.HeartbeatInterval(heartbeat), kgo.RebalanceTimeout(c.rebalanceTimeout),
	)
	if id := f.text("instance_id"); id != "" {
		c.instanceID = &id
		c.membership = c.membership.with(kgo.InstanceID(id))
	}
	if f.err == nil {
		f.err = kgo.ValidateOpts(c.fetching...)
	}
	if f.err == nil && c.group != "" {
		f.err = kgo.ValidateOpts(c.membership...)
	}
	return c, f.err
}

// selection is one item of topics.
type selection struct {
	topic       string
	whole       bool
	first, last int32
	offset      int64
}

func parseSelection(item string) (selection, error) {
	topic, rest, partial := strings.Cut(item, ":")
	s := selection{topic: topic, whole: !partial, offset: partitions.NoOffset}
	if s.whole {
		return s, nil
	}
	span, offset, hasOffset := strings.Cut(rest, ":")
	from, to, isRange := strings.Cut(span, "-")
	if !isRange {
		to = from
	}
	first, firstErr := strconv.ParseUint(from, 10, 31)
	last, lastErr := strconv.ParseUint(to, 10, 31)
	var offsetErr error
	if hasOffset {
		var n uint64
		n, offsetErr = strconv.ParseUint(offset, 10, 63)
		s.offset = int64(n)
	}
	if topic == "" || first > last || errors.Join(firstErr, lastErr, offsetErr) != nil {
		return s, fmt.Errorf("%q is not like orders, orders:0, orders:0-5 or orders:0:100", item)
	}
	s.first, s.last = int32(first), int32(last)
	return s, nil
}

// selected returns the chosen partitions, each with its stated offset or NoOffset.
func (c *inputConfig) selected(counts map[string]int32) (map[partitions.ID]int64, error) {
	chosen := map[partitions.ID]int64{}
	for _, s := range c.selections {
		count := counts[s.topic]
		if s.whole {
			s.last = count - 1
		}
		if s.last >= count {
			return nil, fmt.Errorf("topics: %q has no partition %d, its last is %d", s.topic, s.last, count-1)
		}
		for p := s.first; p <= s.last; p++ {
			chosen[partitions.ID{Topic: s.topic, Partition: p}] = s.offset
		}
	}
	return chosen, nil
}

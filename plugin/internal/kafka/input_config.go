package kafka

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"
)

func inputSpec(v Variant) *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Reads Kafka topics, alone or in a consumer group.").
		Description(`
Each batch is of one partition, and the next of that partition follows once it is acknowledged, so a partition stays in order even when a batch is refused and sent again. Batching further down therefore needs a `+"`period`"+`. Only acknowledged offsets are committed. Each partition is fetched over connections of its own.

Give the input a label and name it in `+"`watermark.partitions_from`"+`, and `+"`event_window`"+` follows its partitions.

Each message has its record's headers as metadata, and `+"`kafka_key`, `kafka_topic`, `kafka_partition`, `kafka_offset`, `kafka_lag`, `kafka_timestamp_ms`, `kafka_timestamp_unix` and `kafka_tombstone_message`.").
		Fields(connectionFields(v)...).
		Fields(unsupportedInInput.fields()...).
		Fields(
			service.NewStringListField("topics").
				Description("Topics to read. An item may hold several, separated by commas. Without a `consumer_group`, "+
					"`orders:0` is one partition, `orders:0-5` a range, and `orders:0:100` starts at an offset.").
				Example([]string{"orders"}).Example([]string{"orders:0-5"}).Default([]any{}),
			service.NewStringListField("regexp_topics_include").
				Description("Patterns, in place of `topics`. A topic is read if one matches anywhere in its name.").
				Example([]string{"^orders_"}).Default([]any{}),
			service.NewStringListField("regexp_topics_exclude").Description("Patterns of topics that are not read after all.").Default([]any{}),
			service.NewBoolField("regexp_topics").Description("Takes the items of `topics` for patterns.").Default(false).Advanced(),
			service.NewStringEnumField("transaction_isolation_level", isolationCommitted, isolationUncommitted).
				Description("`read_uncommitted` also reads the records of transactions that are open or aborted.").Default(v.isolation),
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
			checkpointLimitField(),
			inputBatchingField(),
			service.NewObjectField("unordered_processing",
				service.NewBoolField("enabled").Description("Uses the two fields below.").Default(false),
				checkpointLimitField(),
				inputBatchingField(),
			).Description("Another place for `checkpoint_limit` and `batching`. A partition stays in order even so.").Advanced(),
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
let named = this.topics.or([]).length() > 0
root = if $named == (this.regexp_topics_include.or([]).length() > 0) {
  "` + topicsOrPatterns + `"
} else if $grouped && this.regexp_topics != true && this.topics.or([]).any(t -> t.string().contains(":")) {
  "a consumer group chooses the partitions: remove consumer_group, or the partitions from topics"
} else if !$grouped && this.start_offset.or("") == "committed" {
  "start_offset: committed needs a consumer_group"
}`)
}

func checkpointLimitField() *service.ConfigField {
	return service.NewIntField("checkpoint_limit").
		Description("The most records of one partition that may be unacknowledged, and so the largest batch, unless `batching` is set. " +
			"Unset, it is 1024. An `event_window` with state that follows this input raises that to at most 16384, the less the more partitions there are.").
		Optional().Advanced().
		LintRule(`root = if this.type() == "number" && this < 1 { "checkpoint_limit must be at least 1" }`)
}

func inputBatchingField() *service.ConfigField {
	return service.NewBatchPolicyField("batching").
		Description("Gathers each partition's records into batches. Without a `period`, the last records wait for more.").Advanced()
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

	isolationCommitted   = "read_committed"
	isolationUncommitted = "read_uncommitted"
)

type inputConfig struct {
	topicChoice
	connection       connection
	fetching         connection
	membership       connection
	group            string
	instanceID       *string
	start            string
	batchLimit       int // 0 if not set
	commitPeriod     time.Duration
	rebalanceTimeout time.Duration
	metadataMaxAge   time.Duration
	isolation        isolation
	batching         service.BatchPolicy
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
		metadataMaxAge:   field(f, conf.FieldDuration, "metadata_max_age"),
		multiHeader:      f.flag("multi_header"),
		replayNacks:      f.flag(service.AutoRetryNacksToggleFieldName),
	}
	if conf.Contains("consumer_group") {
		c.group = f.text("consumer_group")
	}
	if c.start == startEarliest && !f.flag("start_from_oldest") {
		c.start = startLatest
	}
	c.parseBatchLimit(f, conf)
	c.topicChoice = parseTopicChoice(f, c.group != "")
	c.isolation, _ = choose(f, "transaction_isolation_level", "", map[string]isolation{isolationCommitted: readCommitted, isolationUncommitted: readUncommitted})
	c.batching = field(f, conf.FieldBatchPolicy, "batching")
	if unordered := conf.Namespace("unordered_processing"); field(f, unordered.FieldBool, "enabled") {
		c.batching = field(f, unordered.FieldBatchPolicy, "batching")
		c.parseBatchLimit(f, unordered)
	}
	unsupportedInInput.refuse(f)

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
		kgo.ConsumerGroup(c.group), kgo.DisableAutoCommit(),
		kgo.SessionTimeout(session), kgo.HeartbeatInterval(heartbeat), kgo.RebalanceTimeout(c.rebalanceTimeout),
	).with(c.subscription()...)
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

func (c *inputConfig) parseBatchLimit(f *fields, conf *service.ParsedConfig) {
	if !conf.Contains("checkpoint_limit") {
		return
	}
	c.batchLimit = field(f, conf.FieldInt, "checkpoint_limit")
	if c.batchLimit < 1 {
		f.fail("checkpoint_limit", errors.New("must be at least 1"))
	}
}

// checkChangelog refuses a state.kafka that no change on the brokers could make work.
func (c *inputConfig) checkChangelog(topic, repartition string) error {
	switch {
	case c.group == "":
		return errors.New("state.kafka needs a consumer_group on the input, to settle who owns a partition")
	case c.patterns.isSet():
		return errors.New("state.kafka needs an input with one topic, or with a repartition_topic a list of them, and this one has a pattern: name the topics, or use state.directory")
	case len(c.topics) != 1 && repartition == "":
		return fmt.Errorf("state.kafka needs an input with one topic, and this one has %d: read one, set state.kafka.repartition_topic, or use state.directory", len(c.topics))
	case slices.Contains(c.topics, repartition):
		return fmt.Errorf("state.kafka.repartition_topic: %q is the input's topic: give it a topic of its own", repartition)
	case slices.Contains(c.topics, topic):
		return fmt.Errorf("state.kafka.topic: %q is the input's topic: give state a topic of its own", topic)
	}
	return nil
}

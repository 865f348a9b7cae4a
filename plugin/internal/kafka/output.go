package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/emit/permanent"
)

func outputSpec(v Variant) *service.ConfigSpec {
	return service.NewConfigSpec().
		Categories("Services").
		Summary("Writes to Kafka topics.").
		Description("A message is acknowledged once the replicas that `acks` names have it. A batch keeps its order within "+
			"each partition; for order from one batch to the next, set `max_in_flight: 1`.").
		Fields(connectionFields(v)...).
		Fields(unsupportedInOutput.fields()...).
		Fields(
			service.NewInterpolatedStringField("topic").Description("The topic to write to."),
			service.NewInterpolatedStringField("key").Description("The record's key. An empty one is no key.").
				Example("${! @event_window_key }").Optional(),
			service.NewStringEnumField("partitioner", "murmur2_hash", "round_robin", "least_backup", "manual").
				Description("How to choose a partition. The default, `murmur2_hash`, places a key where Kafka's Java client does.").
				Optional().Advanced(),
			service.NewInterpolatedStringField("partition").
				Description("The partition's number, with `partitioner: manual`.").
				Example("${! @kafka_partition }").Optional().Advanced(),
			service.NewInterpolatedStringField("timestamp_ms").
				Description("The record's time in milliseconds since the epoch, in place of the time of writing.").
				Optional().Advanced(),
			service.NewMetadataFilterField("metadata").Description("Which metadata to write as headers.").Optional(),
			service.NewOutputMaxInFlightField().Default(v.maxInFlight),
			service.NewBatchPolicyField("batching"),
			service.NewStringEnumField("compression", "none", "gzip", "snappy", "lz4", "zstd").
				Description("How to compress batches. The default is `snappy`.").Optional().Advanced(),
			service.NewBoolField("idempotent_write").
				Description("Lets the broker drop what the client sends twice.").Default(true).Advanced(),
			service.NewStringEnumField("acks", "all", "leader", "none").
				Description("Which replicas must have a record: all that are in sync, the leader, or none. With fewer than all, a broker's failure can lose it.").
				Default("all").Advanced(),
			service.NewBoolField("allow_auto_topic_creation").
				Description("Has a missing topic created, if the broker does that.").Default(true).Advanced(),
			durationField("timeout", "10s", "How long a broker may take over a write before it is tried again."),
			sizeField("max_message_bytes", "1MiB", "The largest batch of records, before compression. A larger message is refused."),
			sizeField("broker_write_max_bytes", "100MiB", "The largest request to send a broker."),
		).
		LintRule(`
root = if (this.partitioner.or("") == "manual") != (this.partition.or("") != "") {
  "` + manualPartitionRule + `"
} else if this.acks.or("all") != "all" && this.idempotent_write.or(true) == true {
  "` + acksRule + `"
}`)
}

const (
	manualPartitionRule = "partition and partitioner: manual go together: set both or neither"
	acksRule            = "idempotent_write needs acks: all: set idempotent_write: false"
)

type output struct {
	topic, key, partition, timestamp *service.InterpolatedString // nil if not set
	headers                          *service.MetadataFilter

	producer *producer
}

func newOutput(f *fields, res *service.Resources) *output {
	optional := func(name string) *service.InterpolatedString {
		if !f.conf.Contains(name) || f.text(name) == "" {
			return nil
		}
		return field(f, f.conf.FieldInterpolatedString, name)
	}
	o := &output{topic: optional("topic"), key: optional("key"), partition: optional("partition"), timestamp: optional("timestamp_ms")}
	if o.topic == nil {
		f.fail("topic", errors.New("must not be empty"))
	}
	if f.conf.Contains("metadata") {
		o.headers = field(f, f.conf.FieldMetadataFilter, "metadata")
	}
	partitioner, partitionerName := choose(f, "partitioner", "murmur2_hash", map[string]kgo.Partitioner{
		"murmur2_hash": kgo.StickyKeyPartitioner(nil), "round_robin": kgo.RoundRobinPartitioner(),
		"least_backup": kgo.LeastBackupPartitioner(), "manual": kgo.ManualPartitioner(),
	})
	if (partitionerName == "manual") != (o.partition != nil) {
		f.fail("partition", errors.New(manualPartitionRule))
	}
	codec, _ := choose(f, "compression", "snappy", map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(),
		"lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	})
	acks, acksName := choose(f, "acks", "all", map[string]kgo.Acks{"all": kgo.AllISRAcks(), "leader": kgo.LeaderAck(), "none": kgo.NoAck()})
	if acksName != "all" && f.flag("idempotent_write") {
		f.fail("acks", errors.New(acksRule))
	}
	unsupportedInOutput.refuse(f)
	problems := newProblemLog(res.Logger())
	conn := parseConnection(f, problems).with(
		kgo.RequiredAcks(acks),
		kgo.RecordPartitioner(partitioner),
		kgo.ProducerBatchCompression(codec),
		kgo.ProduceRequestTimeout(f.duration("timeout")),
		kgo.ProducerBatchMaxBytes(f.size("max_message_bytes")),
		kgo.BrokerMaxWriteBytes(f.size("broker_write_max_bytes")),
	)
	if f.flag("idempotent_write") {
		// Otherwise a write to a dead broker outlasts shutdown.
		conn = conn.with(kgo.AllowIdempotentProduceCancellation())
	} else {
		conn = conn.with(kgo.DisableIdempotentWrite())
	}
	if f.flag("allow_auto_topic_creation") {
		conn = conn.with(kgo.AllowAutoTopicCreation())
	}
	if f.err == nil {
		f.err = kgo.ValidateOpts(conn...)
	}
	o.producer = &producer{connection: conn, problems: problems}
	return o
}

func choose[T any](f *fields, name, chosen string, options map[string]T) (T, string) {
	if f.conf.Contains(name) {
		chosen = f.text(name)
	}
	option, ok := options[chosen]
	if !ok {
		f.fail(name, fmt.Errorf("%q is not one of its options", chosen))
	}
	return option, chosen
}

func (o *output) Connect(ctx context.Context) error { return o.producer.connect(ctx) }

func (o *output) WriteBatch(ctx context.Context, batch service.MessageBatch) error {
	causes := make([]error, len(batch))
	build := o.recordBuilder(batch)
	records := make([]*kgo.Record, 0, len(batch))
	index := make(map[*kgo.Record]int, len(batch))
	for i := range batch {
		r, err := build(i)
		if err != nil {
			causes[i] = permanent.Mark(err)
			continue
		}
		records, index[r] = append(records, r), i
	}
	refused, err := o.producer.write(ctx, records)
	if err != nil {
		return err
	}
	for r, err := range refused {
		causes[index[r]] = err
	}
	return batchError(batch, causes)
}

// batchError puts a permanent cause in the headline, if there is one.
func batchError(batch service.MessageBatch, causes []error) error {
	headline := cmp.Or(causes...)
	if headline == nil {
		return nil
	}
	if i := slices.IndexFunc(causes, permanent.Is); i >= 0 {
		headline = causes[i]
	}
	failed := service.NewBatchError(batch, headline)
	for i, err := range causes {
		if err != nil {
			failed = failed.Failed(i, err)
		}
	}
	return failed
}

func (o *output) recordBuilder(batch service.MessageBatch) func(i int) (*kgo.Record, error) {
	type step struct {
		name  string
		value *service.MessageBatchInterpolationExecutor
		set   func(r *kgo.Record, value string) error
	}
	var steps []step
	add := func(name string, value *service.InterpolatedString, set func(*kgo.Record, string) error) {
		if value != nil {
			steps = append(steps, step{name, batch.InterpolationExecutor(value), set})
		}
	}
	add("topic", o.topic, setTopic)
	add("key", o.key, setKey)
	add("partition", o.partition, setPartition)
	add("timestamp_ms", o.timestamp, setTimestamp)

	return func(i int) (*kgo.Record, error) {
		value, err := batch[i].AsBytes()
		if err != nil {
			return nil, err
		}
		r := &kgo.Record{Value: value}
		for _, s := range steps {
			text, err := s.value.TryString(i)
			if err == nil {
				err = s.set(r, text)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", s.name, err)
			}
		}
		err = o.headers.Walk(batch[i], func(key, value string) error {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: key, Value: []byte(value)})
			return nil
		})
		return r, err
	}
}

func setTopic(r *kgo.Record, topic string) error {
	if topic == "" {
		return errors.New("is empty for this message")
	}
	r.Topic = topic
	return nil
}

func setKey(r *kgo.Record, key string) error {
	if key != "" {
		r.Key = []byte(key)
	}
	return nil
}

func setPartition(r *kgo.Record, text string) error {
	number, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return fmt.Errorf("%.40q is not a partition's number", text)
	}
	r.Partition = int32(number)
	return nil
}

func setTimestamp(r *kgo.Record, text string) error {
	ms, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return fmt.Errorf("%.40q is not a whole number of milliseconds", text)
	}
	r.Timestamp = time.UnixMilli(ms)
	return nil
}

func (o *output) Close(context.Context) error {
	o.producer.close()
	return nil
}

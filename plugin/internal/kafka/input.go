package kafka

import (
	"context"
	"fmt"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/partitions/lineage"
)

// input is a member as Benthos and the link see it.
type input struct {
	*groupMember
	withdraw   func()
	superseded sync.Once
}

func newInput(conf *service.ParsedConfig, res *service.Resources) (*input, error) {
	problems := newProblemLog(res.Logger())
	config, err := parseInput(conf, problems)
	if err != nil {
		return nil, err
	}
	// Each reader makes its own, too late to fail the start.
	trial, err := newBatcher(config, res)
	if err != nil {
		return nil, fmt.Errorf("batching: %w", err)
	}
	trial.close()
	in := &input{groupMember: newGroupMember(config, res, problems)}
	in.withdraw = partitions.Offer(res, in)
	return in, nil
}

func (in *input) Connect(ctx context.Context) error { return in.join(ctx) }

func (in *input) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	select {
	case d := <-in.deliveries:
		return d.batch, func(_ context.Context, err error) error {
			d.outcome <- err
			return nil
		}, nil
	case <-in.ctx.Done():
		return nil, nil, service.ErrEndOfInput
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
}

func (in *input) Close(context.Context) error {
	in.withdraw()
	in.leave()
	return nil
}

// Supersede leaves the group, where the input would sit on partitions that no window hears of.
func (in *input) Supersede() {
	in.superseded.Do(func() {
		in.log.Warn("Stopping: a newer input has this one's label, and watermark.partitions_from follows only one.")
		go in.leave()
	})
}

// delivery is a batch on its way, and where its acknowledgement goes.
type delivery struct {
	batch   service.MessageBatch
	outcome chan error
}

func newBatch(r *partitionReader, c chunk) service.MessageBatch {
	r.deliveries++
	batch := make(service.MessageBatch, len(c.records))
	carriers := make([]partitions.Carrier, len(c.records))
	// Boxed once for the batch, not once a record.
	var topic, partition any = r.id.Topic, int(r.id.Partition)
	var log *lineage.Log
	for i, record := range c.records {
		if log == nil || log.Epoch != record.LeaderEpoch {
			log = &lineage.Log{Topic: r.id.Topic, Partition: r.id.Partition, TopicID: c.next.topicID, Epoch: record.LeaderEpoch}
		}
		carriers[i] = partitions.Carrier{
			Context: context.Background(),
			Origin:  partitions.Origin{Assignment: r, Log: log, Next: record.Offset + 1, From: r.next.offset, Delivery: r.deliveries, Rewinds: r.rewinds},
		}
		batch[i] = service.NewMessage(record.Value).WithContext(&carriers[i])
		setMetadata(batch[i], record, topic, partition, c.end, r.member.config.multiHeader)
	}
	return batch
}

func setMetadata(msg *service.Message, record *kgo.Record, topic, partition any, logEnd int64, multiHeader bool) {
	// Headers go first: one forwarded from an earlier topic must not pass for this record's offset.
	setHeaders(msg, record.Headers, multiHeader)
	msg.MetaSetMut("kafka_key", string(record.Key))
	msg.MetaSetMut("kafka_topic", topic)
	msg.MetaSetMut("kafka_partition", partition)
	msg.MetaSetMut("kafka_offset", int(record.Offset))
	msg.MetaSetMut("kafka_lag", max(0, logEnd-record.Offset-1))
	msg.MetaSetMut("kafka_timestamp_ms", record.Timestamp.UnixMilli())
	msg.MetaSetMut("kafka_timestamp_unix", record.Timestamp.Unix())
	msg.MetaSetMut("kafka_tombstone_message", record.Value == nil)
}

func setHeaders(msg *service.Message, headers []kgo.RecordHeader, asLists bool) {
	for _, h := range headers {
		if !asLists {
			msg.MetaSetMut(h.Key, string(h.Value))
			continue
		}
		earlier, _ := msg.MetaGetMut(h.Key)
		values, _ := earlier.([]any)
		msg.MetaSetMut(h.Key, append(values, string(h.Value)))
	}
}

package kafka

import (
	"context"
	"sync"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/partitions"
)

// RegisterInput adds the input to Benthos under a name.
func RegisterInput(name string) {
	service.MustRegisterBatchInput(name, inputSpec(),
		func(conf *service.ParsedConfig, res *service.Resources) (service.BatchInput, error) {
			return newInput(conf, res)
		})
}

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
	in := &input{groupMember: newGroupMember(config, res.Logger(), problems)}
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

func newDelivery(r *partitionReader, c chunk) delivery {
	r.deliveries++
	batch := make(service.MessageBatch, len(c.records))
	carriers := make([]partitions.Carrier, len(c.records))
	// Boxed once for the batch, not once a record.
	var topic, partition any = r.id.Topic, int(r.id.Partition)
	for i, record := range c.records {
		carriers[i] = partitions.Carrier{
			Context: context.Background(),
			Origin:  partitions.Origin{Assignment: r, Next: record.Offset + 1, From: r.next, Delivery: r.deliveries, Rewinds: r.rewinds},
		}
		msg := service.NewMessage(record.Value).WithContext(&carriers[i])
		// Headers go first: one forwarded from an earlier topic must not pass for this record's offset.
		setHeaders(msg, record.Headers, r.member.config.multiHeader)
		msg.MetaSetMut("kafka_key", string(record.Key))
		msg.MetaSetMut("kafka_topic", topic)
		msg.MetaSetMut("kafka_partition", partition)
		msg.MetaSetMut("kafka_offset", int(record.Offset))
		msg.MetaSetMut("kafka_lag", max(0, c.end-record.Offset-1))
		msg.MetaSetMut("kafka_timestamp_ms", record.Timestamp.UnixMilli())
		msg.MetaSetMut("kafka_timestamp_unix", record.Timestamp.Unix())
		msg.MetaSetMut("kafka_tombstone_message", record.Value == nil)
		batch[i] = msg
	}
	return delivery{batch: batch, outcome: make(chan error, 1)}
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

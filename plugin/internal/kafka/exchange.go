package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/store"
)

// recordFraming is more than a record batch takes beside the value of its one record.
const recordFraming = 512

// exchange is this process's use of one repartition topic.
type exchange struct {
	topic, changelog string
	member           *groupMember
	// keyPartitions is how many the topic has, and batchBytes the largest batch that it takes.
	keyPartitions int
	batchBytes    int32
	// job is the key of every record: the changelog's topic id. Records that were sent
	// for other state, such as a changelog since deleted, must not be counted into this.
	job []byte
	// producer writes what needs no transaction.
	producer *kgo.Client
}

func (x *exchange) Layout() partitions.Layout {
	return partitions.Layout{Partitions: x.keyPartitions, MaxRecordBytes: int(x.batchBytes) - recordFraming}
}

func (x *exchange) record(partition int32, value []byte) *kgo.Record {
	return &kgo.Record{Topic: x.topic, Partition: partition, Key: x.job, Value: value}
}

func (x *exchange) OpenSender(ctx context.Context, a partitions.Assignment) (partitions.SenderStore, error) {
	log, err := a.(*partitionReader).openChangelog(ctx, x.changelog, x)
	if err != nil {
		return nil, err
	}
	return senderChangelog{log}, nil
}

// senderChangelog is an input partition's share of the changelog.
type senderChangelog struct{ *changelog }

func (c senderChangelog) CommitAndSend(ctx context.Context, batch *store.Batch, records []partitions.Record) error {
	sent := make([]*kgo.Record, len(records))
	for i, r := range records {
		sent[i] = c.exchange.record(r.Partition, r.Value)
	}
	err := c.commit(ctx, batch, sent)
	if err != nil && ctx.Err() == nil && !errors.Is(err, partitions.ErrFenced) {
		// The transaction may have committed all the same. Only a restore can tell.
		return fmt.Errorf("%w: %w", partitions.ErrFenced, err)
	}
	return err
}

func (x *exchange) Broadcast(ctx context.Context, value []byte) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	records := make([]*kgo.Record, x.keyPartitions)
	for i := range records {
		records[i] = x.record(int32(i), value)
	}
	return explain(x.producer.ProduceSync(ctx, records...).FirstErr())
}

func (x *exchange) Trim(ctx context.Context, before map[int32]int64) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var offsets kadm.Offsets
	for partition, offset := range before {
		offsets.AddOffset(x.topic, partition, offset, -1)
	}
	answers, err := kadm.NewClient(x.member.cluster.client).DeleteRecords(ctx, offsets)
	return explain(errors.Join(err, answers.Error()))
}

func (x *exchange) ShareProgress(ctx context.Context, own map[partitions.Assignment]int64) (map[partitions.ID]int64, error) {
	m := x.member
	for a, progress := range own {
		a.(*partitionReader).setProgress(x.topic, progress)
	}
	err := m.tryCommit(farewellTimeout, func() []*partitionReader {
		return m.readersWhere(func(r *partitionReader) bool { return !r.isOfKeyPartition() })
	})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	committed, err := kadm.NewClient(m.cluster.client).FetchOffsets(ctx, m.config.group)
	progress := map[partitions.ID]int64{}
	committed.Each(func(offset kadm.OffsetResponse) {
		if at, found := readMetadata(&offset.Metadata).Progress[x.topic]; found {
			progress[partitions.ID{Topic: offset.Topic, Partition: offset.Partition}] = at
		}
	})
	return progress, explain(err)
}

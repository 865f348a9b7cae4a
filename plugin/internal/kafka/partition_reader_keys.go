package kafka

import (
	"bytes"
	"context"
	"fmt"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/partitions/lineage"
)

func (r *partitionReader) Exchange(ctx context.Context, topic string) (partitions.Exchange, error) {
	x, err := r.member.exchange(ctx, topic)
	if err != nil {
		return nil, err
	}
	return x, nil
}

// isOfKeyPartition tells a reader of a repartition topic from one of the input's own.
func (r *partitionReader) isOfKeyPartition() bool { return r.receiver != nil }

// handToReceiver is deliver for a key partition.
func (r *partitionReader) handToReceiver(c chunk) bool {
	records := make([]partitions.Record, len(c.records))
	for i, record := range c.records {
		log := lineage.Log{Topic: r.id.Topic, Partition: r.id.Partition, TopicID: c.next.topicID, Epoch: record.LeaderEpoch}
		records[i] = partitions.Record{Partition: record.Partition, Value: record.Value, Offset: record.Offset, Log: log}
	}
	return r.retry("Cannot read key partition %v: %v", func() error {
		if err := r.checkJob(c); err != nil {
			return err
		}
		taken, err := r.receiver.Receive(r.counting, r, records)
		if err != nil && taken == len(records) {
			r.Renew() // Only a restore can tell whether they were stored.
		}
		records = records[taken:]
		return err
	})
}

func (r *partitionReader) checkJob(c chunk) error {
	x, err := r.member.exchange(r.reading, r.id.Topic)
	if err != nil {
		return err
	}
	for _, record := range c.records {
		if !bytes.Equal(record.Key, x.job) {
			return fmt.Errorf("the record at offset %d was not sent for the state in changelog %q, but by another job, or before that topic was made anew: "+
				"give this job a new state.kafka.repartition_topic", record.Offset, x.changelog)
		}
	}
	return nil
}

// setProgress goes into the metadata of the partition's next commit.
func (r *partitionReader) setProgress(repartitionTopic string, progress int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.progress[repartitionTopic] = progress
}

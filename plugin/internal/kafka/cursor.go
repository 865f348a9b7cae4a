package kafka

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/partitions"
)

// quietInterval is how long a cursor waits for records before it asks the broker why there are none.
const quietInterval = 250 * time.Millisecond

// cursor reads the committed records of one partition, and knows when it has read them all.
type cursor struct {
	id      partitions.ID
	client  *kgo.Client
	cluster cluster
	next    int64
}

// chunk is a stretch of a log, which may hold no records.
type chunk struct {
	records []*kgo.Record
	next    int64 // the offset after the stretch
	end     int64 // the log's high watermark
}

func openCursor(conn connection, cl cluster, id partitions.ID, offset int64) (*cursor, error) {
	client, err := conn.open(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{id.Topic: {id.Partition: kgo.NewOffset().At(offset)}}),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// A transaction's marker takes an offset, often the log's last.
		kgo.KeepControlRecords(),
		// Sessions save nothing on one partition, and a broker has few.
		kgo.DisableFetchSessions(),
	)
	return &cursor{id: id, client: client, cluster: cl, next: offset}, err
}

func (c *cursor) close() { c.client.Close() }

// read returns up to limit records, or all that are fetched if limit is 0.
// Records and an error may come together.
func (c *cursor) read(ctx context.Context, limit int) (chunk, error) {
	pollCtx, cancel := context.WithTimeout(ctx, quietInterval)
	fetches := c.client.PollRecords(pollCtx, limit)
	cancel()

	var got chunk
	var err error
	fetches.EachPartition(func(p kgo.FetchTopicPartition) {
		if p.Err != nil && !errors.Is(p.Err, pollCtx.Err()) {
			err = explain(p.Err)
		}
		got.records = append(got.records, p.Records...)
		got.end = max(got.end, p.HighWatermark)
	})
	if len(got.records) > 0 {
		c.next = got.records[len(got.records)-1].Offset + 1
		got.records = slices.DeleteFunc(got.records, func(r *kgo.Record) bool { return r.Attrs.IsControl() })
	} else if err == nil {
		got.end, err = c.skipGap(ctx)
	}
	got.next = c.next
	return got, err
}

// skipGap returns the log's end, having moved past offsets that hold no record.
// Compaction and retention leave such offsets at the end of a log, and the
// client passes them without a word, which would look like a backlog for ever.
func (c *cursor) skipGap(ctx context.Context) (end int64, err error) {
	leader, _, err := c.client.PartitionLeader(c.id.Topic, c.id.Partition)
	if err != nil {
		return 0, topicError(c.id.Topic, err)
	}
	if leader < 0 {
		return c.cluster.offset(ctx, c.id, logEnd) // The client has yet to find the leader.
	}
	answer, err := c.cluster.peek(ctx, leader, c.id, c.next)
	if errors.Is(err, kerr.OffsetOutOfRange) {
		if start, startErr := c.cluster.offset(ctx, c.id, logStart); startErr == nil && start > c.next {
			c.next = start
			return c.cluster.offset(ctx, c.id, logEnd)
		}
	}
	if err != nil {
		return 0, err
	}
	found, next := kgo.ProcessFetchPartition(
		kgo.ProcessFetchPartitionOpts{Offset: c.next, IsolationLevel: kgo.ReadCommitted()},
		answer, kgo.DefaultDecompressor(), nil)
	if found.Err == nil && len(found.Records) == 0 {
		c.next = max(c.next, next)
	}
	return answer.HighWatermark, found.Err
}

package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/partitions"
)

// quietInterval is how long a cursor waits for records before it asks the broker why there are none.
const quietInterval = 250 * time.Millisecond

// errDisplaced ends a cursor whose place may be gone from the log. It never moves
// on by itself, which would skip records or repeat offsets without a word.
var errDisplaced = errors.New("the log has changed under its reader")

// cursor reads the records of one partition, and knows when it has read them all.
type cursor struct {
	id        partitions.ID
	client    *kgo.Client
	cluster   cluster
	isolation isolation
	next      position
}

// chunk is a stretch of a log, which may hold no records.
type chunk struct {
	records []*kgo.Record
	next    position // after the stretch
	end     int64    // the log's high watermark
}

func openCursor(conn connection, cl cluster, id partitions.ID, start position, level isolation) (*cursor, error) {
	client, err := conn.open(
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{id.Topic: {id.Partition: kgo.NewOffset().At(start.offset).WithEpoch(start.epoch)}}),
		kgo.ConsumeResetOffset(kgo.NoResetOffset()),
		kgo.FetchIsolationLevel(level.option()),
		// A transaction's marker takes an offset, often the log's last.
		kgo.KeepControlRecords(),
		// Sessions save nothing on one partition, and a broker has few.
		kgo.DisableFetchSessions(),
	)
	return &cursor{id: id, client: client, cluster: cl, isolation: level, next: start}, err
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
	fetches.EachTopic(func(topic kgo.FetchTopic) {
		for _, p := range topic.Partitions {
			if p.Err != nil && !errors.Is(p.Err, pollCtx.Err()) {
				err = explain(p.Err)
			}
			if c.hasJumped(topic.TopicID, p) {
				err = errDisplaced
			}
			if isDisplacement(err) {
				return
			}
			got.records = append(got.records, p.Records...)
			got.end = max(got.end, p.HighWatermark)
		}
	})
	if len(got.records) > 0 {
		c.next = c.next.after(got.records[len(got.records)-1])
		got.records = slices.DeleteFunc(got.records, func(r *kgo.Record) bool { return r.Attrs.IsControl() })
	} else if err == nil {
		got.end, err = c.skipGap(ctx)
	}
	got.next = c.next
	if isDisplacement(err) {
		err = fmt.Errorf("%w: %w", errDisplaced, err)
	}
	return got, err
}

func (p position) after(r *kgo.Record) position {
	return position{r.Offset + 1, r.LeaderEpoch, p.topicID}
}

// hasJumped notices a log that changed while the client was starting, and which it took as it found it.
func (c *cursor) hasJumped(topicID [16]byte, p kgo.FetchPartition) bool {
	if len(p.Records) == 0 {
		return false
	}
	first := p.Records[0].Offset
	return c.next.isInOtherTopicThan(topicID) || first < c.next.offset || c.next.offset < min(first, p.LogStartOffset)
}

func isDisplacement(err error) bool {
	return errors.Is(err, errDisplaced) || errors.Is(err, kerr.OffsetOutOfRange) || errors.As(err, new(*kgo.ErrDataLoss)) || isTopicGone(err)
}

// skipGap returns the log's end, having moved past offsets that hold no record.
// Compaction leaves such offsets at the end of a log, and the client passes
// them without a word, which would look like a backlog for ever.
func (c *cursor) skipGap(ctx context.Context) (end int64, err error) {
	leader, _, err := c.client.PartitionLeader(c.id.Topic, c.id.Partition)
	if err != nil {
		return 0, topicError(c.id.Topic, err)
	}
	if leader < 0 {
		return c.cluster.offset(ctx, c.id, logEnd) // The client has yet to find the leader.
	}
	answer, err := c.cluster.peek(ctx, leader, c.id, c.next.offset, c.isolation)
	if errors.Is(err, kerr.OffsetOutOfRange) && c.client.BufferedFetchRecords() > 0 {
		return c.next.offset, nil // The records came just in time.
	}
	if err != nil {
		return 0, err
	}
	found, next := kgo.ProcessFetchPartition(
		kgo.ProcessFetchPartitionOpts{Offset: c.next.offset, IsolationLevel: c.isolation.option()},
		answer, kgo.DefaultDecompressor(), nil)
	if found.Err == nil && len(found.Records) == 0 {
		c.next = c.next.at(max(c.next.offset, next))
	}
	return answer.HighWatermark, found.Err
}

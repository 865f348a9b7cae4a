package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/store"
)

type changelogConfig struct {
	connection connection
	cluster    cluster
	problems   *problemLog
	topic      string
	group      string
	input      partitions.ID
	// exchange is set for a sender, and isOfKeyPartition for a receiver.
	exchange         *exchange
	isOfKeyPartition bool
	// owning ends when the partition is known to be lost.
	owning context.Context
	// confirmOwner asks whether it has been lost without our knowing.
	confirmOwner func(context.Context) error
	// confirmEmpty fails if the partition should have had state.
	confirmEmpty func(context.Context) error
}

// layoutTopic is the one that the changelog has a partition for each partition of.
func (c changelogConfig) layoutTopic() string {
	if c.exchange != nil {
		return c.exchange.topic
	}
	return c.input.Topic
}

// changelog is the store of one input partition, or of one key partition. A
// sender keeps its little state in a receiver's partition, under a prefix.
//
// Every owner of the partition uses one transactional id, and whoever claims it
// last fences the others. It is claimed once, on opening, just after the group
// has confirmed the owner. To recover from an error the client renews its
// claim, which the broker refuses if there has been another since.
type changelog struct {
	changelogConfig
	producer *kgo.Client
	format   recordFormat
	// tombstoneLife is the topic's delete.retention.ms.
	tombstoneLife time.Duration
	// keyPartitions is zero without a repartition topic.
	keyPartitions int

	// Load sets hasHeader and parts, so it comes before any Commit.
	hasHeader atomic.Bool    // the log holds its header, and so some state
	parts     map[string]int // how many records each split entry has
	running   chan struct{}  // closed when the last transaction has ended

	// These belong to the running transaction.
	mustAbort bool
	fenced    error
}

func openChangelog(ctx context.Context, config changelogConfig) (*changelog, error) {
	limits, err := config.prepareTopic(ctx)
	if err != nil {
		return nil, err
	}
	format, owner := recordFormat{partition: config.input.Partition}, strconv.Itoa(int(config.input.Partition))
	if x := config.exchange; x != nil {
		format = recordFormat{partition: config.input.Partition % int32(x.keyPartitions), prefix: senderPrefix(config.input)}
		owner, limits.batchBytes = config.input.String(), x.batchBytes
	}
	format.partSize = int(limits.batchBytes) / 2
	producer, err := config.connection.open(
		// A topic's name has no slash, so no two owners' ids collide.
		kgo.TransactionalID(config.group+"/"+config.topic+"/"+owner),
		kgo.DefaultProduceTopic(config.topic),
		kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerBatchMaxBytes(limits.batchBytes),
		kgo.MaxBufferedRecords(1<<20),
		// One transaction follows hard on another, while its marker is still being written.
		kgo.ConcurrentTransactionsBackoff(2*time.Millisecond),
	)
	if err != nil {
		return nil, err
	}
	c := &changelog{
		changelogConfig: config, producer: producer, running: make(chan struct{}),
		format: format, tombstoneLife: limits.tombstoneLife,
	}
	if config.exchange != nil || config.isOfKeyPartition {
		c.keyPartitions = limits.partitions
	}
	close(c.running)
	if err := c.claim(ctx); err != nil {
		producer.Close()
		return nil, err
	}
	return c, nil
}

// claimTimeout is how long the group's word is good for. It makes a process
// that was frozen just after asking ask again.
const claimTimeout = 5 * time.Second

func (c *changelog) claim(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, claimTimeout)
	defer cancel()
	if err := c.checkOwner(ctx); err != nil {
		return err
	}
	if _, _, err := c.producer.ProducerID(ctx); err != nil {
		return fmt.Errorf("fencing the previous owner: %w", explain(err))
	}
	return nil
}

var errRevoked = fmt.Errorf("%w: the assignment has ended", partitions.ErrFenced)

func (c *changelog) checkOwner(ctx context.Context) error {
	err := c.confirmOwner(ctx)
	// Checked last: the process may have left the group and joined it anew.
	if c.owning.Err() != nil {
		return errRevoked
	}
	return err
}

func (c *changelog) Load(ctx context.Context, visit func(key, value []byte) error) error {
	records, err := c.readLive(ctx)
	if err != nil {
		return fmt.Errorf("reading changelog %q: %w", c.topic, err)
	}
	hasHeader, err := checkHeader(records, c.header())
	if err != nil {
		return fmt.Errorf("state.kafka.topic %q: %w", c.topic, err)
	}
	if !hasHeader {
		if err := c.confirmEmpty(ctx); err != nil {
			return err
		}
	}
	entries, parts, err := decodeEntries(records)
	if err != nil {
		return fmt.Errorf("changelog %q, partition %d, is damaged: %w", c.topic, c.format.partition, err)
	}
	c.hasHeader.Store(hasHeader)
	c.parts = parts
	for _, e := range entries {
		if err := visit(e.key, e.value); err != nil {
			return err
		}
	}
	return nil
}

func (c *changelog) header() changelogHeader {
	return changelogHeader{Format: formatVersion, Group: c.group, Topic: c.input.Topic, KeyPartitions: c.keyPartitions}
}

// readLive returns the entries that were not deleted. A slow read can miss a deletion:
//
//  1. It reads an entry.
//  2. Compaction removes the entry, and after delete.retention.ms its tombstone.
//  3. The read reaches the tombstone's place, and the entry has come back to life.
//
// A second read cannot find that entry, however slow it is, so what both find is live.
func (c *changelog) readLive(ctx context.Context) (map[string][]byte, error) {
	started := time.Now()
	first, err := c.readAll(ctx)
	took := time.Since(started)
	if err != nil || took < c.tombstoneLife || len(first) == 0 {
		return first, err
	}
	c.problems.warnf("Partition %d of changelog %q is restored again: reading it took %s, longer than its delete.retention.ms of %d, "+
		"so deleted entries could have returned. Raise that setting.", c.format.partition, c.topic, took.Round(time.Millisecond), c.tombstoneLife.Milliseconds())
	second, err := c.readAll(ctx)
	maps.DeleteFunc(second, func(key string, _ []byte) bool { return first[key] == nil })
	return second, err
}

// readAll returns the latest value of each record key. The claim has settled
// the previous owner's last transaction, so all that is ours lies before the log's end.
func (c *changelog) readAll(ctx context.Context) (map[string][]byte, error) {
	id := partitions.ID{Topic: c.topic, Partition: c.format.partition}
	log, err := c.cluster.extent(ctx, id)
	if err != nil {
		return nil, err
	}
	records := map[string][]byte{}
	if log.start.offset == log.end {
		return records, nil
	}
	cur, err := openCursor(c.connection.with(kgo.FetchMaxPartitionBytes(8<<20)), c.cluster, id, log.start, readCommitted)
	if err != nil {
		return nil, err
	}
	defer cur.close()
	for cur.next.offset < log.end {
		got, err := cur.read(ctx, 0)
		err = errors.Join(err, ctx.Err())
		if err != nil {
			return nil, err
		}
		for _, r := range got.records {
			key, isOurs := c.format.ownKey(r.Key)
			switch {
			case !isOurs:
			case r.Offset >= log.end:
				// Only a later owner writes our keys, and we may have read part of its transaction.
				return nil, fmt.Errorf("%w: it is writing to the changelog", partitions.ErrFenced)
			case r.Value == nil:
				delete(records, key)
			default:
				// A copy, or one live value would pin a whole fetch.
				records[key] = append([]byte{}, r.Value...)
			}
		}
	}
	return records, nil
}

func (c *changelog) Commit(ctx context.Context, batch *store.Batch) error {
	return c.commit(ctx, batch, nil)
}

// commit puts further records in the same transaction.
func (c *changelog) commit(ctx context.Context, batch *store.Batch, further []*kgo.Record) error {
	if err := c.wait(ctx); err != nil {
		return err
	}
	if c.fenced != nil || batch.Len() == 0 {
		return c.fenced
	}
	records, parts := c.format.encode(batch, c.parts)
	records = append(records, further...)
	if !c.hasHeader.Load() {
		records = append(records, c.format.headerRecord(c.header()))
	}

	// The client will not abandon records that it has sent, whatever ctx says.
	var outcome error
	running := make(chan struct{})
	c.running = running
	go func() {
		defer close(running)
		defer c.problems.watchWrite(c.cluster, c.topic)()
		outcome = c.transact(ctx, records)
		if isFenced(outcome) {
			outcome = fmt.Errorf("%w: %w", partitions.ErrFenced, outcome)
		}
		if errors.Is(outcome, partitions.ErrFenced) {
			c.fenced = outcome
		}
	}()
	if err := c.wait(ctx); err != nil {
		return err
	}
	if outcome != nil {
		return fmt.Errorf("committing to changelog %q: %w", c.topic, explain(outcome))
	}
	c.hasHeader.Store(true)
	maps.Copy(c.parts, parts)
	maps.DeleteFunc(c.parts, func(_ string, n int) bool { return n <= 1 })
	return nil
}

func (c *changelog) wait(ctx context.Context) error {
	select {
	case <-c.running:
	case <-c.owning.Done():
	case <-ctx.Done():
		return ctx.Err()
	}
	if c.owning.Err() != nil {
		return errRevoked
	}
	return nil
}

// transact may repeat a transaction that did commit, which changes nothing.
func (c *changelog) transact(ctx context.Context, records []*kgo.Record) error {
	if c.mustAbort {
		if err := c.checkOwner(ctx); err != nil {
			return err
		}
		if err := c.producer.EndTransaction(ctx, kgo.TryAbort); err != nil {
			return err
		}
	}
	c.mustAbort = true
	if err := c.producer.BeginTransaction(); err != nil {
		// The client has given up on its claim. Only a new assignment makes another.
		return fmt.Errorf("%w: %w", partitions.ErrFenced, err)
	}
	if err := c.producer.ProduceSync(ctx, records...).FirstErr(); err != nil {
		return err
	}
	if err := c.producer.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return err
	}
	c.mustAbort = false
	return nil
}

// isFenced also takes in a transaction that timed out and a claim that expired:
// they look the same as another owner, and starting afresh is right for all.
// So it is for a topic that was deleted, which the next restore reports.
func isFenced(err error) bool {
	return errors.Is(err, kerr.ProducerFenced) || errors.Is(err, kerr.InvalidProducerEpoch) ||
		errors.Is(err, kerr.InvalidProducerIDMapping) || errors.Is(err, kerr.InvalidTxnState) || isTopicGone(err)
}

func (c *changelog) Close() error {
	c.producer.Close()
	return nil
}

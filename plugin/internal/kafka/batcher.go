package kafka

import (
	"context"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"
)

// batcher applies the input's batching to one partition. Cutting and processing
// are apart, so that a batch that is refused can be made again from its records.
type batcher struct {
	splitter, processor *service.Batcher
	multiHeader         bool

	// queue is fetched and not yet given out, and the splitter has had its first added.
	queue []*kgo.Record
	added int
	// fetched is the last chunk, which says where the queue ends.
	fetched chunk
}

// newBatcher returns nil without batching. That one can process, and be closed.
func newBatcher(config *inputConfig, res *service.Resources) (*batcher, error) {
	policy := config.batching
	if policy.IsNoop() {
		return nil, nil
	}
	splitter, err := service.BatchPolicy{Count: policy.Count, ByteSize: policy.ByteSize, Check: policy.Check, Period: policy.Period}.NewBatcher(res)
	if err != nil {
		return nil, err
	}
	processor, err := policy.NewBatcher(res)
	return &batcher{splitter: splitter, processor: processor, multiHeader: config.multiHeader}, err
}

// gather returns the next whole batch, or an empty chunk that stays at from.
// After an error it gives out all that it has, since fetching may not go on.
func (b *batcher) gather(from position, fetch func() (chunk, error)) (chunk, error) {
	if b.added == len(b.queue) {
		var err error
		b.fetched, err = fetch()
		b.queue = append(b.queue, b.fetched.records...)
		if err != nil || len(b.queue) == 0 {
			return b.take(len(b.queue)), err
		}
	}
	for _, record := range b.queue[b.added:] {
		b.added++
		msg := service.NewMessage(record.Value)
		setMetadata(msg, record, record.Topic, int(record.Partition), b.fetched.end, b.multiHeader)
		if b.splitter.Add(msg) {
			return b.take(b.added), nil
		}
	}
	// A period that has passed is given as a nanosecond.
	if wait, hasPeriod := b.splitter.UntilNext(); hasPeriod && wait <= time.Nanosecond {
		return b.take(b.added), nil
	}
	return chunk{next: from, end: b.fetched.next.offset}, nil
}

func (b *batcher) take(count int) chunk {
	taken := chunk{records: b.queue[:count], next: b.fetched.next, end: max(b.fetched.end, b.fetched.next.offset)}
	b.queue, b.added = b.queue[count:], 0
	if len(b.queue) > 0 {
		taken.next = taken.next.after(taken.records[count-1])
	}
	_, _ = b.splitter.Flush(context.Background()) // It has no processor that could fail.
	return taken
}

func (b *batcher) process(ctx context.Context, batch service.MessageBatch) (service.MessageBatch, error) {
	if b == nil {
		return batch, nil
	}
	for _, msg := range batch {
		b.processor.Add(msg)
	}
	processed, err := b.processor.Flush(ctx)
	if err != nil {
		return nil, err
	}
	// A flush that is cut short gives nothing, which must not pass for a batch that was filtered out.
	return processed, ctx.Err()
}

func (b *batcher) close() {
	if b != nil {
		ctx, cancel := context.WithTimeout(context.Background(), farewellTimeout)
		defer cancel()
		_ = b.processor.Close(ctx) // Nothing is left in it.
	}
}

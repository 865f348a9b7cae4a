package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/emit/permanent"
)

// producer is the output's client. It tells a record that will never be taken
// from one that failed along with it, and outlives a topic that is made anew.
type producer struct {
	connection connection
	problems   *problemLog

	// writing is held to read by an ordinary write, and to write by one that must be alone.
	writing sync.RWMutex
	client  atomic.Pointer[kgo.Client]
}

// refusals are the records that were not written, and why.
type refusals map[*kgo.Record]error

func (p *producer) connect(ctx context.Context) error {
	if p.client.Load() != nil {
		return nil
	}
	client, err := p.connection.open()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return explain(err)
	}
	if !p.client.CompareAndSwap(nil, client) {
		client.Close()
	}
	return nil
}

func (p *producer) close() {
	if client := p.client.Swap(nil); client != nil {
		client.Close()
	}
}

func (p *producer) write(ctx context.Context, records []*kgo.Record) (refusals, error) {
	p.writing.RLock()
	client := p.client.Load()
	refused := p.send(ctx, client, records)
	p.writing.RUnlock()
	if client == nil {
		return nil, service.ErrNotConnected
	}
	if len(refused.matching(records, isReplaced)) > 0 || len(refused.matching(records, isUnacceptable)) > 0 {
		p.writing.Lock()
		defer p.writing.Unlock()
		p.followReplacedTopics(ctx, client, records, refused)
		p.isolate(ctx, refused.matching(records, isUnacceptable), refused)
	}
	for r, err := range refused {
		refused[r] = topicError(r.Topic, err)
	}
	return refused, nil
}

func (p *producer) send(ctx context.Context, client *kgo.Client, records []*kgo.Record) refusals {
	refused := refusals{}
	topics := map[string]bool{}
	for _, r := range records {
		topics[r.Topic] = true
		if client == nil {
			refused[r] = kgo.ErrClientClosed
		}
	}
	if client == nil {
		return refused
	}
	defer p.problems.watchWrite(cluster{client}, slices.Sorted(maps.Keys(topics))...)()
	for _, result := range client.ProduceSync(ctx, records...) {
		if result.Err != nil {
			refused[result.Record] = result.Err
		}
	}
	return refused
}

// resend replaces the outcome of records that were refused.
func (p *producer) resend(ctx context.Context, records []*kgo.Record, refused refusals) {
	for _, r := range records {
		delete(refused, r)
	}
	maps.Copy(refused, p.send(ctx, p.client.Load(), records))
}

// matching keeps the order of records.
func (refused refusals) matching(records []*kgo.Record, match func(error) bool) (found []*kgo.Record) {
	for _, r := range records {
		if err := refused[r]; err != nil && match(err) {
			found = append(found, r)
		}
	}
	return found
}

func isReplaced(err error) bool { return errors.Is(err, kerr.UnknownTopicID) }

// followReplacedTopics takes a new client, since one never adopts a topic's new id. Purging the
// topic would restart its sequence numbers, and a broker could then drop records as repeats.
func (p *producer) followReplacedTopics(ctx context.Context, used *kgo.Client, records []*kgo.Record, refused refusals) {
	again := refused.matching(records, isReplaced)
	if len(again) == 0 {
		return
	}
	fresh, err := p.connection.open()
	if err != nil {
		return // The options have opened a client before. The records stay refused.
	}
	if p.client.CompareAndSwap(used, fresh) {
		p.problems.warnf("Topic %q was deleted or made anew. Writing goes on to the topic that now has that name.", again[0].Topic)
		used.Close()
	} else {
		fresh.Close()
	}
	p.resend(ctx, again, refused)
}

// isUnacceptable reports a fault in a record, and not in the cluster.
func isUnacceptable(err error) bool {
	return isTooLarge(err) || errors.Is(err, kerr.InvalidRecord) || errors.Is(err, kerr.InvalidTimestamp) || errors.Is(err, kerr.InvalidTopicException)
}

func isTooLarge(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge)
}

// isolate sends records again in ever smaller groups, and marks those that fail alone.
// One bad record fails all that wait for its partition, also those of other writes.
func (p *producer) isolate(ctx context.Context, suspects []*kgo.Record, refused refusals) {
	for group := range slices.Chunk(suspects, max(1, (len(suspects)+1)/2)) {
		p.resend(ctx, group, refused)
		failed := refused.matching(group, isUnacceptable)
		if len(group) > 1 {
			p.isolate(ctx, failed, refused)
		} else if len(failed) == 1 {
			refused[failed[0]] = permanent.Mark(withAdvice(refused[failed[0]]))
		}
	}
}

func withAdvice(err error) error {
	if isTooLarge(err) {
		return fmt.Errorf("raise max_message_bytes, and the topic's max.message.bytes: %w", err)
	}
	return err
}

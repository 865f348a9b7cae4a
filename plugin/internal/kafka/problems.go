package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/time/rate"

	"example.com/tidemark/internal/retry"
)

// problemLog logs each kind of lasting problem now and then, however many
// partitions meet it and however often they retry.
type problemLog struct {
	log       *service.Logger
	throttles sync.Map // of *rate.Sometimes, by format
}

func newProblemLog(log *service.Logger) *problemLog { return &problemLog{log: log} }

func (p *problemLog) isDue(format string) (due bool) {
	throttle, _ := p.throttles.LoadOrStore(format, &rate.Sometimes{Interval: retry.LogEvery})
	throttle.(*rate.Sometimes).Do(func() { due = true })
	return due
}

func (p *problemLog) errorf(format string, args ...any) {
	if p.isDue(format) {
		p.log.Errorf(format, args...)
	}
}

func (p *problemLog) warnf(format string, args ...any) {
	if p.isDue(format) {
		p.log.Warnf(format, args...)
	}
}

// OnBrokerConnect reports what the client would otherwise retry in silence.
func (p *problemLog) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, kgo.ErrClientClosed) {
		p.errorf("Cannot connect to broker %s: %v", net.JoinHostPort(broker.Host, strconv.Itoa(int(broker.Port))), explain(err))
	}
}

// stalledAfter is longer than a change of leader takes.
const stalledAfter = 5 * time.Second

// watchWrite logs why a write hangs, until done is called. The client retries
// such errors as NOT_ENOUGH_REPLICAS for ever, and tells nobody.
func (p *problemLog) watchWrite(cl cluster, topics ...string) (done func()) {
	const format = "A write to Kafka has waited %s, and is still being tried: %v"
	started := time.Now()
	ctx, done := context.WithCancel(context.Background())
	go func() {
		for wait := stalledAfter; ; wait = quietInterval {
			select {
			case <-ctx.Done():
				return
			case <-time.After(wait):
			}
			if !p.isDue(format) {
				continue
			}
			if cause := cl.whyUnwritable(ctx, topics); ctx.Err() == nil {
				p.log.Errorf(format, time.Since(started).Round(time.Second), cause)
			}
		}
	}()
	return done
}

func (c cluster) whyUnwritable(ctx context.Context, names []string) error {
	ctx, cancel := context.WithTimeout(ctx, stalledAfter)
	defer cancel()
	for _, name := range names {
		topic, err := c.topic(ctx, name)
		if err != nil {
			return err
		}
		// Without the right to read settings, a missing leader can still be named.
		settings, _ := c.settings(ctx, name)
		needed, _ := strconv.Atoi(settings["min.insync.replicas"])
		for _, p := range topic.Partitions {
			switch {
			case p.Leader < 0:
				return fmt.Errorf("partition %d of topic %q has no leader: start one of the brokers %v", p.Partition, name, p.Replicas)
			case len(p.ISR) < needed:
				return fmt.Errorf("partition %d of topic %q has too few in-sync replicas (NOT_ENOUGH_REPLICAS): %d of its %d, and min.insync.replicas is %d",
					p.Partition, name, len(p.ISR), len(p.Replicas), needed)
			}
		}
	}
	return fmt.Errorf("the broker has not confirmed the write to %q, and its own log may say why", names)
}

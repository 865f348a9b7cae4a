package kafka

import (
	"context"
	"fmt"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/testkit/kafkatest"
)

// follower is a processor that listens as a window does, and writes each message's origin into it.
type follower struct {
	listener
	subscription *partitions.Subscription
}

func (f *follower) Process(_ context.Context, msg *service.Message) (service.MessageBatch, error) {
	origin, _ := partitions.OriginOf(msg)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.held[0] != origin.Assignment {
		return nil, nil
	}
	value, err := msg.AsBytes()
	msg.SetBytes(fmt.Appendf(nil, "%s before %d", value, origin.Next))
	return service.MessageBatch{msg}, err
}

func (f *follower) Close(context.Context) error {
	f.subscription.Close()
	return nil
}

func TestOriginsSurviveProcessorsInARealStream(t *testing.T) {
	cluster, _ := kafkatest.Fake(t)
	s := newSite(cluster)
	s.CreateTopic(t, s.topic, 1, nil)
	s.CreateTopic(t, "out", 1, nil)
	s.put(t, 0, "a\nb", "noise", "c")

	env := service.NewEnvironment()
	require.NoError(t, env.RegisterProcessor("follower", service.NewConfigSpec(),
		func(_ *service.ParsedConfig, res *service.Resources) (service.Processor, error) {
			f := &follower{}
			f.subscription = partitions.Listen(res, "orders", f.subscriber())
			return f, partitions.Check(res, "orders", "", "")
		}))
	builder := env.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(fmt.Sprintf(`
logger: { level: none }
input:
  label: orders
  kafka_franz: { seed_brokers: [ %[1]s ], topics: [ %[2]s ], consumer_group: %[3]s, commit_period: 50ms }
pipeline:
  threads: 1
  processors:
    - unarchive: { format: lines }
    - mapping: |
        meta = deleted()
        root = if content() == "noise" { deleted() } else { content().uppercase() }
    - split: {}
    - follower: {}
output:
  kafka_franz: { seed_brokers: [ %[1]s ], topic: out, max_in_flight: 1 }
`, s.Addr, s.topic, s.group)))
	stream, err := builder.Build()
	require.NoError(t, err)
	ended := make(chan error, 1)
	go func() { ended <- stream.Run(t.Context()) }()
	s.awaitCommitted(t, map[int32]int64{0: 3})
	require.NoError(t, stream.StopWithin(patience))
	require.NoError(t, <-ended)

	var got []string
	for _, r := range s.Consume(t, "out") {
		got = append(got, string(r.Value))
	}
	assert.Equal(t, []string{"A before 1", "B before 1", "C before 3"}, got)
}

func TestSupersededInputLetsGoOfItsPartitions(t *testing.T) {
	cluster, _ := kafkatest.Fake(t)
	s, l := newSite(cluster), &listener{}
	s.CreateTopic(t, s.topic, 1, nil)
	r := startReader(t, s.grouped(), l.subscriber())
	l.holds(t, 1)
	r.Supersede()
	_, _, err := r.ReadBatch(t.Context())
	require.ErrorIs(t, err, service.ErrEndOfInput)
	l.holds(t, 0)
}

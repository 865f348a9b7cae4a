package kafka

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/emit/permanent"
)

func (s site) buildWriter(t testing.TB, more ...string) *output {
	t.Helper()
	conf, err := outputSpec(KafkaFranz).ParseYAML(fmt.Sprintf("seed_brokers: [%s]\ntopic: %s\n%s", s.Addr, s.topic, strings.Join(more, "\n")), nil)
	require.NoError(t, err)
	f := &fields{conf: conf}
	out := newOutput(f, service.MockResources())
	require.NoError(t, f.err)
	t.Cleanup(func() { assert.NoError(t, out.Close(context.Background())) })
	return out
}

func (s site) write(t testing.TB, batch service.MessageBatch, more ...string) error {
	t.Helper()
	out := s.buildWriter(t, more...)
	require.NoError(t, out.Connect(t.Context()))
	return out.WriteBatch(t.Context(), batch)
}

func messages(values ...string) service.MessageBatch {
	batch := make(service.MessageBatch, len(values))
	for i, value := range values {
		batch[i] = service.NewMessage([]byte(value))
	}
	return batch
}

var outputScenarios = []scenario{
	{"a record takes its key, partition, time and headers from the message", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 3, nil)
		now := time.Now().UnixMilli() - 1000
		batch := messages(fmt.Sprintf(`{"region":"eu","shard":2,"at":%d}`, now))
		batch[0].MetaSetMut("trace_id", 7)
		batch[0].MetaSetMut("private", "x")
		require.NoError(t, s.write(t, batch, "key: ${! this.region }", "partitioner: manual", "partition: ${! this.shard }",
			"timestamp_ms: ${! this.at }", "metadata: {include_prefixes: [trace]}", "compression: zstd"))
		records := s.Consume(t, s.topic)
		require.Len(t, records, 1)
		assert.Equal(t, "eu", string(records[0].Key))
		assert.EqualValues(t, 2, records[0].Partition)
		assert.Equal(t, now, records[0].Timestamp.UnixMilli())
		assert.Equal(t, []kgo.RecordHeader{{Key: "trace_id", Value: []byte("7")}}, records[0].Headers)
	}},
	{"one key's records stay together and in order", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 8, nil)
		require.NoError(t, s.write(t, messages("a", "b"), "key: eu"))
		require.NoError(t, s.write(t, messages("c"), "key: eu"))
		records := s.Consume(t, s.topic)
		require.Len(t, records, 3)
		for i, r := range records {
			assert.Equal(t, "abc"[i:i+1], string(r.Value))
			assert.Equal(t, records[0].Partition, r.Partition)
		}
	}},
	{"only the messages that cannot be written are refused", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		batch := messages(`{"p":"x"}`, `{"p":0}`, `{"p":0,"pad":"`+strings.Repeat("x", 2<<20)+`"}`)
		indexer := batch.Index()
		var failed *service.BatchError
		require.ErrorAs(t, s.write(t, batch, "partitioner: manual", "partition: ${! this.p }"), &failed)
		causes := make([]error, len(batch))
		failed.WalkMessagesIndexedBy(indexer, func(i int, _ *service.Message, err error) bool {
			causes[i] = err
			return true
		})
		require.ErrorContains(t, causes[0], `partition: "x" is not`)
		require.NoError(t, causes[1])
		require.ErrorContains(t, causes[2], "max_message_bytes")
		assert.True(t, permanent.Is(causes[0]) && permanent.Is(causes[2]))
		assert.Len(t, s.Consume(t, s.topic), 1)
	}},
	{"a record that the broker refuses takes no other with it", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, map[string]string{"max.message.bytes": "10000"})
		out := s.buildWriter(t)
		require.NoError(t, out.Connect(t.Context()))
		var writes sync.WaitGroup
		for i := range 8 {
			writes.Go(func() { assert.NoError(t, out.WriteBatch(t.Context(), messages(fmt.Sprint(i)))) })
		}
		batch := messages("a", noise(20_000), noise(6000), noise(6000), "b")
		indexer := batch.Index()
		err := out.WriteBatch(t.Context(), batch)
		writes.Wait()
		var failed *service.BatchError
		require.ErrorAs(t, err, &failed)
		failed.WalkMessagesIndexedBy(indexer, func(i int, _ *service.Message, err error) bool {
			assert.Equal(t, i == 1, err != nil, i)
			assert.Equal(t, i == 1, permanent.Is(err), i)
			return true
		})
		assert.Len(t, s.Consume(t, s.topic), 12)
	}},
	{"writing goes on when the topic is made anew", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		out := s.buildWriter(t)
		require.NoError(t, out.Connect(t.Context()))
		require.NoError(t, out.WriteBatch(t.Context(), messages("old")))
		s.RecreateTopic(t, s.topic, 1)
		require.NoError(t, out.WriteBatch(t.Context(), messages("new", "newer")))
		assert.Len(t, s.Consume(t, s.topic), 2)
	}},
	{"fewer acknowledgements", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		out := s.buildWriter(t, "acks: leader", "idempotent_write: false")
		require.NoError(t, out.Connect(t.Context()))
		require.NoError(t, out.WriteBatch(t.Context(), messages("a")))
		assert.Equal(t, kgo.LeaderAck(), out.producer.client.Load().OptValue(kgo.RequiredAcks))
		assert.Len(t, s.Consume(t, s.topic), 1)
	}},
	{"a missing topic to write to is named", func(t *testing.T, s site) {
		err := s.write(t, messages("a"))
		require.ErrorContains(t, err, `topic "`+s.topic+`" does not exist`)
		assert.False(t, permanent.Is(err))
	}},
}

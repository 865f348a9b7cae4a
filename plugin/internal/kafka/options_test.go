package kafka

import (
	"errors"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/testkit/kafkatest"
)

var optionScenarios = []scenario{
	{"read_uncommitted reads an open transaction", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		producer := s.Client(t, kgo.TransactionalID(s.topic))
		require.NoError(t, producer.BeginTransaction())
		require.NoError(t, producer.ProduceSync(t.Context(), kafkatest.Records(s.topic, 0, "open")...).FirstErr())
		assert.Equal(t, []string{"open"}, startReader(t, s.alone(s.topic, "transaction_isolation_level: read_uncommitted")).take(t, 1))
	}},
	{"batching gathers a partition's records, and commits none that it holds", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		s.put(t, 0, "a", "b", "c", "d")
		r := startReader(t, s.grouped("batching: {count: 3, processors: [{archive: {format: concatenate}}]}"))
		r.next(t).ack(errors.New("not now"))
		assert.Equal(t, []string{"abc"}, r.take(t, 1))
		r.requireNothing(t)
		s.awaitCommitted(t, map[int32]int64{0: 3})
		s.put(t, 0, "e", "f")
		assert.Equal(t, []string{"def"}, r.take(t, 1))
	}},
	{"a batch ends at its check or its period", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		s.put(t, 0, "a", "b", "c")
		r := startReader(t, s.alone(s.topic, "unordered_processing: {enabled: true, batching: {check: '@kafka_offset == 1', period: 1s}}"))
		assert.Equal(t, []string{"a", "b"}, r.take(t, 1))
		assert.Equal(t, []string{"c"}, r.take(t, 1))
	}},
}

func TestRedpandaConnectsConfigsLint(t *testing.T) {
	input := func(fields string) error {
		return service.NewStreamBuilder().AddInputYAML("redpanda: {seed_brokers: [127.0.0.1], " + fields + "}")
	}
	output := func(fields string) error {
		return service.NewStreamBuilder().AddOutputYAML("redpanda: {seed_brokers: [127.0.0.1], topic: a, " + fields + "}")
	}
	require.NoError(t, input(`topics: [a], regexp_topics_include: [], regexp_topics_exclude: [],
  transaction_isolation_level: read_uncommitted, consumer_group: "", auto_replay_nacks: true`))
	require.NoError(t, input("topics: [], regexp_topics_include: ['a.*'], consumer_group: g, sasl: [{mechanism: OAUTHBEARER, token: t}]"))
	require.NoError(t, input("topics: ['(?i:a)'], regexp_topics: true, consumer_group: g"))
	require.NoError(t, output(`key: "", partition: "", metadata: {include_prefixes: [], include_patterns: []}, max_in_flight: 256,
  batching: {count: 0, byte_size: 0, period: "", check: ""}, acks: all`))

	require.ErrorContains(t, input("consumer_group: g"), topicsOrPatterns)
	require.ErrorContains(t, input("topics: [a], regexp_topics_include: [b]"), topicsOrPatterns)
	require.ErrorContains(t, output("acks: leader"), acksRule)
	require.ErrorContains(t, input("topics: [a], max_yield_batch_bytes: 32KB"), "max_yield_batch_bytes "+notSupported)
	require.ErrorContains(t, output("tcp: {connect_timeout: 1s}"), "tcp "+notSupported)
	require.ErrorContains(t, output("sasl: [{mechanism: AWS_MSK_IAM}]"), "AWS_MSK_IAM is not supported here")
	require.ErrorContains(t, output("sasl: [{mechanism: none, aws: {region: r}}]"), "aws "+notSupported)
}

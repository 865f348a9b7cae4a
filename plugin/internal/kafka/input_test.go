package kafka

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/testkit/kafkatest"
)

var inputScenarios = []scenario{
	{"a record's details are metadata", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 2, nil)
		stamp := time.Now().Truncate(time.Millisecond)
		s.Produce(t, &kgo.Record{
			Topic: s.topic, Partition: 1, Key: []byte("eu"), Value: []byte("a"), Timestamp: stamp,
			Headers: []kgo.RecordHeader{{Key: "trace", Value: []byte("1")}, {Key: "trace", Value: []byte("2")}, {Key: "kafka_offset", Value: []byte("9")}},
		})
		metadata := map[string]any{}
		require.NoError(t, startReader(t, s.alone(s.topic)).next(t).batch[0].MetaWalkMut(func(key string, value any) error {
			metadata[key] = value
			return nil
		}))
		assert.Equal(t, map[string]any{
			"kafka_key": "eu", "kafka_topic": s.topic, "kafka_partition": 1, "kafka_offset": 0, "kafka_lag": int64(0), "trace": "2",
			"kafka_timestamp_ms": stamp.UnixMilli(), "kafka_timestamp_unix": stamp.Unix(), "kafka_tombstone_message": false,
		}, metadata)

		traces, _ := startReader(t, s.alone(s.topic, "multi_header: true")).next(t).batch[0].MetaGetMut("trace")
		assert.Equal(t, []any{"1", "2"}, traces)
	}},
	{"a refused batch comes again before the next, and is not committed", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		s.put(t, 0, "a", "b", "c", "d", "e")
		r := startReader(t, s.grouped("checkpoint_limit: 2"))
		assert.Equal(t, []string{"a", "b"}, r.take(t, 2))
		refused := r.next(t)
		r.requireNothing(t)
		refused.batch[0].SetBytes([]byte("changed"))
		refused.ack(errors.New("disk full"))
		assert.Equal(t, []string{"c", "d"}, r.next(t).values())
		s.awaitCommitted(t, map[int32]int64{0: 2})
		require.NoError(t, r.Close(t.Context()))
		assert.Equal(t, []string{"c", "d", "e"}, startReader(t, s.grouped()).take(t, 3))
	}},
	{"a refused batch is dropped on request", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		s.put(t, 0, "a", "b")
		r := startReader(t, s.alone(s.topic, "checkpoint_limit: 1", "auto_replay_nacks: false"))
		r.next(t).ack(errors.New("no"))
		assert.Equal(t, []string{"b"}, r.take(t, 1))
	}},
	{"listed partitions and offsets", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 4, nil)
		s.put(t, 0, "a")
		s.put(t, 1, "b")
		s.put(t, 2, "unlisted")
		s.put(t, 3, "skipped", "c")
		r := startReader(t, s.alone(s.topic+":0-1,"+s.topic+":3:1"))
		assert.ElementsMatch(t, []string{"a", "b", "c"}, r.take(t, 3))
		r.requireNothing(t)
		require.ErrorContains(t, buildReader(t, s.alone(s.topic+":4")).Connect(t.Context()), "has no partition 4")
	}},
	{"starting from the latest record", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		s.put(t, 0, "old")
		r := startReader(t, s.grouped("start_from_oldest: false"))
		s.awaitCommitted(t, map[int32]int64{0: 1})
		s.put(t, 0, "new")
		assert.Equal(t, []string{"new"}, r.take(t, 1))
	}},
	{"starting only from a committed offset", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		startReader(t, s.grouped("start_offset: committed")).logs.await(t, "the group has no offset")
	}},
	{"a missing topic is named", func(t *testing.T, s site) {
		require.ErrorContains(t, buildReader(t, s.grouped()).Connect(t.Context()), `topic "`+s.topic+`" does not exist`)
	}},
	{"a backlog lasts until it is acknowledged, also while paused", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 2, nil)
		l := &listener{}
		r := startReader(t, s.grouped(), l.subscriber())
		a := l.holds(t, 2)[0]
		awaitStatus(t, a, partitions.AtEnd)
		a.SetPaused(l, true)
		s.put(t, 0, "paused")
		s.put(t, 1, "free")
		awaitStatus(t, a, partitions.Backlog)
		assert.Equal(t, []string{"free"}, r.take(t, 1))
		r.requireNothing(t)

		a.SetPaused(l, false)
		got := r.next(t)
		r.requireNothing(t)
		assert.Equal(t, partitions.Backlog, a.Status())
		got.ack(nil)
		awaitStatus(t, a, partitions.AtEnd)
	}},
	{"only committed records are read, and markers are no backlog", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		producer := s.Client(t, kgo.TransactionalID(s.topic))
		begin := func(value string) {
			require.NoError(t, producer.BeginTransaction())
			require.NoError(t, producer.ProduceSync(t.Context(), kafkatest.Records(s.topic, 0, value)...).FirstErr())
		}
		begin("kept")
		require.NoError(t, producer.EndTransaction(t.Context(), kgo.TryCommit))
		begin("aborted")
		l := &listener{}
		r := startReader(t, s.grouped(), l.subscriber())
		assert.Equal(t, []string{"kept"}, r.take(t, 1))
		r.requireNothing(t)
		a := l.holds(t, 1)[0]
		awaitStatus(t, a, partitions.Backlog)
		require.NoError(t, producer.EndTransaction(t.Context(), kgo.TryAbort))
		awaitStatus(t, a, partitions.AtEnd)
		s.awaitCommitted(t, map[int32]int64{0: 4})
	}},
}

func TestUnreachableBrokerLeavesNoPartitionAtItsEnd(t *testing.T) {
	cluster, fake := kafkatest.Fake(t)
	s, l := newSite(cluster), &listener{}
	s.CreateTopic(t, s.topic, 1, nil)
	s.put(t, 0, "a")
	r := startReader(t, s.alone(s.topic, "consumer_group: "+s.group, "commit_period: 1h"), l.subscriber())
	r.take(t, 1)
	a := l.holds(t, 1)[0]
	awaitStatus(t, a, partitions.AtEnd)
	fake.Close()
	awaitStatus(t, a, partitions.Unknown)
	r.logs.await(t, "check seed_brokers")
	require.NoError(t, r.Close(t.Context()))
	l.holds(t, 0)
}

func TestWordOfTheEndGoesStale(t *testing.T) {
	l := newPartitionReader(&groupMember{}, partitions.ID{}, nil)
	l.setStatus(partitions.AtEnd, time.Now())
	assert.Equal(t, partitions.AtEnd, l.Status())
	l.setStatus(partitions.AtEnd, time.Now().Add(-2*staleAfter))
	assert.Equal(t, partitions.Unknown, l.Status())
}

func TestDeletedRecordsAreReportedAndAreNoBacklog(t *testing.T) {
	cluster, fake := kafkatest.Fake(t)
	s, l := newSite(cluster), &listener{}
	s.CreateTopic(t, s.topic, 1, nil)
	s.put(t, 0, "a", "b", "c")
	require.NoError(t, fake.DeleteRecords(s.topic, 0, 3))
	r := startReader(t, s.alone(s.topic+":0:1"), l.subscriber())
	awaitStatus(t, l.holds(t, 1)[0], partitions.AtEnd)
	r.logs.await(t, "Offsets 1 to 2 of "+s.topic+"/0 were deleted")
}

func TestSASLOnFakeCluster(t *testing.T) {
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		cluster, _ := kafkatest.Fake(t, kfake.EnableSASL(), kfake.Superuser(mechanism, "user", "right"), kfake.SeedTopics(1, "orders"))
		connect := func(password string) error {
			return buildReader(t, site{Cluster: cluster}.alone("orders", saslYAML(mechanism, password))).Connect(t.Context())
		}
		require.NoError(t, connect("right"), mechanism)
		require.ErrorContains(t, connect("wrong"), "username or password", mechanism)
	}
}

func saslYAML(mechanism, password string) string {
	return "sasl: [{mechanism: " + mechanism + ", username: user, password: " + password + "}]"
}

func TestBadInputConfigsNameTheirField(t *testing.T) {
	for yaml, want := range map[string]string{
		"topics: []":                                    "topics: name at least one",
		"topics: ['a:x']":                               `topics: "a:x" is not like`,
		"topics: ['a:3-1']":                             `topics: "a:3-1" is not like`,
		"topics: ['a:0']\nconsumer_group: g":            "is for the consumer_group to do",
		"topics: [a]\ncheckpoint_limit: 0":              "checkpoint_limit: must be at least 1",
		"topics: [a]\ncommit_period: 0s":                "commit_period: must be above zero",
		"topics: [a]\nsession_timeout: 1s":              "heartbeat_interval: must be shorter",
		"topics: [a]\nfetch_max_bytes: lots":            `fetch_max_bytes: "lots" is not a size`,
		"topics: [a]\nsasl: [{mechanism: PLAIN}]":       "sasl: PLAIN: needs a username",
		"topics: [a]\nsasl: [{mechanism: OAUTHBEARER}]": "OAUTHBEARER: needs a token",
		"topics: [a]\nsasl: [{mechanism: AWS_MSK_IAM}]": `"AWS_MSK_IAM" is not supported here`,
		"topics: [a]\ntcp: {connect_timeout: 1s}":       "tcp: this is a field of Redpanda Connect that is not supported here",
		"regexp_topics_include: ['(']":                  "regexp_topics_include: error parsing regexp",
		"topics: [a]\nregexp_topics_include: [b]":       "either topics or regexp_topics_include",
	} {
		conf, err := inputSpec(KafkaFranz).ParseYAML("seed_brokers: [127.0.0.1]\n"+yaml, nil)
		require.NoError(t, err)
		_, err = newInput(conf, service.MockResources())
		assert.ErrorContains(t, err, want)
	}
}

func TestLint(t *testing.T) {
	input := func(fields string) error {
		return service.NewStreamBuilder().AddInputYAML("kafka_franz: {seed_brokers: [127.0.0.1], " + fields + "}")
	}
	output := func(fields string) error {
		return service.NewStreamBuilder().AddOutputYAML("kafka_franz: {seed_brokers: [127.0.0.1], " + fields + "}")
	}
	require.NoError(t, input("topics: [a], consumer_group: g"))
	require.NoError(t, input("topics: ['a:0']"))
	require.NoError(t, output("topic: a, partitioner: manual, partition: '1'"))
	require.ErrorContains(t, input("topics: ['a:0'], consumer_group: g"), "remove consumer_group")
	require.ErrorContains(t, input("topics: [a], start_offset: committed"), "needs a consumer_group")
	require.ErrorContains(t, input("topics: [a], checkpoint_limit: 0"), "at least 1")
	require.ErrorContains(t, output("topic: a, partition: '1'"), "set both or neither")
}

func TestBatchSizeIsTheSettingOrWhatListenersAskFor(t *testing.T) {
	for _, c := range []struct{ setting, asked, partitions, want int }{
		{0, 0, 1, 1024}, {0, 12_000, 3, 4000}, {0, 100_000, 1, 16384}, {0, 12_000, 100, 1024}, {10, 12_000, 1, 10},
	} {
		m := newGroupMember(&inputConfig{batchLimit: c.setting}, service.MockResources(), nil)
		for i := range c.partitions {
			id := partitions.ID{Partition: int32(i)}
			m.readers[id] = newPartitionReader(m, id, []partitions.Subscriber{{InFlight: c.asked}, {}})
		}
		assert.Equal(t, c.want, m.readers[partitions.ID{}].batchLimit(), c)
	}
}

func TestRestoredOffsetOutsideTheLog(t *testing.T) {
	cluster, fake := kafkatest.Fake(t)
	s := newSite(cluster)
	s.CreateTopic(t, s.topic, 1, nil)
	s.put(t, 0, "a", "b", "c")
	require.NoError(t, fake.DeleteRecords(s.topic, 0, 2))
	from := func(offset int64) partitions.Subscriber {
		return (&listener{restore: func(context.Context, partitions.Assignment) (int64, error) { return offset, nil }}).subscriber()
	}
	startReader(t, s.alone(s.topic), from(9)).logs.await(t, "its state has seen offset 9, and the log ends at 3")
	startReader(t, s.alone(s.topic), from(0)).logs.await(t, "were deleted before they were read")

	r := startReader(t, s.alone(s.topic), from(1))
	assert.Equal(t, []string{"c"}, r.take(t, 1))
	assert.NotContains(t, r.logs.String(), "were deleted", "the state has seen the one that is gone")
}

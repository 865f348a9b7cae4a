package kafka

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/testkit/kafkatest"
)

var changelogScenarios = []scenario{
	{"state loads in key order, each partition apart", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 2, nil)
		config := s.changelogConfig(t)
		other := config
		other.input.Partition = 1
		log, neighbour := openStore(t, config), openStore(t, other)
		assert.Empty(t, contents(t, log))
		longKey := strings.Repeat("b", 2<<20)
		require.NoError(t, log.Commit(t.Context(), changes("c", "1", "a", "", "gone", "1", longKey, "2", "", "3")))
		require.NoError(t, neighbour.Commit(t.Context(), changes("x", "1")))
		require.NoError(t, log.Commit(t.Context(), changes("c", "-", "c", "4", "gone", "-")))
		assert.True(t, slices.Equal([]string{"", "3", "a", "", longKey, "2", "c", "4"}, contents(t, claimStore(t, config))))
		assert.Equal(t, []string{"x", "1"}, contents(t, neighbour))
	}},
	{"a large value is split, and leaves nothing behind", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		s.CreateTopic(t, s.changelog, 1, map[string]string{"cleanup.policy": "compact", "max.message.bytes": "200000"})
		config := s.changelogConfig(t)
		large := noise(5 << 20)
		require.NoError(t, openStore(t, config).Commit(t.Context(), changes("a", large, "b", large[:1<<20])))
		log := openStore(t, config)
		assert.True(t, slices.Equal([]string{"a", large, "b", large[:1<<20]}, contents(t, log)))
		require.NoError(t, log.Commit(t.Context(), changes("a", "small", "b", large[:2<<20], "b", "-")))
		assert.Equal(t, []string{"a", "small"}, contents(t, log))

		live := map[string]bool{}
		for _, r := range s.Consume(t, s.changelog) {
			live[string(r.Key)] = r.Value != nil
		}
		maps.DeleteFunc(live, func(_ string, isLive bool) bool { return !isLive })
		assert.Equal(t, map[string]bool{"ka": true, headerKey: true}, live)
	}},
	{"a new owner sees no half transaction, and the old one stays fenced", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		config := s.changelogConfig(t)
		old := openStore(t, config)
		require.NoError(t, old.Commit(t.Context(), changes("a", "1")))
		half, _ := old.format.encode(changes("a", "half"), nil)
		require.NoError(t, old.producer.BeginTransaction())
		require.NoError(t, old.producer.ProduceSync(t.Context(), half...).FirstErr())

		second := openStore(t, config)
		assert.Equal(t, []string{"a", "1"}, contents(t, second))
		third := openStore(t, config)
		for range 3 {
			require.ErrorIs(t, second.Commit(t.Context(), changes("a", "zombie")), partitions.ErrFenced)
		}
		require.NoError(t, third.Commit(t.Context(), changes("b", "2")))
		assert.Equal(t, []string{"a", "1", "b", "2"}, contents(t, third))
	}},
	{"an unfit changelog topic is refused by name", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 2, nil)
		config := s.changelogConfig(t)
		refuses := func(suffix string, count int32, policy, want string) {
			config.topic = s.changelog + suffix
			s.CreateTopic(t, config.topic, count, map[string]string{"cleanup.policy": policy})
			_, err := openChangelog(t.Context(), config)
			require.ErrorContains(t, err, want)
		}
		refuses("a", 3, "compact", "has 3 partitions and needs 2")
		refuses("b", 2, "delete", "has cleanup.policy=delete")
		refuses("c", 2, "compact,delete", "has cleanup.policy=compact,delete")
	}},
	{"another group's state is refused", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		config := s.changelogConfig(t)
		require.NoError(t, openStore(t, config).Commit(t.Context(), changes("a", "1")))
		config.group += "-other"
		require.ErrorContains(t, claimStore(t, config).Load(t.Context(), ignoreEntry), `state of consumer group "`+s.group+`"`)
	}},
}

// noise does not compress.
func noise(size int) string {
	data := make([]byte, size)
	_, _ = rand.Read(data)
	return string(data)
}

func fakeChangelog(t *testing.T) (changelogConfig, *kfake.Cluster) {
	cluster, fake := kafkatest.Fake(t)
	s := newSite(cluster)
	s.CreateTopic(t, s.topic, 1, nil)
	return s.changelogConfig(t), fake
}

func TestFailedCommitCanBeRepeated(t *testing.T) {
	for name, fault := range map[string]kfake.Fault{
		"refused write":   {Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.InvalidRecord},
		"unknown outcome": {Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.UnknownServerError},
	} {
		t.Run(name, func(t *testing.T) {
			config, fake := fakeChangelog(t)
			log := openStore(t, config)
			require.NoError(t, log.Commit(t.Context(), changes("a", "1", "b", "1")))
			fake.Fault(fault)
			batch := changes("a", "2", "b", "-")
			err := log.Commit(t.Context(), batch)
			require.Error(t, err)
			require.NotErrorIs(t, err, partitions.ErrFenced)
			require.NoError(t, log.Commit(t.Context(), batch))
			assert.Equal(t, []string{"a", "2"}, contents(t, claimStore(t, config)))
		})
	}
}

func TestRetryAsksTheGroupBeforeRenewingItsClaim(t *testing.T) {
	config, fake := fakeChangelog(t)
	old := openStore(t, config)
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.EndTxn}, Err: kerr.UnknownServerError})
	require.Error(t, old.Commit(t.Context(), changes("a", "zombie")))
	rightful := openStore(t, config)
	old.confirmOwner = func(context.Context) error { return partitions.ErrFenced }
	require.ErrorIs(t, old.Commit(t.Context(), changes("a", "zombie")), partitions.ErrFenced)
	require.NoError(t, rightful.Commit(t.Context(), changes("b", "1")))
	assert.Equal(t, []string{"b", "1"}, contents(t, rightful))
}

func TestCommitStuckOnTheBrokerEndsWithTheAssignment(t *testing.T) {
	config, fake := fakeChangelog(t)
	var revoke context.CancelFunc
	config.owning, revoke = context.WithCancel(t.Context())
	defer revoke()
	log := openStore(t, config)
	fake.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		revoke()
		return nil, errors.New("hang up"), true
	})
	require.ErrorIs(t, log.Commit(t.Context(), changes("a", "1")), partitions.ErrFenced)
}

func TestChangelogThatCannotBeCreatedSaysHowTo(t *testing.T) {
	config, fake := fakeChangelog(t)
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.CreateTopics}, Err: kerr.TopicAuthorizationFailed})
	_, err := openChangelog(t.Context(), config)
	require.ErrorContains(t, err, "create it with 1 partitions and cleanup.policy=compact: TOPIC_AUTHORIZATION_FAILED")
}

// Changing these bytes needs a new formatVersion.
func TestRecordFormatIsPinned(t *testing.T) {
	format := recordFormat{partSize: 3}
	records, parts := format.encode(changes("a", "12345", "b", "-"), map[string]int{"kb": 2})
	records = append(records, format.headerRecord(changelogHeader{Format: formatVersion, Group: "g", Topic: "t"}))
	assert.Equal(t, []*kgo.Record{
		{Key: []byte("ka"), Value: []byte("\x02123")},
		{Key: []byte("p\x00\x00\x00\x01ka"), Value: []byte("45")},
		{Key: []byte("kb")},
		{Key: []byte("p\x00\x00\x00\x01kb")},
		{Key: []byte("stamp"), Value: []byte(`{"format":1,"consumer_group":"g","topic":"t"}`)},
	}, records)
	assert.Equal(t, map[string]int{"ka": 2, "kb": 1}, parts)
}

func TestDamageIsRefused(t *testing.T) {
	for want, records := range map[string]map[string][]byte{
		"lacks part 2 of 2":       {"ka": []byte("\x02123"), "kb": {1}},
		`"ka" is not window`:      {"ka": {}},
		`"" is not window`:        {"": {1}},
		"is shorter than its key": {"hx": []byte("\x01\x09abc")},
	} {
		_, _, err := decodeEntries(records)
		require.ErrorContains(t, err, want)
	}
	_, err := checkHeader(map[string][]byte{headerKey: []byte(`{"format":2}`)}, changelogHeader{Format: formatVersion})
	require.ErrorContains(t, err, "it is in format 2")
	_, err = checkHeader(map[string][]byte{"order-1": {}}, changelogHeader{Format: formatVersion})
	require.ErrorContains(t, err, "not window state")
}

func TestSettingsThatTheBrokerRefusesAreLeftToIt(t *testing.T) {
	config, fake := fakeChangelog(t)
	fake.ControlKey(kmsg.CreateTopics.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		fake.KeepControl()
		req := r.(*kmsg.CreateTopicsRequest)
		if !slices.ContainsFunc(req.Topics[0].Configs, func(c kmsg.CreateTopicsRequestTopicConfig) bool { return c.Name == "segment.ms" }) {
			return nil, nil, false
		}
		resp := req.ResponseKind().(*kmsg.CreateTopicsResponse)
		resp.Topics = []kmsg.CreateTopicsResponseTopic{{Topic: config.topic, ErrorCode: kerr.PolicyViolation.Code}}
		return resp, nil, true
	})
	require.NoError(t, openStore(t, config).Commit(t.Context(), changes("a", "1")))
	settings, err := config.cluster.settings(t.Context(), config.topic)
	require.NoError(t, err)
	assert.Equal(t, "67108864", settings["segment.bytes"])
	assert.NotEqual(t, preferredSettings["segment.ms"], settings["segment.ms"])
}

func TestRestoreThatOutlastsTombstonesRevivesNothing(t *testing.T) {
	cluster, fake := kafkatest.Fake(t)
	s := newSite(cluster)
	s.CreateTopic(t, s.topic, 1, nil)
	s.CreateTopic(t, s.changelog, 1, map[string]string{"cleanup.policy": "compact", "delete.retention.ms": "0"})
	config := s.changelogConfig(t)
	log := openStore(t, config)
	require.NoError(t, log.Commit(t.Context(), changes("closed", "1")))
	// Ten megabytes put the tombstone in a later fetch than the entry.
	require.NoError(t, log.Commit(t.Context(), changes("large", noise(10<<20))))
	require.NoError(t, log.Commit(t.Context(), changes("closed", "-", "open", "1")))
	require.NoError(t, log.Commit(t.Context(), changes("open", "2")))

	fake.ControlKey(kmsg.Fetch.Int16(), func(r kmsg.Request) (kmsg.Response, error, bool) {
		if req := r.(*kmsg.FetchRequest); len(req.Topics) > 0 && req.Topics[0].Partitions[0].FetchOffset > 2 {
			fake.DropControl()
			fake.SleepControl(fake.Compact)
		}
		return nil, nil, false
	})
	var keys []string
	for pair := range slices.Chunk(contents(t, claimStore(t, config)), 2) {
		keys = append(keys, pair[0])
	}
	assert.Equal(t, []string{"large", "open"}, keys)
}

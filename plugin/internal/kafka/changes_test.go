package kafka

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/testkit/kafkatest"
)

const lookOften = "metadata_max_age: 200ms"

// changeScenarios change a topic under a running input.
var changeScenarios = []scenario{
	{"a group reads a topic that is made anew with fewer partitions, then with more", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 2, nil)
		s.put(t, 0, "old")
		l := &listener{}
		r := startReader(t, s.grouped(), l.subscriber())
		r.take(t, 1)

		s.RecreateTopic(t, s.topic, 1)
		s.put(t, 0, "a", "b", "c")
		assert.Equal(t, []string{"a", "b", "c"}, r.take(t, 3))
		r.logs.await(t, "was made anew")
		awaitStatus(t, l.holds(t, 1)[0], partitions.AtEnd)
		eventually(t, func() bool { return s.Committed(t, s.group, s.topic)[0] == 3 }, "a commit in the new topic")

		s.RecreateTopic(t, s.topic, 3)
		s.put(t, 0, "d")
		s.put(t, 2, "e")
		assert.ElementsMatch(t, []string{"d", "e"}, r.take(t, 2))
		l.holds(t, 3)
	}},
	{"a partition that is added is read from its start", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		var readers []reader
		for _, yaml := range []string{s.alone(s.topic, lookOften, "start_offset: latest"), s.grouped(lookOften, "start_offset: latest")} {
			l := &listener{}
			readers = append(readers, startReader(t, yaml, partitions.Subscriber{Listener: l, NeedsAll: true}))
			awaitStatus(t, l.holds(t, 1)[0], partitions.AtEnd)
		}
		added, err := s.Admin(t).CreatePartitions(t.Context(), 1, s.topic)
		require.NoError(t, errors.Join(err, added.Error()))
		eventually(t, func() bool {
			ends, err := s.Admin(t).ListEndOffsets(t.Context(), s.topic)
			return errors.Join(err, ends.Error()) == nil && len(ends[s.topic]) == 2
		}, "the new partition")
		s.put(t, 1, "a")
		for _, r := range readers {
			assert.Equal(t, []string{"a"}, r.take(t, 1))
			assert.NotContains(t, r.logs.String(), "Reading nothing")
		}
	}},
	{"patterns find topics, also later ones", func(t *testing.T, s site) {
		create := func(suffix string) {
			s.CreateTopic(t, s.topic+suffix, 1, nil)
			s.Produce(t, kafkatest.Records(s.topic+suffix, 0, suffix)...)
		}
		create("-eu")
		create("-test")
		yaml := "seed_brokers: [" + s.Addr + "]\nregexp_topics_include: ['^" + s.topic + "-']\nregexp_topics_exclude: ['test$']\n" + lookOften
		readers := []reader{startReader(t, yaml), startReader(t, yaml+"\nheartbeat_interval: 200ms\nconsumer_group: "+s.group)}
		for _, r := range readers {
			assert.Equal(t, []string{"-eu"}, r.take(t, 1))
		}
		create("-us")
		for _, r := range readers {
			assert.Equal(t, []string{"-us"}, r.take(t, 1))
			r.requireNothing(t)
		}
	}},
}

func TestAnOffsetOfAnEarlierTopicIsNotUsed(t *testing.T) {
	cluster, _ := kafkatest.Fake(t)
	s := newSite(cluster)
	s.CreateTopic(t, s.topic, 1, nil)
	s.put(t, 0, "a", "b")
	r := buildReader(t, s.grouped())
	r.reached[partitions.ID{Topic: s.topic}] = readCheckpoint(1, 0, new(`{"topic_id":"dGlkZW1hcmstbG9jYWwtMQ"}`))
	require.NoError(t, r.Connect(t.Context()))
	assert.Equal(t, []string{"a", "b"}, r.take(t, 2))
	r.logs.await(t, "was made anew")
}

// Another release reads this text.
func TestOffsetMetadataIsPinned(t *testing.T) {
	const text = `{"topic_id":"dGlkZW1hcmstbG9jYWwtMQ","changelogs":["a","b"]}`
	c := checkpoint{position: position{7, 2, [16]byte([]byte("tidemark-local-1"))}, changelogs: "a,b"}
	assert.JSONEq(t, text, c.metadata())
	assert.Equal(t, c, readCheckpoint(7, 2, new(text)))
	assert.Equal(t, checkpoint{position: position{offset: 7, epoch: -1}}, readCheckpoint(7, -1, new("member-1")))
}

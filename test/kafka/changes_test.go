package kafka_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/testkit/kafkatest"
)

// counting counts trips by the hour. Tests add the watermark's sources, and the state.
const counting = `
http: { address: "${HTTP_ADDRESS}" }
metrics: { prometheus: {} }
input:
  label: trips
  kafka_franz: { seed_brokers: [ "${KAFKA}" ], topics: [ "${TOPIC}" ], consumer_group: "${TOPIC}", heartbeat_interval: 200ms, session_timeout: 6s }
buffer:
  event_window:
    timestamp_mapping: root = this.pickup_at
    key_mapping: root = this.color
    window: { size: 1h }
    watermark: { max_out_of_orderness: 0s }
    aggregates: [ { name: trips, type: count } ]
output: { stdout: {} }
`

const followPartitions = window + "watermark.partitions_from=trips"

func inDirectory(t *testing.T, more ...string) []string {
	return append(more, window+"state.directory="+t.TempDir(),
		window+"dedupe.offset_mapping=root = @kafka_offset", window+"dedupe.partition_mapping=root = @kafka_partition")
}

func (s *site) inChangelog(more ...string) []string {
	return append(more, followPartitions, window+"watermark.scope=source", window+"state.kafka.topic="+s.topic+"-state")
}

// send writes trips of one hour to partition 0 of a topic.
func (s *site) send(t *testing.T, topic string, count, hour int) {
	t.Helper()
	trip := string(tripJSON(time.Date(2019, 1, 1, hour, 30, 0, 0, time.UTC), "green", totals{}))
	s.Produce(t, kafkatest.Records(topic, 0, strings.Split(strings.Repeat("\n"+trip, count), "\n")[1:]...)...)
}

func (p *process) awaitCount(t *testing.T, trips int) {
	t.Helper()
	p.awaitLog(t, fmt.Sprintf(`"trips":%d`, trips))
}

func topicMadeAnewBetweenRuns(t *testing.T, cluster kafkatest.Cluster) {
	for name, settings := range map[string]func(*site) []string{
		"offset dedupe alone": func(*site) []string { return inDirectory(t) },
		"with partitions":     func(*site) []string { return inDirectory(t, followPartitions) },
		"state.kafka":         func(s *site) []string { return s.inChangelog() },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, cluster, 1)
			settings := settings(s)
			s.send(t, s.topic, 100, 0)
			p := s.startYAML(t, counting, settings...)
			p.awaitReceived(t, 100)
			p.stop(t)

			// The first is shorter than what the state has seen, and the second longer.
			for _, count := range []int{50, 70} {
				s.RecreateTopic(t, s.topic, 1)
				s.send(t, s.topic, count, 0)
				p = s.startYAML(t, counting, settings...)
				p.awaitMetric(t, events("counted"), count)
				assert.Regexp(t, "level=warn.*was made anew", p.stop(t))
			}
			s.send(t, s.topic, 1, 5)
			p = s.startYAML(t, counting, settings...)
			p.awaitCount(t, 220)
			assert.NotContains(t, p.stop(t), "made anew")
		})
	}
}

func topicsMadeAnewWhileRunning(t *testing.T, cluster kafkatest.Cluster) {
	for _, c := range []struct{ example, output string }{{"topic_to_topic", "-hourly"}, {"first_stage", "-deltas"}} {
		t.Run(c.example, func(t *testing.T) {
			s := newSite(t, cluster, 1, c.output)
			s.send(t, s.topic, 9, 0)
			s.send(t, s.topic, 1, 2)
			p := s.start(t, c.example)
			s.awaitAResult(t, c.output)

			s.RecreateTopic(t, s.topic+c.output, 2)
			s.RecreateTopic(t, s.topic, 1)
			s.send(t, s.topic, 20, 2)
			s.send(t, s.topic, 1, 5)
			want := report{}
			want.add(time.Date(2019, 1, 1, 2, 0, 0, 0, time.UTC), "green", totals{trips: 21})
			s.awaitReport(t, c.output, latestTotals, want)
			assert.Contains(t, p.stop(t), "received=31 counted=31")
		})
	}
}

func recordsDeletedUnderTheReader(t *testing.T, cluster kafkatest.Cluster) {
	const total, deleted = 2000, 1500
	s := newSite(t, cluster, 1)
	for range 20 {
		s.send(t, s.topic, total/20, 0)
	}
	slow := strings.Replace(counting, "buffer:", "  processors: [ { sleep: { duration: '${! if @kafka_offset < 1500 { 10 } else { 0 } }ms' } } ]\nbuffer:", 1)
	p := s.startYAML(t, slow, input+"checkpoint_limit=10", input+"fetch_max_partition_bytes=1B")
	require.Eventually(t, func() bool { return p.metric(events("counted")) > 0 }, patience, glance)
	s.DeleteRecords(t, s.topic, deleted)

	p.awaitLog(t, "were deleted before they were read")
	named := regexp.MustCompile(`level=error msg="Offsets (\d+) to 1499 of ` + s.topic + `/0`).FindStringSubmatch(p.log())
	require.NotNil(t, named)
	first, err := strconv.Atoi(named[1])
	require.NoError(t, err)
	p.awaitMetric(t, "kafka_lost_offsets_total", deleted-first)
	p.awaitReceived(t, total-(deleted-first))
}

func changelogDeleted(t *testing.T, cluster kafkatest.Cluster) {
	s := newSite(t, cluster, 2)
	s.send(t, s.topic, 100, 0)
	p := s.startYAML(t, counting, s.inChangelog()...)
	p.awaitReceived(t, 100)
	assert.NotContains(t, p.stop(t), "level=warn")

	s.DeleteTopic(t, s.topic+"-state")
	s.send(t, s.topic, 1, 0)
	s.send(t, s.topic, 1, 5)
	for range 2 { // The first start has made an empty changelog.
		p = s.startYAML(t, counting, s.inChangelog()...)
		p.awaitLog(t, "the state is missing")
		log := p.stop(t)
		assert.Contains(t, log, "Cannot restore "+s.topic+"/0")
		assert.Contains(t, log, "reset the group's offsets")
		assert.Contains(t, log, "received=0")
	}

	reset, err := s.Admin(t).CommitOffsets(t.Context(), s.topic, kadm.Offsets{s.topic: {0: {Topic: s.topic, LeaderEpoch: -1}}})
	require.NoError(t, errors.Join(err, reset.Error()))
	p = s.startYAML(t, counting, s.inChangelog()...)
	p.awaitCount(t, 101)

	s.DeleteTopic(t, s.topic+"-state")
	s.send(t, s.topic, 1, 5)
	p.awaitLog(t, "the state is missing")
}

func topicTakenOut(t *testing.T, cluster kafkatest.Cluster) {
	for scope, count := range map[string]int{"global": 10, "source": 7} {
		t.Run(scope, func(t *testing.T) {
			s := newSite(t, cluster, 1)
			other := s.topic + "-other"
			s.CreateTopic(t, other, 1, nil)
			s.send(t, s.topic, 3, 0)
			s.send(t, other, 7, 0)
			settings := inDirectory(t, followPartitions, window+"watermark.scope="+scope)
			p := s.startYAML(t, counting, append(settings, input+"topics.-="+other)...)
			// Both are partition 0 to dedupe.partition_mapping.
			p.awaitMetric(t, events("counted"), 10)
			p.stop(t)

			s.send(t, s.topic, 1, 5)
			p = s.startYAML(t, counting, settings...)
			p.awaitCount(t, count)
			p.awaitReceived(t, 1) // The flush of the other topic's window may come before this event is read.
			p.awaitMetric(t, "event_window_sources", 1)
			assert.Contains(t, p.stop(t), `["`+other+`/0"] are no longer among the input's topics`)

			s.send(t, s.topic, 1, 5)
			p = s.startYAML(t, counting, settings...)
			p.awaitReceived(t, 1)
			assert.NotContains(t, p.stop(t), "no longer among")
		})
	}
}

func stateThatCanNeverWorkEndsTheStart(t *testing.T, cluster kafkatest.Cluster) {
	s := newSite(t, cluster, 1, "-other")
	for setting, want := range map[string]string{
		input + "topics.-=" + s.topic + "-other": "needs an input with one topic, and this one has 2",
		input + "regexp_topics=true":             "this one has a pattern",
		window + "state.kafka.topic=" + s.topic:  "is the input's topic",
	} {
		p := s.startYAML(t, counting, append(s.inChangelog(), setting)...)
		assert.Equal(t, 1, p.exitCode(t))
		assert.Contains(t, p.log(), want)
	}
	p := s.startYAML(t, strings.Replace(counting, `consumer_group: "${TOPIC}",`, "", 1), s.inChangelog()...)
	assert.Equal(t, 1, p.exitCode(t))
	assert.Contains(t, p.log(), "needs a consumer_group")

	// Benthos may build an input resource after the window.
	asResource := strings.Replace(counting, "input:\n  label: trips\n  kafka", "input: { resource: trips }\ninput_resources:\n- label: trips\n  kafka", 1)
	p = s.startYAML(t, strings.Replace(asResource, `topics: [ "${TOPIC}" ]`, "topics: [ a, b ]", 1), s.inChangelog()...)
	assert.Equal(t, 1, p.exitCode(t))
	assert.Contains(t, p.log(), "this one has 2")
}

// A rejected record of 5 MB is more than the topic for rejected ones takes.
func recordTooLargeForItsTopic(t *testing.T, cluster kafkatest.Cluster) {
	s := newSite(t, cluster, 1, "-hourly", "-rejected")
	s.DeleteTopic(t, s.topic)
	s.CreateTopic(t, s.topic, 1, map[string]string{"max.message.bytes": "10000000"})
	huge := make([]byte, 5<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(huge) // It never fails.
	producer := s.Client(t, kgo.ProducerBatchMaxBytes(8<<20))
	require.NoError(t, producer.ProduceSync(t.Context(), kafkatest.Records(s.topic, 0, "before", string(huge), "after")...).FirstErr())
	s.send(t, s.topic, 3, 0)
	s.send(t, s.topic, 1, 5)

	p := s.start(t, "topic_to_topic")
	s.awaitAResult(t, "-hourly")
	require.Eventually(t, func() bool { return len(s.Consume(t, s.topic+"-rejected")) >= 2 }, patience, glance)
	p.awaitLog(t, "undeliverable.output")
	p.stop(t)

	kept := filepath.Join(t.TempDir(), "undeliverable")
	s.start(t, "topic_to_topic", window+"undeliverable.output.file.path="+kept)
	require.Eventually(t, func() bool {
		text, _ := os.ReadFile(kept)
		return bytes.HasPrefix(text, huge)
	}, patience, 4*glance)
	var delivered []string
	for _, record := range s.Consume(t, s.topic+"-rejected") {
		delivered = append(delivered, string(record.Value))
	}
	assert.Equal(t, []string{"after", "before"}, slices.Compact(slices.Sorted(slices.Values(delivered))))
}

func redpandaInputAndOutput(t *testing.T, cluster kafkatest.Cluster) {
	s := newSite(t, cluster, 1, "-hourly")
	s.send(t, s.topic, 3, 0)
	s.send(t, s.topic, 1, 5)
	config := strings.NewReplacer("kafka_franz", "redpanda", `topics: [ "${TOPIC}" ]`, `regexp_topics_include: [ "^${TOPIC}$" ]`,
		"stdout: {}", `redpanda: { seed_brokers: [ "${KAFKA}" ], topic: "${TOPIC}-hourly", batching: { count: 10, period: 50ms } }`).Replace(counting)
	s.startYAML(t, config, inDirectory(t, followPartitions)...)
	s.awaitAResult(t, "-hourly")
	assert.Contains(t, string(s.Consume(t, s.topic+"-hourly")[0].Value), `"trips":3`)
}

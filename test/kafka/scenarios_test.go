package kafka_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/testkit/kafkatest"
)

// scenarios run on both kinds of cluster.
var scenarios = map[string]func(*testing.T, kafkatest.Cluster){
	"taxi trips from the beginning":         func(t *testing.T, c kafkatest.Cluster) { taxisFromTheBeginning(t, c, 6) },
	"taxi trips with an empty partition":    func(t *testing.T, c kafkatest.Cluster) { taxisFromTheBeginning(t, c, 7) },
	"killed before the offset commit":       killedBeforeTheOffsetCommit,
	"windows move with their partitions":    windowsMoveWithTheirPartitions,
	"second stage":                          secondStage,
	"a second stage closes with the first":  secondStageClosesWithTheFirst,
	"state that can never work is refused":  stateThatCanNeverWorkEndsTheStart,
	"a record is too large for its topic":   recordTooLargeForItsTopic,
	"the redpanda input and output":         redpandaInputAndOutput,
	"catching up keeps state small":         catchingUpKeepsStateSmall,
	"a second process stops a global total": secondProcessStopsAGlobalTotal,
	"mistakes are named":                    mistakesAreNamed,
	"a topic is made anew between runs":     topicMadeAnewBetweenRuns,
	"topics are made anew while running":    topicsMadeAnewWhileRunning,
	"records are deleted under the reader":  recordsDeletedUnderTheReader,
	"the changelog is deleted":              changelogDeleted,
	"a topic is taken out of the input":     topicTakenOut,
}

const dayOfDisorder = window + "watermark.max_out_of_orderness=24h"

// quickGroup makes a consumer group notice a change in seconds.
var quickGroup = []string{input + "session_timeout=3s", input + "heartbeat_interval=200ms"}

func taxisFromTheBeginning(t *testing.T, cluster kafkatest.Cluster, partitions int32) {
	s := newSite(t, cluster, partitions, "-hourly", "-late")
	trips, want := taxiTrips(t)
	s.Produce(t, s.spread(trips, 6)...)
	s.closeWindows(t, 6)
	settings := []string{dayOfDisorder, input + "checkpoint_limit=100"}
	if partitions > 6 {
		settings = append(settings, window+"watermark.idle_timeout=1s")
	}
	p := s.start(t, "topic_to_topic", settings...)
	for _, r := range s.awaitReport(t, "-hourly", latestTotals, want) {
		require.Equal(t, "on_time", r.Timing)
	}
	assert.Empty(t, s.Consume(t, s.topic+"-late"))

	stale := tripJSON(time.Date(2019, 1, 1, 0, 0, 0, 0, time.UTC), "yellow", totals{})
	s.Produce(t, s.spread([][]byte{stale}, 1)...)
	p.awaitMetric(t, events("late"), 1)
	log := p.stop(t)
	assert.Contains(t, log, fmt.Sprintf("counted=%d late=1 rejected=0 duplicate=0", len(trips)+12))
	assert.Contains(t, log, "by "+s.topic+"/0")
	late := s.Consume(t, s.topic+"-late")
	require.Len(t, late, 1)
	assert.Equal(t, stale, late[0].Value)
}

func killedBeforeTheOffsetCommit(t *testing.T, cluster kafkatest.Cluster) {
	s, f := newSite(t, cluster, 3, "-hourly"), newFleet()
	settings := append([]string{window + "watermark.max_out_of_orderness=1h", input + "commit_period=1h"}, quickGroup...)
	s.Produce(t, s.spread(f.trips(6000), 3)...)
	first := s.start(t, "topic_to_topic", settings...)
	// A result leaves only after the commit of the events in it.
	s.awaitAResult(t, "-hourly")
	first.kill()
	require.Empty(t, s.Committed(t, s.topic+"-hourly", s.topic))

	s.Produce(t, s.spread(f.trips(6000), 3)...)
	s.closeWindows(t, 3)
	second := s.start(t, "topic_to_topic", settings...)
	s.awaitReport(t, "-hourly", latestTotals, f.want)
	assert.Regexp(t, `received=12006 counted=\d+ late=0 rejected=0 duplicate=[1-9]`, second.stop(t))
}

func windowsMoveWithTheirPartitions(t *testing.T, cluster kafkatest.Cluster) {
	s, f := newSite(t, cluster, 4, "-deltas", "-late"), newFleet()
	s.Produce(t, s.spread(f.trips(2000), 4)...)
	first := s.start(t, "first_stage", quickGroup...)
	first.awaitMetric(t, events("counted"), 2000)

	second := s.start(t, "first_stage", quickGroup...)
	second.awaitMetric(t, "event_window_sources", 2)
	second.awaitLog(t, "open windows, next offset 500")
	s.Produce(t, s.spread(f.trips(2000), 4)...)
	first.awaitMetric(t, events("counted"), 3000)
	assert.Contains(t, first.stop(t), "received=3000 counted=3000")

	s.closeWindows(t, 4)
	s.awaitReport(t, "-deltas", sumOfDeltas, f.want)
	s.Produce(t, s.spread(newFleet().trips(4), 4)...)
	second.awaitMetric(t, events("late"), 4)
	log := second.stop(t)
	assert.Contains(t, log, "received=1012 counted=1008")
	assert.Equal(t, 1, strings.Count(log, "An event was late"))
}

func secondStage(t *testing.T, cluster kafkatest.Cluster) {
	s, f := newSite(t, cluster, 4, "-deltas", "-totals", "-hourly"), newFleet()
	s.start(t, "first_stage")
	stage := s.start(t, "second_stage")
	repeats := 0
	for range 3 {
		// Each round stops 20 minutes past the hour, when totals are out and corrections still come.
		f.now = f.now.Truncate(time.Hour).Add(20 * time.Minute)
		s.Produce(t, s.spread(f.trips(4*720), 4)...)
		var deltas []*kgo.Record
		require.Eventually(t, func() bool {
			deltas = s.Consume(t, s.topic+"-deltas")
			return len(deltas) > 2*repeats+40
		}, patience, glance)
		again := deltas[len(deltas)-40:]
		for _, r := range again {
			s.Produce(t, &kgo.Record{Topic: r.Topic, Partition: r.Partition, Key: r.Key, Value: r.Value, Headers: r.Headers})
		}
		repeats += len(again)
	}
	s.closeWindows(t, 4)

	corrections := 0
	for _, r := range s.awaitReport(t, "-deltas", sumOfDeltas, f.want) {
		corrections += min(r.Revision, 1)
	}
	require.Positive(t, corrections)
	s.start(t, "topic_to_topic", window+"watermark.max_out_of_orderness=1h")
	oneProcess := latestTotals(t, s.awaitReport(t, "-hourly", latestTotals, f.want))
	s.awaitReport(t, "-totals", latestTotals, oneProcess)
	stage.awaitMetric(t, events("duplicate"), repeats)
	assert.Contains(t, stage.stop(t), "late=0 rejected=0")
}

// The trips at 11:05 close the first stage's hour, and no later one comes.
func secondStageClosesWithTheFirst(t *testing.T, cluster kafkatest.Cluster) {
	const results = window + "output.kafka_franz."
	for example, settings := range map[string][]string{
		"first_stage": {window + "late.allowed_lateness=0s"},
		"scale_out": {
			window + "watermark.max_out_of_orderness=5m",
			results + "key=${! @event_window_source }", results + "metadata.include_prefixes.-=event_window_",
		},
	} {
		t.Run(example, func(t *testing.T) {
			s, want := newSite(t, cluster, 2, "-deltas", "-totals"), report{}
			first := s.start(t, example, append(settings, results+"topic="+s.topic+"-deltas")...)
			s.start(t, "second_stage")
			var lines [][]byte
			for i := range 40 {
				at, color := time.Date(2019, 1, 1, 10, i, 0, 0, time.UTC), fmt.Sprint("color", i/4)
				want.add(at, color, totals{1, 1050, 100})
				lines = append(lines, tripJSON(at, color, totals{1, 1050, 100}))
			}
			closing := tripJSON(time.Date(2019, 1, 1, 11, 5, 0, 0, time.UTC), lastColor, totals{})
			s.Produce(t, s.spread(append(lines, closing, closing), 2)...)
			for _, r := range s.awaitReport(t, "-totals", latestTotals, want) {
				assert.Equal(t, "on_time", r.Timing)
			}
			assert.Contains(t, first.stop(t), "received=42 counted=42")

			sources := map[string]bool{}
			for _, record := range s.Consume(t, s.topic+"-deltas") {
				sources[string(record.Key)] = true
			}
			prefix := map[string]string{"first_stage": s.topic + "/"}[example]
			assert.Equal(t, map[string]bool{prefix + "0": true, prefix + "1": true}, sources)
		})
	}
}

// One partition is dense and one sparse. Read at one speed, the sparse one would open all of its windows at once.
func catchingUpKeepsStateSmall(t *testing.T, cluster kafkatest.Cluster) {
	const hours, limit = 4000, 1000
	s, want := newSite(t, cluster, 2, "-hourly", "-rejected"), report{}
	var records []*kgo.Record
	for h := range hours {
		at := time.Date(2019, 1, 1, h, 0, 0, 0, time.UTC)
		for i := range 11 {
			want.add(at, "yellow", totals{trips: 1})
			records = append(records, &kgo.Record{Topic: s.topic, Partition: int32(i / 10), Value: tripJSON(at, "yellow", totals{})})
		}
	}
	s.Produce(t, records...)
	s.closeWindows(t, 2)
	p := s.start(t, "topic_to_topic", input+"checkpoint_limit=100", fmt.Sprint(window, "limits.max_open_windows=", limit))
	s.awaitReport(t, "-hourly", latestTotals, want)
	assert.Contains(t, p.stop(t), "late=0 rejected=0")
}

func secondProcessStopsAGlobalTotal(t *testing.T, cluster kafkatest.Cluster) {
	s, f := newSite(t, cluster, 4, "-hourly"), newFleet()
	settings := append([]string{window + "watermark.max_out_of_orderness=1h"}, quickGroup...)
	s.Produce(t, s.spread(f.trips(2000), 4)...)
	first := s.start(t, "topic_to_topic", settings...)
	first.awaitMetric(t, events("counted"), 2000)

	second := s.start(t, "topic_to_topic", append(slices.Clone(settings), window+"state.directory="+t.TempDir())...)
	for _, p := range []*process{first, second} {
		p.awaitLog(t, "Reading nothing: this process has 2 of 4 partitions")
	}
	s.Produce(t, s.spread(f.trips(2000), 4)...)
	s.closeWindows(t, 4)
	assert.Contains(t, second.stop(t), "received=0")
	s.awaitReport(t, "-hourly", latestTotals, f.want)
}

func mistakesAreNamed(t *testing.T, cluster kafkatest.Cluster) {
	s := newSite(t, cluster, 2)
	s.Produce(t, s.spread(newFleet().trips(10), 2)...)
	s.CreateTopic(t, s.topic+"-narrow", 1, map[string]string{"cleanup.policy": "compact"})
	s.CreateTopic(t, s.topic+"-deleting", 2, map[string]string{"cleanup.policy": "delete"})
	for i, c := range []struct{ setting, message string }{
		{window + "state.kafka.topic=" + s.topic + "-narrow", "has 1 partitions and needs 2"},
		{window + "state.kafka.topic=" + s.topic + "-deleting", "has cleanup.policy=delete, which deletes state"},
		// Last, since it joins no group, and a new broker has no coordinator until one is joined.
		{input + "topics.0=nowhere", `topic "nowhere" does not exist`},
	} {
		group := fmt.Sprint(s.topic, "-mistake", i)
		p := s.start(t, "first_stage", c.setting, input+"consumer_group="+group)
		p.awaitLog(t, c.message)
		if strings.Contains(c.setting, "nowhere") { // The first attempt can fail before Benthos listens for signals.
			require.Eventually(t, func() bool { return strings.Count(p.log(), c.message) > 1 }, patience, glance)
		}
		assert.Contains(t, p.stop(t), "received=0")
		assert.Empty(t, s.Committed(t, group, s.topic))
	}

	p := s.start(t, "first_stage", "input.label=rides")
	assert.Equal(t, 1, p.exitCode(t))
	assert.Contains(t, p.log(), `no kafka_franz input of this stream is labelled "trips"`)

	p = s.start(t, "first_stage", quickGroup...)
	p.awaitMetric(t, events("counted"), 10)
	p.stop(t)
	s.start(t, "first_stage", window+"window.size=2h").awaitLog(t, "window.size was `1h")
}

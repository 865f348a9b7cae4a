package kafka_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/testkit/connecttest"
	"example.com/tidemark/internal/testkit/kafkatest"
)

func TestExamplesAndTheManualLint(t *testing.T) {
	configs, err := filepath.Glob(example(t, "*"))
	require.NoError(t, err)
	require.NotEmpty(t, configs)
	manual, err := os.ReadFile(filepath.Join(connecttest.Root(t), "docs", "kafka.md"))
	require.NoError(t, err)
	for _, path := range configs {
		assert.Contains(t, string(manual), "config/examples/kafka/"+filepath.Base(path))
	}
	for i, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(manual, -1) {
		path := filepath.Join(t.TempDir(), "block"+strconv.Itoa(i)+".yaml")
		require.NoError(t, os.WriteFile(path, block[1], 0o600))
		configs = append(configs, path)
	}
	out, err := exec.Command(connecttest.Binary(t), append([]string{"lint", "--deprecated"}, configs...)...).CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestOnFake(t *testing.T) {
	for name, scenario := range scenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster, _ := kafkatest.Fake(t)
			scenario(t, cluster)
		})
	}
}

func TestTheProducerFeedsTheExamples(t *testing.T) {
	t.Parallel()
	cluster, _ := kafkatest.Fake(t)
	s := newSite(t, cluster, 3, "-hourly", "-late")
	require.Zero(t, s.start(t, "produce", "input.generate.count=1500", "input.generate.interval=1us", "input.generate.batch_size=50").exitCode(t))
	p := s.start(t, "topic_to_topic", input+"checkpoint_limit=20")
	require.Eventually(t, func() bool { return p.metric(events("counted"))+p.metric(events("late")) == 1500 }, patience, glance)
	assert.Regexp(t, `received=1500 counted=14\d\d late=[1-9]\d* rejected=0 .* results=[1-9]`, p.stop(t))
}

const bare = `
http: { address: "${HTTP_ADDRESS}" }
metrics: { prometheus: {} }
input:
  label: trips
  kafka_franz: { seed_brokers: [ "${KAFKA}" ], topics: [ "${TOPIC}" ], consumer_group: bare }
buffer:
  event_window:
    timestamp_mapping: root = this.pickup_at
    window: { size: 1h }
    watermark: { max_out_of_orderness: 1d }
output: { drop: {} }
`

func TestRiskyConfigsWarn(t *testing.T) {
	t.Parallel()
	const oneWatermark, noState = "several Kafka partitions under one watermark", "Events come from Kafka, and there is no state"
	cluster, _ := kafkatest.Fake(t)
	s := newSite(t, cluster, 2)
	s.Produce(t, s.spread(newFleet().trips(10), 2)...)
	logOf := func(settings ...string) string {
		p := s.startYAML(t, bare, settings...)
		p.awaitMetric(t, events("counted"), 10)
		return p.stop(t)
	}
	log := logOf()
	assert.Contains(t, log, oneWatermark)
	assert.Contains(t, log, noState)
	log = logOf(input+"consumer_group=careful", window+"watermark.partitions_from=trips", window+"state.directory="+t.TempDir())
	assert.NotContains(t, log, "level=warn")
}

// A processor follows too, here with records that are split after the input.
func TestProcessorKeepsItsPlaceInSplitRecords(t *testing.T) {
	t.Parallel()
	const config = `
http: { address: "${HTTP_ADDRESS}" }
metrics: { prometheus: {} }
input:
  label: trips
  kafka_franz: { seed_brokers: [ "${KAFKA}" ], topics: [ "${TOPIC}" ], consumer_group: split }
  processors:
    - unarchive: { format: lines }
    - split: { size: 7 }
    - event_window:
        timestamp_mapping: root = this.pickup_at
        key_mapping: root = this.color
        window: { size: 1h }
        watermark: { max_out_of_orderness: 1h, partitions_from: trips, scope: source }
        aggregates:
          - { name: trips, type: count }
          - { name: revenue, type: sum, mapping: root = this.total_amount }
          - { name: tips, type: sum, mapping: root = this.tip_amount }
        state: { kafka: { topic: "${TOPIC}-state" } }
        output: { kafka_franz: { seed_brokers: [ "${KAFKA}" ], topic: "${TOPIC}-hourly" } }
        late: { output: { drop: {} } }
        rejected: { output: { drop: {} } }
output: { drop: {} }
`
	cluster, _ := kafkatest.Fake(t)
	s, f := newSite(t, cluster, 1, "-hourly"), newFleet()
	s.Produce(t, s.spread([][]byte{bytes.Join(f.trips(5000), []byte("\n"))}, 1)...)
	first := s.startYAML(t, config, quickGroup...)
	s.awaitAResult(t, "-hourly")
	first.kill()

	s.closeWindows(t, 1)
	second := s.startYAML(t, config, quickGroup...)
	s.awaitReport(t, "-hourly", sumOfDeltas, f.want)
	assert.Contains(t, second.stop(t), "next offset 1")
}

// The manual's form for Redpanda Connect's inputs, with lines that are given their metadata and nothing else.
func TestSourcesFromMetadataAlone(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile(filepath.Join(connecttest.Root(t), "docs", "kafka.md"))
	require.NoError(t, err)
	form := regexp.MustCompile("(?s)### Inside Redpanda Connect.*?\n(buffer:.*?)```").FindSubmatch(manual)
	require.NotNil(t, form)
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.yaml"), append([]byte(`
http: { enabled: false }
input:
  stdin: {}
  processors:
    - mapping: |
        meta = { "kafka_topic": "trips", "kafka_partition": this.0, "kafka_offset": this.1 }
        root.pickup_at = "2019-01-01T" + this.2 + ":30:00Z"
`), form[1]...), 0o600))
	run := func(records ...string) string {
		command := exec.Command(connecttest.Binary(t), "run", "config.yaml")
		command.Dir, command.Stdin = dir, strings.NewReader(strings.Join(records, "\n"))
		out, err := command.CombinedOutput()
		require.NoError(t, err, "%s", out)
		return string(out)
	}

	// Partition 0 runs ahead, and makes nothing of partition 1 late.
	first := run(`[0,0,"01"]`, `[0,1,"05"]`, `[1,0,"01"]`)
	assert.Contains(t, first, "counted=3 late=0")
	assert.NotContains(t, first, "window_start")
	second := run(`[1,0,"01"]`, `[1,1,"01"]`, `[1,2,"05"]`)
	assert.Contains(t, second, "counted=2 late=0 rejected=0 duplicate=1")
	assert.Contains(t, second, `"count":3`)
}

package kafka_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/testkit/connecttest"
	"example.com/tidemark/internal/testkit/kafkatest"
)

func attributionFile(t *testing.T, name string) string {
	return filepath.Join(connecttest.Root(t), "config", "examples", "attribution", name)
}

func attributionLines(t *testing.T, name string) []string {
	text, err := os.ReadFile(attributionFile(t, name))
	require.NoError(t, err)
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func TestTheAttributionScriptGivesOnKafkaWhatItGivesOnFiles(t *testing.T) {
	t.Parallel()
	cluster, _ := kafkatest.Fake(t)
	s := newSite(t, cluster, 1)
	s.CreateTopic(t, "campaign-revenue", 1, nil)
	for _, topic := range []string{"clicks", "orders"} {
		s.CreateTopic(t, topic, 1, nil)
		// The last event moves the watermark past the others.
		s.Produce(t, kafkatest.Records(topic, 0, append(attributionLines(t, topic+".jsonl"), `{"ts":"2025-06-28T00:00:00"}`)...)...)
	}
	p := s.startConfig(t, attributionFile(t, "on_kafka.yaml"), "buffer.event_sql.query_file="+attributionFile(t, "attribution.sql"))
	want := attributionLines(t, "expected/attribution.stdout.jsonl")
	require.Eventually(t, func() bool { return len(s.Consume(t, "campaign-revenue")) >= len(want) }, patience, 4*glance)
	assert.Contains(t, p.stop(t), "late=0 rejected=0")

	var got []string
	for _, record := range s.Consume(t, "campaign-revenue") {
		got = append(got, string(record.Value))
	}
	assert.ElementsMatch(t, want, got)
}

func TestAttributionInTwoJobsGivesTheScriptsTotals(t *testing.T) {
	t.Parallel()
	const partitions = 2
	cluster, _ := kafkatest.Fake(t)
	s := newSite(t, cluster, partitions)
	for _, topic := range []string{"clicks", "orders", "attributed", "campaign-totals"} {
		s.CreateTopic(t, topic, partitions, nil)
	}
	for _, topic := range []string{"clicks", "orders"} {
		s.Produce(t, kafkatest.Records(topic, 0, attributionLines(t, topic+".jsonl")...)...)
		// The watermark reaches the second job on rows, so each key partition needs a later one.
		var later []string
		for customer := range 20 {
			later = append(later, fmt.Sprintf(`{"customer":"later%d","ts":"2025-06-28T00:00:00"}`, customer))
		}
		for partition := range int32(partitions) {
			s.Produce(t, kafkatest.Records(topic, partition, append(later, `{"ts":"2025-06-28T00:10:00"}`)...)...)
		}
	}
	s.startConfig(t, attributionFile(t, "scale_out_join.yaml"))
	s.startConfig(t, attributionFile(t, "scale_out_join.yaml"))
	totals := s.startConfig(t, attributionFile(t, "scale_out_totals.yaml"))

	// A query calls the key campaign, and writes the same hour with no zone.
	summary := func(result []byte) string {
		var row struct {
			Start         string `json:"window_start"`
			Campaign, Key string
			Revenue       json.Number
		}
		require.NoError(t, json.Unmarshal(result, &row))
		return fmt.Sprint(row.Start[:len("2025-06-27T17")], " ", row.Campaign+row.Key, " ", row.Revenue)
	}
	var want, got []string
	for _, line := range attributionLines(t, "expected/attribution.stdout.jsonl") {
		want = append(want, summary([]byte(line)))
	}
	require.Eventually(t, func() bool { return len(s.Consume(t, "campaign-totals")) >= len(want) }, patience, 4*glance)
	assert.Contains(t, totals.stop(t), "late=0 rejected=0")
	for _, record := range s.Consume(t, "campaign-totals") {
		got = append(got, summary(record.Value))
	}
	assert.ElementsMatch(t, want, got)
}

func TestAQueryWithTwoKeysIsToldHowToScaleOut(t *testing.T) {
	t.Parallel()
	config := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `
buffer:
  event_sql:
    query_file: %q
    watermark: { partitions_from: shop }
    state: { kafka: { topic: state, repartition_topic: by-key } }
`, attributionFile(t, "attribution.sql")), 0o600))
	told, err := exec.Command(connecttest.Binary(t), "lint", config).CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(told), "the window aggregate is keyed by campaign, and the rest of the query is not: move that step to a second job")
}

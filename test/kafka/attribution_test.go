package kafka_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/testkit/connecttest"
	"example.com/tidemark/internal/testkit/kafkatest"
)

func TestTheAttributionScriptGivesOnKafkaWhatItGivesOnFiles(t *testing.T) {
	t.Parallel()
	folder := filepath.Join(connecttest.Root(t), "config", "examples", "attribution")
	linesOf := func(name string) []string {
		text, err := os.ReadFile(filepath.Join(folder, name))
		require.NoError(t, err)
		return strings.Split(strings.TrimSpace(string(text)), "\n")
	}
	cluster, _ := kafkatest.Fake(t)
	s := newSite(t, cluster, 1)
	s.CreateTopic(t, "campaign-revenue", 1, nil)
	for _, topic := range []string{"clicks", "orders"} {
		s.CreateTopic(t, topic, 1, nil)
		// The last event moves the watermark past the others.
		s.Produce(t, kafkatest.Records(topic, 0, append(linesOf(topic+".jsonl"), `{"ts":"2025-06-28T00:00:00"}`)...)...)
	}
	p := s.startConfig(t, filepath.Join(folder, "on_kafka.yaml"), "buffer.event_sql.query_file="+filepath.Join(folder, "attribution.sql"))
	want := linesOf("expected/attribution.stdout.jsonl")
	require.Eventually(t, func() bool { return len(s.Consume(t, "campaign-revenue")) >= len(want) }, patience, 4*glance)
	assert.Contains(t, p.stop(t), "late=0 rejected=0")

	var got []string
	for _, record := range s.Consume(t, "campaign-revenue") {
		got = append(got, string(record.Value))
	}
	assert.ElementsMatch(t, want, got)
}

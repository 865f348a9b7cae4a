package kafka_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/partitions/repartition"
	"example.com/tidemark/internal/store/format"
	"example.com/tidemark/internal/testkit/connecttest"
	"example.com/tidemark/internal/testkit/kafkatest"
)

var writeGolden = flag.Bool("write-golden", false, "write the changelogs of the current format; only for a format that no release has written")

const (
	// The state has seen goldenSeen of the input's goldenRecords.
	goldenSeen, goldenRecords = 400, 600
	// goldenKeyRecords is past any offset of the repartition topic that a state holds.
	goldenKeyRecords = 500
)

// golden is a folder of internal/driver/testdata, whose README describes it.
type golden struct{ folder, component string }

// storedRecord is a line of changelog.jsonl. A tombstone's value is null.
type storedRecord struct {
	Partition int32  `json:"partition"`
	Key       []byte `json:"key"`
	Value     []byte `json:"value"`
}

func TestResumesFromEveryStoredChangelog(t *testing.T) {
	t.Parallel()
	for _, g := range []golden{{"changelog-1", "event_window"}, {"changelog-2/window", "event_window"}, {"changelog-2/sql", "event_sql"}} {
		t.Run(g.folder, func(t *testing.T) {
			t.Parallel()
			if *writeGolden && strings.HasPrefix(g.folder, fmt.Sprint("changelog-", format.Format)) {
				g.writeChangelog(t)
				g.writeLines(t, "expected.txt", g.run(t, nil, goldenRecords)) // An unbroken run.
			}
			got := g.run(t, g.lines(t, "changelog.jsonl"), goldenRecords-goldenSeen)
			require.Equal(t, string(bytes.Join(g.lines(t, "expected.txt"), []byte("\n"))), string(bytes.Join(got, []byte("\n"))))
		})
	}
}

// goldenSite's changelog takes only small records, so that entries are split.
func goldenSite(t *testing.T, out string) (s *site, topicIDs map[string][]byte) {
	cluster, _ := kafkatest.Fake(t)
	s = &site{Cluster: cluster, topic: "trips", env: []string{"KAFKA=" + cluster.Addr, "OUT=" + out}}
	s.CreateTopic(t, "trips", 2, nil)
	s.CreateTopic(t, "trips-state", 2, map[string]string{"cleanup.policy": "compact", "max.message.bytes": "8192"})
	s.CreateTopic(t, "trips-keys", 2, map[string]string{"cleanup.policy": "delete", "retention.ms": "-1"})
	topics, err := s.Admin(t).ListTopics(t.Context())
	require.NoError(t, err)
	topicIDs = map[string][]byte{}
	for name, topic := range topics {
		topicIDs[name] = topic.ID[:]
	}
	return s, topicIDs
}

// nameAsID is as long as a topic's id.
func nameAsID(topic string) []byte { return fmt.Appendf(nil, "<id %-11s>", topic) }

// replaceInPlace leaves a tombstone nil.
func replaceInPlace(value, old, replacement []byte) {
	copy(value, bytes.ReplaceAll(value, old, replacement))
}

// run reads the input on top of a changelog, and gives all that comes out, sorted.
func (g golden) run(t *testing.T, changelog [][]byte, unseen int) (lines [][]byte) {
	out := t.TempDir()
	s, topicIDs := goldenSite(t, out)
	for _, line := range changelog {
		var r storedRecord
		require.NoError(t, json.Unmarshal(line, &r))
		for topic, id := range topicIDs {
			replaceInPlace(r.Value, nameAsID(topic), id)
		}
		s.Produce(t, &kgo.Record{Topic: "trips-state", Partition: r.Partition, Key: r.Key, Value: r.Value})
	}
	records := s.spread(g.lines(t, "input.jsonl"), 2)
	for i := range int32(2 * goldenKeyRecords) {
		records = append(records, &kgo.Record{Topic: "trips-keys", Partition: i % 2, Key: topicIDs["trips-state"], Value: repartition.EncodeStatements(nil, false)})
	}
	s.Produce(t, records...)

	emit := "buffer." + g.component + ".emit."
	p := s.startConfig(t, g.path(t, "config.yaml"), emit+"on_shutdown=flush", emit+"drain_timeout=20s")
	p.awaitReceived(t, unseen)
	p.stop(t)
	for _, kind := range []string{"results", "late", "rejected"} {
		text, err := os.ReadFile(filepath.Join(out, kind))
		require.NoError(t, err)
		for line := range bytes.Lines(text) {
			lines = append(lines, fmt.Appendf(nil, "%s %s", kind, bytes.TrimSpace(line)))
		}
	}
	slices.SortFunc(lines, bytes.Compare)
	return lines
}

func (g golden) writeChangelog(t *testing.T) {
	trips := newFleet().trips(goldenRecords)
	edit := func(i int, field string) {
		trips[i] = fmt.Appendf(bytes.TrimSuffix(trips[i], []byte("}")), ",%s}", field)
	}
	edit(goldenSeen-1, `"color":"`+strings.Repeat("long ", 120)+`"`)
	edit(goldenSeen-2, `"note":"`+strings.Repeat("large ", 1000)+`"`)
	edit(goldenSeen-3, `"total_amount":"free"`)
	g.writeLines(t, "input.jsonl", trips)

	notAFolder := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(notAFolder, nil, 0o600))
	s, topicIDs := goldenSite(t, notAFolder)
	s.Produce(t, s.spread(trips[:goldenSeen], 2)...)
	p := s.startConfig(t, g.path(t, "config.yaml"))
	p.awaitReceived(t, goldenSeen)
	require.Eventually(t, func() bool { return p.metric(`event_window_results_total.*"on_time"`) > 0 }, patience, glance)
	require.Regexp(t, `[1-9]\d* late events and 1 rejected events are undelivered`, p.stop(t))

	var lines [][]byte
	for _, r := range s.Consume(t, "trips-state") {
		for topic, id := range topicIDs {
			replaceInPlace(r.Value, id, nameAsID(topic))
		}
		line, err := json.Marshal(storedRecord{r.Partition, r.Key, r.Value})
		require.NoError(t, err)
		lines = append(lines, line)
	}
	g.writeLines(t, "changelog.jsonl", lines)
}

func (g golden) path(t *testing.T, name string) string {
	return filepath.Join(connecttest.Root(t), "internal", "driver", "testdata", g.folder, name)
}

func (g golden) lines(t *testing.T, name string) [][]byte {
	text, err := os.ReadFile(g.path(t, name))
	require.NoError(t, err)
	return bytes.Split(bytes.TrimSpace(text), []byte("\n"))
}

func (g golden) writeLines(t *testing.T, name string, lines [][]byte) {
	require.NoError(t, os.WriteFile(g.path(t, name), append(bytes.Join(lines, []byte("\n")), '\n'), 0o600))
}

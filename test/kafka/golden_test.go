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

	"example.com/tidemark/internal/testkit/connecttest"
	"example.com/tidemark/internal/testkit/kafkatest"
)

var goldenWriter = flag.String("write-golden-with", "", "the binary of release 701a98b, to write its changelog anew")

// The state has seen goldenSeen of the input's goldenRecords.
const goldenSeen, goldenRecords = 400, 600

func goldenPath(t *testing.T, name string) string {
	return filepath.Join(connecttest.Root(t), "internal", "driver", "testdata", "changelog-1", name)
}

// storedRecord is a line of changelog.jsonl. A tombstone's value is null.
type storedRecord struct {
	Partition int32  `json:"partition"`
	Key       []byte `json:"key"`
	Value     []byte `json:"value"`
}

func TestResumesFromTheReleasesChangelog(t *testing.T) {
	t.Parallel()
	if *goldenWriter != "" {
		writeGoldenChangelog(t)
		writeGoldenLines(t, "expected.txt", resumeFromGolden(t, *goldenWriter))
	}
	require.Equal(t, string(bytes.Join(goldenLines(t, "expected.txt"), []byte("\n"))), string(bytes.Join(resumeFromGolden(t, ""), []byte("\n"))))
}

// goldenSite's changelog takes only small records, so that entries are split.
func goldenSite(t *testing.T, binary, out string) *site {
	cluster, _ := kafkatest.Fake(t)
	s := &site{Cluster: cluster, topic: "trips", binary: binary, env: []string{"KAFKA=" + cluster.Addr, "OUT=" + out}}
	s.CreateTopic(t, "trips", 2, nil)
	s.CreateTopic(t, "trips-state", 2, map[string]string{"cleanup.policy": "compact", "max.message.bytes": "8192"})
	return s
}

func resumeFromGolden(t *testing.T, binary string) (lines [][]byte) {
	out := t.TempDir()
	s := goldenSite(t, binary, out)
	for _, line := range goldenLines(t, "changelog.jsonl") {
		var r storedRecord
		require.NoError(t, json.Unmarshal(line, &r))
		s.Produce(t, &kgo.Record{Topic: "trips-state", Partition: r.Partition, Key: r.Key, Value: r.Value})
	}
	s.Produce(t, s.spread(goldenLines(t, "input.jsonl"), 2)...)
	p := s.startConfig(t, goldenPath(t, "config.yaml"), window+"emit.on_shutdown=flush", window+"emit.drain_timeout=20s")
	p.awaitReceived(t, goldenRecords-goldenSeen)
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

func writeGoldenChangelog(t *testing.T) {
	trips := newFleet().trips(goldenRecords)
	edit := func(i int, field string) {
		trips[i] = fmt.Appendf(bytes.TrimSuffix(trips[i], []byte("}")), ",%s}", field)
	}
	edit(goldenSeen-1, `"color":"`+strings.Repeat("long ", 120)+`"`)
	edit(goldenSeen-2, `"note":"`+strings.Repeat("large ", 1000)+`"`)
	edit(goldenSeen-3, `"total_amount":"free"`)
	writeGoldenLines(t, "input.jsonl", trips)

	notAFolder := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(notAFolder, nil, 0o600))
	s := goldenSite(t, *goldenWriter, notAFolder)
	s.Produce(t, s.spread(trips[:goldenSeen], 2)...)
	p := s.startConfig(t, goldenPath(t, "config.yaml"))
	p.awaitReceived(t, goldenSeen)
	require.Regexp(t, `[1-9]\d* results, [1-9]\d* late events and 1 rejected events are undelivered`, p.stop(t))

	var lines [][]byte
	for _, r := range s.Consume(t, "trips-state") {
		line, err := json.Marshal(storedRecord{r.Partition, r.Key, r.Value})
		require.NoError(t, err)
		lines = append(lines, line)
	}
	writeGoldenLines(t, "changelog.jsonl", lines)
}

func goldenLines(t *testing.T, name string) [][]byte {
	text, err := os.ReadFile(goldenPath(t, name))
	require.NoError(t, err)
	return bytes.Split(bytes.TrimSpace(text), []byte("\n"))
}

func writeGoldenLines(t *testing.T, name string, lines [][]byte) {
	require.NoError(t, os.WriteFile(goldenPath(t, name), append(bytes.Join(lines, []byte("\n")), '\n'), 0o600))
}

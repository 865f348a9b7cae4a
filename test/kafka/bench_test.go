//go:build integration

package kafka_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"example.com/tidemark/internal/testkit/kafkatest"
)

var benchEvents = flag.Int("events", 2_000_000, "how many events each run of the throughput benchmark reads")

const (
	benchInput = `
http: { address: "${HTTP_ADDRESS}" }
metrics: { prometheus: {} }
output: { drop: {} }
input:
  label: trips
  kafka_franz: { seed_brokers: [ "${KAFKA}" ], topics: [ "${TOPIC}" ], consumer_group: RUN }
`
	benchWindow = `
buffer:
  event_window:
    timestamp_mapping: root = this.pickup_at
    key_mapping: root = this.color
    window: { size: 1m }
    watermark: { max_out_of_orderness: 5s, partitions_from: trips, scope: SCOPE }
    aggregates:
      - { name: trips, type: count }
      - { name: revenue, type: sum, mapping: root = this.total_amount }
`
	benchDirectory = `
    state: { directory: "${TIDEMARK_OUT}/RUN" }
    dedupe: { offset_mapping: root = @kafka_offset, partition_mapping: root = @kafka_partition }
`
	benchChangelog = `
    state: { kafka: { topic: RUN } }
`
)

var runs int

// latestRun names the group and the state of the last config made.
func latestRun() string { return fmt.Sprint("run", runs) }

func benchConfig(scope string, parts ...string) string {
	runs++
	return strings.NewReplacer("RUN", latestRun(), "SCOPE", scope).Replace(benchInput + strings.Join(parts, ""))
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

// BenchmarkThroughput reads a backlog with each config in turn, and gives medians over the rounds.
func BenchmarkThroughput(b *testing.B) {
	const partitions, keys, eventsASecond, chunk = 6, 1000, 10_000, 60_000
	s, random := newSite(b, kafkatest.Start(b).Cluster, partitions), rand.New(rand.NewPCG(1, 2))
	start, lines := time.Date(2019, 1, 1, 0, 0, 0, 0, time.UTC), [][]byte(nil)
	for i := range *benchEvents {
		at := start.Add(time.Duration(i/eventsASecond-random.IntN(5)) * time.Second)
		lines = append(lines, tripJSON(at, fmt.Sprint("color", random.IntN(keys)), totals{1, random.Int64N(10_000), random.Int64N(1000)}))
		if len(lines) == chunk || i == *benchEvents-1 {
			s.Produce(b, s.spread(lines, partitions)...)
			lines = nil
		}
	}
	kinds := []struct {
		name, scope string
		parts       []string
	}{
		{"no-window", "", nil},
		{"memory", "global", []string{benchWindow}},
		{"directory", "global", []string{benchWindow, benchDirectory}},
		{"kafka", "source", []string{benchWindow, benchChangelog}},
	}
	s.eventsPerSecond(b, benchConfig("source", benchWindow, benchChangelog)) // Warms the broker up.

	rates, ratios := make([][]float64, len(kinds)), make([][]float64, len(kinds))
	for b.Loop() {
		for i, kind := range kinds {
			rate := s.eventsPerSecond(b, benchConfig(kind.scope, kind.parts...))
			rates[i] = append(rates[i], rate)
			ratios[i] = append(ratios[i], rate/rates[0][len(rates[0])-1])
		}
	}
	b.ReportMetric(0, "ns/op")
	for i, kind := range kinds {
		b.ReportMetric(median(rates[i]), kind.name+"-events/s")
		if i > 0 {
			b.ReportMetric(median(ratios[i]), kind.name+"-ratio")
		}
	}
}

// eventsPerSecond times from the assignment until the offset of the last event is committed.
func (s *site) eventsPerSecond(b *testing.B, config string) float64 {
	admin := kadm.NewClient(s.Client(b))
	defer admin.Close()
	p := s.startYAML(b, config, fmt.Sprint(input, "commit_period=", glance))
	p.awaitLog(b, "Assigned partitions")
	started := time.Now()
	require.Eventually(b, func() bool {
		offsets, _ := admin.FetchOffsets(b.Context(), latestRun())
		read := 0
		offsets.Each(func(o kadm.OffsetResponse) { read += int(o.At) })
		return read == *benchEvents
	}, 2*patience, glance)
	elapsed := time.Since(started)
	if log := p.stop(b); strings.Contains(config, "event_window") {
		require.Contains(b, log, fmt.Sprintf("received=%[1]d counted=%[1]d", *benchEvents))
	}
	return float64(*benchEvents) / elapsed.Seconds()
}

// BenchmarkTakeover stops the owner of a partition, and times until a standby has its windows.
func BenchmarkTakeover(b *testing.B) {
	const open = 100_000
	s := newSite(b, kafkatest.Start(b).Cluster, 1)
	var lines [][]byte
	for key := range open {
		lines = append(lines, tripJSON(time.Date(2019, 1, 1, 0, 0, 0, 0, time.UTC), fmt.Sprint("color", key), totals{1, 1050, 100}))
	}
	s.Produce(b, s.spread(lines, 1)...)
	config := benchConfig("source", benchWindow, benchChangelog)
	const heartbeat = input + "heartbeat_interval=100ms"
	owner := s.startYAML(b, config, heartbeat)
	owner.awaitMetric(b, "event_window_open_windows", open)

	var handovers, restores []float64
	for b.Loop() {
		standby := s.startYAML(b, config, heartbeat)
		s.awaitMembers(b, latestRun(), 2)
		started := time.Now()
		owner.stop(b)
		standby.awaitLog(b, fmt.Sprint(open, " open windows"))
		handovers = append(handovers, time.Since(started).Seconds())
		restore, err := time.ParseDuration(regexp.MustCompile(`Restored \S+ in (\S+):`).FindStringSubmatch(standby.log())[1])
		require.NoError(b, err)
		restores, owner = append(restores, restore.Seconds()), standby
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(median(handovers), "s/handover")
	b.ReportMetric(median(restores), "s/restore")
}

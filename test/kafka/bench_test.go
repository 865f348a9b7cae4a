//go:build integration

package kafka_test

import (
	"context"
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
	"github.com/twmb/franz-go/pkg/kgo"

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
	benchRepartition = `
    state: { kafka: { topic: RUN, repartition_topic: RUN-keys } }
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

const benchPartitions = 6

// sendBacklog writes so many events, of 1,000 keys and 10,000 for each second of event time.
func (s *site) sendBacklog(b *testing.B, count int) {
	const keys, eventsASecond, chunk = 1000, 10_000, 60_000
	random, start, lines := rand.New(rand.NewPCG(1, 2)), time.Date(2019, 1, 1, 0, 0, 0, 0, time.UTC), [][]byte(nil)
	for i := range count {
		at := start.Add(time.Duration(i/eventsASecond-random.IntN(5)) * time.Second)
		lines = append(lines, tripJSON(at, fmt.Sprint("color", random.IntN(keys)), totals{1, random.Int64N(10_000), random.Int64N(1000)}))
		if len(lines) == chunk || i == count-1 {
			s.Produce(b, s.spread(lines, benchPartitions)...)
			lines = nil
		}
	}
}

// BenchmarkThroughput reads a backlog with each config in turn, and gives medians over the rounds.
// Each ratio is given by the clock, and by the CPU time of the process, which other work disturbs less.
func BenchmarkThroughput(b *testing.B) {
	s := newSite(b, kafkatest.Start(b).Cluster, benchPartitions)
	s.sendBacklog(b, *benchEvents)
	kinds := []struct {
		name, comparedTo, scope string
		parts                   []string
	}{
		{"no-window", "", "", nil},
		{"memory", "no-window", "global", []string{benchWindow}},
		{"directory", "no-window", "global", []string{benchWindow, benchDirectory}},
		{"kafka", "no-window", "source", []string{benchWindow, benchChangelog}},
		{"repartition", "kafka", "global", []string{benchWindow, benchRepartition}},
	}
	s.readBacklog(b, benchConfig("source", benchWindow, benchChangelog)) // Warms the broker up.

	samples := map[string][]float64{}
	note := func(unit string, value float64) { samples[unit] = append(samples[unit], value) }
	for b.Loop() {
		costs := map[string]cost{}
		for _, kind := range kinds {
			own := s.readBacklog(b, benchConfig(kind.scope, kind.parts...))
			costs[kind.name] = own
			note(kind.name+"-events/s", float64(*benchEvents)/own.elapsed.Seconds())
			note(kind.name+"-events/cpu-s", float64(*benchEvents)/own.cpu.Seconds())
			if other, isCompared := costs[kind.comparedTo]; isCompared {
				note(kind.name+"/"+kind.comparedTo, other.elapsed.Seconds()/own.elapsed.Seconds())
				note(kind.name+"/"+kind.comparedTo+"-cpu", other.cpu.Seconds()/own.cpu.Seconds())
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	for unit, values := range samples {
		b.ReportMetric(median(values), unit)
	}
}

type cost struct{ elapsed, cpu time.Duration }

// readBacklog times from the assignment until the last event's offset is committed, and a window has counted it.
func (s *site) readBacklog(b *testing.B, config string) cost {
	admin := kadm.NewClient(s.Client(b))
	defer admin.Close()
	hasWindow := strings.Contains(config, "event_window")
	p := s.startYAML(b, config, fmt.Sprint(input, "commit_period=", glance), input+"heartbeat_interval=100ms")
	p.awaitLog(b, "Assigned partitions")
	started := time.Now()
	require.Eventually(b, func() bool {
		offsets, _ := admin.FetchOffsets(b.Context(), latestRun())
		read := 0
		for _, offset := range offsets[s.topic] {
			read += int(offset.At)
		}
		return read == *benchEvents
	}, 2*patience, glance)
	if strings.Contains(config, "repartition_topic") {
		p.awaitMetric(b, events("counted"), *benchEvents)
	}
	elapsed := time.Since(started)
	if log := p.stop(b); hasWindow {
		require.Contains(b, log, fmt.Sprintf("received=%[1]d counted=%[1]d", *benchEvents))
	}
	return cost{elapsed, p.command.ProcessState.UserTime() + p.command.ProcessState.SystemTime()}
}

// BenchmarkWaitForAResult times from the write of the events that close a window until its result is read from a topic.
func BenchmarkWaitForAResult(b *testing.B) {
	const closings = 20
	cluster := kafkatest.Start(b).Cluster
	const toTopic = `    output: { kafka_franz: { seed_brokers: [ "${KAFKA}" ], topic: "${TOPIC}-results" } }`
	jobs, waits := map[string]func() time.Duration{}, map[string][]float64{}
	for name, config := range map[string]string{
		"kafka":       benchConfig("source", benchWindow, benchChangelog, toTopic),
		"repartition": benchConfig("global", benchWindow, benchRepartition, toTopic),
	} {
		s := newSite(b, cluster, benchPartitions, "-results")
		s.startYAML(b, config)
		jobs[name] = s.windowCloser(b)
		jobs[name]() // The first waits for the start.
	}
	for b.Loop() {
		for range closings {
			for name, closeWindow := range jobs {
				time.Sleep(4 * glance) // Each closing finds the job at rest.
				waits[name] = append(waits[name], float64(closeWindow().Microseconds())/1000)
			}
		}
	}
	b.ReportMetric(0, "ns/op")
	for name, values := range waits {
		b.ReportMetric(median(values), name+"-ms")
	}
}

// windowCloser gives a function that closes the next minute in every partition, and waits for a result of it.
func (s *site) windowCloser(b *testing.B) func() time.Duration {
	client := s.Client(b, kgo.ConsumeTopics(s.topic+"-results"), kgo.ProducerLinger(0))
	minute := time.Date(2019, 1, 1, 0, 0, 0, 0, time.UTC)
	send := func() {
		trip := tripJSON(minute.Add(30*time.Second), "green", totals{})
		require.NoError(b, client.ProduceSync(b.Context(), s.spread(slices.Repeat([][]byte{trip}, benchPartitions), benchPartitions)...).FirstErr())
	}
	send()
	return func() time.Duration {
		ctx, cancel := context.WithTimeout(b.Context(), patience)
		defer cancel()
		closed, started := minute, time.Now()
		minute = minute.Add(time.Minute)
		send()
		for counted := int64(0); counted < benchPartitions; {
			fetches := client.PollFetches(ctx)
			require.NoError(b, fetches.Err())
			for _, record := range fetches.Records() {
				r := parseResult(b, record.Value)
				require.Equal(b, closed, r.Start)
				counted += r.Trips
			}
		}
		return time.Since(started)
	}
}

// BenchmarkRepartitionBytes weighs the values of the repartition topic's records, before compression.
func BenchmarkRepartitionBytes(b *testing.B) {
	const count = 120_000
	cluster, _ := kafkatest.Fake(b)
	for b.Loop() {
		s := newSite(b, cluster, benchPartitions)
		s.sendBacklog(b, count)
		config := benchConfig("global", benchWindow, benchRepartition)
		keys := latestRun() + "-keys"
		s.CreateTopic(b, keys, benchPartitions, map[string]string{"retention.ms": "-1", "cleanup.policy": "delete"})
		// An open transaction keeps the records from the receivers, so none is trimmed.
		blocker := s.Client(b, kgo.TransactionalID(keys), kgo.TransactionTimeout(2*patience))
		require.NoError(b, blocker.BeginTransaction())
		for partition := range int32(benchPartitions) {
			require.NoError(b, blocker.ProduceSync(b.Context(), kafkatest.Records(keys, partition, "-")...).FirstErr())
		}
		p := s.startYAML(b, config, fmt.Sprint(input, "commit_period=", glance))
		require.Eventually(b, func() bool {
			read := int64(0)
			for _, offset := range s.Committed(b, latestRun(), s.topic) {
				read += offset
			}
			return read == count
		}, patience, glance)
		p.stop(b)
		require.NoError(b, blocker.EndTransaction(b.Context(), kgo.TryAbort))

		inputBytes, eventBytes, watermarkBytes := 0, 0, 0
		for _, record := range s.Consume(b, s.topic) {
			inputBytes += len(record.Value)
		}
		for _, record := range s.Consume(b, keys) {
			if record.Value[0] == 'e' {
				eventBytes += len(record.Value)
			} else {
				watermarkBytes = max(watermarkBytes, len(record.Value))
			}
		}
		b.ReportMetric(float64(inputBytes)/count, "input-B/event")
		b.ReportMetric(float64(eventBytes)/count, "sent-B/event")
		b.ReportMetric(float64(watermarkBytes)/benchPartitions, "B/watermark")
	}
	b.ReportMetric(0, "ns/op")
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

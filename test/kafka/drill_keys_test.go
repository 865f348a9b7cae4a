//go:build integration

package kafka_test

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/tidemark/internal/testkit/connecttest"
	"example.com/tidemark/internal/testkit/kafkatest"
)

// load sends about 2,400 events a second until stop is called, which returns how many.
func (s *shop) load(t *testing.T) (stop func() int) {
	client, sent := s.Client(t), 0
	loading, cancel := context.WithCancel(t.Context())
	failure := make(chan error, 1)
	go func() {
		var err error
		var since time.Duration
		for pace := time.Tick(50 * time.Millisecond); err == nil && loading.Err() == nil; <-pace {
			until := since + 5*time.Minute
			records := append(s.events(s.topic, since, until, time.Minute), s.events(s.orders, since, until, time.Minute)...)
			err = client.ProduceSync(t.Context(), records...).FirstErr()
			since, sent = until, sent+len(records)
		}
		failure <- err
	}()
	return func() int {
		cancel()
		require.NoError(t, <-failure)
		return sent
	}
}

func TestDrillWithARepartitionTopic(t *testing.T) {
	broker := kafkatest.Start(t)
	s := newShop(t, broker.Cluster, 12)
	s.createOutputs(t, "many")
	config := revenueByCustomer.config("many", repartitioned)
	stopLoad := s.load(t)
	running := s.startGroup(t, 3, config)
	settle := func(after string) {
		started := time.Now()
		s.awaitMembers(t, s.topic+"-many", len(running))
		s.awaitSettled(t, s.topic+"-many")
		const results = `event_window_results_total.*timing="on_time"`
		before := sumOf(running, results)
		require.Eventually(t, func() bool { return sumOf(running, results) > before+500 }, patience, 2*glance, after)
		t.Logf("%s: settled in %s", after, time.Since(started).Round(100*time.Millisecond))
	}
	settle("started")
	for round := range *rounds {
		running[0].kill()
		running = running[1:]
		settle("killed one")
		running = append(running, s.startYAML(t, config))
		settle("added one")

		frozen := running[0]
		running = running[1:]
		require.NoError(t, frozen.command.Process.Signal(syscall.SIGSTOP))
		settle("froze one past its timeout")
		require.NoError(t, frozen.command.Process.Signal(syscall.SIGCONT))
		running = append(running, frozen)
		settle("resumed it")

		if round%2 == 0 {
			broker.Kill()
		}
		broker.Restart(t)
		settle("restarted the broker")
	}
	sent, closing := stopLoad(), s.closing()
	s.Produce(t, closing...)
	want := s.resultsOfOneProcess(t, revenueByCustomer, sent+len(closing))
	s.awaitResults(t, "many", want)
	for _, p := range running {
		assert.Contains(t, p.stop(t), "late=0 rejected=0")
	}
	t.Logf("%d events, %d results", sent, len(want))
}

// batchAnswer runs the shop's query on files of the same events.
func (s *shop) batchAnswer(t *testing.T, records []*kgo.Record) []string {
	dir, files := t.TempDir(), map[string][]byte{"query.sql": []byte(joinThenWindow)}
	for _, record := range records {
		files[record.Topic] = append(append(files[record.Topic], record.Value...), '\n')
	}
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	command := exec.Command(connecttest.Binary(t), "sql", "--batch", "--table", "clicks="+s.topic, "--table", "orders="+s.orders, "query.sql")
	command.Dir = dir
	rows, err := command.Output()
	require.NoError(t, err)
	return slices.Sorted(strings.SplitSeq(string(bytes.TrimSpace(rows)), "\n"))
}

func TestAJoinOfTopicsAnHourApartSurvivesKills(t *testing.T) {
	const step = 5 * time.Second
	s := newShop(t, kafkatest.Start(t).Cluster, 6)
	s.createOutputs(t, "killed")
	var records []*kgo.Record
	var until time.Duration
	// Each run gets a backlog of its own, since the one before may have read everything before it was killed.
	sendBacklog := func(span time.Duration) (events int) {
		backlog := append(s.events(s.topic, until+time.Hour, until+span+time.Hour, step), s.events(s.orders, until, until+span, step)...)
		s.Produce(t, backlog...)
		records, until = append(records, backlog...), until+span
		return len(backlog)
	}

	config := revenueByCustomer.config("killed", `state: { directory: "${TIDEMARK_OUT}/state" }`,
		"dedupe: { offset_mapping: root = @kafka_offset, partition_mapping: 'root = [@kafka_topic, @kafka_partition]' }")
	mostHeld := 0
	for _, span := range []time.Duration{24 * time.Hour, 6 * time.Hour, 6 * time.Hour, 6 * time.Hour} {
		enough := s.random.IntN(sendBacklog(span))
		p := s.startYAML(t, config, input+"commit_period=100ms")
		require.Eventually(t, func() bool {
			mostHeld = max(mostHeld, p.metric("event_window_open_windows"))
			return p.metric(events("counted")) > enough
		}, patience, glance)
		p.kill()
	}
	sendBacklog(6 * time.Hour)
	s.Produce(t, s.closing()...)
	last := s.startYAML(t, config)
	s.awaitResults(t, "killed", s.batchAnswer(t, records))
	assert.Contains(t, last.stop(t), "late=0 rejected=0")
	// Each of 12 partitions may lead by 4,096 messages and two batches, whatever the backlog.
	assert.Less(t, mostHeld, 12*(4096+2*2800))
	t.Logf("%d events, at most %d rows held", len(records), mostHeld)
}

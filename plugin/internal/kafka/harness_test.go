package kafka

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/store"
	"example.com/tidemark/internal/testkit/kafkatest"
)

func init() {
	KafkaFranz.Register()
	Redpanda.Register()
}

const patience = 45 * time.Second

// scenario runs on the fake cluster and on the real broker alike.
type scenario struct {
	name string
	run  func(*testing.T, site)
}

func runScenarios(t *testing.T, cluster func(*testing.T) kafkatest.Cluster) {
	for _, s := range slices.Concat(inputScenarios, groupScenarios, changelogScenarios, outputScenarios, changeScenarios, optionScenarios) {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			s.run(t, newSite(cluster(t)))
		})
	}
}

func TestOnFakeCluster(t *testing.T) {
	runScenarios(t, func(t *testing.T) kafkatest.Cluster {
		cluster, _ := kafkatest.Fake(t)
		return cluster
	})
}

// site is a cluster, and names that no other test on it uses.
type site struct {
	kafkatest.Cluster
	topic, group, changelog string
}

var sites atomic.Int32

func newSite(cluster kafkatest.Cluster) site {
	n := sites.Add(1)
	return site{cluster, fmt.Sprint("orders", n), fmt.Sprint("group", n), fmt.Sprint("state", n)}
}

func (s site) put(t testing.TB, partition int32, values ...string) {
	t.Helper()
	s.Produce(t, kafkatest.Records(s.topic, partition, values...)...)
}

func (s site) grouped(more ...string) string {
	return fmt.Sprintf("seed_brokers: [%s]\ntopics: [%s]\nconsumer_group: %s\n"+
		"heartbeat_interval: 200ms\nsession_timeout: 6s\ncommit_period: 50ms\n%s", s.Addr, s.topic, s.group, strings.Join(more, "\n"))
}

func (s site) alone(topics string, more ...string) string {
	return fmt.Sprintf("seed_brokers: [%s]\ntopics: [%q]\n%s", s.Addr, topics, strings.Join(more, "\n"))
}

func eventually(t testing.TB, condition func() bool, what string) {
	t.Helper()
	require.Eventually(t, condition, patience, 10*time.Millisecond, what)
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (b *logBuffer) await(t testing.TB, want string) {
	t.Helper()
	eventually(t, func() bool { return strings.Contains(b.String(), want) }, "a log line with: "+want)
}

// reader is an input driven by hand.
type reader struct {
	*input
	logs *logBuffer
}

func buildReader(t testing.TB, yaml string) reader {
	t.Helper()
	conf, err := inputSpec(KafkaFranz).ParseYAML(yaml, nil)
	require.NoError(t, err)
	logs := &logBuffer{}
	logger := service.NewLoggerFromSlog(slog.New(slog.NewTextHandler(logs, nil)))
	in, err := newInput(conf, service.MockResources(service.MockResourcesOptUseLogger(logger)))
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, in.Close(context.Background()))
		if t.Failed() {
			t.Log(logs)
		}
	})
	return reader{in, logs}
}

func startReader(t testing.TB, yaml string, subscribers ...partitions.Subscriber) reader {
	t.Helper()
	r := buildReader(t, yaml)
	r.SetSubscribers(subscribers)
	require.NoError(t, r.Connect(t.Context()))
	return r
}

type received struct {
	batch service.MessageBatch
	ack   func(error)
}

func (r received) values() []string {
	values := make([]string, len(r.batch))
	for i, msg := range r.batch {
		value, _ := msg.AsBytes()
		values[i] = string(value)
	}
	return values
}

func (r reader) next(t testing.TB) received {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	batch, ack, err := r.ReadBatch(ctx)
	require.NoError(t, err)
	return received{batch, func(err error) { require.NoError(t, ack(t.Context(), err)) }}
}

// take reads and acknowledges at least n records.
func (r reader) take(t testing.TB, n int) []string {
	t.Helper()
	var values []string
	for len(values) < n {
		got := r.next(t)
		values = append(values, got.values()...)
		got.ack(nil)
	}
	return values
}

func (r reader) requireNothing(t testing.TB) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*quietInterval)
	defer cancel()
	_, _, err := r.ReadBatch(ctx)
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

type listener struct {
	restore func(context.Context, partitions.Assignment) (int64, error)

	mu      sync.Mutex
	held    map[int32]partitions.Assignment
	total   int
	reasons []partitions.Reason
}

func (l *listener) subscriber() partitions.Subscriber { return partitions.Subscriber{Listener: l} }

func (l *listener) Assigned(given []partitions.Assignment, all []partitions.ID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held == nil {
		l.held = map[int32]partitions.Assignment{}
	}
	for _, a := range given {
		l.held[a.ID().Partition] = a
	}
	l.total = len(all)
}

func (l *listener) Restore(ctx context.Context, a partitions.Assignment) (*partitions.Restored, error) {
	if l.restore == nil {
		return nil, nil
	}
	last, err := l.restore(ctx, a)
	if last == partitions.NoOffset {
		return nil, err
	}
	return &partitions.Restored{From: last, Last: last}, err
}

func (l *listener) Revoked(_ context.Context, lost []partitions.Assignment, why partitions.Reason) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, a := range lost {
		delete(l.held, a.ID().Partition)
	}
	l.reasons = append(l.reasons, why)
}

func (l *listener) history() (total int, reasons []partitions.Reason) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.total, slices.Clone(l.reasons)
}

// holds waits until the listener has exactly n partitions.
func (l *listener) holds(t testing.TB, n int) (held map[int32]partitions.Assignment) {
	t.Helper()
	eventually(t, func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		held = maps.Clone(l.held)
		return len(held) == n
	}, fmt.Sprint(n, " partitions"))
	return held
}

func awaitStatus(t testing.TB, a partitions.Assignment, want partitions.Status) {
	t.Helper()
	eventually(t, func() bool { return a.Status() == want }, fmt.Sprint("status ", want))
}

func (s site) awaitCommitted(t testing.TB, want map[int32]int64) {
	t.Helper()
	eventually(t, func() bool { return maps.Equal(want, s.Committed(t, s.group, s.topic)) }, fmt.Sprint("offsets ", want))
}

// changelogConfig is for partition 0, with a group that always confirms its owner.
func (s site) changelogConfig(t testing.TB) changelogConfig {
	t.Helper()
	r := startReader(t, s.alone(s.topic+":0"))
	return changelogConfig{
		connection: r.config.connection, cluster: r.cluster, problems: r.problems,
		topic: s.changelog, group: s.group, input: partitions.ID{Topic: s.topic},
		owning: t.Context(), confirmOwner: func(context.Context) error { return nil },
		confirmEmpty: func(context.Context) error { return nil },
	}
}

// openStore returns a store that is loaded, and so ready to commit.
func openStore(t testing.TB, config changelogConfig) *changelog {
	t.Helper()
	log := claimStore(t, config)
	require.NoError(t, log.Load(t.Context(), ignoreEntry))
	return log
}

func ignoreEntry(_, _ []byte) error { return nil }

// claimStore retries, as a reader does, while a new broker sets up its coordinators.
func claimStore(t testing.TB, config changelogConfig) (log *changelog) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var err error
		log, err = openChangelog(t.Context(), config)
		assert.NoError(c, err)
	}, patience, 10*time.Millisecond)
	t.Cleanup(func() { assert.NoError(t, log.Close()) })
	return log
}

// changes takes keys and values in turn. The value "-" deletes.
func changes(pairs ...string) *store.Batch {
	batch := &store.Batch{}
	for pair := range slices.Chunk(pairs, 2) {
		value := append([]byte{}, pair[1]...)
		if pair[1] == "-" {
			value = nil
		}
		batch.Put([]byte(pair[0]), value)
	}
	return batch
}

// contents returns keys and values in turn, in the order that they load.
func contents(t testing.TB, s store.Store) []string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var pairs []string
	require.NoError(t, s.Load(ctx, func(key, value []byte) error {
		pairs = append(pairs, string(key), string(value))
		return nil
	}))
	return pairs
}

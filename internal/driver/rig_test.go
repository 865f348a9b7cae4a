package driver_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/extract"
	"example.com/tidemark/internal/store"
	"example.com/tidemark/internal/store/pebblestore"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// origin is second 0 of every story, in Unix time. It is before the clock of a synctest bubble.
const origin = 915_148_800

const (
	byTime    = `timestamp_mapping: root = this.t, timestamp_format: unix, `
	tenByTime = byTime + `window: {size: 10s}, watermark: {max_out_of_orderness: 0s}`
)

var errDown = errors.New("it is down")

func configOf(t testing.TB, fields string) *config.Config {
	t.Helper()
	component := config.EventWindow
	if strings.HasPrefix(fields, "query:") {
		component = config.EventSQL
	}
	parsed, err := component.Spec(config.Buffer).ParseYAML("{"+fields+"}", nil)
	require.NoError(t, err)
	cfg, err := component.Parse(parsed, config.Buffer)
	require.NoError(t, err)
	return cfg
}

// at is an event at some second, with further fields as JSON text.
func at(second int, fields ...string) string {
	return "{" + strings.Join(append([]string{fmt.Sprint(`"t":`, origin+second)}, fields...), ",") + "}"
}

func batchOf(events ...string) (batch service.MessageBatch) {
	for _, event := range events {
		batch = append(batch, service.NewMessage([]byte(event)))
	}
	return batch
}

// pass lets time go by in a synctest bubble.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// world is what outlives a driver: an output for each kind of message, and the log.
type world struct {
	mu sync.Mutex
	// taken has each message as its body, metadata and error.
	taken   [len(emit.Routes{})][]string
	refuses func(kind emit.Kind, message string) bool
	logged  bytes.Buffer
}

func (w *world) setRefusal(refuses func(emit.Kind, string) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.refuses = refuses
}

func refuseAll(emit.Kind, string) bool { return true }

func (w *world) routes() (routes emit.Routes) {
	for i := range routes {
		kind := emit.Kind(i)
		routes[kind] = &emit.Output{Name: kind.String(), Write: func(_ context.Context, batch service.MessageBatch) error {
			w.mu.Lock()
			defer w.mu.Unlock()
			failures := service.NewBatchError(batch, errDown)
			for i, message := range batch {
				if text := describe(message); w.refuses != nil && w.refuses(kind, text) {
					failures = failures.Failed(i, errDown)
				} else {
					w.taken[kind] = append(w.taken[kind], text)
				}
			}
			if failures.IndexedErrors() > 0 {
				return failures
			}
			return nil
		}}
	}
	return routes
}

func describe(message *service.Message) string {
	body, _ := message.AsBytes()
	metadata := map[string]any{}
	_ = message.MetaWalkMut(func(name string, value any) error {
		metadata[strings.TrimPrefix(name, "event_window_")] = value
		return nil
	})
	return fmt.Sprintf("%s %v %v", body, metadata, message.GetError())
}

func (w *world) of(kind emit.Kind) []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Clone(w.taken[kind])
}

// distinct lists the results, then the late and the rejected events, without exact repeats.
func (w *world) distinct() []string {
	return withoutRepeats(slices.Concat(w.of(emit.Result), w.of(emit.Late), w.of(emit.Rejected)))
}

var boundEntry = regexp.MustCompile(`complete_until:\S+ `)

// withoutBounds drops event_window_complete_until, which is lowered while an output is behind, and then the repeats.
func withoutBounds(messages []string) []string {
	for i, message := range messages {
		messages[i] = boundEntry.ReplaceAllString(message, "")
	}
	return withoutRepeats(messages)
}

func withoutRepeats(messages []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(messages, func(message string) bool {
		repeated := seen[message]
		seen[message] = true
		return repeated
	})
}

func (w *world) clone() *world {
	return &world{taken: [...][]string{w.of(emit.Result), w.of(emit.Late), w.of(emit.Rejected)}}
}

func (w *world) Write(line []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.logged.Write(line)
}

func (w *world) log() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.logged.String()
}

// rig is one life of a driver.
type rig struct {
	*driver.Driver
	t testing.TB
}

func (w *world) start(t testing.TB, cfg *config.Config, stored store.Store) rig {
	t.Helper()
	r := newRig(t, cfg, service.NewLoggerFromSlog(slog.New(slog.NewTextHandler(w, nil))))
	require.NoError(t, r.Start(t.Context(), w.routes(), stored))
	return r
}

func newRig(t testing.TB, cfg *config.Config, log *service.Logger) rig {
	return rig{driver.New(cfg, extract.New(cfg, log), log), t}
}

// offer applies a batch, and returns a channel that its acknowledgement closes.
func (r rig) offer(events ...string) <-chan struct{} {
	acknowledged := make(chan struct{})
	_, err := r.Apply(r.t.Context(), batchOf(events...), func() { close(acknowledged) })
	require.NoError(r.t, err)
	return acknowledged
}

func (r rig) send(events ...string) { <-r.offer(events...) }

func (r rig) stop()  { r.Stop(r.t.Context(), false) }
func (r rig) flush() { r.Stop(r.t.Context(), true) }

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// unbroken is what events give in memory, with no restart and a flush at the end.
func unbroken(t testing.TB, cfg *config.Config, events []string) *world {
	w := &world{}
	r := w.start(t, cfg, nil)
	r.send(events...)
	r.flush()
	return w
}

func openPebble(t testing.TB, disk vfs.FS, directory string) *pebblestore.Store {
	t.Helper()
	s, err := pebblestore.Open(t.Context(), directory, pebblestore.Options{FS: disk})
	require.NoError(t, err)
	return s
}

// mapStore is a store that a test can stall, break and copy.
type mapStore struct {
	mu      sync.Mutex
	entries map[string][]byte
	delay   time.Duration
	broken  bool
	// commits and written count what succeeded.
	commits, written int
}

func newMapStore() *mapStore { return &mapStore{entries: map[string][]byte{}} }

// clone is what a crash would leave now.
func (s *mapStore) clone() *mapStore {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &mapStore{entries: maps.Clone(s.entries), commits: s.commits, written: s.written}
}

func (s *mapStore) setBroken(broken bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.broken = broken
}

func (s *mapStore) Load(_ context.Context, visit func(key, value []byte) error) error {
	entries := s.clone().entries
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		lent := bytes.Clone(entries[key])
		if err := visit([]byte(key), lent); err != nil {
			return err
		}
		clear(lent)
	}
	return nil
}

func (s *mapStore) Commit(ctx context.Context, batch *store.Batch) error {
	select {
	case <-time.After(s.delay):
	case <-ctx.Done():
		return ctx.Err()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.broken {
		return errDown
	}
	s.commits++
	for key, value := range batch.All() {
		s.written += len(key) + len(value)
		if s.entries[string(key)] = bytes.Clone(value); value == nil {
			delete(s.entries, string(key))
		}
	}
	return nil
}

func (s *mapStore) Close() error { return nil }

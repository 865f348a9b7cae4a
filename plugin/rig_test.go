package plugin_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	_ "example.com/tidemark/plugin"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// origin is second 0 of every story. It is before the clock of a synctest bubble, which starts in 2000.
var origin = time.Date(1999, 1, 1, 0, 0, 0, 0, time.UTC)

const (
	byTime    = `timestamp_mapping: root = this.t, `
	tenByTime = byTime + `window: {size: 10s}, watermark: {max_out_of_orderness: 0s}`
)

func stampOf(seconds float64) string {
	return origin.Add(time.Duration(seconds * float64(time.Second))).Format(time.RFC3339Nano)
}

// at is an event at some second, with further fields as JSON text.
func at(seconds float64, fields ...string) *service.Message {
	return text("{" + strings.Join(append([]string{`"t":"` + stampOf(seconds) + `"`}, fields...), ",") + "}")
}

func text(body string, metadata ...string) *service.Message {
	message := service.NewMessage([]byte(body))
	for pair := range slices.Chunk(metadata, 2) {
		message.MetaSetMut(pair[0], pair[1])
	}
	return message
}

func signal(name string, metadata ...string) *service.Message {
	return text("", append(metadata, "event_window_signal", name)...)
}

// mounting is a place for event_window. Its config takes the fields, and sends results to the sink "main".
type mounting struct{ name, config string }

var (
	asBuffer           = mounting{"buffer", `buffer: {event_window: {%s}}`}
	asBufferWithOutput = mounting{"buffer with output", "buffer: {event_window: {%s, output: {sink: main}}}"}
	asProcessor        = mounting{"processor", `pipeline: {threads: 1, processors: [{event_window: {%s, output: {sink: main}}}]}`}
	asInline           = mounting{"inline", `pipeline: {threads: 1, processors: [{event_window: {%s}}]}`}

	confirming = []mounting{asBuffer, asBufferWithOutput, asProcessor}
	everywhere = []mounting{asBuffer, asBufferWithOutput, asProcessor, asInline}
)

func (m mounting) with(fields string) string { return fmt.Sprintf(m.config, fields) }

// inEach runs a story once for each mounting, on a fake clock.
func inEach(t *testing.T, mountings []mounting, story func(*testing.T, mounting)) {
	for _, m := range mountings {
		t.Run(m.name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { story(t, m) }) })
	}
}

// pipeline is a running stream with the input "feed", outputs "sink" and the exporter "board".
type pipeline struct {
	t      testing.TB
	stream *service.Stream
	ended  chan error
	feed   feed
	log    logBook
	board  board

	mu    sync.Mutex
	sinks map[string]*sink
}

func start(t testing.TB, config string) *pipeline {
	t.Helper()
	p := build(t, config)
	p.run()
	return p
}

// build adds the input feed and the output sink: main, unless the config has its own.
func build(t testing.TB, config string) *pipeline {
	t.Helper()
	p := &pipeline{t: t, ended: make(chan error, 1), sinks: map[string]*sink{}}
	p.feed.batches, p.feed.unacknowledged = make(chan service.MessageBatch, 4096), make(chan struct{}, 100)
	env := service.NewEnvironment()
	require.NoError(t, env.RegisterBatchInput("feed", service.NewConfigSpec(),
		func(*service.ParsedConfig, *service.Resources) (service.BatchInput, error) { return &p.feed, nil }))
	require.NoError(t, env.RegisterBatchOutput("sink", service.NewConfigSpec().Field(service.NewStringField("")),
		func(parsed *service.ParsedConfig, _ *service.Resources) (service.BatchOutput, service.BatchPolicy, int, error) {
			name, err := parsed.FieldString()
			return p.sink(name), service.BatchPolicy{}, 1, err
		}))
	require.NoError(t, env.RegisterMetricsExporter("board", service.NewConfigSpec(),
		func(*service.ParsedConfig, *service.Logger) (service.MetricsExporter, error) { return &p.board, nil }))
	for section, fallback := range map[string]string{"input": "{feed: {}}", "output": "{sink: main}", "metrics": "{none: {}}"} {
		if !strings.Contains("\n"+config, "\n"+section+":") {
			config += "\n" + section + ": " + fallback
		}
	}
	builder := env.NewStreamBuilder()
	builder.DisableLinting() // Linting takes longer than most of these streams run.
	require.NoError(t, builder.SetYAML(config+"\nhttp: {enabled: false}"))
	builder.SetLogger(slog.New(slog.NewTextHandler(&p.log, nil)))
	var err error
	p.stream, err = builder.Build()
	require.NoError(t, err)
	return p
}

func (p *pipeline) run() {
	go func() { p.ended <- p.stream.Run(context.Background()) }()
}

// send feeds each message as a batch of its own.
func (p *pipeline) send(messages ...*service.Message) {
	for _, message := range messages {
		p.feed.batches <- service.MessageBatch{message}
	}
}

// end ends the input, and waits for the stream.
func (p *pipeline) end() {
	p.t.Helper()
	close(p.feed.batches)
	require.NoError(p.t, <-p.ended)
}

// pass lets time go by in a synctest bubble.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (p *pipeline) sink(name string) *sink {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sinks[name] = cmp.Or(p.sinks[name], &sink{})
	return p.sinks[name]
}

// results is what the sink main has taken, each as "[0,10)=2 on_time".
func (p *pipeline) results() []string { return p.sink("main").results(p.t) }

type component struct{}

func (component) Connect(context.Context) error { return nil }
func (component) Close(context.Context) error   { return nil }

// feed is an input that allows 100 unacknowledged batches, and never sends one twice.
type feed struct {
	component
	batches        chan service.MessageBatch
	unacknowledged chan struct{}
	acknowledged   atomic.Int64
}

func (f *feed) ReadBatch(ctx context.Context) (service.MessageBatch, service.AckFunc, error) {
	select {
	case batch, open := <-f.batches:
		if !open {
			return nil, nil, service.ErrEndOfInput
		}
		f.unacknowledged <- struct{}{}
		return batch, func(_ context.Context, err error) error {
			if <-f.unacknowledged; err == nil {
				f.acknowledged.Add(1)
			}
			return nil
		}, nil
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
}

// sink is an output that keeps what it takes.
type sink struct {
	component
	mu    sync.Mutex
	gate  func(service.MessageBatch) error
	taken service.MessageBatch
}

// setGate puts a function before each write, which may refuse or delay it.
func (s *sink) setGate(gate func(service.MessageBatch) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gate = gate
}

// hang makes writes wait for release.
func (s *sink) hang() (release func()) {
	released := make(chan struct{})
	s.setGate(func(service.MessageBatch) error { <-released; return nil })
	return func() { close(released) }
}

func (s *sink) WriteBatch(_ context.Context, batch service.MessageBatch) error {
	s.mu.Lock()
	gate := s.gate
	s.mu.Unlock()
	if gate != nil {
		if err := gate(batch); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.taken = append(s.taken, batch...)
	return nil
}

func (s *sink) ofKind(kind string) (messages service.MessageBatch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, message := range s.taken {
		if its, _ := message.MetaGet("event_window_kind"); its == kind {
			messages = append(messages, message)
		}
	}
	return messages
}

func (s *sink) results(t testing.TB) (results []string) {
	for _, message := range s.ofKind("result") {
		for line := range strings.Lines(bodyOf(message)) {
			var r struct {
				Start           time.Time `json:"window_start"`
				End             time.Time `json:"window_end"`
				Key, Timing     string
				Count, Revision int
			}
			require.NoError(t, json.Unmarshal([]byte(line), &r))
			result := fmt.Sprintf("%s[%d,%d)=%d %s", r.Key, r.Start.Unix()-origin.Unix(), r.End.Unix()-origin.Unix(), r.Count, r.Timing)
			if r.Revision > 0 {
				result += fmt.Sprint(" #", r.Revision)
			}
			results = append(results, result)
		}
	}
	return results
}

func bodyOf(message *service.Message) string {
	body, _ := message.AsBytes()
	return string(body)
}

func metadataOf(message *service.Message) map[string]string {
	metadata := map[string]string{}
	_ = message.MetaWalk(func(name, value string) error {
		metadata[name] = value
		return nil
	})
	return metadata
}

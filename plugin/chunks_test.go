package plugin_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Chunks are read side by side, which must not show.
func TestManyChunksKeepTheirOrderAndTheirLateLines(t *testing.T) {
	const events, lateEvery = 60_000, 1000
	var file strings.Builder
	var wantLate []string
	for i := range events {
		line := fmt.Sprintf(`{"t":%d,"line":%d}`, 1_700_000_000+i, i+1)
		if i%lateEvery == lateEvery-1 {
			line = fmt.Sprintf(`{"t":1600000000,"line":%d}`, i+1)
			wantLate = append(wantLate, line)
		}
		file.WriteString(line + "\n")
	}
	path := filepath.Join(t.TempDir(), "events.jsonl")
	require.NoError(t, os.WriteFile(path, []byte(file.String()), 0o600))

	for name, mounting := range map[string]string{"buffer": "buffer: {event_window: {%s}}", "no window": ""} {
		t.Run(name, func(t *testing.T) {
			if mounting != "" {
				mounting = fmt.Sprintf(mounting, "unarchive: lines, timestamp_mapping: this.t, window: {size: 1000s}, watermark: {max_out_of_orderness: 0s}")
			}
			builder := service.NewStreamBuilder()
			require.NoError(t, builder.SetYAML(fmt.Sprintf("logger: {level: none}\ninput: {file: {paths: [%q], scanner: {line_chunks: {size: 40000}}}}\npipeline: {threads: 1}\noutput: {drop: {}}\n%s", path, mounting)))
			var mu sync.Mutex
			kept := map[string][][]byte{}
			require.NoError(t, builder.AddConsumerFunc(func(_ context.Context, message *service.Message) error {
				kind, _ := message.MetaGet("event_window_kind")
				body, err := message.AsBytes()
				mu.Lock()
				defer mu.Unlock()
				kept[kind] = append(kept[kind], body) // Not a copy, as some consumers keep them.
				return err
			}))
			stream, err := builder.Build()
			require.NoError(t, err)
			require.NoError(t, stream.Run(t.Context()))

			texts := func(kind string) (all []string) {
				for _, body := range kept[kind] {
					all = append(all, string(body))
				}
				return all
			}
			if mounting == "" {
				assert.Equal(t, file.String(), strings.Join(texts(""), ""))
				return
			}
			assert.Equal(t, wantLate, texts("late"))
			require.Len(t, kept["result"], events/lateEvery)
			for _, result := range texts("result") {
				assert.Contains(t, result, `"count":999,`)
			}
		})
	}
}

func TestACacheKeepsTheBytesOfAChunk(t *testing.T) {
	const line = `{"t":%d}` + "\n"
	var file strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&file, line, 1_700_000_000+i)
	}
	path := filepath.Join(t.TempDir(), "events.jsonl")
	require.NoError(t, os.WriteFile(path, []byte(file.String()), 0o600))

	p := start(t, fmt.Sprintf(`
input:
  file: {paths: [%q], scanner: {line_chunks: {size: 1000}}}
  processors: [{cache: {resource: seen, operator: set, key: "${! @line_number }", value: "${! content() }"}}]
buffer: {event_window: {unarchive: lines, timestamp_mapping: this.t, window: {size: 1d}, watermark: {max_out_of_orderness: 0s}}}
pipeline: {processors: [{cache: {resource: seen, operator: get, key: "1"}}]}
cache_resources: [{label: seen, memory: {}}]`, path))
	p.end()
	results := p.sink("main").ofKind("result")
	require.NotEmpty(t, results)
	for _, result := range results {
		cached := bodyOf(result)
		assert.Equal(t, file.String()[:len(cached)], cached)
	}
}

package replaytest

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/io" // The file input.
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
)

// Stream runs Config(fields) in a real pipeline, and gives its results as JSON lines and its number of late events.
func Stream(t testing.TB, fields, events string) (results string, late int64) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "events.jsonl")
	require.NoError(t, os.WriteFile(path, []byte(events), 0o600))
	builder := service.NewStreamBuilder()
	require.NoError(t, builder.SetYAML(Config("unarchive: lines, "+fields)+
		"\ninput: {file: {paths: ["+strconv.Quote(path)+"], scanner: {line_chunks: {}}}}\nlogger: {level: none}\nhttp: {enabled: false}\noutput: {drop: {}}"))
	var mu sync.Mutex
	var lines strings.Builder
	require.NoError(t, builder.AddConsumerFunc(func(_ context.Context, message *service.Message) error {
		mu.Lock()
		defer mu.Unlock()
		text, err := message.AsBytes()
		switch kind, _ := message.MetaGet("event_window_kind"); kind {
		case "late":
			late++
		case "result":
			lines.WriteString(string(text) + "\n")
		}
		return err
	}))
	stream, err := builder.Build()
	require.NoError(t, err)
	require.NoError(t, stream.Run(t.Context()))
	return lines.String(), late
}

//go:build integration

package main

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/io"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/cli/clitest"
	"example.com/tidemark/internal/cli/sql"
	_ "example.com/tidemark/internal/memory/headroom"
	_ "example.com/tidemark/plugin"
)

// BenchmarkProfile runs each job in this process, so that -cpuprofile gives the profile that guides a release's build.
func BenchmarkProfile(b *testing.B) {
	const users = 10_000
	folder := b.TempDir()
	many, few := filepath.Join(folder, "many.jsonl"), filepath.Join(folder, "few.jsonl")
	require.NoError(b, writeEventFile(many, 3_000_000, users))
	require.NoError(b, writeEventFile(few, 200_000, users))
	run := func(config, events string, settings ...any) {
		b.Setenv("EVENTS", events)
		b.Setenv("RESULTS", os.DevNull)
		text, err := os.ReadFile("configs/" + config + ".yaml")
		require.NoError(b, err)
		builder := service.NewStreamBuilder()
		require.NoError(b, builder.SetYAML(string(text)))
		require.NoError(b, builder.SetFields(append(settings, "logger.level", "error")...))
		stream, err := builder.Build()
		require.NoError(b, err)
		require.NoError(b, stream.Run(b.Context()))
	}
	for b.Loop() {
		for _, config := range []string{"tumbling", "session", "sliding", "tumbling_expressions", "tumbling_sql"} {
			run(config, many)
		}
		run("tumbling", many, window+"state.directory", b.TempDir())
		run("one_event", few)
		for _, script := range []string{"window", "top", "over", "join"} {
			outcome := clitest.Stream(sql.Command(), nil, io.Discard, "queries/"+script+".sql --table events="+many)
			require.Zero(b, outcome.Code, outcome.Stderr)
		}
	}
}

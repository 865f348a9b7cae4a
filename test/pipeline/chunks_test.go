//go:build unix

package pipeline_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/testkit/connecttest"
)

// The command line lets a scanner use a chunk's memory again, if nothing can have kept it.
func TestNoChunkIsOverwrittenWhileSomethingHasIt(t *testing.T) {
	const (
		late  = `{"t":1600000000}` + "\n"
		keep  = `[{cache: {resource: seen, operator: set, key: "${! @line_number }", value: "${! content() }"}}]`
		fetch = `pipeline: {processors: [{cache: {resource: seen, operator: get, key: "1"}}, {mapping: 'root = content().string().slice(0, 16)'}]}`
		file  = "file: {paths: [events.jsonl], scanner: {line_chunks: {size: 1000}}}"
		day   = `buffer: {event_window: {unarchive: lines, timestamp_mapping: this.t, window: {size: 1d}, watermark: {max_out_of_orderness: 0s}, ` +
			`late: {output: {file: {path: late.jsonl}}}}}`
		first = `{"t":1700006400}`
	)
	var events strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&events, `{"t":%d}`+"\n", 1_700_006_400+i)
		if i%1000 == 500 {
			events.WriteString(late)
		}
	}
	for name, c := range map[string]struct{ config, want string }{
		"straight to the buffer": {"input: {" + file + "}", `"count":20000`},
		"input processors":       {"input: {" + file + ", processors: " + keep + "}\n" + fetch, first},
		"within a broker":        {"input: {broker: {inputs: [{" + file + ", processors: " + keep + "}]}}\n" + fetch, first},
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			config := c.config + "\n" + day + "\nhttp: {enabled: false}\noutput: {stdout: {}}\ncache_resources: [{label: seen, memory: {}}]"
			require.NoError(t, os.WriteFile(filepath.Join(folder, "events.jsonl"), []byte(events.String()), 0o600))
			require.NoError(t, os.WriteFile(filepath.Join(folder, "run.yaml"), []byte(config), 0o600))
			var logs strings.Builder
			command := exec.CommandContext(t.Context(), connecttest.Binary(t), "run", "run.yaml")
			command.Dir, command.Stderr = folder, &logs
			results, err := command.Output()
			require.NoError(t, err, logs.String())
			assert.Contains(t, string(results), c.want)
			kept, err := os.ReadFile(filepath.Join(folder, "late.jsonl"))
			require.NoError(t, err)
			assert.Equal(t, strings.Repeat(late, 20), string(kept))
		})
	}
}

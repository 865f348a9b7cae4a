package stateshow

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/testkit/connecttest"
)

const (
	byRegion = `
    key_mapping: root = this.region
    window: { size: 5m }
    watermark: { max_out_of_orderness: 2m, source_mapping: root = this.shop }
    late: { allowed_lateness: 1h }`

	orders = `{"at":"2025-06-27T10:01:00Z","shop":"a","region":"eu"}
{"at":"2025-06-27T10:02:00Z","shop":2,"region":"eu"}
{"at":"2025-06-27T10:09:00Z","shop":"a","region":"us"}
{"at":"2025-06-27T10:08:00Z","shop":2,"region":"\u001b[2J\u009b\t"}
`
)

// pipeline prepares the real binary to read events from stdin into a state directory.
func pipeline(t *testing.T, directory, settings string) *exec.Cmd {
	config := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `
http: { enabled: false }
input: { stdin: {} }
output: { stdout: {} }
buffer:
  event_window:
    timestamp_mapping: root = this.at
    state: { directory: %q }%s
`, directory, settings), 0o600))
	return exec.CommandContext(t.Context(), connecttest.Binary(t), "run", config)
}

func execute(command *exec.Cmd, stdin string) (stdout, stderr string, err error) {
	var log strings.Builder
	command.Stdin, command.Stderr = strings.NewReader(stdin), &log
	out, err := command.Output()
	return string(out), log.String(), err
}

// stateAfter gives the directory that a run over some events leaves behind.
func stateAfter(t *testing.T, settings, events string) string {
	directory := filepath.Join(t.TempDir(), "state")
	_, stderr, err := execute(pipeline(t, directory, settings), events)
	require.NoError(t, err, stderr)
	return directory
}

func tryShow(t *testing.T, args ...string) (stdout, stderr string, err error) {
	return execute(exec.CommandContext(t.Context(), connecttest.Binary(t), append([]string{"state", "show"}, args...)...), "")
}

func show(t *testing.T, args ...string) string {
	stdout, stderr, err := tryShow(t, args...)
	require.NoError(t, err, stderr)
	require.Empty(t, stderr)
	return stdout
}

type shown struct {
	summaryJSON
	Sources []sourceJSON
	Windows []windowJSON
}

func showJSON(t *testing.T, directory string, flags ...string) (s shown) {
	require.NoError(t, json.Unmarshal([]byte(show(t, append(flags, directory, "--json")...)), &s))
	return s
}

// fingerprint maps each path under a directory to its time of change and its bytes.
func fingerprint(t *testing.T, directory string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(directory, func(path string, entry fs.DirEntry, err error) error {
		require.NoError(t, err)
		info, err := entry.Info()
		require.NoError(t, err)
		var content []byte
		if !entry.IsDir() {
			content, err = os.ReadFile(path)
		}
		files[path] = info.ModTime().String() + string(content)
		return err
	}))
	return files
}

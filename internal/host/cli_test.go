package host_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/urfave/cli/v2"

	"example.com/tidemark/internal/host"
)

func TestOnCommandReportsCommandsThatRunStreams(t *testing.T) {
	for _, c := range []struct {
		args []string
		want []host.Command
	}{
		{[]string{"run", "run.yaml"}, []host.Command{{Name: "run"}}},
		{[]string{"run", "-w"}, []host.Command{{Name: "run", Watcher: true}}},
		{[]string{"run", "--watcher=false"}, []host.Command{{Name: "run"}}},
		{[]string{"--watcher", "streams"}, []host.Command{{Name: "streams", Watcher: true}}},
		{[]string{"-c", "run.yaml"}, []host.Command{{Name: "connect"}}},
		{[]string{"echo", "run"}, nil},
	} {
		var got []host.Command
		_, err := service.RunCLIToCode(t.Context(),
			service.CLIOptSetArgs(append([]string{"connect"}, c.args...)...),
			service.CLIOptSetBinaryName("connect"),
			service.CLIOptCustomRunFlags(nil, func(*cli.Context) error { return assert.AnError }),
			host.OnCommand(func(command host.Command) { got = append(got, command) }))
		require.ErrorIs(t, err, assert.AnError, "the program's own callback must still be called")
		assert.Equal(t, c.want, got, "%s: %v", upgradeBrokeIt, c.args)
	}
}

// capture points a standard stream at a file, and returns a function that reads it.
func capture(t *testing.T, stream **os.File) func() string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "captured"))
	require.NoError(t, err)
	original := *stream
	*stream = file
	return func() string {
		*stream = original
		require.NoError(t, file.Close())
		text, err := os.ReadFile(file.Name())
		require.NoError(t, err)
		return string(text)
	}
}

func writeConfig(t *testing.T, config string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(path, []byte("http: {enabled: false}\noutput: {drop: {}}\n"+config), 0o600))
	return path
}

func TestTheLogOfARunGoesToStderr(t *testing.T) {
	config := writeConfig(t, "input: {generate: {count: 1, mapping: root = 1}}")
	stdout, stderr := capture(t, &os.Stdout), capture(t, &os.Stderr)
	_, err := service.RunCLIToCode(t.Context(), service.CLIOptSetArgs("connect", "run", config), host.LogToStderr())
	printed, logged := stdout(), stderr()
	require.NoError(t, err)
	assert.Empty(t, printed, upgradeBrokeIt)
	assert.Contains(t, logged, "Launching", upgradeBrokeIt)
}

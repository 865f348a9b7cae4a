// Package explain_test runs tune and reconcile in the real binary.
package explain_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/testkit/connecttest"
)

const revenue, visits = "late_orders/revenue.yaml", "split_sessions/visits.yaml"

type ran struct {
	stdout, stderr string
	code           int
}

// connect sets DELAY, which is empty for the config's default.
func connect(t *testing.T, delay, stdin string, args ...string) ran {
	t.Helper()
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), connecttest.Binary(t), args...)
	command.Env = append(os.Environ(), "DELAY="+delay)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := command.Run(); err != nil {
		require.ErrorAs(t, err, new(*exec.ExitError))
	}
	return ran{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

func (r ran) output(t *testing.T, code int) string {
	t.Helper()
	require.Equal(t, code, r.code, r.stderr)
	return r.stdout
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

type tuned struct {
	Delays []struct {
		Delay float64 `json:"delay_ms"`
		Late  int     `json:"late_events"`
	}
	Recommended float64 `json:"recommended_delay_ms"`
}

type reconciled struct {
	Windows, Differing, Unexplained int
	Batch                           int `json:"batch_windows"`
	Stream                          int `json:"stream_windows"`
	Split                           int `json:"split_sessions"`
}

func generate(t *testing.T, example string) string {
	return connect(t, "", "", "run", filepath.Join(filepath.Dir(example), "generate.yaml")).output(t, 0)
}

func write(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// assertBackfill reconciles a real run, then the same run with its corrections.
func assertBackfill(t *testing.T, config, delay, events string) reconciled {
	results, corrections := connect(t, delay, events, "run", config).output(t, 0), write(t, "")
	got := connect(t, delay, events, "reconcile", config, "--events", "-", "--results", write(t, results), "--corrections", corrections, "--json")
	found := decode[reconciled](t, got.stdout)
	assert.Equal(t, min(found.Differing, 1), got.code)
	assert.Zero(t, found.Unexplained)
	connect(t, delay, results+read(t, corrections), "reconcile", config, "--events", write(t, events), "--results", "-").output(t, 0)
	return found
}

func TestALongerDelayCuresLateOrders(t *testing.T) {
	t.Parallel()
	events := generate(t, revenue)
	found := decode[tuned](t, connect(t, "", events, "tune", revenue, "--events", "-", "--delays", "5s,30s", "--json").output(t, 0))
	require.Len(t, found.Delays, 2)
	assert.InDelta(t, 0.15, float64(found.Delays[0].Late)/5000, 0.01)
	assert.Less(t, float64(found.Delays[1].Late)/5000, 0.02)

	for i, delay := range []string{"5s", "30s"} {
		counted := 0
		for line := range strings.Lines(connect(t, delay, events, "run", revenue).output(t, 0)) {
			counted += decode[struct{ Orders int }](t, line).Orders
		}
		assert.Equal(t, 5000-found.Delays[i].Late, counted)
	}
	assert.Positive(t, assertBackfill(t, revenue, "", events).Differing)
}

func TestALongerDelayCuresSplitSessions(t *testing.T) {
	t.Parallel()
	events := generate(t, visits)
	found := assertBackfill(t, visits, "", events)
	assert.Equal(t, 100, found.Batch)
	assert.Greater(t, found.Stream, found.Batch)
	assert.Positive(t, found.Split)
	assert.Contains(t, connect(t, "1m", events, "reconcile", visits, "--events", "-").output(t, 0), "agree on 100 windows")
}

func TestExamplesLint(t *testing.T) {
	t.Parallel()
	configs, err := filepath.Glob("*/*.yaml")
	require.NoError(t, err)
	require.Len(t, configs, 5)
	assert.Equal(t, ran{}, connect(t, "", "", append([]string{"lint"}, configs...)...))
}

func TestEveryErrorExitsWithTwo(t *testing.T) {
	t.Parallel()
	for args, want := range map[string]string{
		"reconcile":                                                "give one config",
		"reconcile " + visits:                                      "--events is missing",
		"reconcile " + visits + " --events":                        "needs an argument",
		"reconcile --nonsense " + visits:                           "not defined",
		"reconcile " + visits + " " + revenue + " --events -":      "give one config",
		"reconcile absent.yaml --events -":                         "absent.yaml",
		"reconcile " + visits + " --events absent":                 "absent",
		"reconcile " + visits + " --events -":                      "every event was rejected",
		"reconcile " + visits + " --events - --results -":          "both be standard input",
		"reconcile " + visits + " --events - --meta x":             "NAME=FIELD",
		"reconcile " + visits + " --events - --format xml":         "--format",
		"reconcile " + visits + " --events - --label other":        "no event_window has the label",
		"tune " + visits + " --events - --delays 5s,soon":          `"soon" is not a duration`,
		"tune " + visits + " --events - --delays -5s":              "negative",
		"tune " + visits + " --events - --target-late 5":           "--target-late",
		"tune " + visits + " --events " + os.DevNull + " --json=1": "no events",
	} {
		got := connect(t, "", `{"other":1}`, strings.Fields(args)...)
		assert.Empty(t, got.output(t, 2), args)
		assert.Contains(t, got.stderr, want)
	}
}

func TestNothingOfThePipelineIsStarted(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	config := write(t, strings.ReplaceAll(`
buffer:
  event_window:
    timestamp_mapping: root = this.t
    window: { size: 1m }
    watermark: { max_out_of_orderness: 1s }
    state: { directory: 'FOLDER/state' }
    output: { file: { path: 'FOLDER/results' } }
`, "FOLDER", folder))
	for _, command := range []string{"tune", "reconcile"} {
		got := connect(t, "", `{"t":1750000000}`, command, config, "--events", "-")
		assert.Contains(t, got.output(t, 0), "1 event")
		assert.Empty(t, got.stderr, "progress is only for a terminal")
	}
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Empty(t, entries)
}

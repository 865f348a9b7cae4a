// Package examples_test lints and runs the example pipelines with the real binary.
//
// Beside NAME.yaml or NAME.sql, expected/NAME.stdout.jsonl is what it prints, and
// expected/NAME.FILE is each FILE that it writes to $TIDEMARK_OUT.
package examples_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/testkit/connecttest"
)

// These have tests of their own.
const (
	dailyJob = "daily_job/daily_job.yaml"
	live     = "live/live.yaml"
	onKafka  = "attribution/on_kafka.yaml"

	scaleOutJoin   = "attribution/scale_out_join.yaml"
	scaleOutTotals = "attribution/scale_out_totals.yaml"
)

func TestExamplesLint(t *testing.T) {
	args := []string{"lint", "--deprecated"}
	for _, example := range examples(t) {
		args = append(args, fromRoot(example))
	}
	assert.Empty(t, run(t, connect(t, t.TempDir(), args...)))
}

func TestExamplesAreListed(t *testing.T) {
	table := read(t, "README.md")
	for _, example := range examples(t) {
		assert.Contains(t, table, "("+example+")")
	}
}

func TestExamplesGiveTheirExpectedOutput(t *testing.T) {
	for _, example := range examples(t) {
		if slices.Contains([]string{dailyJob, live, onKafka, scaleOutJoin, scaleOutTotals}, example) {
			continue
		}
		t.Run(example, func(t *testing.T) {
			t.Parallel()
			out := t.TempDir()
			stdout := run(t, connect(t, out, "run", fromRoot(example)))
			got := filesWithPrefix(t, out, "")
			got["stdout.jsonl"] = stdout

			folder, name := filepath.Split(strings.TrimSuffix(example, "yaml"))
			assert.Equal(t, filesWithPrefix(t, filepath.Join(folder, "expected"), name), got)
		})
	}
}

func TestScriptsGiveTheirExpectedOutputAsStreamAndAsBatch(t *testing.T) {
	scripts, err := filepath.Glob("*/*.sql")
	require.NoError(t, err)
	require.NotEmpty(t, scripts)
	for _, script := range scripts {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			script := filepath.ToSlash(script)
			assert.Contains(t, read(t, "README.md"), "("+script+")")
			folder, name := filepath.Split(strings.TrimSuffix(script, "sql"))
			want := read(t, folder+"expected/"+name+"stdout.jsonl")
			assert.Equal(t, want, run(t, connect(t, t.TempDir(), "sql", fromRoot(script))))
			assert.Equal(t, want, run(t, connect(t, t.TempDir(), "sql", "--batch", fromRoot(script))))
		})
	}
}

func TestDailyJobCountsEachFileOnce(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	runDay := func(day string) string {
		command := connect(t, out, "run", fromRoot(dailyJob))
		command.Env = append(command.Env, "DAY="+day)
		return run(t, command)
	}
	days := []string{"2025-03-01", "2025-03-02", "2025-04-05"}
	for i, day := range days {
		assert.Equal(t, read(t, "daily_job/expected/"+day+".stdout.jsonl"), runDay(day), day)
		for _, again := range days[:i+1] {
			assert.Empty(t, runDay(again), "%s again, after %s", again, day)
		}
	}
}

func TestLiveDemoPrintsWindowsWhileItRuns(t *testing.T) {
	t.Parallel()
	command := connect(t, t.TempDir(), "run", fromRoot(live))
	stdout, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // The end of the test's context kills it.

	line, err := bufio.NewReader(stdout).ReadBytes('\n')
	require.NoError(t, err)
	var result struct {
		Start  time.Time `json:"window_start"`
		End    time.Time `json:"window_end"`
		Timing string    `json:"timing"`
		Orders int       `json:"orders"`
	}
	require.NoError(t, json.Unmarshal(line, &result))
	assert.Equal(t, "on_time", result.Timing)
	assert.Equal(t, 2*time.Second, result.End.Sub(result.Start))
	assert.Positive(t, result.Orders)
}

func TestUnitTestPasses(t *testing.T) {
	t.Parallel()
	assert.Contains(t, run(t, connect(t, t.TempDir(), "test", fromRoot("revenue/inline.yaml"))), "succeeded")
}

// examples lists the pipelines, and reads their folders so that `go test` notices a change there.
func examples(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob("*/*.yaml")
	require.NoError(t, err)
	// These need a broker, and test/kafka runs them.
	paths = slices.DeleteFunc(paths, func(path string) bool { return filepath.Dir(path) == "kafka" })
	require.NotEmpty(t, paths)
	for i, path := range paths {
		filesWithPrefix(t, filepath.Dir(path), "")
		paths[i] = filepath.ToSlash(path)
	}
	return paths
}

func fromRoot(example string) string { return "config/examples/" + example }

// connect prepares a command that runs in the root of the repository and writes its files to out.
func connect(t *testing.T, out string, args ...string) *exec.Cmd {
	t.Helper()
	binary := connecttest.Binary(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	command := exec.CommandContext(ctx, binary, args...)
	command.Dir = connecttest.Root(t)
	command.Env = append(os.Environ(), "TIDEMARK_OUT="+out)
	return command
}

var ledgerWithLateEvents = regexp.MustCompile(`Ledger: .* late=[1-9]`)

// run returns the stdout of a command that must succeed and log no error. It must tell of
// a late event, and give no warning but the one that every processor with no output gives.
func run(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.Output()
	require.NoError(t, err, "%s%s", stdout, &stderr)
	assert.NotContains(t, stderr.String(), "level=error")
	lateNotices := strings.Count(stderr.String(), `level=info msg="An event was late`)
	assert.Equal(t, len(ledgerWithLateEvents.FindAllString(stderr.String(), -1)), lateNotices, stderr.String())
	warnings := 0
	if command.Args[1] == "run" && slices.Contains(command.Args, fromRoot("revenue/inline.yaml")) {
		assert.Contains(t, stderr.String(), `level=warning msg="event_window has no output`)
		warnings++
	}
	assert.Equal(t, warnings, strings.Count(stderr.String(), "level=warn"), stderr.String())
	return string(stdout)
}

// filesWithPrefix maps the rest of each matching file's name to its text.
func filesWithPrefix(t *testing.T, folder, prefix string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	files := map[string]string{}
	for _, entry := range entries {
		if name, ok := strings.CutPrefix(entry.Name(), prefix); ok && !entry.IsDir() {
			files[name] = read(t, filepath.Join(folder, entry.Name()))
		}
	}
	return files
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// Package files_test reads files as people save them with the real binary, through run and through
// the commands. Where a message gives advice, the test follows it and expects the right number.
package files_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/testkit/connecttest"
)

// job sums an amount for each day and key. What is empty takes the usual value.
type job struct {
	// files are read in their order.
	files []string
	// scanner has the fields of event_file, and fields has more of event_window's.
	scanner, fields     string
	stamp, key, amount  string
	check, inputOptions string
	// directory is set for a job that runs more than once.
	directory string
}

func (j job) config() string {
	or := func(text, usual string) string { return strconv.Quote(cmp.Or(text, usual)) }
	return fmt.Sprintf(`
http: { enabled: false }
logger: { format: json }
input:
  file: { paths: [ "events-*" ], scanner: { event_file: { %s } } }
  %s
buffer:
  event_window:
    unarchive: lines
    timestamp_mapping: %s
    key_mapping: %s
    window: { size: 1d }
    watermark: { max_out_of_orderness: 30d }
    aggregates: [ { name: total, type: sum, mapping: %s, check: %s } ]
    rejected: { output: { file: { path: rejected } } }
    %s
output: { stdout: {} }
`, j.scanner, j.inputOptions, or(j.stamp, "this.at"), or(j.key, "this.shop"), or(j.amount, "this.amount"), or(j.check, "true"), j.fields)
}

// outcome is what one command made of the files.
type outcome struct {
	// totals has each result, as "2024-03-04 north 15".
	totals             []string
	received, rejected int
	// told has all the warnings and causes.
	told     string
	exitCode int
}

func (j job) prepare(t *testing.T) (directory string, events []string) {
	directory = cmp.Or(j.directory, t.TempDir())
	require.NoError(t, os.WriteFile(filepath.Join(directory, "job.yaml"), []byte(j.config()), 0o600))
	for i, content := range j.files {
		name := fmt.Sprint("events-", i+1)
		require.NoError(t, os.WriteFile(filepath.Join(directory, name), []byte(content), 0o600))
		events = append(events, "--events", name)
	}
	return directory, events
}

func connect(t *testing.T, directory string, args ...string) (stdout, stderr string, exitCode int) {
	binary := connecttest.Binary(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var out, log bytes.Buffer
	command := exec.CommandContext(ctx, binary, args...)
	command.Dir, command.Stdout, command.Stderr = directory, &out, &log
	_ = command.Run() // The exit code tells.
	require.NoError(t, ctx.Err(), "%v never ended", args)
	return out.String(), log.String(), command.ProcessState.ExitCode()
}

func totalsOf(t *testing.T, results string) (totals []string) {
	for line := range strings.Lines(results) {
		var result struct {
			Start string `json:"window_start"`
			Key   json.RawMessage
			Total json.RawMessage
		}
		require.NoError(t, json.Unmarshal([]byte(line), &result), line)
		totals = append(totals, fmt.Sprintf("%s %s %s", result.Start[:len(time.DateOnly)], bytes.Trim(result.Key, `"`), result.Total))
	}
	return totals
}

var ledgerLine = regexp.MustCompile(`^Ledger: received=(\d+) .* rejected=(\d+) `)

func (j job) run(t *testing.T) (o outcome) {
	directory, _ := j.prepare(t)
	stdout, stderr, exitCode := connect(t, directory, "run", "job.yaml")
	o.totals, o.exitCode = totalsOf(t, stdout), exitCode
	for line := range strings.Lines(stderr) {
		var entry struct{ Level, Msg string }
		if json.Unmarshal([]byte(line), &entry) != nil {
			entry.Msg = line
		}
		if ledger := ledgerLine.FindStringSubmatch(entry.Msg); ledger != nil {
			o.received, _ = strconv.Atoi(ledger[1])
			o.rejected, _ = strconv.Atoi(ledger[2])
		} else if entry.Level != "info" {
			o.told += entry.Msg + "\n"
		}
	}
	return o
}

// report runs a command that takes its settings from the config's scanner. It leaves into as it is if the command fails.
func (j job) report(t *testing.T, into any, command ...string) (o outcome) {
	directory, events := j.prepare(t)
	stdout, stderr, exitCode := connect(t, directory, slices.Concat(command, events, []string{"job.yaml", "--json"})...)
	o.told, o.exitCode = stderr, exitCode
	if exitCode == 2 {
		return o
	}
	var whole any
	require.NoError(t, json.Unmarshal([]byte(stdout), &whole), stdout)
	require.NoError(t, json.Unmarshal([]byte(stdout), into))
	batch, _ := os.ReadFile(filepath.Join(directory, "batch")) // Only reconcile writes it.
	o.totals, o.told = totalsOf(t, string(batch)), stderr+fmt.Sprint(whole)
	return o
}

// everywhere requires one reading from run, reconcile and tune, and that each of them tells every phrase. It gives that of run.
func (j job) everywhere(t *testing.T, phrases ...string) outcome {
	t.Helper()
	ran := j.run(t)
	var reconciled struct {
		Replay struct{ Received, Rejected int }
	}
	var tuned struct {
		Events   int
		Rejected int `json:"rejected_events"`
	}
	reconcile, tune := j.report(t, &reconciled, "reconcile", "--batch", "batch"), j.report(t, &tuned, "tune")
	for name, o := range map[string]outcome{"run": ran, "reconcile": reconcile, "tune": tune} {
		for _, phrase := range phrases {
			assert.Contains(t, o.told, phrase, name)
		}
	}
	if len(phrases) == 0 {
		assert.Empty(t, ran.told)
	}
	if ran.received > 0 && ran.rejected == ran.received {
		assert.Equal(t, []int{1, 2, 2}, []int{ran.exitCode, reconcile.exitCode, tune.exitCode})
		return ran
	}
	assert.Zero(t, ran.exitCode, ran.told)
	assert.ElementsMatch(t, ran.totals, reconcile.totals, reconcile.told)
	assert.Equal(t, []int{ran.received, ran.rejected}, []int{reconciled.Replay.Received, reconciled.Replay.Rejected}, "reconcile")
	assert.Equal(t, []int{ran.received, ran.rejected}, []int{tuned.Events, tuned.Rejected}, "tune")
	return ran
}

// advice is the part of what was told that a pattern's group matches.
func (o outcome) advice(t *testing.T, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(o.told)
	require.NotNil(t, match, "%s is not in: %s", pattern, o.told)
	return match[1]
}

// each runs the cases side by side.
func each[T any](t *testing.T, cases map[string]T, test func(*testing.T, T)) {
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, c)
		})
	}
}

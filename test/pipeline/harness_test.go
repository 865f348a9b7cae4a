//go:build unix

// Package pipeline_test runs the connect binary, for what only a process shows:
// signals, exit codes, reloads and crashes.
package pipeline_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/testkit/connecttest"
)

const (
	// origin is second 0 of every story, in Unix time: the start of 2020.
	origin = 1_577_836_800
	// patience is only reached by a test that fails.
	patience = time.Minute
	poll     = 5 * time.Millisecond

	byTime    = `timestamp_mapping: root = this.t, `
	tenByTime = byTime + `window: {size: 10s}, watermark: {max_out_of_orderness: 0s}`
	withState = `, state: {directory: state}`
	fromStdin = "input: {stdin: {}}\n"
)

var ledgerLine = regexp.MustCompile(`Ledger: [^"]*`)

// at is an event at some second, with further fields as JSON text.
func at(second int, fields ...string) string {
	return "{" + strings.Join(append([]string{fmt.Sprint(`"t":`, origin+second)}, fields...), ",") + "}"
}

// mounting makes a config, less its input, that sends results, late and rejected events to one output.
type mounting func(fields, output string) string

func componentOf(fields string) string {
	if strings.HasPrefix(fields, "query:") {
		return "event_sql"
	}
	return "event_window"
}

func asBuffer(fields, output string) string {
	return fmt.Sprintf("buffer: {%s: {%s}}\noutput: %s\n", componentOf(fields), fields, output)
}

func asBufferWithOutput(fields, output string) string {
	return asBuffer(withOutputs(fields, output), "{drop: {}}")
}

func asProcessor(fields, output string) string {
	return fmt.Sprintf("pipeline: {threads: 1, processors: [{%s: {%s}}]}\noutput: {drop: {}}\n", componentOf(fields), withOutputs(fields, output))
}

func withOutputs(fields, output string) string {
	if !strings.Contains(fields, "late: {") {
		fields += ", late: {}"
	}
	fields = strings.Replace(fields, "late: {", "late: {output: "+output+", ", 1)
	return fmt.Sprintf("%s, output: %s, rejected: {output: %[2]s}", fields, output)
}

// inEach runs a story for each mounting that confirms delivery, side by side.
func inEach(t *testing.T, story func(*testing.T, mounting)) {
	t.Parallel()
	for name, m := range map[string]mounting{"buffer": asBuffer, "buffer with output": asBufferWithOutput, "processor": asProcessor} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			story(t, m)
		})
	}
}

// process is a run of the binary.
type process struct {
	t       *testing.T
	command *exec.Cmd
	stdin   io.WriteCloser
	exited  chan struct{}

	mu      sync.Mutex
	printed bytes.Buffer
}

func writeFile(t *testing.T, directory, name, content string) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(directory, name), []byte(content), 0o600))
}

func manual(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(connecttest.Root(t), "docs", page))
	require.NoError(t, err)
	return string(text)
}

func writeConfig(t *testing.T, directory, config string) {
	t.Helper()
	writeFile(t, directory, "config.yaml", "http: {enabled: false}\n"+config)
}

// run starts a config in a directory.
func run(t *testing.T, directory, config string, flags ...string) *process {
	t.Helper()
	writeConfig(t, directory, config)
	return connect(t, directory, slices.Concat([]string{"run"}, flags, []string{"config.yaml"})...)
}

func connect(t *testing.T, directory string, args ...string) *process {
	t.Helper()
	p := &process{t: t, command: exec.Command(connecttest.Binary(t), args...), exited: make(chan struct{})}
	p.command.Dir, p.command.Stdout, p.command.Stderr = directory, p, p
	var err error
	p.stdin, err = p.command.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, p.command.Start())
	go func() {
		_ = p.command.Wait() // wait reads the exit code.
		close(p.exited)
	}()
	t.Cleanup(p.kill)
	return p
}

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.printed.Write(text)
}

// log is all that it has printed, on either stream.
func (p *process) log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.printed.String()
}

func (p *process) awaitLog(text string) {
	p.t.Helper()
	require.EventuallyWithT(p.t, func(c *assert.CollectT) { assert.Contains(c, p.log(), text) }, patience, poll)
}

// wait returns the exit code.
func (p *process) wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		require.FailNow(p.t, "it did not exit", p.log())
	}
	return p.command.ProcessState.ExitCode()
}

// write gives it events on stdin, and the end of input.
func (p *process) write(events ...string) {
	_, _ = io.WriteString(p.stdin, strings.Join(events, "\n")) // It may have refused to start.
	_ = p.stdin.Close()
}

// read is write, and returns the exit code.
func (p *process) read(events ...string) int {
	p.t.Helper()
	p.write(events...)
	return p.wait()
}

func (p *process) terminate() int {
	p.t.Helper()
	p.awaitLog("Launching")
	require.NoError(p.t, p.command.Process.Signal(syscall.SIGTERM), p.log())
	return p.wait()
}

func (p *process) kill() {
	_ = p.command.Process.Kill() // It may have exited.
	<-p.exited
}

func (p *process) requireSuccess(exitCode int) {
	p.t.Helper()
	require.Zero(p.t, exitCode, p.log())
}

// door is an http_server input, whose answer is the acknowledgement.
type door struct{ address string }

func newDoor(t *testing.T) door {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return door{listener.Addr().String()}
}

func (d door) input() string {
	return fmt.Sprintf("input: {http_server: {address: %q, path: /events, timeout: 1m}}\n", d.address)
}

// offer reports whether a message was acknowledged.
func (d door) offer(ctx context.Context, body string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+d.address+"/events", strings.NewReader(body))
	if err != nil {
		return false
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

// send offers each event until it is acknowledged.
func (d door) send(p *process, events ...string) {
	p.t.Helper()
	for _, event := range events {
		require.EventuallyWithT(p.t, func(c *assert.CollectT) { assert.True(c, d.offer(p.t.Context(), event), p.log()) }, patience, poll)
	}
}

// receiver is the far end of an http_client output.
type receiver struct {
	output string

	mu     sync.Mutex
	bodies []string
}

// newReceiver takes what accepts agrees to, or everything if that is nil.
func newReceiver(t *testing.T, accepts func(*http.Request) bool) *receiver {
	r := &receiver{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil || accepts != nil && !accepts(request) {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.bodies = append(r.bodies, string(body))
	}))
	t.Cleanup(server.Close)
	r.output = fmt.Sprintf("{http_client: {url: %q, retries: 0, timeout: 1h}}", server.URL)
	return r
}

func (r *receiver) taken() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.bodies)
}

// summaries has each result as "[0,10)=2 on_time", and each event as it came.
func (r *receiver) summaries() []string {
	summaries := r.taken()
	for i, body := range summaries {
		var result struct {
			Start       time.Time `json:"window_start"`
			End         time.Time `json:"window_end"`
			Key, Timing string
			Count       int
		}
		if json.Unmarshal([]byte(body), &result) == nil && result.Timing != "" {
			summaries[i] = fmt.Sprintf("%s[%d,%d)=%d %s", result.Key, result.Start.Unix()-origin, result.End.Unix()-origin, result.Count, result.Timing)
		}
	}
	return summaries
}

func (r *receiver) await(t *testing.T, summary string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Contains(c, r.summaries(), summary) }, patience, poll)
}

// Package kafka_test runs the examples of config/examples/kafka with the real binary: on a
// fake cluster, and with the build tag integration on Apache Kafka and PostgreSQL.
package kafka_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"

	"example.com/tidemark/internal/testkit/connecttest"
	"example.com/tidemark/internal/testkit/kafkatest"
)

// patience is generous because tests share a machine with a JVM.
const (
	patience = 90 * time.Second
	glance   = 50 * time.Millisecond
)

// The settings that tests change most.
const (
	input  = "input.kafka_franz."
	window = "buffer.event_window."
)

// site is one test's topics and state directory.
type site struct {
	kafkatest.Cluster
	topic      string
	partitions int32
	env        []string
}

var sites atomic.Int64

func newSite(t testing.TB, cluster kafkatest.Cluster, partitions int32, outputs ...string) *site {
	s := &site{Cluster: cluster, topic: fmt.Sprint("trips", sites.Add(1)), partitions: partitions}
	s.env = []string{"KAFKA=" + s.Addr, "TOPIC=" + s.topic, "TIDEMARK_OUT=" + t.TempDir(), fmt.Sprint("PARTITIONS=", partitions)}
	s.CreateTopic(t, s.topic, partitions, nil)
	for _, suffix := range outputs {
		s.CreateTopic(t, s.topic+suffix, 2, nil)
	}
	return s
}

// process is a running connect.
type process struct {
	command *exec.Cmd
	exited  chan struct{}
	address string
	logPath string
}

func example(t testing.TB, name string) string {
	return filepath.Join(connecttest.Root(t), "config", "examples", "kafka", name+".yaml")
}

// start runs an example. Each setting is PATH=VALUE.
func (s *site) start(t testing.TB, name string, settings ...string) *process {
	t.Helper()
	return s.startConfig(t, example(t, name), settings...)
}

func (s *site) startYAML(t testing.TB, config string, settings ...string) *process {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(path, []byte(config), 0o600))
	return s.startConfig(t, path, settings...)
}

func (s *site) startConfig(t testing.TB, path string, settings ...string) *process {
	t.Helper()
	p := &process{exited: make(chan struct{}), address: "127.0.0.1:" + kafkatest.FreePort(t), logPath: filepath.Join(t.TempDir(), "log")}
	args := []string{"run"}
	for _, setting := range settings {
		args = append(args, "--set", setting)
	}
	log, err := os.Create(p.logPath)
	require.NoError(t, err)
	p.command = exec.Command(connecttest.Binary(t), append(args, path)...)
	p.command.Env = append(append(os.Environ(), s.env...), "HTTP_ADDRESS="+p.address)
	p.command.Stdout, p.command.Stderr = log, log
	require.NoError(t, p.command.Start())
	go func() {
		_ = p.command.Wait() // Those who care read the exit code.
		_ = log.Close()
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.kill()
		if text := p.log(); t.Failed() {
			t.Logf("the log of %s ends:\n%s", filepath.Base(path), text[max(0, len(text)-6000):])
		}
	})
	return p
}

func (p *process) kill() {
	_ = p.command.Process.Kill() // It may have ended already.
	<-p.exited
}

// stop ends the process in good order, and returns its log.
func (p *process) stop(t testing.TB) string {
	t.Helper()
	require.NoError(t, p.command.Process.Signal(syscall.SIGTERM))
	require.Zero(t, p.exitCode(t))
	return p.log()
}

func (p *process) exitCode(t testing.TB) int {
	t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		require.FailNow(t, "the process did not end")
	}
	return p.command.ProcessState.ExitCode()
}

var unescape = strings.NewReplacer(`\"`, `"`)

func (p *process) log() string {
	text, _ := os.ReadFile(p.logPath)
	return unescape.Replace(string(text))
}

func (p *process) awaitLog(t testing.TB, text string) {
	t.Helper()
	hasEnded := func() bool {
		select {
		case <-p.exited:
			return true
		default:
			return false
		}
	}
	require.Eventually(t, func() bool { return hasEnded() || strings.Contains(p.log(), text) }, patience, glance/5, "a log line with: %s", text)
	require.Contains(t, p.log(), text)
}

// metric is the first sample whose name and labels start as the pattern says, and 0 if there is none yet.
func (p *process) metric(pattern string) int {
	response, err := http.Get("http://" + p.address + "/metrics")
	if err != nil {
		return 0
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	sample := regexp.MustCompile(`(?m)^` + pattern + `.* (\S+)$`).FindSubmatch(text)
	if sample == nil {
		return 0
	}
	value, _ := strconv.ParseFloat(string(sample[1]), 64)
	return int(value)
}

func events(outcome string) string { return `event_window_events_total.*outcome="` + outcome + `"` }

func (p *process) awaitReceived(t testing.TB, want int) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		received := 0
		for _, outcome := range []string{"counted", "late", "rejected", "duplicate"} {
			received += p.metric(events(outcome))
		}
		assert.Equal(c, want, received)
	}, patience, 2*glance)
}

func (p *process) awaitMetric(t testing.TB, pattern string, want int) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Equal(c, want, p.metric(pattern), pattern) }, patience, glance)
}

func (s *site) awaitMembers(t testing.TB, group string, members int) {
	t.Helper()
	admin := kadm.NewClient(s.Client(t))
	defer admin.Close()
	require.Eventually(t, func() bool {
		groups, err := admin.DescribeGroups(t.Context(), group)
		return err == nil && groups[group].State == "Stable" && len(groups[group].Members) == members
	}, patience, 2*glance)
}

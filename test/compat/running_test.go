//go:build unix

package compat_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/testkit/kafkatest"
)

// describe is an output that prints the metadata and the content of each message, as a described.
const describe = `
output:
  stdout: {}
  processors: [{mapping: 'root = {"metadata": @.map_each(m -> m.value.type()), "kind": @event_window_kind, "content": this.catch(null)}'}]`

type described struct {
	// Metadata has the Bloblang type of each value.
	Metadata map[string]string
	Kind     string
	Content  json.RawMessage
}

// start runs a config until the test ends, and returns the first messages that it gives.
func (s *surface) start(config, stdin string, messages int) []described {
	directory := s.t.TempDir()
	require.NoError(s.t, os.WriteFile(filepath.Join(directory, "config.yaml"), []byte(config+describe), 0o600))
	command := exec.Command(s.binary, "run", "config.yaml")
	command.Dir, command.Stderr = directory, s.t.Output()
	in, err := command.StdinPipe()
	require.NoError(s.t, err)
	out, err := command.StdoutPipe()
	require.NoError(s.t, err)
	require.NoError(s.t, command.Start())
	stop := func() { _ = command.Process.Kill() }
	deadline := time.AfterFunc(2*time.Minute, stop)
	s.t.Cleanup(func() {
		deadline.Stop()
		stop()
		_ = command.Wait() // It was killed.
	})
	_, err = io.WriteString(in, stdin)
	require.NoError(s.t, err)

	given, lines := make([]described, messages), bufio.NewScanner(out)
	for i := range given {
		require.True(s.t, lines.Scan(), "only %d of %d messages came", i, messages)
		require.NoError(s.t, json.Unmarshal(lines.Bytes(), &given[i]))
	}
	return given
}

func (s *surface) addMetadata(of string, message described) {
	for name, valueType := range message.Metadata {
		s.add("metadata %s %s is %s", of, name, valueType)
	}
}

func (s *surface) addInputMetadata() {
	const noServer = "http: {enabled: false}\n"
	cluster, _ := kafkatest.Fake(s.t)
	cluster.CreateTopic(s.t, "events", 1, nil)
	cluster.Produce(s.t, kafkatest.Records("events", 0, "{}")...)
	input := fmt.Sprintf("input: {kafka_franz: {seed_brokers: [%q], topics: [events], consumer_group: g}}", cluster.Addr)
	s.addMetadata("kafka_franz", s.start(noServer+input, "", 1)[0])

	// Only a line too long to keep has all of the scanner's metadata.
	path := filepath.Join(s.t.TempDir(), "long_line")
	require.NoError(s.t, os.WriteFile(path, nil, 0o600))
	require.NoError(s.t, os.Truncate(path, 65<<20))
	input = fmt.Sprintf("input: {file: {paths: [%q], scanner: {line_chunks: {}}}}", path)
	s.addMetadata("line_chunks", s.start(noServer+input, "", 1)[0])
}

const windowConfig = `
http: {address: %q}
input: {stdin: {}, processors: [{mutation: 'meta event_window_signal = this.signal | deleted()'}]}
buffer:
  event_window:
    timestamp_mapping: root = this.t
    key_mapping: root = "k"
    window: {size: 10s}
    watermark: {max_out_of_orderness: 0s, source_mapping: root = "s"}
    emit: {mode: delta}
    state: {directory: state}
    status: {address: %q}`

// windowEvents give a result, a late event, a rejected one and a flushed result, and leave a window open.
const windowEvents = `{"t":1577836801}
{"t":1577836815}
{"t":1577836802}
{"t":"never"}
{"signal":"flush"}
{"t":1577836816}
`

func (s *surface) addRunningWindow() {
	metrics, status := "127.0.0.1:"+kafkatest.FreePort(s.t), "127.0.0.1:"+kafkatest.FreePort(s.t)
	for _, message := range s.start(fmt.Sprintf(windowConfig, metrics, status), windowEvents, 4) {
		s.addMetadata("event_window "+message.Kind, message)
		s.addKeys("result ", message.Content)
	}
	// The status and the metrics are snapshots, which may not hold the last event yet.
	s.addKeys("status.json ", s.await("http://"+status+"/status.json", `"received":\s*5\b`))
	s.addMetrics(s.await("http://"+metrics+"/metrics", `(?m)^event_window_events_total{.*"counted".*} 3$`))
	for _, path := range []string{"/", "/status.json", "/status.css", "/status.js", "/icon.svg"} {
		for _, method := range []string{http.MethodGet, http.MethodHead} {
			request, err := http.NewRequest(method, "http://"+status+path, nil)
			require.NoError(s.t, err)
			response, err := http.DefaultClient.Do(request)
			require.NoError(s.t, err)
			require.NoError(s.t, response.Body.Close())
			s.add("route %s %s gives %d %s", method, path, response.StatusCode, response.Header.Get("Content-Type"))
		}
	}
}

// await gets a URL until its body matches a pattern.
func (s *surface) await(url, pattern string) (body []byte) {
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		response, err := http.Get(url)
		require.NoError(c, err)
		defer func() { _ = response.Body.Close() }()
		body, err = io.ReadAll(response.Body)
		require.NoError(c, err)
		assert.Regexp(c, pattern, string(body))
	}, time.Minute, 50*time.Millisecond)
	return body
}

// addKeys lists the path of each key in a JSON value.
func (s *surface) addKeys(prefix string, value json.RawMessage) {
	var elements []json.RawMessage
	if json.Unmarshal(value, &elements) == nil {
		for _, element := range elements {
			s.addKeys(prefix+"[]", element)
		}
	}
	var members map[string]json.RawMessage
	if json.Unmarshal(value, &members) == nil {
		for key, member := range members {
			s.add("key %s.%s", prefix, key)
			s.addKeys(prefix+"."+key, member)
		}
	}
}

var (
	metricType   = regexp.MustCompile(`(?m)^# TYPE (event_window_\w+) (\w+)$`)
	metricSeries = regexp.MustCompile(`(?m)^(event_window_\w+)\{(.*)\}`)
)

func (s *surface) addMetrics(exposition []byte) {
	for _, match := range metricType.FindAllSubmatch(exposition, -1) {
		s.add("metric %s is %s", match[1], match[2])
	}
	for _, match := range metricSeries.FindAllStringSubmatch(string(exposition), -1) {
		for label := range strings.SplitSeq(match[2], ",") {
			s.add("metric %s has %s", match[1], label)
		}
	}
}

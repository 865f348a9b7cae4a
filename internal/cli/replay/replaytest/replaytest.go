// Package replaytest makes events and event logs for the tests of tune and reconcile.
package replaytest

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/cli/replay"
)

// Start is the time of the first event, in Unix milliseconds.
const Start = 1_750_000_000_000

// Config is a config with one event_window, which reads its time from the field t. The fields are in flow style.
func Config(fields string) string {
	return `buffer: {event_window: {timestamp_mapping: root = this.t, timestamp_format: unix_ms, ` + fields + `}}`
}

type file struct {
	io.ReadCloser
	name string
}

func (f file) Name() string { return f.name }

// File is a file in memory.
func File(name, text string) replay.File { return file{io.NopCloser(strings.NewReader(text)), name} }

// Capture reads events for Config(fields).
func Capture(t testing.TB, fields, events string) *replay.EventLog {
	t.Helper()
	window, err := replay.ParseConfig(Config(fields), "")
	require.NoError(t, err)
	log, err := replay.Capture(window, replay.Input{Files: []replay.File{File("events.jsonl", events)}})
	require.NoError(t, err)
	t.Cleanup(log.Close)
	return log
}

// At is events with the key "a" and the value 1.50, at some seconds after Start.
func At(seconds ...int) string {
	var lines strings.Builder
	for _, second := range seconds {
		fmt.Fprintf(&lines, `{"t":%d,"k":"a","v":1.50}`+"\n", Start+1000*second)
	}
	return lines.String()
}

// Disorderly is events that arrive ten a second, with a stamp t, an arrival at, a key k, a source s, a value v
// and an id. A fifth are up to 20 s behind. A few repeat an id, and a few have a value that is no number.
func Disorderly(seed uint64, count int) string {
	random := rand.New(rand.NewPCG(seed, 0))
	var lines strings.Builder
	for i := range count {
		arrival, id, value := Start+100*i, i, fmt.Sprintf("%d.%02d", random.IntN(50), random.IntN(100))
		stamp := arrival - random.IntN(300)
		if random.IntN(5) == 0 {
			stamp -= random.IntN(20_000)
		}
		switch random.IntN(100) {
		case 0, 1, 2:
			id = max(i-random.IntN(300), 0)
		case 3:
			value = `"12,50"`
		}
		fmt.Fprintf(&lines, `{"t":%d,"at":%d,"k":"k%d","s":%d,"v":%s,"id":%d}`+"\n", stamp, arrival, random.IntN(20), random.IntN(3), value, id)
	}
	return lines.String()
}

// Job is one use of Disorderly's events.
type Job struct {
	Name string
	// Fields has ${DELAY} for the delay.
	Fields string
}

// At gives the job's fields with a delay.
func (j Job) At(delay any) string { return strings.ReplaceAll(j.Fields, "${DELAY}", fmt.Sprint(delay)) }

// Jobs covers each setting that decides whether an event is late, or what a result looks like.
func Jobs() (jobs []Job) {
	const sessions, sliding = "window: {type: session, gap: 2s}", "window: {type: sliding, size: 6s, slide: 2s}"
	const tumbling, sources, ids = "window: {size: 3s}", ", source_mapping: root = this.s", ", dedupe: {id_mapping: root = this.id}"
	const corrected = ", late: {allowed_lateness: 2s}"
	for _, j := range [][3]string{
		{"tumbling", tumbling, ""},
		{"sliding", sliding, ""},
		{"cumulative", "window: {type: cumulative, size: 6s, step: 2s}", ""},
		{"sessions", sessions, ""},
		{"split sessions", "window: {type: session, gap: 2s, split_every: 10s}", ""},
		{"sources", tumbling, sources + ", expected_sources: 3"},
		{"own watermarks", sessions, sources + ", scope: source"},
		{"dedupe", tumbling + ids, ""},
		{"dedupe in sessions", sessions + ids + corrected, ""},
		{"a filter", sessions + ids + ", filter: root = this.t % 5 != 0", ""},
		{"corrections", sliding + corrected + ", emit: {early_every: 1s, on_expiry: true}", ""},
		{"adaptive", tumbling, ", adaptive_percentile: 99.9"},
		{"empty windows", tumbling + ", emit: {empty_for: 6s}", ""},
		{"deltas", sliding + corrected + ", emit: {mode: delta, early_every: 1s}", ""},
		{"deltas of sessions", sessions + corrected + ", emit: {mode: delta, early_every: 1s}", ""},
		{"few windows allowed", sessions + ", limits: {max_open_windows: 25}", ""},
		{"few values allowed", sessions + ", limits: {max_values: 2}", ""},
	} {
		aggregates := "{name: n, type: count}, {name: sum, type: sum, mapping: root = this.v}, {name: max, type: max, mapping: root = this.v}"
		if !strings.Contains(j[1], "delta") {
			aggregates += ", {name: all, type: collect, mapping: root = this.id}"
		}
		jobs = append(jobs, Job{j[0], j[1] + `, key_mapping: root = this.k, watermark: {max_out_of_orderness: "${DELAY}"` + j[2] + "}, aggregates: [" + aggregates + "]"})
	}
	return jobs
}

package plugin_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"
)

type flinkCase struct {
	Type     string
	Size     int64 `json:"size_ms"`
	Slide    int64 `json:"slide_ms"`
	Offset   int64 `json:"offset_ms"`
	Gap      int64 `json:"gap_ms"`
	Delay    int64 `json:"out_of_orderness_ms"`
	Lateness int64 `json:"allowed_lateness_ms"`
	Sources  []string
}

type flinkResult struct {
	Key, Timing           string
	Start, End, Watermark int64
	Count, Sum, Min, Max  json.Number
}

// flinkRun is one way to feed a case.
type flinkRun struct {
	mounting      mounting
	batch         int
	packed, state bool
}

func TestGivesFlinksAnswers(t *testing.T) {
	cases, err := filepath.Glob("../testdata/flink/*/case.json")
	require.NoError(t, err)
	require.Len(t, cases, 37)
	runs := []flinkRun{
		{mounting: asProcessor, batch: 64, state: true},
		{mounting: asBuffer, batch: 1, state: true},
	}
	for _, m := range []mounting{asBuffer, asProcessor, asInline} {
		runs = append(runs, flinkRun{mounting: m, batch: 1}, flinkRun{mounting: m, batch: 64}, flinkRun{mounting: m, batch: 1, packed: true})
	}
	for r, run := range runs {
		t.Run(fmt.Sprintf("%s batch=%d packed=%t state=%t", run.mounting.name, run.batch, run.packed, run.state), func(t *testing.T) {
			t.Parallel()
			for i, path := range cases {
				if testing.Short() && i%len(runs) != r {
					continue
				}
				folder := filepath.Dir(path)
				t.Run(filepath.Base(folder), func(t *testing.T) { run.check(t, folder) })
			}
		})
	}
}

func (r flinkRun) check(t *testing.T, folder string) {
	fields := readJSON[flinkCase](t, folder, "case.json")[0].fields()
	if r.packed {
		fields += ", unarchive: lines"
	}
	if r.state {
		fields += fmt.Sprintf(", state: {directory: %q}, emit: {on_shutdown: flush}, rejected: {output: {sink: main}}", t.TempDir())
		fields = strings.Replace(fields, "late: {", "late: {output: {sink: main}, ", 1)
	}
	p := start(t, r.mounting.with(fields))
	for batch := range slices.Chunk(r.messages(t, folder), r.batch) {
		p.feed.batches <- batch
	}
	if r.mounting == asInline {
		p.send(signal("flush"))
	}
	p.end()

	// Flink does not order the keys that fire together.
	surplus := map[flinkResult]int{}
	for _, message := range p.sink("main").ofKind("result") {
		surplus[asFlinkResult(t, message)]++
	}
	for _, want := range readJSON[flinkResult](t, folder, "results.jsonl") {
		if surplus[want]--; surplus[want] == 0 {
			delete(surplus, want)
		}
	}
	require.Empty(t, surplus, "results that only one of the two gave")
	late := []int{}
	for _, message := range p.sink("main").ofKind("late") {
		var event struct{ ID int }
		require.NoError(t, json.Unmarshal([]byte(bodyOf(message)), &event))
		late = append(late, event.ID)
	}
	require.Equal(t, readJSON[[]int](t, folder, "late.json")[0], late)
	require.Empty(t, p.sink("main").ofKind("rejected"))
}

func (r flinkRun) messages(t *testing.T, folder string) (messages service.MessageBatch) {
	events, err := os.ReadFile(filepath.Join(folder, "events.jsonl"))
	require.NoError(t, err)
	linesEach := 1
	if r.packed {
		linesEach = 100
	}
	for lines := range slices.Chunk(strings.Split(strings.TrimSpace(string(events)), "\n"), linesEach) {
		messages = append(messages, text(strings.Join(lines, "\n")))
	}
	return messages
}

func (c flinkCase) fields() string {
	window := "type: " + c.Type
	for name, ms := range map[string]int64{"size": c.Size, "slide": c.Slide, "offset": c.Offset, "gap": c.Gap} {
		if ms != 0 {
			window += fmt.Sprintf(", %s: %dms", name, ms)
		}
	}
	return fmt.Sprintf(`timestamp_mapping: root = this.ts, timestamp_format: unix_ms, key_mapping: root = this.key, window: {%s},
    watermark: {max_out_of_orderness: %dms, source_mapping: root = this.src, expected_sources: %d}, late: {allowed_lateness: %dms},
    aggregates: [{name: count, type: count}, {name: sum, type: sum, mapping: root = this.v},
      {name: min, type: min, mapping: root = this.v}, {name: max, type: max, mapping: root = this.v}]`,
		window, c.Delay, len(c.Sources), c.Lateness)
}

func asFlinkResult(t *testing.T, message *service.Message) flinkResult {
	var r struct {
		flinkResult
		From time.Time `json:"window_start"`
		To   time.Time `json:"window_end"`
	}
	require.NoError(t, json.Unmarshal([]byte(bodyOf(message)), &r))
	r.Start, r.End = r.From.UnixMilli(), r.To.UnixMilli()
	if r.Timing != "flush" {
		watermark, err := time.Parse(time.RFC3339Nano, metadataOf(message)["event_window_watermark"])
		require.NoError(t, err)
		r.Watermark = watermark.UnixMilli()
	}
	return r.flinkResult
}

func readJSON[T any](t *testing.T, folder, name string) (values []T) {
	content, err := os.ReadFile(filepath.Join(folder, name))
	require.NoError(t, err)
	for decoder := json.NewDecoder(bytes.NewReader(content)); decoder.More(); {
		var value T
		require.NoError(t, decoder.Decode(&value))
		values = append(values, value)
	}
	return values
}

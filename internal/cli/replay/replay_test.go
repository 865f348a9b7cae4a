package replay_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/cli/replay/replaytest"
	"example.com/tidemark/internal/engine"
)

const (
	start = replaytest.Start
	plain = "window: {size: 10s}, watermark: {max_out_of_orderness: 0s}"
)

func windowWith(delay string) string {
	return `{timestamp_mapping: root = this.t, window: {size: 1m}, watermark: {max_out_of_orderness: "` + delay + `"}`
}

func TestFindsAWindowAtAnyDepth(t *testing.T) {
	text := `
input:
  from_another_binary: {password: "${NOT_SET}"}
  processors: [{label: first, event_window: ` + windowWith("1s") + `}}]
buffer:
  event_window: ` + windowWith("2s") + `, state: {directory: "${NOT_SET}"}, output: {unknown: {}, processors: [{label: inner, event_window: ` + windowWith("3s") + `}}]}}
processor_resources:
  - label: deep
    switch: [{processors: [{label: deepest, event_window: ` + windowWith("4s") + `}}]}]
`
	for label, want := range map[string]float64{"first": 1, "input.processors.0": 1, "buffer": 2, "inner": 3, "deepest": 4} {
		window, err := replay.ParseConfig(text, label)
		require.NoError(t, err, label)
		assert.InDelta(t, want, window.Engine.Watermark.Delay.Seconds(), 0)
	}
	for _, label := range []string{"", "deep"} {
		_, err := replay.ParseConfig(text, label)
		assert.ErrorContains(t, err, "from buffer, inner, first, deepest")
	}
}

func TestExpandsVariables(t *testing.T) {
	t.Setenv("SET", "7s")
	t.Setenv("EMPTY", "")
	for delay, want := range map[string]float64{"${SET}": 7, "${SET:1s}": 7, "${NOT_SET:2s}": 2, "${EMPTY:3s}": 3} {
		window, err := replay.ParseConfig("\ufeff\r\n---\r\n# note\r\nbuffer:\r\n  event_window: "+windowWith(delay)+"}\r\n", "")
		require.NoError(t, err, delay)
		assert.InDelta(t, want, window.Engine.Watermark.Delay.Seconds(), 0)
	}
}

func TestBadConfigsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                   "it has no event_window",
		"a: 1\nb: [\n":       "line 2",
		"input: {stdin: {}}": "it has no event_window",
		"buffer: {event_window: " + windowWith("${NOT_SET}") + "}}":        "variable NOT_SET is not set",
		"buffer: {event_window: " + windowWith("soon") + "}}":              "max_out_of_orderness",
		"buffer: {event_window: " + windowWith("1s") + ", key_maping: x}}": "key_maping",
		"buffer: {event_window: {time: processing, window: {size: 1s}}}":   "time: processing",
	} {
		_, err := replay.ParseConfig(text, "")
		assert.ErrorContains(t, err, want)
	}
}

// play gives the letter of each event's outcome, and the results' keys and sources.
func play(t *testing.T, config, events string, metadata map[string]string) (outcomes, owners string, notes []string, err error) {
	window, err := replay.ParseConfig(config, "")
	require.NoError(t, err)
	log, err := replay.Capture(window, replay.Input{Files: []replay.File{replaytest.File("in.jsonl", events)}, Metadata: metadata})
	if err != nil {
		return "", "", nil, err
	}
	defer log.Close()
	_, err = log.Replay(replay.Options{
		Settings: log.Settings,
		Emit:     func(r *engine.Result) { owners += r.Key + r.Source + " " },
		After: func(_ *replay.Event, verdict *engine.Verdict, _ int) bool {
			outcomes += verdict.Outcome.String()[:1]
			return true
		},
	})
	return outcomes, strings.TrimSpace(owners), log.Notes, err
}

func TestMetadataComesFromFields(t *testing.T) {
	event := fmt.Sprintf("\n"+`{"t":%d,"tenant":"x","path":"/home","in":{"p":3}}`, start)
	for mapping, c := range map[string]struct {
		metadata map[string]string
		want     string
	}{
		`@tenant`:                             {nil, `"x"`},
		`meta("tenant").uppercase()`:          {nil, `"X"`},
		`metadata("kafka_partition")`:         {map[string]string{"kafka_partition": "in.p"}, `3`},
		`[@path, @line_number, "me@nowhere"]`: {nil, `["in.jsonl",2,"me@nowhere"]`},
		`@path`:                               {map[string]string{"path": "path"}, `"/home"`},
		`@absent | "none"`:                    {nil, `"none"`},
	} {
		_, owners, _, err := play(t, replaytest.Config(plain+", key_mapping: 'root = "+mapping+"'"), event, c.metadata)
		require.NoError(t, err, mapping)
		assert.Equal(t, c.want, owners, mapping)
	}
	_, _, _, err := play(t, replaytest.Config(plain+", key_mapping: root = @region"), event, nil)
	assert.ErrorContains(t, err, `key_mapping needs the metadata @region, and no event has a field "region" to take it from: name the field with --meta region=FIELD`)
}

func TestOffsetsFromACSV(t *testing.T) {
	config := replaytest.Config(plain + ", dedupe: {offset_mapping: root = @kafka_offset, partition_mapping: root = @kafka_partition}")
	outcomes, _, _, err := play(t, config, fmt.Sprintf("t,p,kafka_offset\n%d,0,5\n%[1]d,1,5\n%[1]d,0,5\nnever,0,6\n%[1]d,0,6\n", start), map[string]string{"kafka_partition": "p"})
	require.NoError(t, err)
	assert.Equal(t, "ccdrd", outcomes)
}

func TestPartitionsAreSourcesFromTheStart(t *testing.T) {
	config := func(scope string) string {
		return "input: {label: in, kafka_franz: {topics: [orders]}}\n" +
			replaytest.Config("window: {size: 10s}, watermark: {max_out_of_orderness: 0s, partitions_from: in, scope: "+scope+"}")
	}
	events := fmt.Sprintf("t,kafka_partition\n%d,0\n%d,1\n", start+60_000, start)
	outcomes, _, _, err := play(t, config("global"), events, nil)
	require.NoError(t, err)
	assert.Equal(t, "cc", outcomes)
	_, owners, _, err := play(t, config("source"), events, nil)
	require.NoError(t, err)
	assert.Equal(t, `"orders/0" "orders/1"`, owners)
	_, _, _, err = play(t, config("global"), replaytest.At(1), nil)
	assert.ErrorContains(t, err, "--meta kafka_partition=FIELD")
}

func TestAKafkaConfigWarnsOfAFieldGoneFromTheNextFile(t *testing.T) {
	job, err := replay.ParseConfig("input: {label: in, kafka_franz: {topics: [orders]}}\n"+
		replaytest.Config("key_mapping: root = this.shop, window: {size: 10s}, watermark: {max_out_of_orderness: 0s, partitions_from: in}"), "")
	require.NoError(t, err)
	var files []replay.File
	for _, field := range []string{"shop", "store"} {
		files = append(files, replaytest.File(field+".jsonl", fmt.Sprintf(`{"t":%d,"kafka_partition":0,%q:"a"}`, start, field)))
	}
	log, err := replay.Capture(job, replay.Input{Files: files})
	require.NoError(t, err)
	defer log.Close()
	assert.Contains(t, strings.Join(log.Notes, "\n"), `every earlier event had this.shop, and no event of "store.jsonl" has it`)
}

func TestTheClockFollowsArrivalsOrIsOff(t *testing.T) {
	var events strings.Builder
	for _, e := range [][3]int{{1, 0, 0}, {2, 1, 1}, {2, 100, 100}, {1, 2, 101}, {2, 9000, 102}} {
		fmt.Fprintf(&events, `{"s":%d,"t":%d,"at":%d}`+"\n", e[0], start+1000*e[1], start+1000*e[2])
	}
	const fields = "window: {size: 10s}, watermark: {max_out_of_orderness: 0s, source_mapping: root = this.s, "
	for _, c := range []struct{ watermark, outcomes, note string }{
		{"idle_timeout: 30s, arrival_mapping: root = this.at", "ccclr", "follow watermark.arrival_mapping: watermark.max_future_skew, watermark.idle_timeout."},
		{"scope: source, forget_after: 30s, arrival_mapping: root = this.at", "ccclr", "watermark.forget_after."},
		{"idle_timeout: 30s", "ccccc", "are off in this replay: watermark.max_future_skew, watermark.idle_timeout."},
	} {
		outcomes, _, notes, err := play(t, replaytest.Config(fields+c.watermark+"}"), events.String(), nil)
		require.NoError(t, err)
		assert.Equal(t, c.outcomes, outcomes, c.watermark)
		assert.Contains(t, notes[0], c.note)
	}
}

func TestWarnsAsARunDoes(t *testing.T) {
	_, _, notes, err := play(t, replaytest.Config(plain+", aggregates: [{name: s, type: sum, mapping: root = this.amonut}]"), replaytest.At(1), nil)
	require.NoError(t, err)
	assert.Contains(t, strings.Join(notes, ""), "probably misspelt")
	_, _, _, err = play(t, replaytest.Config(plain), "\n"+`{"time":1}`, nil)
	require.ErrorContains(t, err, "every event was rejected, 1 in all. Line 2: timestamp_mapping")
	_, _, _, err = play(t, replaytest.Config(plain), "[\n {\n"+`"t":1`+"\n }\n]", nil)
	assert.NoError(t, err, "a JSON array is read")
}

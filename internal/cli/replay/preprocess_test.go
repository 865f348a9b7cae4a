package replay_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/cli/replay/replaytest"
	"example.com/tidemark/internal/engine"
)

// keysAfter gives the keys that reach the WINDOW of a config, whose STEP(x) processors each add x to the key.
func keysAfter(t *testing.T, config string, preprocess bool) (keys string, warnings []string, err error) {
	config = strings.NewReplacer(
		"WINDOW", "event_window: {timestamp_mapping: root = this.t, key_mapping: root = this.k, "+plain+"}",
		"STEP(", `mutation: 'root.k = this.k + "`, ")!", `"'`,
	).Replace(config)
	label := "buffer"
	if strings.Contains(config, "label: w") {
		label = "w"
	}
	window, err := replay.ParseConfig(config, label)
	require.NoError(t, err)
	log, err := replay.Capture(window, replay.Input{Files: []replay.File{replaytest.File("in", replaytest.At(1, 12))}, Preprocess: preprocess})
	if err != nil {
		return "", nil, err
	}
	defer log.Close()
	_, err = log.Replay(replay.Options{Settings: log.Settings, Emit: func(r *engine.Result) { keys += strings.Trim(r.Key, `"`) + " " }})
	return strings.TrimSpace(keys), log.Warnings, err
}

func TestPreprocessRunsWhatStandsBeforeTheWindow(t *testing.T) {
	for config, want := range map[string]string{
		"input: {processors: [{STEP(1)!}, {STEP(2)!}]}\nbuffer: {WINDOW}\npipeline: {processors: [{STEP(3)!}]}":                               "a12 a12",
		"input: {processors: [{STEP(1)!}]}\npipeline: {processors: [{STEP(2)!}, {label: w, WINDOW}, {http: {}}]}":                             "a12 a12",
		"input: {broker: {inputs: [{processors: [{STEP(1)!}]}]}, processors: [{try: [{STEP(2)!}, {label: w, WINDOW}]}]}":                      "a12 a12",
		"input: {broker: {inputs: [{processors: [{http: {}}]}, {processors: [{STEP(1)!}, {label: w, WINDOW}]}]}}":                             "a1 a1",
		"input: {processors: [{http: {}}]}\nbuffer: {WINDOW}\npipeline: {processors: [{STEP(1)!}, {label: w, WINDOW}]}":                       "a1 a1",
		"pipeline: {processors: [{resource: r}, {resource: w}, {STEP(2)!}]}\nprocessor_resources: [{label: r, STEP(1)!}, {label: w, WINDOW}]": "a1 a1",
		"input: {processors: [{mapping: 'root = if this.t > 1750000005000 { deleted() }'}]}\nbuffer: {WINDOW}":                                "a",
		"input: {processors: [{mapping: 'root = [this, this.assign({\"k\": \"b\"})]'}, {unarchive: {format: json_array}}]}\nbuffer: {WINDOW}": "a b a b",
	} {
		keys, warnings, err := keysAfter(t, config, true)
		require.NoError(t, err, config)
		assert.Equal(t, want, keys, config)
		assert.Empty(t, warnings)

		keys, warnings, err = keysAfter(t, config, false)
		require.NoError(t, err, config)
		assert.Equal(t, "a a", keys)
		assert.Contains(t, strings.Join(warnings, ""), "add --preprocess", config)
	}
	_, warnings, err := keysAfter(t, "buffer: {WINDOW}\npipeline: {processors: [{STEP(1)!}]}", false)
	require.NoError(t, err)
	assert.Empty(t, warnings)
}

func TestPreprocessRefusesWhatAReplayMustNotDo(t *testing.T) {
	for input, want := range map[string]string{
		"{processors: [{noop: {}}, {cache: {resource: c, operator: set, key: k}}]}": "input.processors.1 uses the processor cache",
		"{processors: [{branch: {processors: [{command: {name: 'true'}}]}}]}":       "uses the processor command",
		"{processors: [{switch: [{processors: [{dedupe: {cache: c, key: k}}]}]}]}":  "uses the processor dedupe",
		"{processors: [{mapping: 'root = \"${NOT_SET}\"'}]}":                        "NOT_SET is not set",
		"{broker: {inputs: [{processors: [{STEP(1)!}]}, {stdin: {}}]}}":             "different ways at input.broker.inputs",
	} {
		_, _, err := keysAfter(t, "input: "+input+"\nbuffer: {WINDOW}", true)
		assert.ErrorContains(t, err, want)
	}
}

func TestProcessorsMaySetAndReadMetadata(t *testing.T) {
	window, err := replay.ParseConfig("input: {processors: [{mapping: 'meta shop = @k.uppercase()'}]}\n"+replaytest.Config(plain+", key_mapping: root = @shop"), "")
	require.NoError(t, err)
	log, err := replay.Capture(window, replay.Input{Files: []replay.File{replaytest.File("in", replaytest.At(1))}, Preprocess: true})
	require.NoError(t, err)
	defer log.Close()
	require.NoError(t, log.Each(func(event *replay.Event) { assert.Equal(t, `"A"`, string(event.Key)) }))
	assert.Equal(t, 1, log.Sources[0].Events)
	assert.NotContains(t, strings.Join(log.Notes, ""), "metadata")
}

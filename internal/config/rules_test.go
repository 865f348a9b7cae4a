package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each mistake must draw one message and no other, the same from lint and from Parse.
func TestMistakes(t *testing.T) {
	const (
		delay       = `watermark: {max_out_of_orderness: 1m, `
		mapped      = delay + `source_mapping: root = this.s, `
		partitioned = delay + `partitions_from: in, `
		topic       = `state: {kafka: {topic: s}}, `
		clock       = `time: processing, timestamp_mapping: null, watermark: null, `
		clockAnd    = `time: processing, timestamp_mapping: null, watermark: `
		output      = `output: {drop: {}}, `
		late        = `late: {output: {drop: {}}}, `
		rejected    = `rejected: {output: {drop: {}}}, `
		outputs     = output + late + rejected
	)
	for _, test := range []struct{ changes, want string }{
		{`timestamp_mapping: null`, "timestamp_mapping is required"},
		{`timestamp_mapping: ""`, "timestamp_mapping is required"},
		{`time: ingestion`, "use one of event, processing"},
		{`timestamp_format: iso`, "use auto"},
		{`timestamp_format: "2006-01-02T15:04:05.000Z07:00"`, `Go layout: write it as the strftime pattern "%Y-%m-%dT%H:%M:%S.%f%z"`},
		{`timestamp_format: "02/Jan/2006:15:04:05 -0700"`, `"%d/%b/%Y:%H:%M:%S %z"`},
		{`timestamp_format: "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"`, `Java pattern: write it as the strftime pattern "%Y-%m-%dT%H:%M:%S.%f%z"`},
		{`timestamp_format: "%Y-%Q"`, "not a strftime directive"},
		{`timestamp_format: "%b %d %H:%M:%S"`, "has no year"},
		{`timestamp_format: unix, timestamp_timezone: Asia/Tokyo`, "or set window.timezone"},
		{`timestamp_timezone: Local`, "name the zone"},
		{`window: {size: 1d, timezone: Mars/Olympus}`, "use an IANA name"},

		{`window: null`, "needs window.size"},
		{`window: {size: 5}`, `window.size "5" is not a duration`},
		{`window: {size: -5m}`, "window.size is negative"},
		{`window: {type: hopping, size: 5m}`, "use one of tumbling, sliding"},
		{`window: {size: 5m, gap: 1m}`, "set window.type: session"},
		{`window: {type: sliding, size: 5m, slide: 6m}`, "at most the size"},
		{`window: {type: session, gap: 1mo}`, "use days"},

		{`watermark: null`, "watermark.max_out_of_orderness is required"},
		{`watermark: {max_out_of_orderness: -1s}`, "is negative"},
		{`watermark: {max_out_of_orderness: off}`, "is not a duration"},
		{delay + `max_future_skew: ""}`, "such as 1h, or off"},
		{delay + `adaptive_percentile: 1}`, "write 0.01 or 100"},
		{delay + `adaptive_percentile: 101}`, "99 or 0.99"},
		{delay + `adaptive_percentile: p99}`, "99 or 0.99"},
		{delay + `adaptive_percentile: 99, mapping: root = this.w}`, "cannot be combined with watermark.mapping"},
		{`watermark: {max_out_of_orderness: 0, adaptive_percentile: 99}`, "raise the delay"},
		{delay + `advance_when_idle: true}`, "needs watermark.idle_timeout"},
		{delay + `advance_when_idle: 30s}`, "write true or false"},
		{delay + `scope: source}`, "needs sources"},
		{delay + `expected_sources: 0}`, "1 or more"},
		{delay + `expected_sources: two}`, "is not a number"},
		{delay + `expected_sources: 2}`, "set watermark.source_mapping"},
		{mapped + `expected_sources: 2, scope: source}`, "no source waits for another"},
		{mapped + `expected_sources: 3}, limits: {max_sources: 2}`, "raise the limit"},
		{mapped + `}, limits: {max_state_bytes: lots}`, "such as 512MiB"},
		{mapped + `}, limits: {max_state_bytes: -5}`, "such as 512MiB"},
		{partitioned + `expected_sources: 2}`, "waits for every assigned partition"},
		{mapped + `partitions_from: in}`, "both name the sources"},
		{mapped + `forget_after: 1h}`, "without watermark.scope: source"},
		{mapped + `forget_after: 1h, idle_timeout: 2h, scope: source}`, "forgotten before it is idle"},
		{partitioned + `forget_after: 1h, scope: source}`, "as long as its assignment"},

		{`time: processing, watermark: null`, "timestamp_mapping means nothing with time: processing"},
		{clock + `timestamp_format: unix`, "timestamp_format means nothing"},
		{clock + `timestamp_timezone: UTC`, "timestamp_timezone means nothing"},
		{clock + `late: {allowed_lateness: 1m}`, "late.allowed_lateness means nothing"},
		{clock + `emit: {on_expiry: true}`, "emit.on_expiry means nothing with time"},
		{clockAnd + `{max_out_of_orderness: 0}`, "max_out_of_orderness means nothing"},
		{clockAnd + `{adaptive_percentile: 99}`, "adaptive_percentile means nothing"},
		{clockAnd + `{mapping: root = 1}`, "watermark.mapping means nothing"},
		{clockAnd + `{source_mapping: root = 1}`, "source_mapping means nothing"},
		{clockAnd + `{partitions_from: in}`, "partitions_from means nothing"},
		{clockAnd + `{expected_sources: 2}`, "expected_sources means nothing"},
		{clockAnd + `{scope: source}`, "scope means nothing"},
		{clockAnd + `{forget_after: 1h}`, "forget_after means nothing"},
		{clockAnd + `{idle_timeout: 1h}`, "idle_timeout means nothing"},
		{clockAnd + `{advance_when_idle: true}`, "advance_when_idle means nothing"},
		{clockAnd + `{max_future_skew: 2h}`, "max_future_skew means nothing"},
		{clockAnd + `{max_jump: 1h}`, "max_jump means nothing"},

		{`aggregates: []`, "remove the field to get a count"},
		{`aggregates: [{name: "", type: count}]`, "has no name"},
		{`aggregates: [{name: a, type: sum}]`, "needs a mapping"},
		{`aggregates: [{name: a, type: median, mapping: root = 1}]`, "use one of approx_distinct_count, avg"},
		{`aggregates: [{name: a, type: least, mapping: root = 1}]`, `type "least" is unknown`},
		{`aggregates: [{name: a, type: count}, {name: a, type: count}]`, `two aggregates are named "a"`},
		{`aggregates: [{name: revision, type: count}]`, "a field of results already"},
		{`aggregates: [{name: a, type: quantile, mapping: root = 1}]`, "quantile: 0.99"},
		{`aggregates: [{name: a, type: quantile, quantile: 99, mapping: root = 1}]`, "write P99 as 0.99"},
		{`aggregates: [{name: a, type: quantile, quantile: p99, mapping: root = 1}]`, "is not a number"},
		{`aggregates: [{name: a, type: top, mapping: root = 1}]`, "needs k"},
		{`aggregates: [{name: a, type: count, k: 3}]`, "k means nothing"},

		{`emit: {on_expiry: true}`, "without late.allowed_lateness"},
		{`emit: {on_shutdown: keep}`, "set state.directory"},
		{`emit: {on_shutdown: flush}`, "flush signal"},
		{`emit: {drain_timeout: 5s}`, "no output of its own"},
		{output + `emit: {drain_timeout: 0}`, "drain_timeout is zero"},
		{`dedupe: {keep_for: 1d}`, "without dedupe.id_mapping"},
		{`dedupe: {offset_mapping: root = 1}`, "needs dedupe.partition_mapping"},
		{`dedupe: {partition_mapping: root = 1}`, "needs dedupe.offset_mapping"},

		{outputs + topic + partitioned + `scope: source}, dedupe: {offset_mapping: root = 1, partition_mapping: root = 1}`, "stores offsets"},
		{outputs + `state: {directory: d, kafka: {topic: s}}, ` + partitioned + `scope: source}`, "two places"},
		{outputs + topic + mapped + `scope: source}`, "needs watermark.partitions_from"},
		{outputs + topic + partitioned + `}`, "needs watermark.scope: source"},
		{`state: {kafka: {topic: "my state"}}`, "not a topic name"},
		{late + rejected + `state: {directory: d}`, "needs output"},
		{output + rejected + `state: {directory: d}`, "needs late.output"},
		{output + late + `state: {directory: d}`, "needs rejected.output"},

		{`status: {address: 4196}`, "127.0.0.1:4196"},
		{`limits: {max_values: 0}`, "1 or more"},
		{`limits: {max_values: 1.5}`, "a whole number"},
		{`limits: {max_event_bytes: 1MiB}`, "digits alone"},
		{`limits: {max_event_bytes: 67108865}`, "64 MiB"},
	} {
		t.Run(test.changes, func(t *testing.T) {
			config := changed(t, test.changes)
			lints := hostLints(t, Processor, config)
			require.Len(t, lints, 1)
			assert.Contains(t, lints[0], test.want)
			_, err := parse(Processor, config)
			assert.EqualError(t, err, lints[0])
		})
	}
}

func TestSystemWindowFieldsAreShownTheirPlace(t *testing.T) {
	const config = `{timestamp_mapping: root = this.at, size: 5m, slide: 1m, offset: 1m, allowed_lateness: 2m}`
	lints := strings.Join(hostLints(t, Buffer, config), "\n")
	_, err := parse(Buffer, config)
	for _, place := range []string{"window.size", "window.slide", "window.offset", "watermark.max_out_of_orderness", "late.allowed_lateness"} {
		assert.Contains(t, lints, place)
		assert.ErrorContains(t, err, place)
	}
}

func TestParseRefusesWhatOnlyTheHostLints(t *testing.T) {
	for changes, want := range map[string]string{
		`key_maping: root = 1`:                            `"key_maping" is not recognised`,
		`state: {kafka: {topics: s}}`:                     `"state.kafka.topics" is not recognised`,
		`aggregates: [{name: a, type: count, filter: x}]`: `"aggregates.0.filter" is not recognised`,
		`key_mapping: "root = ("`:                         "key_mapping",
	} {
		config := changed(t, changes)
		assert.NotEmpty(t, hostLints(t, Buffer, config), changes)
		_, err := parse(Buffer, config)
		assert.ErrorContains(t, err, want)
	}
}

func TestLintSeesEnvironmentVariables(t *testing.T) {
	const config = `
timestamp_mapping: root = this.at
window:
  size: ${WINDOW_SIZE}
watermark:
  max_out_of_orderness: ${WINDOW_DELAY:2m}
limits:
  max_values: ${WINDOW_VALUES:100}
`
	t.Setenv("WINDOW_SIZE", "1d")
	assert.Empty(t, hostLints(t, Buffer, config))
	t.Setenv("WINDOW_DELAY", "soon")
	assert.Contains(t, strings.Join(hostLints(t, Buffer, config), "\n"), `"soon" is not a duration`)
}

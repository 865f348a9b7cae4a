package config

import (
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

const day = 24 * time.Hour

func TestDefaults(t *testing.T) {
	c := accepted(t, Processor, minimal)
	assert.Equal(t, &Config{
		Read: Read{
			Timestamp:       &Mapping{Field: "timestamp_mapping", Text: "root = this.at", Executor: c.Read.Timestamp.Executor},
			TimestampFormat: "auto",
			TimestampZone:   time.UTC,
			Aggregates:      []Aggregate{{}},
			MaxEventBytes:   16 << 20,
		},
		Engine: engine.Config{
			Windows: windowing.Config{
				Kind:       windowing.Tumbling,
				Size:       windowing.Period{Duration: 5 * time.Minute},
				Aggregates: []windowing.Aggregate{{Type: "count"}},
				MaxCells:   10_000_000,
				MaxValues:  1_000_000,
			},
			Watermark:  watermark.Config{Delay: 2 * time.Minute, ExpectedSources: 1, GuardFuture: true, MaxFutureSkew: time.Hour},
			Names:      []string{"count"},
			MaxSources: 1_000_000,
		},
		FlushOnShutdown: true,
		DrainTimeout:    time.Minute,
	}, c)
}

func TestEveryFieldReachesItsSetting(t *testing.T) {
	c := accepted(t, Processor, `
timestamp_mapping: root = "timestamp"
timestamp_format: "%d/%b/%Y:%H:%M:%S %z"
timestamp_timezone: Asia/Tokyo
key_mapping: root = "key"
unarchive: lines
window: { type: sliding, size: 2w, slide: 1d, offset: -6h, timezone: Europe/Berlin }
watermark:
  max_out_of_orderness: 1d12h
  adaptive_percentile: 99.9
  source_mapping: root = "source"
  scope: source
  forget_after: 1w
  idle_timeout: 30s
  advance_when_idle: true
  max_future_skew: 5m
  arrival_mapping: root = "arrival"
  max_jump: 2h
aggregates:
  - { name: p99, type: quantile, quantile: 0.99, mapping: root = "value", check: root = "check" }
  - { name: pages, type: top, k: 3, mapping: root = this.page }
output: { drop: {} }
late: { allowed_lateness: 3d, output: { drop: {} } }
rejected: { output: { drop: {} } }
emit: { early_every: 1h, mode: delta, on_expiry: true, empty_for: 2d, archive: lines, drain_timeout: 5s }
dedupe: { id_mapping: root = "id", keep_for: 35d, offset_mapping: root = "offset", partition_mapping: root = "partition" }
state: { directory: state }
status: { address: "127.0.0.1:0" }
limits: { max_open_windows: 11, max_sources: 12, max_values: 13, max_event_bytes: 14, max_state_bytes: 1.5KiB }
`)
	for value, mapping := range map[string]*Mapping{
		"timestamp": c.Read.Timestamp, "key": c.Read.Key, "source": c.Read.Source, "arrival": c.Read.Arrival,
		"id": c.Read.ID, "offset": c.Read.Offset, "partition": c.Read.Partition,
		"value": c.Read.Aggregates[0].Value, "check": c.Read.Aggregates[0].Check,
	} {
		got, err := mapping.Executor.Query(nil)
		require.NoError(t, err)
		assert.Equal(t, value, got)
	}
	assert.Equal(t, "aggregates.p99.mapping", c.Read.Aggregates[0].Value.Field)
	assert.Equal(t, "aggregates.p99.check", c.Read.Aggregates[0].Check.Field)
	assert.Equal(t, "%d/%b/%Y:%H:%M:%S %z", c.Read.TimestampFormat)
	assert.Equal(t, "Asia/Tokyo", c.Read.TimestampZone.String())
	assert.Equal(t, "Europe/Berlin", c.Engine.Windows.Zone.String())
	assert.True(t, c.Read.UnarchiveLines)
	assert.Equal(t, 14, c.Read.MaxEventBytes)

	assert.Equal(t, &Config{
		Read: c.Read,
		Engine: engine.Config{
			Windows: windowing.Config{
				Kind: windowing.Sliding, Size: windowing.Period{Weeks: 2}, Slide: windowing.Period{Duration: day},
				Offset: -6 * time.Hour, Zone: c.Engine.Windows.Zone, AllowedLateness: 3 * day,
				Aggregates: []windowing.Aggregate{{Type: "quantile", Quantile: 0.99}, {Type: "top", K: 3}},
				EarlyEvery: time.Hour, Delta: true, OnExpiry: true, EmptyFor: 2 * day, MaxCells: 11, MaxValues: 13,
			},
			Watermark: watermark.Config{
				Delay: 36 * time.Hour, AdaptiveQuantile: 0.999, ExpectedSources: 1, IdleTimeout: 30 * time.Second,
				AdvanceWhenIdle: true, GuardFuture: true, MaxFutureSkew: 5 * time.Minute, MaxJump: 2 * time.Hour,
			},
			Names: []string{"p99", "pages"}, PerSource: true, ForgetAfter: 7 * day, KeepIDsFor: 35 * day, MaxSources: 12, MaxStateBytes: 1536,
		},
		HasOutput: true, HasLateOutput: true, HasRejectedOutput: true, ArchiveLines: true,
		DrainTimeout: 5 * time.Second, StateDirectory: "state", StatusAddress: "127.0.0.1:0",
	}, c)
}

func TestSettingsThatDependOnOthers(t *testing.T) {
	const kafka = `watermark: {max_out_of_orderness: 1s, partitions_from: in, scope: source}, state: {kafka: {topic: s}}`
	declaredOnly := func(c *Config) any { return c.Engine.Watermark.DeclaredOnly }
	stampZone := func(c *Config) any { return c.Read.TimestampZone }
	flushes := func(c *Config) any { return c.FlushOnShutdown }
	skew := func(c *Config) any { return []any{c.Engine.Watermark.GuardFuture, c.Engine.Watermark.MaxFutureSkew} }
	quantile := func(c *Config) any { return c.Engine.Watermark.AdaptiveQuantile }
	for _, test := range []struct {
		changes string
		get     func(*Config) any
		want    any
	}{
		{`watermark: {mapping: root = this.w}`, declaredOnly, true},
		{`watermark: {mapping: root = this.w, max_out_of_orderness: 0}`, declaredOnly, false},
		{`window: {size: 1d, timezone: Europe/Berlin}`, stampZone, (*time.Location)(nil)},
		{`window: {size: 1d, timezone: Europe/Berlin}, timestamp_timezone: UTC`, stampZone, time.UTC},
		{`window: {size: 1d, timezone: Etc/UTC}`, stampZone, time.UTC},
		{`state: {directory: d}`, flushes, false},
		{`state: {directory: d}, emit: {on_shutdown: keep}`, flushes, false},
		{kafka + `, emit: {on_shutdown: flush}`, flushes, true},
		{kafka, func(c *Config) any { return []any{c.PartitionsFrom, c.StateTopic, c.Read.Source} }, []any{"in", "s", (*Mapping)(nil)}},
		{`watermark: {max_out_of_orderness: 0, max_future_skew: off}`, skew, []any{false, time.Duration(0)}},
		{`watermark: {max_out_of_orderness: 0, max_future_skew: 0}`, skew, []any{true, time.Duration(0)}},
		{`watermark: {max_out_of_orderness: 1m, adaptive_percentile: 99}`, quantile, 0.99},
		{`watermark: {max_out_of_orderness: 1m, adaptive_percentile: 0.99}`, quantile, 0.99},
		{`watermark: {max_out_of_orderness: 1m, adaptive_percentile: 100}`, quantile, 1.0},
		{`window: {type: cumulative, size: 1mo, step: 1d}`, func(c *Config) any { return c.Engine.Windows.Step.Duration }, day},
		{`window: {type: Session, gap: 1d, split_every: 1mo}`, func(c *Config) any { return c.Engine.Windows.SplitEvery.Months }, 1},
		{
			`time: processing, timestamp_mapping: null, watermark: {arrival_mapping: root = this.at}`,
			func(c *Config) any { return []any{c.Engine.ProcessingTime, c.Engine.Watermark} },
			[]any{true, watermark.Config{}},
		},
	} {
		t.Run(test.changes, func(t *testing.T) {
			assert.Equal(t, test.want, test.get(accepted(t, Buffer, changed(t, test.changes))))
		})
	}
}

func TestUnusualConfigsThatMeanSomething(t *testing.T) {
	for _, changes := range []string{
		`window: {type: session, gap: 30m, timezone: Europe/Berlin}`,
		`watermark: {max_out_of_orderness: 0, idle_timeout: 1s, advance_when_idle: true}`,
		`watermark: {max_out_of_orderness: 0, idle_timeout: 1s}`,
		`watermark: {max_out_of_orderness: 0, max_future_skew: off, arrival_mapping: root = this.a}`,
		`late: {output: {drop: {}}}, rejected: {output: {drop: {}}}, emit: {drain_timeout: 1s}`,
		`aggregates: [{name: lowest, type: quantile, quantile: 0, mapping: root = this.v}]`,
		`aggregates: [{name: with_coupon, type: count, mapping: root = this.coupon}]`,
		`limits: {max_open_windows: 1e6, max_values: "500"}`,
		`limits: {max_state_bytes: 1e9}`,
		`limits: {max_state_bytes: 500000}`,
	} {
		t.Run(changes, func(t *testing.T) { accepted(t, Processor, changed(t, changes)) })
	}
}

func TestJSONWithMilliseconds(t *testing.T) {
	c := accepted(t, Processor, `{"timestamp_mapping": "root = this.ts", "timestamp_format": "unix_ms",
		"window": {"type": "tumbling", "size": "10000ms", "offset": "-3000ms"}, "late": {"allowed_lateness": "0ms"},
		"watermark": {"max_out_of_orderness": "0ms", "source_mapping": "root = this.src", "expected_sources": 3}}`)
	assert.Equal(t, -3*time.Second, c.Engine.Windows.Offset)
	assert.Equal(t, 3, c.Engine.Watermark.ExpectedSources)
}

func TestNullOutputIsUnset(t *testing.T) {
	assert.False(t, accepted(t, Processor, minimal+"output: null").HasOutput)
}

func TestParseBuildsNoOutput(t *testing.T) {
	env := service.NewEnvironment()
	require.NoError(t, env.RegisterOutput("probe", service.NewConfigSpec(),
		func(*service.ParsedConfig, *service.Resources) (service.Output, int, error) {
			t.Error("the output was constructed")
			return nil, 0, assert.AnError
		}))
	parsed, err := EventWindow.Spec(Buffer).ParseYAML(minimal+"output: { probe: {} }", env)
	require.NoError(t, err)
	c, err := Parse(parsed, Buffer)
	require.NoError(t, err)
	assert.True(t, c.HasOutput)
}

package format_test

import (
	"maps"
	"strings"
	"testing"

	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"gopkg.in/yaml.v3"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/store/format"
	"example.com/tidemark/internal/store/wire"
)

const usual = `
timestamp_mapping: root = this.t
key_mapping: root = this.k
window: {size: 1h}
watermark: {max_out_of_orderness: 1s}
aggregates: [{name: v, type: sum, mapping: root = this.v}]`

// headerOf describes the usual config with some top-level fields replaced, or removed by null.
func headerOf(t testing.TB, changes string) *format.Header {
	t.Helper()
	var fields, replacements map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(usual), &fields))
	require.NoError(t, yaml.Unmarshal([]byte("{"+changes+"}"), &replacements))
	maps.Copy(fields, replacements)
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil })
	text, err := yaml.Marshal(fields)
	require.NoError(t, err)
	parsed, err := config.EventWindow.Spec(config.Buffer).ParseYAML(string(text), nil)
	require.NoError(t, err)
	cfg, err := config.Parse(parsed, config.Buffer)
	require.NoError(t, err)
	return format.NewHeader(cfg)
}

const (
	bySource = `watermark: {max_out_of_orderness: 1s, source_mapping: root = this.s`
	offsets  = `dedupe: {offset_mapping: root = @o, partition_mapping: root = @p}`
)

var misreadings = []struct{ before, after, told string }{
	{"", "time: processing, timestamp_mapping: null, watermark: null", "time was `event` and is now `processing`"},
	{"", "key_mapping: root = this.j", "key_mapping was `root = this.k` and is now `root = this.j`"},
	{`key_mapping: 'root = this.k + " "'`, `key_mapping: 'root = this.k + "  "'`, "is now `root = this.k + \"  \"`"},
	{`key_mapping: 'root = "\" "'`, `key_mapping: 'root = "\"  "'`, "key_mapping was"},
	{`key_mapping: 'root = """a" b"""'`, `key_mapping: 'root = """a"  b"""'`, "key_mapping was"},
	{`key_mapping: "# note\nroot = 1\nroot = 2"`, `key_mapping: "# note root = 1\nroot = 2"`, "key_mapping was"},
	{bySource + `.split(" ")}`, bySource + `.split("  ")}`, "watermark.source_mapping was"},
	{"", "key_mapping: null", "key_mapping was `root = this.k` and is now `unset`"},
	{"", "window: {size: 30s}", "and is now `30s`"},
	{"window: {size: 1w}", "window: {size: 7d}", "window.size was `1w`"},
	{"window: {size: 1mo}", "window: {size: 3mo}", "window.size was `1mo` and is now `3mo`"},
	{"", "window: {type: session, gap: 1h}", "window.type was `tumbling` and is now `session`"},
	{"window: {type: sliding, size: 1h, slide: 1m}", "window: {type: sliding, size: 1h, slide: 2m}", "window.slide was `1m"},
	{"window: {type: cumulative, size: 1h, step: 1m}", "window: {type: cumulative, size: 1h, step: 2m}", "window.step was `1m"},
	{"window: {type: session, gap: 1m}", "window: {type: session, gap: 60001ms}", "window.gap was `1m"},
	{"window: {type: session, gap: 1m}", "window: {type: session, gap: 1m, split_every: 1d}", "window.split_every was `unset`"},
	{"window: {size: 1h, offset: 1m}", "window: {size: 1h, offset: -1m}", "window.offset was `1m"},
	{"", "window: {size: 1h, timezone: Asia/Kolkata}", "window.timezone was `UTC`"},
	{"", bySource + "}", "watermark.source_mapping was `unset`"},
	{bySource + "}", bySource + ", scope: source}", "watermark.scope was `global`"},
	{"", "watermark: {max_out_of_orderness: 1s, partitions_from: orders}", "watermark.partitions_from was `unset`"},
	{"", "aggregates: [{name: v, type: max, mapping: root = this.v}]", "aggregates was `v: sum` and is now `v: max`"},
	{"", "emit: {mode: delta}", "emit.mode was `total`"},
	{offsets, strings.Replace(offsets, "@o", "@x", 1), "dedupe.offset_mapping was `root = @o`"},
	{offsets, strings.Replace(offsets, "@p", "@x", 1), "dedupe.partition_mapping was `root = @p`"},
}

func TestConfigThatWouldMisreadIsRefusedByName(t *testing.T) {
	for _, change := range misreadings {
		before, after := headerOf(t, change.before), headerOf(t, change.after)
		err := after.Accept(before.Encode())
		require.ErrorContains(t, err, change.told)
		wayOut := "replay the input from the start of the oldest open window"
		if strings.HasPrefix(change.told, "aggregates") {
			wayOut = "give the max a new name"
		}
		require.ErrorContains(t, err, wayOut)
		require.Error(t, before.Accept(after.Encode()), change.told)
		require.NoError(t, after.Accept(after.Encode()), change.told)
	}
}

func TestHarmlessChangesAreAccepted(t *testing.T) {
	for _, change := range []struct{ before, after string }{
		{"", "window: {size: 60m}"},
		{"", `key_mapping: "\n  root =  this.k\n"`},
		{"", "timestamp_mapping: root = this.renamed, timestamp_format: unix"},
		{"", "watermark: {max_out_of_orderness: 1h, adaptive_percentile: 99, idle_timeout: 1m, max_jump: 1d}"},
		{"", "late: {allowed_lateness: 1d, output: {drop: {}}}, limits: {max_values: 5}"},
		{"", "emit: {early_every: 1m, empty_for: 1h, archive: lines}"},
		{"", "aggregates: [{name: w, type: max, mapping: root = this.v}]"},
		{"", "aggregates: [{name: n, type: count}, {name: v, type: sum, mapping: root = this.v}]"},
		{"", "aggregates: [{name: v, type: sum, mapping: root = this.renamed, check: this.paid}]"},
		{"aggregates: [{name: v, type: top, k: 1, mapping: root = this.v}]", "aggregates: [{name: v, type: top, k: 9, mapping: root = this.v}]"},
		{"", "dedupe: {id_mapping: root = this.id}"},
		{`key_mapping: "# 5\" disk\nroot = \"a  b\""`, `key_mapping: "# 5\" disk \n\n  root  =  \"a  b\""`},
		{"dedupe: {id_mapping: root = this.id}", "dedupe: {id_mapping: root = this.order_no}"},
		{"", offsets},
		{offsets, ""},
	} {
		assert.NoError(t, headerOf(t, change.after).Accept(headerOf(t, change.before).Encode()), change)
	}
}

func TestFormat1AdoptsTheSpacesOfToday(t *testing.T) {
	const stored = `{"format":1,"window":{"type":"tumbling","size":{"duration":3600000000000},"timezone":"UTC"},` +
		`"key_mapping":"root = this.k + \" \"","aggregates":[{"name":"v","type":"sum"}]}`
	today := headerOf(t, `key_mapping: 'root = this.k + "  "'`)
	require.NoError(t, today.Accept([]byte(stored)))
	require.Error(t, headerOf(t, `key_mapping: 'root = this.k + " "'`).Accept(today.Encode()))
	require.Error(t, headerOf(t, `key_mapping: 'root = this.k + "-"'`).Accept([]byte(stored)))
}

func TestUnknownHeadersAreRefused(t *testing.T) {
	_, err := format.DecodeHeader([]byte(`{"format":3,"window":"of another shape"}`))
	require.ErrorContains(t, err, "newer format 3")
	require.NotErrorIs(t, err, wire.ErrDamaged)
	for _, value := range []string{"", "null", "{}", `{"format":0}`, `{"format":1,"window":3}`, `{"format":1`} {
		_, err := format.DecodeHeader([]byte(value))
		require.ErrorIs(t, err, wire.ErrDamaged, value)
	}
}

func TestEveryHeaderIsEnoughToBuildAnEngine(t *testing.T) {
	configs := []string{"aggregates: [{name: a, type: top, k: 3, mapping: root = 1}, {name: b, type: quantile, quantile: 0.5, mapping: root = 1}]"}
	for _, change := range misreadings {
		configs = append(configs, change.after)
	}
	for _, fields := range configs {
		decoded, err := format.DecodeHeader(headerOf(t, fields).Encode())
		require.NoError(t, err)
		require.Equal(t, headerOf(t, fields), decoded)
		cfg, err := decoded.EngineConfig()
		require.NoError(t, err)
		_, err = engine.New(cfg, true, nil)
		require.NoError(t, err, fields)
	}
}

func FuzzDecodeHeader(f *testing.F) {
	for _, change := range misreadings {
		f.Add(headerOf(f, change.after).Encode())
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		header, err := format.DecodeHeader(value)
		if err != nil {
			return
		}
		require.NoError(t, header.Accept(header.Encode()))
		if cfg, err := header.EngineConfig(); err == nil {
			_, _ = engine.New(cfg, true, nil) // It may refuse, but not panic.
		}
	})
}

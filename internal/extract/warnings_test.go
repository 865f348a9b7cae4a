package extract

import (
	"log/slog"
	"slices"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/config"
)

func TestWarnings(t *testing.T) {
	batch := func(messages ...*service.Message) []*service.Message { return messages }
	partitions := batch(text("{}", "kafka_partition", 0), text("{}", "kafka_partition", "1"))
	revised := batch(text(`{"window_id":"w","revision":1}`))
	sum := settings{aggregates: []agg{{kind: "sum", value: "this.amuont"}}}
	for name, c := range map[string]struct {
		settings settings
		change   func(*config.Config)
		batch    []*service.Message
		want     string
	}{
		"seconds as milliseconds": {settings: settings{timestamp: "this", format: "unix_ms"}, batch: batch(text("1700000000")), want: "falls in 1970; it looks like seconds: set timestamp_format: unix."},
		"the right unit":          {settings: settings{timestamp: "this", format: "unix"}, batch: batch(text("1700000000"))},
		"a misspelt value":        {settings: sum, batch: batch(text(`{"amount":1}`)), want: "aggregates.sum.mapping: "},
		"a misspelt key":          {settings: settings{key: "this.regoin"}, batch: batch(text(`{}`)), want: "key_mapping: "},
		"a misspelt watermark":    {settings: settings{watermark: "this.mrak"}, batch: batch(text(`{}`)), want: "watermark.mapping: "},
		"a sparse value":          {settings: sum, batch: batch(text(`{}`), text(`{"amuont":""}`))},
		"a value never checked":   {settings: settings{aggregates: []agg{{kind: "sum", value: "this.v", check: "false"}}}, batch: batch(text(`{}`))},
		"several partitions":      {batch: partitions, want: "watermark.partitions_from"},
		"one partition":           {batch: partitions[:1]},
		"partitions as sources":   {settings: settings{source: "@kafka_partition"}, batch: partitions},
		"partitions from input":   {change: func(c *config.Config) { c.PartitionsFrom = "in" }, batch: partitions},
		"offsets without state":   {batch: batch(text("{}", "kafka_offset", 0)), want: "state.directory"},
		"offsets with state":      {change: func(c *config.Config) { c.StateDirectory = "d" }, batch: batch(text("{}", "kafka_offset", 0))},
		"a revised total":         {settings: settings{key: "this"}, batch: revised, want: "emit.mode: delta"},
		"revised, by metadata":    {batch: batch(tree(map[string]any{"revision": 2}, "event_window_kind", "result")), want: "revision 2"},
		"revised, with no path":   {batch: batch(text(`{"revision":2}`, "event_window_kind", "result")), want: "revision 2"},
		"a first result":          {settings: settings{key: "this"}, batch: batch(text(`{"window_id":"w","revision":0}`))},
		"some other revision":     {settings: settings{key: "this"}, batch: batch(text(`{"revision":3}`))},
		"a delta":                 {settings: settings{key: "this"}, batch: batch(text(`{"window_id":"w","revision":1}`, "event_window_mode", "delta"))},
		"revised, with dedupe":    {settings: settings{id: "this.window_id"}, batch: revised},
	} {
		t.Run(name, func(t *testing.T) {
			cfg := c.settings.config(t)
			if c.change != nil {
				c.change(cfg)
			}
			var log logBuffer
			x := New(cfg, log.logger(slog.LevelWarn))
			for range 2 {
				collect(x, c.batch...)
				x.Finish()
			}
			if c.want == "" {
				assert.Empty(t, log.String())
				return
			}
			require.Len(t, log.lines(), 1)
			assert.Contains(t, log.String(), c.want)
		})
	}
}

func TestAMissingFieldIsReportedBeforeTheEnd(t *testing.T) {
	var log logBuffer
	x := New(settings{key: "this.regoin"}.config(t), log.logger(slog.LevelWarn))
	message := text(`{"region":"eu"}`)
	collect(x, slices.Repeat([]*service.Message{message}, missesBeforeWarning-1)...)
	assert.Empty(t, log.String())
	collect(x, message)
	assert.Contains(t, log.String(), `the event's fields are \"region\"`)
	x.Finish()
	assert.Len(t, log.lines(), 1)
}

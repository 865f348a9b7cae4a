package repartition_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/partitions/repartition"
	"example.com/tidemark/windowing"
)

func counting(t *testing.T) *config.Config {
	parsed, err := config.EventWindow.Spec(config.Buffer).ParseYAML(`
timestamp_mapping: root = this.at
key_mapping: root = this.key
window: { size: 10s }
watermark: { max_out_of_orderness: 0s, partitions_from: orders }
state: { kafka: { topic: state, repartition_topic: keys } }`, nil)
	require.NoError(t, err)
	cfg, err := config.Parse(parsed, config.Buffer)
	require.NoError(t, err)
	return cfg
}

func newWriter(cfg *config.Config, layout partitions.Layout) *repartition.Writer {
	w := repartition.NewWriter(layout)
	w.Configure(cfg, 0, []byte(`"orders/2"`))
	return w
}

func event(key string, at int64) *engine.Event {
	return &engine.Event{Event: windowing.Event{Time: at, Key: []byte(`"` + key + `"`), Values: []windowing.Value{windowing.Present()}}}
}

// A later release must read these records, and must send each key where this one did.
func TestRecordsAndTheirPartitionsArePinned(t *testing.T) {
	w := newWriter(counting(t), partitions.Layout{Partitions: 12, MaxRecordBytes: 1000})
	for i, key := range []string{"a", "b", "a"} {
		w.SetOffset(int64(7 + i))
		require.NoError(t, w.Send(event(key, int64(20-i))))
	}
	w.Seal(5)
	// Each event starts with the steps of its time and offset.
	const header, a = "e\x14\"orders/2\"\x02\x16count:count", "\x00\x06\"a\"\x00\x06\x02\x00\x00"
	assert.Equal(t, repartition.Sealed{Events: 3, Watermark: 5, Records: []partitions.Record{
		{Partition: 9, Value: []byte(header + "\x28\x0e" + a + "\x03\x04" + a)},
		{Partition: 10, Value: []byte(header + "\x26\x10" + strings.Replace(a, "a", "b", 1))},
	}}, w.TakeSealed())
	assert.Equal(t, "s\x00\x14\"orders/2\"\x0a\x02", string(repartition.EncodeStatements([]engine.Statement{{Source: []byte(`"orders/2"`), Watermark: 5, Idle: true}}, false)))
}

func TestRecordsKeepToTheTopicsLimit(t *testing.T) {
	const limit, events = 200, 100
	cfg := counting(t)
	w := newWriter(cfg, partitions.Layout{Partitions: 1, MaxRecordBytes: limit})
	var want, got []int64
	for at := range int64(events) {
		want = append(want, at*at)
		require.NoError(t, w.Send(event("a", at*at)))
	}
	require.ErrorContains(t, w.Send(event(strings.Repeat("a", limit), 0)), "raise its max.message.bytes")
	w.Seal(0)

	receiver, err := engine.New(cfg.Engine.AsReceiver("0"), false, func(*engine.Result) {})
	require.NoError(t, err)
	reader := repartition.NewReader(cfg, []string{"orders"})
	for _, record := range w.TakeSealed().Records {
		assert.LessOrEqual(t, len(record.Value), limit)
		require.ErrorContains(t, reader.Decode(record.Value[:len(record.Value)-1]), "it is damaged")
		require.NoError(t, reader.Decode(record.Value))
		assert.Zero(t, reader.Feed(receiver, 0, func(e *engine.Event) { got = append(got, e.Time) }))
	}
	assert.Equal(t, want, got)
	require.ErrorContains(t, reader.Decode([]byte("z")), "a later release")
}

func TestFeedStopsAtALongFiringAndGoesOnFromThere(t *testing.T) {
	cfg := counting(t)
	w := newWriter(cfg, partitions.Layout{Partitions: 1, MaxRecordBytes: 1000})
	for _, key := range []string{"a", "b", "c"} {
		require.NoError(t, w.Send(event(key, 1)))
	}
	w.Seal(0)
	reader := repartition.NewReader(cfg, []string{"orders"})
	require.NoError(t, reader.Decode(w.TakeSealed().Records[0].Value))

	results, isCut := 0, true
	receiver, err := engine.New(cfg.Engine.AsReceiver("0"), true, func(*engine.Result) { results++ })
	require.NoError(t, err)
	receiver.CutIntoPieces(func() bool { return isCut && results > 0 })
	var keys []string
	apply := func(e *engine.Event) {
		receiver.Apply(e)
		keys = append(keys, string(e.Key))
		if len(keys) == 2 {
			receiver.Flush()
		}
	}
	require.Equal(t, 2, reader.Feed(receiver, 0, apply))
	isCut = false
	receiver.Resume()
	require.Zero(t, reader.Feed(receiver, 2, apply))
	assert.Equal(t, []string{`"a"`, `"b"`, `"c"`}, keys)
}

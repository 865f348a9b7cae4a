package extract

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/redpanda-data/benthos/v4/public/bloblang"
	_ "github.com/redpanda-data/benthos/v4/public/components/pure"
	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract/blobl"
	"example.com/tidemark/windowing"
)

// settings is a config in short. An empty mapping is not set.
type settings struct {
	timestamp, format, filter, key, source, watermark, arrival, id, offset, partition string

	aggregates []agg
	lines      bool
	maxBytes   int
}

type agg struct{ kind, value, check string }

func (s settings) config(t testing.TB) *config.Config {
	t.Helper()
	compile := func(field, text string) *config.Mapping {
		if text == "" {
			return nil
		}
		executor, err := bloblang.Parse(text)
		require.NoError(t, err, text)
		return &config.Mapping{Field: field, Text: text, Executor: executor}
	}
	cfg := &config.Config{Read: config.Read{
		Timestamp: compile("timestamp_mapping", s.timestamp), TimestampFormat: cmp.Or(s.format, "auto"), TimestampZone: time.UTC,
		Filter: compile("filter", s.filter), Key: compile("key_mapping", s.key), Source: compile("watermark.source_mapping", s.source),
		Watermark: compile("watermark.mapping", s.watermark), Arrival: compile("watermark.arrival_mapping", s.arrival),
		ID: compile("dedupe.id_mapping", s.id), Offset: compile("dedupe.offset_mapping", s.offset),
		Partition: compile("dedupe.partition_mapping", s.partition), UnarchiveLines: s.lines, MaxEventBytes: cmp.Or(s.maxBytes, 1<<20),
	}}
	for _, a := range s.aggregates {
		cfg.Engine.Windows.Aggregates = append(cfg.Engine.Windows.Aggregates, windowing.Aggregate{Type: a.kind})
		cfg.Read.Aggregates = append(cfg.Read.Aggregates, config.Aggregate{
			Value: compile("aggregates."+a.kind+".mapping", a.value), Check: compile("aggregates."+a.kind+".check", a.check),
		})
	}
	return cfg
}

// onlyBloblang leaves every mapping, and the parsing of JSON, to Benthos.
func onlyBloblang(cfg *config.Config) *Extractor {
	x := newExtractor(cfg, nil, func(text string) lookup { return lookup{simple: blobl.Parse(text)} })
	x.plan.wantsText, x.plan.packing = true, nil
	for _, m := range x.plan.mappings {
		m.reads.Whole = true
	}
	return x
}

// bothWays reads messages with and without the fast path, and requires one answer.
func (s settings) bothWays(t testing.TB, batch ...*service.Message) []event {
	t.Helper()
	cfg := s.config(t)
	fast := collect(New(cfg, nil), batch...)
	require.Equal(t, collect(onlyBloblang(cfg), batch...), fast)
	return fast
}

func (s settings) one(t testing.TB, message *service.Message) event {
	t.Helper()
	events := s.bothWays(t, message)
	require.Len(t, events, 1)
	return events[0]
}

// event is an engine.Event that owns its memory. A field that is not set is empty.
type event struct {
	time, arrival, declared   string
	key, source, id, position string
	shares, filtered          bool
	values                    []string
	err, text                 string
	line                      int64
}

func collect(x *Extractor, batch ...*service.Message) (all []event) {
	x.Each(batch, func(_ *service.Message, events []engine.Event) {
		for i := range events {
			all = append(all, copyOf(&events[i]))
		}
	})
	return all
}

func copyOf(e *engine.Event) event {
	at := func(nanos int64, set bool) string {
		if !set {
			return ""
		}
		return time.Unix(0, nanos).UTC().Format(time.RFC3339Nano)
	}
	out := event{
		time: at(e.Time, e.Time != 0), arrival: at(e.Arrival, e.HasArrival), declared: at(e.Declared, e.HasDeclared),
		key: string(e.Key), source: string(e.Source), id: string(e.ID), shares: e.SharesOffset, filtered: e.Filtered, text: string(e.Text), line: e.Line,
	}
	if e.HasOffset {
		out.position = fmt.Sprintf("%s:%d", e.Partition, e.Offset)
	}
	if e.Err != nil {
		out.err = e.Err.Error()
	}
	for _, v := range e.Values {
		out.values = append(out.values, show(v))
	}
	return out
}

// show prints a value's private fields, which is enough to compare two.
func show(v windowing.Value) string { return dump(reflect.ValueOf(v)) }

func dump(v reflect.Value) (out string) {
	switch {
	case v.Kind() == reflect.Pointer && !v.IsNil():
		return dump(v.Elem())
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		return string(v.Bytes())
	case v.Kind() != reflect.Struct:
		return fmt.Sprint(v)
	}
	for i := range v.NumField() {
		out += dump(v.Field(i)) + " "
	}
	return out
}

var (
	skipped = show(windowing.Value{})
	present = show(windowing.Present())
)

func number(t testing.TB, text string) string {
	decimal, err := windowing.ParseDecimal([]byte(text))
	require.NoError(t, err)
	return show(windowing.Number(decimal))
}

func asJSON(text string) string { return show(windowing.JSON([]byte(text))) }

// text makes a message from its content, and names and values of metadata.
func text(content string, metadata ...any) *service.Message {
	message := service.NewMessage([]byte(content))
	for i := 0; i < len(metadata); i += 2 {
		message.MetaSetMut(metadata[i].(string), metadata[i+1])
	}
	return message
}

func tree(content any, metadata ...any) *service.Message {
	message := text("", metadata...)
	message.SetStructured(content)
	return message
}

type logBuffer struct{ bytes.Buffer }

func (b *logBuffer) logger(level slog.Level) *service.Logger {
	return service.NewLoggerFromSlog(slog.New(slog.NewTextHandler(b, &slog.HandlerOptions{Level: level})))
}

func (b *logBuffer) lines() []string {
	return strings.FieldsFunc(b.String(), func(char rune) bool { return char == '\n' })
}

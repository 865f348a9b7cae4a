package extract

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
)

func TestLinesOfAnUntidyFile(t *testing.T) {
	const file = "\ufeff{\"k\":1}\r\n\r\n \t\n  {\"k\":2} \noops\n{\"k\":3}"
	s := settings{key: "this.k", id: "@line_number", source: `meta("line_number")`, lines: true}
	events := s.bothWays(t, text(file), text("\n"), text(`{"k":4}`+"\n", MetaLineNumber, int64(70)))
	require.Len(t, events, 5)
	assert.Equal(t, []event{
		{key: "1", id: "1", source: `"1"`, line: 1, text: "\ufeff{\"k\":1}"},
		{key: "2", id: "4", source: `"4"`, line: 4, text: `  {"k":2} `},
		{line: 5, text: "oops", err: `key_mapping: the event "oops" is not JSON (unexpected "o" at byte 1)`},
		{key: "3", id: "6", source: `"6"`, line: 6, text: `{"k":3}`},
		{key: "4", id: "70", source: `"70"`, line: 70, text: `{"k":4}`},
	}, events)

	assert.Equal(t, []event{{key: "1"}},
		settings{key: "this.k"}.bothWays(t, text(""), service.NewMessage(nil), text(" \r"), text("\ufeff"), text("\ufeff{\"k\":1}\r")))
}

func TestContentNeedNotBeJSON(t *testing.T) {
	s := settings{timestamp: `content().string().split(" ").0`, key: "@host", lines: true}
	events := s.bothWays(t, text("\ufeff"+noon+" GET /\r\n"+noon, "host", "a"))
	require.Len(t, events, 2)
	for _, e := range events {
		assert.Equal(t, event{time: noon, key: `"a"`, text: e.text, line: e.line}, e)
	}
}

func TestLongLinesAreRejectedAlone(t *testing.T) {
	s := settings{key: "this.k", lines: true, maxBytes: 8}
	events := s.bothWays(t, text("{\"k\":12}\r\n{\"k\":123}\n{\"k\":1}\n"), text(`{"k":1}`, MetaCutLine, "5000000000"))
	require.Len(t, events, 4)
	assert.Equal(t, "12", events[0].key)
	assert.Contains(t, events[1].err, "has 9 bytes, over limits.max_event_bytes (8)")
	assert.Equal(t, "1", events[2].key)
	assert.Contains(t, events[3].err, "has 5000000000 bytes")
}

func TestAChunkIsNeverOneEvent(t *testing.T) {
	for _, s := range []settings{{}, {key: "this.k"}, {key: "content()"}, {key: "this.k", maxBytes: 2}} {
		assert.Contains(t, s.one(t, text("a\nb\n", MetaLineNumber, 1)).err, "set unarchive: lines")
	}
	assert.Equal(t, "1", settings{key: "this.k"}.one(t, text("{\n\"k\": 1\n}\n", MetaLineNumber, 1)).key)
}

func TestOnlyAMessagesOffsetIsShared(t *testing.T) {
	// The blank lines fill whole tasks, so the first event is not in the first task.
	content := strings.Repeat("\n", 3*taskEvents) + strings.Repeat(`{"o":5}`+"\n", 3*taskEvents)
	for offset, shared := range map[string]bool{
		"@offset": true, "@offset.number() + 1": true, "this.o": false, "this.o + 0": false, "this.o | @offset": false,
		"@line_number": false, "@offset * 10000 + @line_number": false, "content().length()": false,
	} {
		s := settings{offset: offset, partition: "0", lines: true}
		events := s.bothWays(t, text(content, "offset", 8, MetaLineNumber, 1), text(content, "offset", 9))
		require.Len(t, events, 6*taskEvents)
		for i, e := range events {
			require.NotEmpty(t, e.position, e.err)
			require.Equal(t, shared && i%(3*taskEvents) > 0, e.shares, "%s, event %d", offset, i)
		}
	}
}

func TestCSVRows(t *testing.T) {
	s := settings{timestamp: "this.ts", key: "this.region", aggregates: []agg{{kind: "sum", value: "this.amount"}}}
	row := func(cells map[string]any) *service.Message { return tree(cells, "csv_row", 0) }
	want := event{time: noon, key: `"eu"`, values: []string{number(t, "5")}}
	for _, cells := range []map[string]any{
		{"region": "eu", "ts": noon, "amount": "5"},
		{"\ufeffregion": "eu", "ts": noon, "amount": "5"},
		{"\ufeff\"region\"": "eu", "ts": noon, "amount": "5"},
		{"region ": " eu ", " ts": " " + noon, " amount": " 5"},
	} {
		message := row(cells)
		assert.Equal(t, want, s.one(t, message), cells)
		assert.False(t, message.HasBytes(), "a row is not serialised")
		_, _ = message.AsBytes()
		assert.Equal(t, want, s.one(t, message), "once something else has serialised it")
		assert.Equal(t, want, s.one(t, tree(cells, "header", []any{"as the csv input sets it"})))
	}
	assert.Empty(t, s.bothWays(t, row(map[string]any{"ts": "", "region": " "}), tree([]any{"", ""}, "csv_row", 1)))
	assert.Contains(t, s.one(t, row(map[string]any{"Sales": "ts", "": "x"})).err, `must be its header, and it names ", Sales"`)
	assert.Contains(t, s.one(t, row(map[string]any{"ts;region": noon + ";eu"})).err, `custom_delimiter to ";"`)
	assert.Contains(t, s.one(t, row(map[string]any{"ts\tregion": noon + "\teu"})).err, `custom_delimiter to "\t"`)
	assert.Contains(t, s.one(t, row(map[string]any{"\xff\xfet\x00s\x00": "x", "\x00r\x00": "y"})).err, "UTF-16")
	assert.Equal(t, `"x"`, settings{key: `this."a;b"`}.one(t, row(map[string]any{"a;b": "x"})).key)
	assert.Equal(t, `"x"`, settings{key: `this." a"`}.one(t, row(map[string]any{" a": "x"})).key)
	assert.JSONEq(t, `{"a":"x"}`, settings{key: `this`}.one(t, row(map[string]any{" a": "x"})).key)
	assert.Equal(t, `"x"`, settings{key: `this.0`}.one(t, tree([]any{"\ufeffx "}, "csv_row", 0)).key)
}

func TestOrderSurvivesParallelReading(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	var batch service.MessageBatch
	total := 0
	for _, lines := range []int{1, 20_000, 0, 3, 700, 1, 1, 9000} {
		var content strings.Builder
		for range lines {
			total++
			fmt.Fprintf(&content, `{"n":%d,"pad":"%s"}`+"\n", total, strings.Repeat("x", total%200))
		}
		batch = append(batch, text(content.String(), MetaLineNumber, total-lines+1, "last", int64(total)))
	}
	for range 2 * taskEvents {
		total++
		batch = append(batch, tree(map[string]any{"n": total}, MetaLineNumber, total, "last", int64(total)))
	}

	x := New(settings{key: "this.n", id: "this.n + 0", lines: true}.config(t), nil)
	var callers sync.WaitGroup
	for range 2 {
		callers.Go(func() {
			next, wrong := int64(1), 0
			x.Each(batch, func(message *service.Message, events []engine.Event) {
				last, _ := metaInteger(message, "last")
				for _, e := range events {
					if want := strconv.FormatInt(next, 10); string(e.Key) != want || string(e.ID) != want || e.Line != next || next > last {
						wrong++
					}
					next++
				}
			})
			assert.Zero(t, wrong)
			assert.EqualValues(t, total+1, next)
		})
	}
	callers.Wait()

	counted := New(settings{key: "counter()", lines: true}.config(t), nil)
	for i, e := range collect(counted, batch...) {
		require.Equal(t, strconv.Itoa(i+1), e.key)
	}
}

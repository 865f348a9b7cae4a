package plugin_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMetadata(t *testing.T) {
	inEach(t, everywhere, func(t *testing.T, m mounting) {
		p := start(t, m.with(tenByTime+", key_mapping: root = this.k"))
		const key = `"k":"a\"b"`
		late := bodyOf(at(3, key))
		p.send(text("{", "from", "rejected", "event_window_watermark", "of an earlier window"),
			at(1, key), text(bodyOf(at(12, key)), "from", "closer"), text(late, "from", "late"), signal("flush"))
		p.end()

		main := p.sink("main")
		assert.Equal(t, map[string]string{
			"event_window_kind": "result", "event_window_watermark": stampOf(12), "event_window_complete_until": stampOf(10),
			"event_window_id": stampOf(0) + "/" + stampOf(10) + `/"a\"b"`, "event_window_key": `a"b`,
		}, metadataOf(main.ofKind("result")[0]))
		assert.Equal(t, map[string]string{
			"event_window_kind": "late", "event_window_watermark": stampOf(12),
			"event_window_timestamp": stampOf(3), "event_window_late_by": "9s", "from": "late",
		}, metadataOf(main.ofKind("late")[0]))
		assert.Equal(t, late, bodyOf(main.ofKind("late")[0]))
		require.NoError(t, main.ofKind("late")[0].GetError())
		assert.Equal(t, map[string]string{"event_window_kind": "rejected", "from": "rejected"}, metadataOf(main.ofKind("rejected")[0]))
		assert.Empty(t, main.ofKind(""), "an event or a signal was passed on")
	})
}

func TestDeltasAreMarked(t *testing.T) {
	inEach(t, confirming, func(t *testing.T, m mounting) {
		p := start(t, m.with(tenByTime+", late: {allowed_lateness: 1m}, emit: {mode: delta}"))
		p.send(at(1), at(2), at(12), at(3))
		p.end()
		assert.Equal(t, []string{"[0,10)=2 on_time", "[0,10)=1 correction #1", "[10,20)=1 flush"}, p.results())
		assert.Equal(t, "delta", metadataOf(p.sink("main").ofKind("result")[1])["event_window_mode"])
	})
}

func TestBadEventsAreRejectedAndTheRestCounted(t *testing.T) {
	bad := []struct{ body, cause string }{
		{`not json`, `timestamp_mapping.*JSON`},
		{`{"amount":1}`, `timestamp_mapping.*missing`},
		{`{"t":"yesterday"}`, `timestamp_mapping.*yesterday`},
		{bodyOf(at(500, `"amount":"12,50"`)), `aggregates\.revenue.*12,50.*number`},
	}
	inEach(t, everywhere, func(t *testing.T, m mounting) {
		p := start(t, m.with(tenByTime+`, aggregates: [{name: count, type: count}, {name: revenue, type: sum, mapping: root = this.amount}]`))
		batch := service.MessageBatch{at(1, `"amount":0.10`)}
		for _, event := range bad {
			batch = append(batch, text(event.body), at(2, `"amount":0.10`))
		}
		p.feed.batches <- append(batch, signal("flush"))
		p.end()

		assert.Equal(t, []string{"[0,10)=5 flush"}, p.results())
		assert.Contains(t, bodyOf(p.sink("main").ofKind("result")[0]), `"revenue":0.50,`)
		rejected := p.sink("main").ofKind("rejected")
		require.Len(t, rejected, len(bad))
		for i, event := range bad {
			assert.Equal(t, event.body, bodyOf(rejected[i]))
			assert.Regexp(t, event.cause, rejected[i].GetError())
		}
	})
}

func TestLateAndRejectedEventsGoToTheirOutputs(t *testing.T) {
	inEach(t, everywhere, func(t *testing.T, m mounting) {
		p := start(t, m.with(tenByTime+", late: {output: {sink: late}}, rejected: {output: {sink: rejected}}"))
		p.send(at(12), at(1), text("{"), signal("flush"))
		p.end()
		for name, kind := range map[string]string{"main": "result", "late": "late", "rejected": "rejected"} {
			assert.Len(t, p.sink(name).taken, 1, name)
			assert.Len(t, p.sink(name).ofKind(kind), 1, name)
		}
	})
}

func TestLinesKeepTheirNumbersAcrossChunks(t *testing.T) {
	const lines, lateLine, badLine = 20_000, 15_000, 19_999
	var file strings.Builder
	for line := 1; line <= lines; line++ {
		switch line {
		case 2:
		case lateLine:
			file.WriteString(bodyOf(at(0)))
		case badLine:
			file.WriteString("oops")
		default:
			file.WriteString(bodyOf(at(100)))
		}
		file.WriteString("\n")
	}
	path := filepath.Join(t.TempDir(), "events.jsonl")
	require.NoError(t, os.WriteFile(path, []byte(file.String()), 0o600))

	inEach(t, confirming, func(t *testing.T, m mounting) {
		p := start(t, fmt.Sprintf("input: {file: {paths: [%q], scanner: {line_chunks: {}}}}\n", path)+m.with(tenByTime+", unarchive: lines"))
		require.NoError(t, <-p.ended)
		assert.Equal(t, []string{"[100,110)=19997 flush"}, p.results())
		late, rejected := p.sink("main").ofKind("late"), p.sink("main").ofKind("rejected")
		require.Len(t, late, 1)
		require.Len(t, rejected, 1)
		assert.Equal(t, []string{bodyOf(at(0)), "15000", path}, []string{bodyOf(late[0]), metadataOf(late[0])["line_number"], metadataOf(late[0])["path"]})
		assert.Equal(t, []string{"oops", "19999"}, []string{bodyOf(rejected[0]), metadataOf(rejected[0])["line_number"]})
		assert.Len(t, p.log.with("rejected, and is not counted: line 19999: "), 1)
	})
}

func TestArchivedResultsAreTheSameInFewerMessages(t *testing.T) {
	inEach(t, everywhere, func(t *testing.T, m mounting) {
		plain, archived := start(t, m.with(tenByTime)), start(t, m.with(tenByTime+", emit: {archive: lines}"))
		for _, p := range []*pipeline{plain, archived} {
			var batch service.MessageBatch
			for i := range 2000 {
				batch = append(batch, at(float64(i*10)))
			}
			p.feed.batches <- append(batch, signal("flush"))
			p.end()
		}
		assert.Len(t, plain.results(), 2000)
		assert.Equal(t, plain.results(), archived.results())
		messages := archived.sink("main").ofKind("result")
		require.Len(t, messages, 4, "the last result has a message of its own, since it raises the bound")
		assert.InDelta(t, 163<<10, len(bodyOf(messages[0])), 1000, "256 KB if each result were as long as one can be")
		assert.False(t, strings.HasSuffix(bodyOf(messages[0]), "\n"), "outputs add the last newline")
	})
}

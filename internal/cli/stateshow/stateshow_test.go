package stateshow

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/store"
	"example.com/tidemark/internal/store/format"
	"example.com/tidemark/internal/store/pebblestore"
	"example.com/tidemark/internal/testkit/connecttest"
)

func TestShowsAStateAndLeavesItUntouched(t *testing.T) {
	directory := stateAfter(t, byRegion, orders)
	before := fingerprint(t, directory)

	assert.Equal(t, `Format       2
Watermark    2025-06-27T10:06:00Z
Replay from  2025-06-27T09:05:00Z: earlier windows are closed for good
Undelivered  results: 0, late events: 0, rejected events: 0

Settings
  time                      event
  key_mapping               root = this.region
  window.type               tumbling
  window.size               5m0s
  window.timezone           UTC
  watermark.scope           global
  watermark.source_mapping  root = this.shop
  aggregates                count: count
  emit.mode                 total

Sources: 2
  NEWEST EVENT          WATERMARK             SOURCE
  2025-06-27T10:08:00Z  2025-06-27T10:06:00Z  2
  2025-06-27T10:09:00Z  2025-06-27T10:07:00Z  "a"

Open windows: 3
  START                 END                   EVENTS  STATE    KEY
  2025-06-27T10:00:00Z  2025-06-27T10:05:00Z  2       fired    "eu"
  2025-06-27T10:05:00Z  2025-06-27T10:10:00Z  1       waiting  "\u001b[2J\u009b\t"
  2025-06-27T10:05:00Z  2025-06-27T10:10:00Z  1       waiting  "us"
`, show(t, directory))

	text := show(t, "--json", directory)
	assert.Equal(t, text, show(t, directory, "--json"))
	assert.False(t, strings.ContainsAny(text, "\x1b\u009b"))
	for _, want := range []string{
		`{"format":2,"settings":{"aggregates":"count: count",`,
		`"watermark":"2025-06-27T10:06:00Z","replay_from":"2025-06-27T09:05:00Z","undelivered":{"results":0,"late":0,"rejected":0}`,
		`{"source":2,"newest":"2025-06-27T10:08:00Z","watermark":"2025-06-27T10:06:00Z"}`,
		`{"window_id":"2025-06-27T10:00:00Z/2025-06-27T10:05:00Z/\"eu\"","window_start":"2025-06-27T10:00:00Z","window_end":"2025-06-27T10:05:00Z","key":"eu","events":2,"fired":true}`,
	} {
		assert.Contains(t, text, want)
	}
	assert.Equal(t, before, fingerprint(t, directory))
}

func TestOpenWindowsAreThoseThatAFlushEmits(t *testing.T) {
	aggregates := "\n    aggregates:\n      - { name: events, type: count }"
	for i, kind := range []string{"sum", "min", "max", "avg", "first", "last", "distinct_count", "approx_distinct_count", "collect", "top, k: 2", "quantile, quantile: 0.9"} {
		aggregates += fmt.Sprintf("\n      - { name: a%d, type: %s, mapping: root = this.at.length() }", i, kind)
	}
	const delay = "\n    watermark: { max_out_of_orderness: 6m }"
	for name, settings := range map[string]string{
		"sliding":    "window: { type: sliding, size: 10m, slide: 2m }\n    key_mapping: root = this.region" + delay,
		"cumulative": "window: { type: cumulative, size: 1d, step: 6h, timezone: Asia/Kolkata }" + delay,
		"session":    "window: { type: session, gap: 3m }\n    key_mapping: root = this.shop" + delay,
		"per source": "window: { size: 1mo }\n    watermark: { max_out_of_orderness: 0s, scope: source, source_mapping: root = this.shop }",
	} {
		t.Run(name, func(t *testing.T) {
			settings := "\n    " + settings + aggregates
			directory := stateAfter(t, settings, orders)
			open := showJSON(t, directory, "--values").Windows
			require.NotEmpty(t, open)

			stdout, stderr, err := execute(pipeline(t, directory, settings+"\n    emit: { on_shutdown: flush }"), "")
			require.NoError(t, err, stderr)
			var flushed []windowJSON
			for line := range strings.Lines(stdout) {
				var result windowJSON
				line := []byte(strings.ReplaceAll(line, "\u009b", `\u009b`))
				require.NoError(t, json.Unmarshal(line, &result))
				require.NoError(t, json.Unmarshal(line, &result.Values))
				for _, field := range []string{"window_id", "window_start", "window_end", "key", "source", "timing", "revision"} {
					delete(result.Values, field)
				}
				flushed = append(flushed, result)
			}
			assert.ElementsMatch(t, flushed, open)
		})
	}
}

func TestValuesAreShownOnlyWhenAskedForAndKnown(t *testing.T) {
	directory := stateAfter(t, byRegion+"\n    aggregates: [ { name: shops, type: collect, mapping: root = this.shop } ]", orders)
	assert.Regexp(t, `KEY +shops\n.* 2 +fired +"eu" +\["a",2\]\n`, show(t, directory, "--values"))
	assert.NotContains(t, show(t, directory)+show(t, directory, "--json"), `"a",2`)

	_, stderr, err := tryShow(t, "--values", filepath.Join(connecttest.Root(t), "internal/driver/testdata/format-1/tumbling/state"))
	require.Error(t, err)
	assert.Contains(t, stderr, "format 1 does not record the k or the quantile of p90")
}

func TestTablesAreCappedAndSaySo(t *testing.T) {
	var events strings.Builder
	for i := range 300 {
		fmt.Fprintf(&events, `{"at":"2025-06-27T10:01:00Z","shop":%d,"region":"r%03d"}`+"\n", i, i)
	}
	directory := stateAfter(t, byRegion+"\n    unarchive: lines", events.String())

	capped := show(t, directory)
	assert.Contains(t, capped, "Sources: 300, of which the 50 slowest follow; --all")
	assert.Contains(t, capped, "Open windows: 300, of which the 50 oldest follow; --all")
	assert.Equal(t, 50, strings.Count(capped, "waiting"))
	assert.True(t, strings.HasSuffix(capped, "\"r049\"\n"), capped)
	assert.Equal(t, 300, strings.Count(show(t, directory, "--all"), "waiting"))
	all := showJSON(t, directory)
	assert.Len(t, all.Windows, 300)
	assert.Len(t, all.Sources, 300)
}

func TestCountsUndeliveredMessagesBesideARunningPipeline(t *testing.T) {
	directory := filepath.Join(t.TempDir(), "state")
	running := pipeline(t, directory, byRegion+"\n    output: { reject: down }\n    rejected: { output: { reject: down } }")
	stdin, err := running.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, running.Start())
	t.Cleanup(func() { _ = running.Wait() }) // The end of the test's context kills it.

	sendAndAwait := func(events, want string) {
		_, err := io.WriteString(stdin, events)
		require.NoError(t, err)
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			stdout, stderr, _ := tryShow(t, directory)
			assert.Contains(c, stdout, want, stderr)
		}, 30*time.Second, 20*time.Millisecond)
	}
	sendAndAwait(orders, "results: 1, late events: 0, rejected events: 0")
	sendAndAwait("{}\n{}\n", "results: 1, late events: 0, rejected events: 2")
	assert.Equal(t, undeliveredJSON{Results: 1, Rejected: 2}, showJSON(t, directory).Undelivered)
}

func TestRefusesWithTheCause(t *testing.T) {
	sound := stateAfter(t, byRegion, orders)
	copyWith := func(key, value string) func(*testing.T, string) {
		return func(t *testing.T, directory string) {
			require.NoError(t, os.CopyFS(directory, os.DirFS(sound)))
			opened, err := pebblestore.Open(t.Context(), directory, pebblestore.Options{})
			require.NoError(t, err)
			var batch store.Batch
			batch.Put([]byte(key), []byte(value))
			require.NoError(t, opened.Commit(t.Context(), &batch))
			require.NoError(t, opened.Close())
		}
	}
	for name, c := range map[string]struct {
		prepare func(t *testing.T, directory string)
		want    string
	}{
		"missing": {func(*testing.T, string) {}, "empty or missing"},
		"a file":  {func(t *testing.T, path string) { require.NoError(t, os.WriteFile(path, nil, 0o600)) }, "directory"},
		"foreign": {func(t *testing.T, directory string) {
			require.NoError(t, os.Mkdir(directory, 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(directory, "notes.txt"), nil, 0o600))
		}, "not a state store"},
		"damaged files": {func(t *testing.T, directory string) {
			require.NoError(t, os.CopyFS(directory, os.DirFS(sound)))
			manifests, _ := filepath.Glob(filepath.Join(directory, "MANIFEST-*"))
			for _, path := range manifests {
				require.NoError(t, os.WriteFile(path, []byte("overwritten"), 0o600))
			}
		}, "damaged"},
		"damaged entry":  {copyWith("s\x00wh", "\xff"), "damaged"},
		"damaged outbox": {copyWith(format.OutboxPrefix+"12345678", "\x05junk!"), "damaged"},
		"newer":          {copyWith(format.HeaderKey, `{"format":999}`), "newer format 999"},
	} {
		t.Run(name, func(t *testing.T) {
			parent := t.TempDir()
			directory := filepath.Join(parent, "s")
			c.prepare(t, directory)
			before := fingerprint(t, parent)

			stdout, stderr, err := tryShow(t, directory, "--json")
			require.EqualError(t, err, "exit status 1")
			assert.Empty(t, stdout)
			_, cause, named := strings.Cut(stderr, fmt.Sprintf("%q", directory))
			assert.True(t, named, stderr)
			assert.Contains(t, cause, c.want)
			assert.Equal(t, before, fingerprint(t, parent))
		})
	}
}

func TestRefusesBadArguments(t *testing.T) {
	for args, want := range map[string]string{"": "needs a DIRECTORY", "a b": `"b" is a second`, "a --yaml": `not "--yaml"`} {
		_, stderr, err := tryShow(t, strings.Fields(args)...)
		require.Error(t, err)
		assert.Contains(t, stderr, want)
	}
	assert.Contains(t, show(t, "a", "--help"), "--json")
}

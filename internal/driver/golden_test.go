package driver_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/store/format"
)

var writeGolden = flag.Bool("write-golden", false, "write the stored states of the current format; only for a format that no release has written")

// goldenFields are the configs that -write-golden uses. A store has one kind of window, so there are several.
var goldenFields = map[string]string{
	"tumbling": `window: {size: 1m}, watermark: {` + bySource + `, expected_sources: 2}, late: {allowed_lateness: 30s},
emit: {early_every: 30s, on_expiry: true}, dedupe: {id_mapping: root = this.id, keep_for: 10m}`,
	"sliding": `window: {type: sliding, size: 40s, slide: 25s, offset: 3s}, emit: {empty_for: 80s},
watermark: {max_out_of_orderness: 30s, adaptive_percentile: 90}, ` + byOffset,
	"cumulative": `window: {type: cumulative, size: 2m, step: 40s}, watermark: {max_out_of_orderness: 0s, max_jump: 1m},
late: {allowed_lateness: 40s}, emit: {mode: delta}`,
	"session":  `window: {type: session, gap: 15s, split_every: 5m}, watermark: {` + bySource + `, scope: source}, late: {allowed_lateness: 1m}`,
	"calendar": `window: {size: 1mo, timezone: Europe/Berlin}, watermark: {max_out_of_orderness: 0s}, emit: {early_every: 1m, archive: lines}`,
}

// Each folder has a store, the config that wrote it, the events that came next, and all that they gave.
func TestResumesFromEveryStoredFormat(t *testing.T) {
	if *writeGolden {
		for name, fields := range goldenFields {
			synctest.Test(t, func(t *testing.T) {
				makeGolden(t, fmt.Sprintf("testdata/format-%d/%s", format.Format, name), name, byTime+"key_mapping: root = this.k,\n"+fields+",\n"+everyAggregate)
			})
		}
		for name, query := range queries {
			synctest.Test(t, func(t *testing.T) {
				makeGolden(t, fmt.Sprintf("testdata/format-%d/sql-%s", format.Format, strings.ReplaceAll(name, " ", "-")), name, queryFields(query, byOffset))
			})
		}
	}
	for version := 1; version <= format.Format; version++ {
		folders, err := filepath.Glob(fmt.Sprintf("testdata/format-%d/*", version))
		require.NoError(t, err)
		require.NotEmpty(t, folders)
		for _, folder := range folders {
			t.Run(strings.TrimPrefix(filepath.ToSlash(folder), "testdata/"), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					got := resume(t, folder, &world{})
					if version == 1 {
						got = withoutNewMetadata(got)
					}
					require.Equal(t, withoutAdvice(readLines(t, folder, "expected.txt")), withoutAdvice(got))
				})
			})
		}
	}
}

func resume(t *testing.T, folder string, w *world) []string {
	directory := t.TempDir()
	require.NoError(t, os.CopyFS(directory, os.DirFS(filepath.Join(folder, "state"))))
	r := w.start(t, configOf(t, strings.Join(readLines(t, folder, "fields.txt"), "\n")), openPebble(t, nil, directory))
	r.send(readLines(t, folder, "events.jsonl")...)
	r.flush()
	return strings.Split(strings.Join(slices.Concat(w.taken[:]...), "\n"), "\n")
}

// makeGolden stops a run half way, with its outputs down, and requires that the rest agrees with an unbroken run.
func makeGolden(t *testing.T, folder, name, fields string) {
	cfg, w := configOf(t, fields), &world{}
	delivered, undelivered, after := goldenEvents(name)
	require.NoError(t, os.RemoveAll(folder))
	r := w.start(t, cfg, openPebble(t, nil, filepath.Join(folder, "state")))
	cutoff := service.NewMessage(nil)
	cutoff.MetaSetMut("event_window_signal", "watermark")
	cutoff.MetaSetMut("event_window_watermark", time.Unix(origin-3600, 0))
	begin := func(r rig) {
		_, err := r.Apply(t.Context(), service.MessageBatch{cutoff}, func() {})
		require.NoError(t, err)
		r.send(delivered...)
	}
	begin(r)
	r.stop() // Opening again moves the log into a table, so that the store has both.
	w.setRefusal(refuseAll)
	r = w.start(t, cfg, openPebble(t, nil, filepath.Join(folder, "state")))
	r.send(undelivered...)
	r.stop()
	for kind, count := range r.Report().Undelivered {
		require.Positive(t, count, "%s: no %s is undelivered", name, emit.Kind(kind))
	}

	writeLines(t, folder, "fields.txt", []string{fields})
	writeLines(t, folder, "events.jsonl", after)
	writeLines(t, folder, "expected.txt", resume(t, folder, &world{}))

	reference := &world{}
	r = reference.start(t, cfg, nil)
	begin(r)
	r.send(undelivered...)
	r.send(after...)
	r.flush()
	w.setRefusal(nil)
	resume(t, folder, w)
	require.Equal(t, withoutBounds(reference.distinct()), withoutBounds(w.distinct()), name)
}

func goldenEvents(name string) (delivered, undelivered, after []string) {
	const stopAt, stopSecond = 180, 360
	events := disorderly(rand.New(rand.NewPCG(7, 7)), 240)
	cut := slices.IndexFunc(events, func(event string) bool { return strings.Contains(event, fmt.Sprintf(`"id":%d,`, stopAt)) })
	extra := func(second, id int, key, fields string) string {
		return at(second, fmt.Sprintf(`"id":%d,"o":%[1]d,"k":%q,"s":0`, id, key)+fields)
	}
	undelivered = append(slices.Clone(events[cut-40:cut]),
		extra(-90*86400, 1000, "late", ""), extra(stopSecond, 1001, "rejected", `,"v":"x"`), "not JSON",
		extra(stopSecond-70, 1002, "then silent", `,"v":1`),
		extra(stopSecond, 1003, "wide", `,"v":"123456789012345678901234567890123456789012.5","c":{"a":[null]}`))
	if name == "tumbling" || name == "session" { // Enough for a sketch to take over.
		for id := 2000; id < 3100; id++ {
			undelivered = append(undelivered, extra(stopSecond, id, "many", fmt.Sprint(`,"v":`, id)))
		}
	}
	after = []string{extra(-7200, 1004, "before the cutoff", ""), extra(stopSecond, 2000, "many", ""), extra(stopSecond, 1005, "wide", `,"v":1`)}
	if name == "cumulative" { // Ten far stamps in a row move the watermark, and nine are stored.
		for id := 4000; id < 4009; id++ {
			undelivered = append(undelivered, extra(stopSecond+80, id, "ahead", ""))
		}
		after = slices.Insert(after, 0, extra(stopSecond+80, 4009, "ahead", ""))
	}
	return events[:cut-40], undelivered, slices.Concat(after, events[cut-5:])
}

func readLines(t *testing.T, folder, name string) []string {
	content, err := os.ReadFile(filepath.Join(folder, name))
	require.NoError(t, err)
	return strings.Split(strings.TrimSuffix(string(content), "\n"), "\n")
}

func writeLines(t *testing.T, folder, name string, lines []string) {
	require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
}

var newMetadata = regexp.MustCompile(`\b(complete_until|source):\S+ `)

// withoutNewMetadata drops what the release that wrote format 1 did not set.
func withoutNewMetadata(lines []string) []string {
	for i, line := range lines {
		lines[i] = newMetadata.ReplaceAllString(line, "")
	}
	return lines
}

// withoutAdvice lets the wording after a rejection's cause improve, which is no part of the format.
func withoutAdvice(lines []string) []string {
	for i, line := range lines {
		if before, _, found := strings.Cut(line, "not a number: "); found {
			lines[i] = before + "not a number"
		}
	}
	return lines
}

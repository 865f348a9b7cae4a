package driver_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/store/format"
)

func TestIdsNeverMatchUnderAnotherMapping(t *testing.T) {
	const byID, byOrder = ", dedupe: {id_mapping: root = this.id}", ", dedupe: {id_mapping: root = this.order_no}"
	for name, between := range map[string][]string{"at once": nil, "after a run without dedupe": {""}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w, s := &world{}, newMapStore()
				run := func(dedupe string, events ...string) (duplicates int64) {
					r := w.start(t, configOf(t, tenByTime+dedupe), s)
					r.send(events...)
					r.stop()
					return r.Report().Ledger.Events[engine.Duplicate]
				}
				run(byID, at(1, `"id":17`), at(1, `"id":18`))
				for _, dedupe := range between {
					run(dedupe, at(1))
				}
				require.EqualValues(t, 1, run(byID, at(1, `"id":17`)))
				require.NotContains(t, w.log(), "id_mapping")

				assert.Zero(t, run(byOrder, at(2, `"order_no":17`)))
				assert.EqualValues(t, 1, run(byOrder, at(2, `"order_no":17`), at(2, `"order_no":18`)))
				assert.Equal(t, 1, strings.Count(w.log(), "id_mapping was `root = this.id` and is now `root = this.order_no`, so the 2 stored ids are forgotten"))
			})
		})
	}
}

func TestFormat1AdoptsTheIdMappingOfItsFirstStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const folder = "testdata/format-1/tumbling"
		w, directory := &world{}, t.TempDir()
		require.NoError(t, os.CopyFS(directory, os.DirFS(filepath.Join(folder, "state"))))
		fields := strings.Join(readLines(t, folder, "fields.txt"), "\n")
		w.setRefusal(refuseAll) // So the migration is the only change to commit.
		w.start(t, configOf(t, fields), openPebble(t, nil, directory)).stop()
		require.Contains(t, w.log(), "from format 1 to format 2")
		require.NotContains(t, w.log(), "forgotten")

		w.start(t, configOf(t, strings.Replace(fields, "id_mapping: root = this.id", "id_mapping: root = this.o", 1)), openPebble(t, nil, directory)).stop()
		assert.Contains(t, w.log(), "stored ids are forgotten")
		assert.Equal(t, 1, strings.Count(w.log(), "to format 2"))
	})
}

func TestStateIsCarriedOverOrRefusedWhenTheZoneDataChanges(t *testing.T) {
	// One name stands for two sets of rules, as on two hosts.
	inZone := func(window string, hoursWest int) *config.Config {
		cfg := configOf(t, byTime+"watermark: {max_out_of_orderness: 0s}, window: {"+window+"}")
		cfg.Engine.Windows.Zone = time.FixedZone("America/Vancouver", -hoursWest*3600)
		return cfg
	}
	const hour = 3600
	for window, isMoved := range map[string]bool{
		"size: 1d": true, "size: 1mo": true, "type: cumulative, size: 1d, step: 1h": true, "type: session, gap: 5h, split_every: 1d": true,
		"size: 1h": false, "type: sliding, size: 1h, slide: 5m": false,
	} {
		t.Run(window, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w, s, events := &world{}, newMapStore(), []string{at(7*hour + 1), at(10*hour + 1)}
				r := w.start(t, inZone(window, 8), s)
				r.send(events...)
				r.stop()

				header := s.entries[format.HeaderKey]
				r = newRig(t, inZone(window, 7), nil)
				err := r.Start(t.Context(), w.routes(), s)
				if isMoved {
					require.ErrorContains(t, err, "other zone data for America/Vancouver")
					require.ErrorContains(t, err, "ZONEINFO")
					require.Equal(t, header, s.entries[format.HeaderKey])
					return
				}
				require.NoError(t, err)
				r.flush()
				got, want := w.of(emit.Result), unbroken(t, inZone(window, 7), events).of(emit.Result)
				require.Len(t, got, len(want))
				assert.Equal(t, want[len(want)-1], got[len(got)-1])
			})
		})
	}
}

func TestAQuerysStateIsRefusedWhenTheZoneDataMovesItsWindows(t *testing.T) {
	const script = `SET 'table.local-time-zone' = 'America/Vancouver'; CREATE TABLE a (t TIMESTAMP_LTZ(3), WATERMARK FOR t AS t); `
	for _, query := range []string{
		`SELECT COUNT(*) FROM CUMULATE(TABLE a, DESCRIPTOR(t), INTERVAL '1' HOUR, INTERVAL '1' DAY) GROUP BY window_start, window_end`,
		`SELECT t FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY t) AS n FROM TUMBLE(TABLE a, DESCRIPTOR(t), INTERVAL '1' DAY)) WHERE n = 1`,
	} {
		synctest.Test(t, func(t *testing.T) {
			w, s, cfg := &world{}, newMapStore(), configOf(t, fmt.Sprintf("query: %q", script+query))
			r := w.start(t, cfg, s)
			r.send(at(1))
			r.stop()
			w.start(t, cfg, s).stop()

			s.entries[format.HeaderKey] = bytes.ReplaceAll(s.entries[format.HeaderKey], []byte(`"o":-28800`), []byte(`"o":-25200`))
			require.ErrorContains(t, newRig(t, cfg, nil).Start(t.Context(), w.routes(), s), "other zone data for America/Vancouver", query)
		})
	}
}

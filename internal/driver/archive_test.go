package driver_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/store"
)

// bodies drops the metadata and the error of what an output has taken.
func bodies(taken []string) (texts []string) {
	for _, message := range taken {
		texts = append(texts, message[:strings.LastIndex(message, " map[")])
	}
	return texts
}

// variedEvents have some keys and numbers that take the slow way through an archive.
func variedEvents(count int) (events []string) {
	random := rand.New(rand.NewPCG(5, 6))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	for i := range count {
		key, value := fmt.Sprintf(`"u%d"`, random.IntN(200)), pick("1.5", "-7", "0.25", "12345678901.25", "null")
		if random.IntN(500) == 0 {
			key, value = pick(`"a\"b"`, `["a",1]`, "7", `"`+strings.Repeat(`\\`, 100)+`"`), pick("1", "1e30", "1e-30", "-1e-18")
		}
		events = append(events, at(i/20-random.IntN(15), `"k":`+key, `"v":`+value, `"s":`+pick("1", "2")))
	}
	return events
}

func TestAnArchiveHasTheLinesThatItsResultsWouldHaveAlone(t *testing.T) {
	const (
		keyed   = byTime + `key_mapping: root = this.k, late: {allowed_lateness: 5s}, `
		numbers = `{name: n, type: count}, {name: a_name_too_long_to_pad, type: sum, mapping: root = this.v}, {name: low, type: min, mapping: root = this.v}`
		delayed = `watermark: {max_out_of_orderness: 3s}, `
	)
	events := variedEvents(3000)
	for name, fields := range map[string]string{
		"sliding":    delayed + `window: {type: sliding, size: 40s, slide: 10s}, aggregates: [` + numbers + `]`,
		"sessions":   delayed + `window: {type: session, gap: 5s}, aggregates: [` + numbers + `]`,
		"an average": delayed + `window: {size: 10s}, aggregates: [` + numbers + `, {name: mean, type: avg, mapping: root = this.v}]`,
		"per source": `watermark: {max_out_of_orderness: 3s, source_mapping: root = this.s, scope: source}, window: {size: 10s}, aggregates: [` + numbers + `]`,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				alone := bodies(unbroken(t, configOf(t, keyed+fields), events).of(emit.Result))
				require.Greater(t, len(alone), 1000)
				for _, stored := range []store.Store{nil, newMapStore()} {
					w := &world{}
					r := w.start(t, configOf(t, keyed+fields+", emit: {archive: lines}"), stored)
					r.send(events[:1000]...)
					r.send(events[1000:]...)
					r.flush()
					require.Equal(t, alone, strings.Split(strings.Join(bodies(w.of(emit.Result)), "\n"), "\n"))
				}
			})
		})
	}
}

func TestAnArchiveIsTheSameWhenItIsRetriedOrRestored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := configOf(t, tenByTime+", key_mapping: root = this.k, emit: {archive: lines}")
		events := []string{at(1, `"k":"a"`), at(2, `"k":"b"`), at(2, `"k":"c"`), at(11, `"k":"a"`)}
		want := bodies(unbroken(t, cfg, events).of(emit.Result))
		require.Contains(t, want[0], `"key":"b"`)

		for _, stored := range []store.Store{nil, newMapStore()} {
			w := &world{refuses: refuseAll}
			r := w.start(t, cfg, stored)
			r.send(events...)
			pass(time.Second)
			if stored != nil {
				r.stop()
				r = w.start(t, cfg, stored)
			}
			w.setRefusal(nil)
			r.flush()
			require.Equal(t, want, bodies(w.of(emit.Result)))
		}
	})
}

func TestArchivesEndAlikeWhetherOrNotTheOutputIsBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := configOf(t, byTime+`key_mapping: root = this.k, window: {type: sliding, size: 100s, slide: 1s},
			watermark: {max_out_of_orderness: 1h}, emit: {archive: lines}`)
		var events []string
		for key := range 400 {
			events = append(events, at(0, fmt.Sprint(`"k":`, key)))
		}
		behind := &world{refuses: refuseAll}
		r := behind.start(t, cfg, nil)
		r.send(events...)
		r.Flush()
		behind.setRefusal(nil)
		r.stop()

		got := behind.of(emit.Result)
		require.Greater(t, len(strings.Join(got, "")), 6<<20, "enough to fill the outbox")
		require.True(t, slices.Equal(unbroken(t, cfg, events).of(emit.Result), got))
	})
}

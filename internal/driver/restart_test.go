package driver_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/store/format"
	"example.com/tidemark/internal/store/wire"
)

const everyAggregate = `aggregates: [{name: count, type: count}, {name: sum, type: sum, mapping: root = this.v},
  {name: min, type: min, mapping: root = this.v}, {name: max, type: max, mapping: root = this.v},
  {name: avg, type: avg, mapping: root = this.v}, {name: first, type: first, mapping: root = this.id},
  {name: last, type: last, mapping: root = this.id}, {name: distinct, type: distinct_count, mapping: root = this.u},
  {name: approx, type: approx_distinct_count, mapping: root = this.id}, {name: p90, type: quantile, quantile: 0.9, mapping: root = this.v},
  {name: top, type: top, k: 2, mapping: root = this.u}, {name: collect, type: collect, mapping: root = this.c}]`

const (
	byOffset = `dedupe: {offset_mapping: root = this.o, partition_mapping: root = this.s}`
	bySource = `max_out_of_orderness: 3s, source_mapping: root = this.s`
)

func countOf(t testing.TB, result string) int {
	var fields struct{ Count int }
	require.NoError(t, json.NewDecoder(strings.NewReader(result)).Decode(&fields))
	return fields.Count
}

// disorderly has stragglers, repeats and unreadable amounts, from two sources.
func disorderly(random *rand.Rand, count int) (events []string) {
	for i := range count {
		second, amount := i*2-random.IntN(5), fmt.Sprintf("%d.%02d", random.IntN(200)-50, random.IntN(100))
		switch random.IntN(12) {
		case 0, 1:
			second -= random.IntN(60)
		case 2:
			amount = `"12,50"`
		case 3:
			if i > 0 {
				events = append(events, events[random.IntN(len(events))])
			}
		}
		events = append(events, at(second, fmt.Sprintf(`"id":%d,"o":%[1]d,"k":"k%d","s":%d,"u":%d,"c":%[1]d,"v":%[5]s`,
			i, random.IntN(3), random.IntN(2), random.IntN(5), amount)))
	}
	return events
}

func TestRestartsChangeNothing(t *testing.T) {
	windows := []string{
		"size: 10s", "size: 20s, timezone: Europe/Berlin, offset: 3s", "type: sliding, size: 10s, slide: 4s",
		"type: cumulative, size: 20s, step: 5s", "type: session, gap: 6s", "type: session, gap: 9s, split_every: 30s",
	}
	policies := []string{
		`watermark: {max_out_of_orderness: 0s}`,
		`watermark: {` + bySource + `, expected_sources: 2}, late: {allowed_lateness: 15s}, emit: {early_every: 3s, on_expiry: true}, ` + byOffset,
		`watermark: {` + bySource + `, scope: source, max_jump: 20s}, late: {allowed_lateness: 15s}, emit: {mode: delta}, dedupe: {id_mapping: root = this.id}`,
	}
	var late, repeats int
	for i, window := range windows {
		for j, policy := range policies {
			if j == 0 && !strings.Contains(window, "session") {
				policy += ", emit: {empty_for: 20s}"
			}
			cfg := configOf(t, byTime+"key_mapping: root = this.k, window: {"+window+"}, "+policy+", "+everyAggregate)
			for _, restartOneIn := range []int{1, 3, 10} {
				synctest.Test(t, func(t *testing.T) {
					random := rand.New(rand.NewPCG(uint64(i*10+j), uint64(restartOneIn)))
					events, w, s := disorderly(random, 60), &world{}, newMapStore()
					r := w.start(t, cfg, s)
					for _, event := range events {
						r.send(event)
						if random.IntN(restartOneIn) > 0 {
							continue
						}
						synctest.Wait()
						if random.IntN(2) == 0 { // A kill: what Stop does is seen by no one.
							s, w = s.clone(), w.clone()
						}
						r.stop()
						down := emit.Kind(random.IntN(6))
						w.setRefusal(func(kind emit.Kind, _ string) bool { return kind == down })
						r = w.start(t, cfg, s)
					}
					w.setRefusal(nil)
					r.flush()
					require.Equal(t, unbroken(t, cfg, events).distinct(), w.distinct(), "%s, %s", window, policy)
					late += len(w.of(emit.Late))
					repeats += len(slices.Concat(w.taken[:]...)) - len(w.distinct())
				})
			}
		}
	}
	assert.Greater(t, late, 100)
	assert.Greater(t, repeats, 100)
}

// A sink that upserts on window_id keeps whatever arrives last.
func TestRestartNeverEndsOnAnOldRevision(t *testing.T) {
	cfg := configOf(t, tenByTime+", key_mapping: root = this.k, late: {allowed_lateness: 10s}")
	for name, refused := range map[string]string{"a late event": `"k":"late"`, "another key's result": `"key":"b"`} {
		t.Run("behind "+name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w, s := &world{}, newMapStore()
				others := []string{at(1, `"k":"a"`), at(1, `"k":"b"`)}
				for key := range 20 {
					others = append(others, at(1, fmt.Sprintf(`"k":"%02d"`, key)))
				}
				w.setRefusal(func(_ emit.Kind, message string) bool { return strings.Contains(message, refused) })
				r := w.start(t, cfg, s)
				r.send(append(others, at(12, `"k":"z"`), at(-50, `"k":"late"`))...)
				r.send(at(2, `"k":"a"`))
				r.stop()
				w.setRefusal(nil)
				w.start(t, cfg, s).stop()

				ofA := slices.DeleteFunc(w.of(emit.Result), func(result string) bool { return !strings.Contains(result, `"key":"a"`) })
				assert.Contains(t, ofA[len(ofA)-1], `"revision":1`)
			})
		})
	}
}

func TestOffsetsAreNotMisreadAfterARunWithoutThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, s := &world{}, newMapStore()
		for _, fields := range []string{tenByTime + ", " + byOffset, tenByTime} {
			r := w.start(t, configOf(t, fields), s)
			r.send(at(1, `"s":0,"o":5`))
			r.stop()
		}
		r := newRig(t, configOf(t, tenByTime+", "+strings.Replace(byOffset, "this.o", "this.other", 1)), nil)
		err := r.Start(t.Context(), w.routes(), s)
		if err == nil {
			r.stop()
		}
		require.ErrorContains(t, err, "dedupe.offset_mapping was")
	})
}

func TestIdleClockRestartsWithTheProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := configOf(t, byTime+`window: {size: 10s}, watermark: {max_out_of_orderness: 0s, idle_timeout: 5s, advance_when_idle: true}`)
		w, s := &world{}, newMapStore()
		r := w.start(t, cfg, s)
		r.send(at(1))
		r.stop()
		pass(24 * time.Hour)
		r = w.start(t, cfg, s)
		pass(4 * time.Second)
		r.send(at(2))
		assert.EqualValues(t, 1, r.Report().Ledger.Events[engine.Counted])
		r.stop()

		r = w.start(t, cfg, s)
		pass(time.Minute)
		assert.Len(t, w.of(emit.Result), 1, "restored windows close with no further event")
		r.stop()
	})
}

func TestDamagedEntriesAreRefusedWithTheWayOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg, w, sound := configOf(t, tenByTime), &world{}, newMapStore()
		w.setRefusal(refuseAll)
		r := w.start(t, cfg, sound)
		r.send(at(1), at(12))
		r.stop()
		require.Greater(t, len(sound.entries), 3)

		damage := []func(map[string][]byte){
			func(entries map[string][]byte) { delete(entries, format.HeaderKey) },
			func(entries map[string][]byte) { entries["unknown"] = []byte("x") },
		}
		for key, value := range sound.entries {
			damage = append(damage, func(entries map[string][]byte) { entries[key] = value[:len(value)-1] })
		}
		for i, harm := range damage {
			s := sound.clone()
			harm(s.entries)
			err := newRig(t, cfg, nil).Start(t.Context(), w.routes(), s)
			require.ErrorIs(t, err, wire.ErrDamaged, i)
			require.ErrorContains(t, err, "backup")
			require.Equal(t, sound.commits, s.commits)
		}
	})
}

// A store only lends its bytes, and mapStore wipes them after each call.
func TestRestoredSketchesOwnTheirBytes(t *testing.T) {
	for _, aggregate := range []string{"approx_distinct_count", "quantile, quantile: 0.5"} {
		synctest.Test(t, func(t *testing.T) {
			cfg := configOf(t, tenByTime+", aggregates: [{name: sketch, mapping: root = this.v, type: "+aggregate+"}]")
			var events []string
			for value := range 3000 {
				events = append(events, at(1, fmt.Sprint(`"v":`, value)))
			}
			w, s := &world{}, newMapStore()
			r := w.start(t, cfg, s)
			r.send(events...)
			r.stop()
			w.start(t, cfg, s).flush()
			assert.Equal(t, unbroken(t, cfg, events).distinct(), w.distinct())
		})
	}
}

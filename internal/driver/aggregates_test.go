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
)

// aggregatePool has each kind of stored accumulator, and two collections with the same elements.
var aggregatePool = []struct{ name, fields string }{
	{"count", "type: count"},
	{"sum", "type: sum, mapping: root = this.id"},
	{"avg", "type: avg, mapping: root = this.id"},
	{"last", "type: last, mapping: root = this.id"},
	{"distinct", "type: distinct_count, mapping: root = this.u"},
	{"top", "type: top, k: 2, mapping: root = this.u"},
	{"approx", "type: approx_distinct_count, mapping: root = this.id"},
	{"p90", "type: quantile, quantile: 0.9, mapping: root = this.id"},
	{"collect", "type: collect, mapping: root = this.c"},
}

// withAggregates adds oldest, which tells from a result whether its window holds an event from before a change.
func withAggregates(fields string, chosen []int) string {
	var list []string
	for _, i := range chosen {
		list = append(list, fmt.Sprintf("{name: %s, %s}", aggregatePool[i].name, aggregatePool[i].fields))
	}
	return fields + ", aggregates: [" + strings.Join(append(list, "{name: oldest, type: min, mapping: root = this.n}"), ", ") + "]"
}

func resultFields(t *testing.T, result string) (fields map[string]json.RawMessage) {
	require.NoError(t, json.NewDecoder(strings.NewReader(result)).Decode(&fields))
	return fields
}

// Each start draws its aggregates anew. A run that had all of them throughout gives the right values.
func TestAggregatesChangeUnderState(t *testing.T) {
	everyIndex := rand.New(rand.NewPCG(0, 0)).Perm(len(aggregatePool))
	var nulls, wholes int
	for i, window := range []string{
		"size: 20s", "type: sliding, size: 30s, slide: 4s", "type: cumulative, size: 40s, step: 5s", "type: session, gap: 7s",
	} {
		for j, policy := range []string{
			`watermark: {max_out_of_orderness: 3s}`,
			`watermark: {` + bySource + `, scope: source}, late: {allowed_lateness: 25s}, emit: {early_every: 3s, on_expiry: true}`,
		} {
			synctest.Test(t, func(t *testing.T) {
				random, fields := rand.New(rand.NewPCG(uint64(i), uint64(j))), byTime+"key_mapping: root = this.k, window: {"+window+"}, "+policy
				events := disorderly(random, 200)
				for n := range events {
					events[n] = fmt.Sprintf(`{"n":%d,%s`, n, events[n][1:])
				}
				want := unbroken(t, configOf(t, withAggregates(fields, everyIndex)), events).of(emit.Result)

				s, since := newMapStore(), map[int]int{}
				for from, to := 0, 0; from < len(events); from = to {
					to = min(from+1+random.IntN(40), len(events))
					chosen := random.Perm(len(aggregatePool))[random.IntN(4):]
					for index := range aggregatePool {
						if _, had := since[index]; !slices.Contains(chosen, index) {
							delete(since, index)
						} else if !had {
							since[index] = from
						}
					}
					w, cfg := &world{}, configOf(t, withAggregates(fields, chosen))
					if random.IntN(2) == 0 { // The change is then read back from the store.
						w.start(t, cfg, s).stop()
					}
					r := w.start(t, cfg, s)
					r.send(events[from:to]...)
					r.Stop(t.Context(), to == len(events))

					for _, result := range w.of(emit.Result) {
						got, expected := resultFields(t, result), resultFields(t, want[0])
						want = want[1:]
						var oldest int
						require.NoError(t, json.Unmarshal(expected["oldest"], &oldest))
						for index, aggregate := range aggregatePool {
							if from, has := since[index]; !has {
								delete(expected, aggregate.name)
							} else if oldest < from {
								expected[aggregate.name] = json.RawMessage("null")
								nulls++
							} else if from > 0 {
								wholes++
							}
						}
						require.Equal(t, expected, got, "%s, %s", window, policy)
					}
				}
				require.Empty(t, want)
			})
		}
	}
	assert.Greater(t, nulls, 100)
	assert.Greater(t, wholes, 100)
}

const (
	countOnly   = ", aggregates: [{name: count, type: count}]"
	paidAndMore = ", aggregates: [{name: paid, type: count, check: this.paid}, {name: count, type: count}]"
)

func TestLogSaysFromWhenANewAggregateIsWhole(t *testing.T) {
	for window, second := range map[string]int64{
		"size: 10s": 10, "type: sliding, size: 20s, slide: 5s": 10, "type: cumulative, size: 30s, step: 5s": 30, "type: session, gap: 4s": 11,
	} {
		synctest.Test(t, func(t *testing.T) {
			w, s, fields := &world{}, newMapStore(), byTime+"watermark: {max_out_of_orderness: 0s}, window: {"+window+"}"
			r := w.start(t, configOf(t, fields+countOnly), s)
			r.send(at(7))
			r.stop()
			w.start(t, configOf(t, fields+paidAndMore), s).stop()
			assert.Contains(t, w.log(), "The aggregate paid is new")
			assert.Contains(t, w.log(), "starts at or after "+engine.FormatTime((origin+second)*int64(time.Second)), window)
			w.start(t, configOf(t, fields+countOnly), s).stop()
			assert.Contains(t, w.log(), "the config no longer has them: paid.")
		})
	}
}

func TestNewAggregateIsNullInArchivesAndDeltas(t *testing.T) {
	for _, emitting := range []string{"archive: lines", "mode: delta, early_every: 2s"} {
		synctest.Test(t, func(t *testing.T) {
			s, fields := newMapStore(), tenByTime+", emit: {"+emitting+"}"
			r := (&world{}).start(t, configOf(t, fields+countOnly), s)
			r.send(at(1), at(3))
			r.stop()
			w := &world{}
			r = w.start(t, configOf(t, fields+paidAndMore), s)
			r.send(at(5, `"paid":true`), at(11, `"paid":true`))
			r.flush()
			for line := range strings.Lines(strings.Join(w.of(emit.Result), "\n")) {
				assert.Regexp(t, `00:00:10Z","paid":null,|00:00:20Z","paid":1,`, line)
			}
			assert.Contains(t, strings.Join(w.of(emit.Result), ""), `"paid":null`)
		})
	}
}

func TestChangeOfAggregatesIsOneCommitAndLeavesNothingBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const fields = tenByTime + ", key_mapping: root = this.k"
		const withSet = ", aggregates: [{name: set, type: distinct_count, mapping: root = this.t}, {name: count, type: count}]"
		events, w, s, fresh := []string{at(1, `"k":1`), at(2, `"k":1`), at(2, `"k":2`)}, &world{}, newMapStore(), newMapStore()
		for stored, aggregates := range map[*mapStore]string{s: withSet, fresh: countOnly} {
			r := w.start(t, configOf(t, fields+aggregates), stored)
			r.send(events...)
			r.stop()
		}
		before := s.clone()

		s.setBroken(true)
		w.start(t, configOf(t, fields+countOnly), s).stop()
		require.Equal(t, before.entries, s.entries)

		s.setBroken(false)
		w.start(t, configOf(t, fields+countOnly), s).stop()
		assert.Equal(t, before.commits+1, s.commits)
		assert.Len(t, s.entries, len(fresh.entries))
	})
}

func TestPeekingChangesNoResult(t *testing.T) {
	for _, window := range []string{"type: sliding, size: 40s, slide: 3s", "type: cumulative, size: 60s, step: 4s", "type: session, gap: 6s"} {
		synctest.Test(t, func(t *testing.T) {
			cfg := configOf(t, byTime+"key_mapping: root = this.k, window: {"+window+"}, watermark: {max_out_of_orderness: 5s}, late: {allowed_lateness: 20s}, "+everyAggregate)
			events, w, encoder := disorderly(rand.New(rand.NewPCG(1, 2)), 80), &world{}, emit.NewEncoder(&cfg.Engine)
			r := w.start(t, cfg, nil)
			var waiting []string
			for _, event := range events {
				r.send(event)
				waiting = nil
				r.Inspect(func(e engine.View) {
					for source, open := range e.OpenOf([]byte(`"k1"`)) {
						e.Peek(source, open, func(result *engine.Result) {
							if !open.Fired {
								waiting = append(waiting, strings.Replace(string(encoder.Append(nil, result)), `"early"`, `"flush"`, 1))
							}
						})
					}
				})
			}
			r.flush()
			require.Equal(t, unbroken(t, cfg, events).distinct(), w.distinct())
			require.NotEmpty(t, waiting)
			for _, peeked := range waiting {
				values, _, _ := strings.Cut(peeked, `,"revision"`)
				assert.Contains(t, strings.Join(w.of(emit.Result), ""), values)
			}
		})
	}
}

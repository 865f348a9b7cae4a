package driver_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/emit"
)

// metadataOf reads one entry of a message that the world has taken.
func metadataOf(message, name string) string {
	match := regexp.MustCompile(`[\[ ]` + name + `:([^ \]]+)`).FindStringSubmatch(message[strings.LastIndex(message, " map["):])
	if match == nil {
		return ""
	}
	return match[1]
}

func secondOf(t *testing.T, stamp string) float64 {
	parsed, err := time.Parse(time.RFC3339Nano, strings.TrimSuffix(stamp, "Z")+"Z")
	require.NoError(t, err)
	return parsed.Sub(time.Unix(origin, 0)).Seconds()
}

// requireBoundsHold reads results as a second stage does that drops repeats. It returns how often a bound rose.
func requireBoundsHold(t *testing.T, results []string, timeField string) (rises int) {
	bounds, seen := map[string]float64{}, map[string]bool{}
	for _, message := range results {
		source := metadataOf(message, "source")
		for line := range strings.Lines(message[:strings.LastIndex(message, " map[")]) {
			var fields map[string]json.RawMessage
			require.NoError(t, json.Unmarshal([]byte(line), &fields))
			require.Equal(t, string(fields["source"]), source)
			line = strings.TrimSpace(line)
			bound, isBound := bounds[source]
			if isBound && !seen[line] {
				require.GreaterOrEqual(t, secondOf(t, strings.Trim(string(fields[timeField]), `"`)), bound, message)
			}
			seen[line] = true
			if until := metadataOf(message, "complete_until"); until != "" && (!isBound || secondOf(t, until) > bound) {
				bounds[source] = secondOf(t, until)
				rises++
			}
		}
	}
	return rises
}

// runRoughly sends batches of any size through kills, stops and an output that refuses one message in ten.
func runRoughly(t *testing.T, cfg *config.Config, random *rand.Rand, events []string) *world {
	refusals := rand.New(rand.NewPCG(random.Uint64(), 0))
	flaky := func(emit.Kind, string) bool { return refusals.IntN(10) == 0 }
	w, s := &world{refuses: flaky}, newMapStore()
	r := w.start(t, cfg, s)
	for len(events) > 0 {
		size := min(1+random.IntN(12), len(events))
		r.send(events[:size]...)
		events = events[size:]
		if random.IntN(3) > 0 {
			continue
		}
		synctest.Wait()
		if random.IntN(2) == 0 { // A kill: what Stop does is seen by no one.
			s, w = s.clone(), w.clone()
		}
		r.stop()
		w.setRefusal(flaky)
		r = w.start(t, cfg, s)
	}
	r.flush()
	require.Zero(t, r.Report().Undelivered)
	return w
}

// boundedWindows has, for each kind, the bound once all up to a second has expired.
var boundedWindows = map[string]func(horizon int) int{
	"size: 10s":                             func(horizon int) int { return roundDown(horizon, 10) },
	"type: sliding, size: 10s, slide: 4s":   func(horizon int) int { return roundDown(horizon-10, 4) + 4 },
	"type: cumulative, size: 20s, step: 5s": func(horizon int) int { return roundDown(horizon, 20) },
	"type: session, gap: 6s":                func(horizon int) int { return horizon },
}

func roundDown(second, step int) int { return second - (second%step+step)%step }

// inEachBoundedJob runs a test for each kind of window, with corrections, deltas and sources, and with archives or not.
func inEachBoundedJob(t *testing.T, test func(t *testing.T, cfg *config.Config, window string, random *rand.Rand)) {
	for window := range boundedWindows {
		for i, policy := range []string{
			`watermark: {max_out_of_orderness: 0s}, emit: {archive: %s}`,
			`watermark: {max_out_of_orderness: 2s}, late: {allowed_lateness: 15s}, emit: {early_every: 3s, on_expiry: true, archive: %s}`,
			`watermark: {` + bySource + `, scope: source}, late: {allowed_lateness: 15s}, emit: {mode: delta, archive: %s}`,
		} {
			for _, archive := range []string{"none", "lines"} {
				t.Run(fmt.Sprint(window, " ", i, " ", archive), func(t *testing.T) {
					cfg := configOf(t, byTime+"key_mapping: root = this.k, window: {"+window+"}, "+fmt.Sprintf(policy, archive))
					synctest.Test(t, func(t *testing.T) { test(t, cfg, window, rand.New(rand.NewPCG(uint64(i), uint64(len(window))))) })
				})
			}
		}
	}
}

func TestNoResultComesBehindItsBound(t *testing.T) {
	inEachBoundedJob(t, func(t *testing.T, cfg *config.Config, window string, random *rand.Rand) {
		timeField := "window_start"
		if strings.Contains(window, "session") {
			timeField = "window_end"
		}
		assert.Greater(t, requireBoundsHold(t, runRoughly(t, cfg, random, disorderly(random, 150)).of(emit.Result), timeField), 10)
	})
}

func TestTheLastResultOfAFiringHasTheNewBound(t *testing.T) {
	inEachBoundedJob(t, func(t *testing.T, cfg *config.Config, window string, random *rand.Rand) {
		w, s, checked := &world{}, newMapStore(), 0
		for _, event := range disorderly(random, 60) {
			r, before := w.start(t, cfg, s), len(w.of(emit.Result))
			r.send(event)
			r.Stop(t.Context(), random.IntN(8) == 0)
			results := w.of(emit.Result)
			if len(results) == before {
				continue
			}
			last := results[len(results)-1]
			horizon := secondOf(t, metadataOf(last, "watermark")) - cfg.Engine.Windows.AllowedLateness.Seconds()
			require.InDelta(t, boundedWindows[window](int(horizon)), secondOf(t, metadataOf(last, "complete_until")), 0, last)
			checked++
		}
		assert.Greater(t, checked, 10)
	})
}

func TestNoRowComesBehindItsBound(t *testing.T) {
	for name, query := range queries {
		for _, archive := range []string{"none", "lines"} {
			t.Run(name+" "+archive, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					random := rand.New(rand.NewPCG(1, uint64(len(query))))
					w := runRoughly(t, queryOf(t, query, "emit: {archive: "+archive+"}"), random, disorderly(random, 150))
					assert.Greater(t, requireBoundsHold(t, w.of(emit.Result), "t"), 10)
				})
			})
		}
	}
}

func TestOnlyARowWithOneTimeAttributeHasABound(t *testing.T) {
	for query, want := range map[string]bool{
		"SELECT window_time" + tenSecondWindows + ", window_time":   true,
		"SELECT window_start" + tenSecondWindows:                    false,
		"SELECT t, t AS again FROM a":                               false,
		"SELECT t + INTERVAL '1' SECOND AS later FROM a ORDER BY t": false,
	} {
		synctest.Test(t, func(t *testing.T) {
			results := unbroken(t, queryOf(t, query), []string{at(1, `"s":0`), at(20, `"s":0`)}).of(emit.Result)
			assert.Equal(t, want, metadataOf(results[len(results)-1], "complete_until") != "", query)
		})
	}
}

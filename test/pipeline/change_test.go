//go:build unix

package pipeline_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	counting = "{name: count, type: count}"
	summing  = "{name: sum, type: sum, mapping: root = this.v}"
	distinct = "{name: distinct, type: distinct_count, mapping: root = this.v}"
	largest  = "{name: max, type: max, mapping: root = this.v}"
)

func withAggregates(aggregates ...string) string {
	return tenByTime + withState + ", aggregates: [" + strings.Join(aggregates, ", ") + "]"
}

func TestAggregatesAreAddedRemovedAndReordered(t *testing.T) {
	inEach(t, func(t *testing.T, m mounting) {
		directory, out := t.TempDir(), newReceiver(t, nil)
		p := run(t, directory, fromStdin+m(withAggregates(counting, distinct, summing), out.output))
		p.requireSuccess(p.read(at(1, `"v":5`), at(2, `"v":7`)))

		p = run(t, directory, fromStdin+m(withAggregates(summing, largest, counting), out.output))
		p.requireSuccess(p.read(at(3, `"v":1`), at(11, `"v":2`), at(20)))
		assert.Contains(t, p.log(), "The aggregate max is new, and is null in the windows that hold earlier events. It is whole in every window that starts at or after 2020-01-01T00:00:10Z.")
		assert.Contains(t, p.log(), "the config no longer has them: distinct.")
		results := out.taken()
		require.Len(t, results, 2)
		assert.Contains(t, results[0], `:10Z","sum":13,"max":null,"count":3,"timing"`)
		assert.Contains(t, results[1], `:20Z","sum":2,"max":2,"count":1,"timing"`)
	})
}

// Each start migrates from whichever list the last kill left in the store.
func TestAKillDuringAChangeOfAggregatesLosesNothing(t *testing.T) {
	t.Parallel()
	const keys, keyed = 5000, ", key_mapping: root = this.k, unarchive: lines, emit: {archive: lines, on_shutdown: %s}"
	config := func(onShutdown, output string, aggregates ...string) string {
		return "input: {stdin: {scanner: {line_chunks: {}}}}\n" + asBuffer(withAggregates(aggregates...)+fmt.Sprintf(keyed, onShutdown), output)
	}
	var events []string
	for i := range 3 * keys {
		events = append(events, at(1, fmt.Sprintf(`"k":%d,"v":%d`, i%keys, i/keys+1)))
	}
	directory := t.TempDir()
	p := run(t, directory, config("keep", "{drop: {}}", counting, distinct, summing))
	p.requireSuccess(p.read(events...))

	// The warning comes between the restore and the commit.
	random := rand.New(rand.NewPCG(*seed, 0))
	for life := range *kills {
		added := fmt.Sprintf("{name: added%d, type: count}", life)
		aggregates := []string{counting, distinct, summing, added}
		random.Shuffle(len(aggregates), func(i, j int) { aggregates[i], aggregates[j] = aggregates[j], aggregates[i] })
		p = run(t, directory, config("keep", "{drop: {}}", aggregates...))
		p.awaitLog("is new")
		<-time.After(time.Duration(random.IntN(1<<(life%10))) * time.Millisecond)
		p.kill()
	}

	out := newReceiver(t, nil)
	p = run(t, directory, config("flush", out.output, summing, largest, distinct, counting))
	p.requireSuccess(p.read())
	results := strings.Join(out.taken(), "\n")
	assert.Equal(t, keys, strings.Count(results, `"window_id"`))
	assert.Equal(t, keys, strings.Count(results, `"sum":6,"max":null,"distinct":3,"count":3,`))
}

// finalCounts reads results as a sink does that upserts, and fails if an id and a revision have two values.
func finalCounts(t *testing.T, bodies []string) map[string]int {
	byIdentity(t, bodies)
	counts := map[string]int{}
	for _, body := range bodies {
		var result struct {
			ID    string `json:"window_id"`
			Count int
		}
		require.NoError(t, json.Unmarshal([]byte(body), &result))
		counts[result.ID] = result.Count
	}
	return counts
}

// The steps and the mapping are the manual's.
func TestReplayAfterARefusedChangeEndsWithRightTotals(t *testing.T) {
	t.Parallel()
	dropEarlier := regexp.MustCompile(`(root = if @event_window_kind[^}]*")[^"]+("\.ts_unix_nano\(\) { deleted\(\) })`).FindStringSubmatch(manual(t, "state.md"))
	require.NotNil(t, dropEarlier)

	for window, gap := range map[string]int{
		"size: 10s": 0, "type: sliding, size: 30s, slide: 10s": 0, "type: cumulative, size: 30s, step: 10s": 0, "type: session, gap: 3s": 3,
	} {
		t.Run(window, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(1, 2))
			var seconds []int
			var events []string
			for i := range 300 {
				seconds = append(seconds, i/2-random.IntN(4))
				events = append(events, at(seconds[i], fmt.Sprintf(`"k":%d`, random.IntN(3))))
			}
			fields := byTime + "key_mapping: root = this.k, window: {" + window + "}, watermark: {max_out_of_orderness: 4s"
			before, after := fields+"}", fields+", source_mapping: root = 0}"
			directory, out, reference := t.TempDir(), newReceiver(t, nil), newReceiver(t, nil)
			p := run(t, directory, fromStdin+asBuffer(after, reference.output))
			p.requireSuccess(p.read(events...))

			p = run(t, directory, fromStdin+asBuffer(before+withState, out.output))
			p.requireSuccess(p.read(events[:200]...))
			p = run(t, directory, fromStdin+asBuffer(after+withState, out.output))
			require.Equal(t, 1, p.read())
			require.Contains(t, p.log(), "replay the input from the start of the oldest open window")

			p = connect(t, directory, "state", "show", "state", "--json")
			p.requireSuccess(p.wait())
			var shown struct {
				From time.Time `json:"replay_from"`
			}
			require.NoError(t, json.Unmarshal([]byte(p.log()), &shown))
			first := slices.IndexFunc(seconds, func(second int) bool { return int64(origin+second+gap) >= shown.From.Unix() })
			require.Greater(t, first, 100)

			filtered := strings.TrimSuffix(out.output, "}") + fmt.Sprintf(", processors: [{mapping: %q}]}", dropEarlier[1]+shown.From.Format(time.RFC3339)+dropEarlier[2])
			p = run(t, directory, fromStdin+asBuffer(after+", state: {directory: new}, emit: {on_shutdown: flush}", filtered))
			p.requireSuccess(p.read(events[first:]...))
			assert.Equal(t, finalCounts(t, reference.taken()), finalCounts(t, out.taken()))
		})
	}
}

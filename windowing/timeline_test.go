package windowing

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATimelineAgreesWithASortedList(t *testing.T) {
	const ends = 3000
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		var line timeline[noRevision]
		var want []int64
		pages := 0
		for step := range 4000 {
			end := 1 + random.Int64N(ends)
			if i, known := slices.BinarySearch(want, end); !known {
				want = slices.Insert(want, i, end)
				require.Equal(t, end, line.insert(cell{Window: Window{end - 1, end}}).End)
			}
			if step%40 != 0 {
				continue
			}
			start := random.Int64N(ends+200) - 200
			within := Window{start, start + random.Int64N(500)}
			from, _ := slices.BinarySearch(want, within.Start+1)
			to, _ := slices.BinarySearch(want, within.End+1)
			got := []int64{}
			note := func(c *cell) { got = append(got, c.End) }
			if random.IntN(4) == 0 {
				line.remove(within, note)
				require.Equal(t, want[from:to], got, "seed %d", seed)
				want = slices.Delete(want, from, to)
			} else {
				for c := range line.in(within) {
					note(c)
				}
				require.Equal(t, want[from:to], got, "seed %d", seed)
			}
			if line.earlier != nil {
				pages = max(pages, len(*line.earlier))
			}
		}
		require.Greater(t, pages, 5)
		got := []int64{}
		line.remove(allTime, func(c *cell) { got = append(got, c.End) })
		require.Equal(t, want, got)
		require.True(t, line.isEmpty())
		require.Nil(t, line.earlier)
	}
}

func TestTheOrderOfManyWindowsChangesNoResult(t *testing.T) {
	aggregates := []Aggregate{{Type: "sum"}, {Type: "distinct_count"}}
	for _, config := range []Config{
		{Kind: Tumbling, Size: Period{Duration: 2}},
		{Kind: Sliding, Size: Period{Duration: 300}, Slide: Period{Duration: 2}},
		{Kind: Session, Gap: 1},
	} {
		config.Aggregates = aggregates
		run := func(order []int) (results []string) {
			windows := newWindows(t, config)
			for _, i := range order {
				_, err := windows.Add(eventFor(aggregates, "a", int64(i+i/3), i%50), nil)
				require.NoError(t, err)
			}
			windows, err := reopened(t, windows, config)
			require.NoError(t, err)
			windows.Advance(never, func(r *Result) { results = append(results, describe(r, aggregates)) })
			return results
		}
		shuffled := rand.New(rand.NewPCG(1, 2)).Perm(2000)
		sorted := slices.Sorted(slices.Values(shuffled))
		want := run(sorted)
		require.Equal(t, want, run(shuffled), config.Kind)
		slices.Reverse(sorted)
		require.Equal(t, want, run(sorted), config.Kind)
	}
}

package windowing

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// mergeCounter counts the rows that a storage is asked to merge.
type mergeCounter struct {
	storage
	rows *int
}

func (m mergeCounter) merge(into row, from []row) {
	*m.rows += len(from)
	m.storage.merge(into, from)
}

func TestAResultMergesAFewRowsHoweverManyCellsItHas(t *testing.T) {
	const size = 400
	for name, test := range map[string]struct {
		config Config
		// behind is how late every other event is.
		behind    int64
		aggregate string
		most      int
	}{
		"on time":     {Config{}, 0, "sum", 6},
		"partly late": {Config{}, 5, "sum", 6},
		"early":       {Config{EarlyEvery: 1}, 0, "sum", 8},
		"corrected":   {Config{AllowedLateness: 20}, 5, "sum", 8},
		"final":       {Config{AllowedLateness: 20, OnExpiry: true}, 0, "sum", 6},
		"values":      {Config{}, 5, "distinct_count", 2},
		"sketches":    {Config{}, 5, "quantile", size / 10},
	} {
		t.Run(name, func(t *testing.T) {
			config := test.config
			config.Kind, config.Size, config.Slide = Sliding, Period{Duration: size}, Period{Duration: time.Nanosecond}
			config.Aggregates = []Aggregate{{Type: test.aggregate}}
			windows, merged, results := newWindows(t, config), 0, 0
			for _, g := range append(windows.table.groups[:], windows.table.storages) {
				for i := range g {
					g[i] = mergeCounter{g[i], &merged}
				}
			}
			emit := func(*Result) { results++ }
			for now := range int64(3 * size) {
				_, err := windows.Add(eventFor(config.Aggregates, "a", now-now%2*test.behind, int(now)), emit)
				require.NoError(t, err)
				windows.Advance(now, emit)
			}
			require.Positive(t, merged)
			require.LessOrEqual(t, merged, test.most*results)
		})
	}
}

func TestAWindowThatComesOutOfOrderMovesFewOthers(t *testing.T) {
	windows := newWindows(t, Config{Kind: Tumbling, Size: Period{Duration: 1}, AllowedLateness: time.Hour})
	windows.Advance(0, nil)
	for at := int64(-1); at > -5000; at-- {
		_, err := windows.Add(&Event{Time: at}, func(*Result) {})
		require.NoError(t, err)
		k := windows.keys.find(nil)
		require.LessOrEqual(t, len(*k.cells.pageAfter(at)), maxDisplaced+1)
		require.LessOrEqual(t, len(*k.emitted.records.pageAfter(at)), maxDisplaced+1)
	}
}

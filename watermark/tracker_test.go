package watermark_test

import (
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/store/wire"
	"example.com/tidemark/watermark"
)

const none = watermark.None

type store map[string][]byte

func (s store) reopen(t *testing.T, old *watermark.Tracker, config *watermark.Config) *watermark.Tracker {
	old.Changes(func(key, value []byte) { s[string(key)] = slices.Clone(value) })
	tracker := watermark.NewTracker(config)
	for _, key := range slices.Sorted(maps.Keys(s)) {
		require.NoError(t, tracker.Restore([]byte(key), s[key]))
	}
	return tracker
}

func TestMaxJump(t *testing.T) {
	nine := slices.Repeat([]int64{5000}, 9)
	for name, test := range map[string]struct {
		stamps []int64
		want   int64
	}{
		"a first stamp waits":                    {[]int64{10}, none},
		"a second near it confirms":              {[]int64{20, 10}, 20},
		"a wild first stamp is left behind":      {[]int64{9000, 10, 20}, 20},
		"a step under the limit is followed":     {[]int64{0, 0, 99}, 99},
		"a step of the limit is not":             {[]int64{0, 0, 100}, 0},
		"nine far ahead move nothing":            {slices.Concat([]int64{0, 0}, nine), 0},
		"the tenth does":                         {slices.Concat([]int64{0, 0}, nine, []int64{5001}), 5001},
		"an ordinary stamp starts the run again": {slices.Concat([]int64{0, 0}, nine, []int64{1}, nine), 1},
		"a wilder one among ten is left out":     {slices.Concat([]int64{0, 0}, nine, []int64{1e9}), 5000},
		"the ends of the range are far apart":    {[]int64{none + 1, none + 1, math.MaxInt64}, none + 1},
	} {
		t.Run(name, func(t *testing.T) {
			config := &watermark.Config{MaxJump: 100}
			observed, declared, stored := watermark.NewTracker(config), watermark.NewTracker(config), store{}
			for _, stamp := range test.stamps {
				observed.Observe(nil, stamp, 0)
				observed = stored.reopen(t, observed, config)
				declared.Declare(nil, stamp, 0)
			}
			require.Equal(t, test.want, observed.Watermark())
			require.Equal(t, test.want, declared.Watermark())
		})
	}
}

func TestTooFarAhead(t *testing.T) {
	guarded := watermark.Config{GuardFuture: true, MaxFutureSkew: 10}
	require.False(t, guarded.TooFarAhead(110, 100))
	require.True(t, guarded.TooFarAhead(111, 100))
	require.False(t, guarded.TooFarAhead(math.MinInt64, math.MaxInt64))
	require.True(t, guarded.TooFarAhead(math.MaxInt64, math.MinInt64))
	require.True(t, (&watermark.Config{GuardFuture: true}).TooFarAhead(1, 0))
	require.False(t, (&watermark.Config{}).TooFarAhead(math.MaxInt64, 0))
}

func TestTheWatermarkStopsAtTheEndsOfTheRange(t *testing.T) {
	tracker := watermark.NewTracker(&watermark.Config{Delay: time.Hour, IdleTimeout: 1, AdvanceWhenIdle: true})
	tracker.Observe(nil, math.MinInt64+1, 0)
	tracker.Tick(time.Hour)
	require.EqualValues(t, none, tracker.Watermark())
	tracker.Observe(nil, math.MaxInt64, 0)
	tracker.Tick(3 * time.Hour)
	require.EqualValues(t, math.MaxInt64, tracker.Watermark())
}

func TestDescribesItsSources(t *testing.T) {
	tracker := watermark.NewTracker(&watermark.Config{Delay: 2, IdleTimeout: 10, ExpectedSources: 3})
	tracker.Observe([]byte("a"), 5, 0)
	tracker.Tick(6)
	tracker.Observe([]byte("b"), 9, 0)
	require.Equal(t, 1, tracker.Missing())
	slowest, _ := tracker.Slowest()
	require.Equal(t, "a", slowest.Name)

	tracker.Tick(10)
	require.Zero(t, tracker.Missing())
	require.ElementsMatch(t, []watermark.Source{
		{Name: "a", Newest: 5, Watermark: 3, Silent: 10, Idle: true},
		{Name: "b", Newest: 9, Watermark: 7, Silent: 4},
	}, slices.Collect(tracker.Sources()))

	tracker.Tick(16)
	_, held := tracker.Slowest()
	require.False(t, held)
}

func TestChangesGivesOnlyWhatChanged(t *testing.T) {
	tracker := watermark.NewTracker(&watermark.Config{})
	changed := func() (keys []string) {
		tracker.Changes(func(key, _ []byte) { keys = append(keys, string(key)) })
		return keys
	}
	tracker.Observe([]byte("a"), 1, 0)
	tracker.Observe([]byte("b"), 2, 0)
	require.Equal(t, []string{"h", "sa", "sb"}, changed())
	require.Empty(t, changed())
	tracker.Observe([]byte("b"), 3, 0)
	require.Equal(t, []string{"sb"}, changed())
}

func TestRestoreRefusesDamage(t *testing.T) {
	for name, entry := range map[string]struct {
		key   string
		value []byte
	}{
		"unknown key":         {"x", wire.AppendInts(nil, 0)},
		"short source":        {"sa", wire.AppendInts(nil, 0, 0)},
		"huge list":           {"sa", wire.AppendInts(nil, 0, 0, 1<<50)},
		"negative delay":      {"h", wire.AppendInts(nil, 0, 0, -1, 0)},
		"negative count":      {"h", wire.AppendInts(nil, 0, -1, 0, 0)},
		"lateness missing":    {"h", wire.AppendInts(nil, 0, 2, 0, 1, 0)},
		"negative lateness":   {"h", wire.AppendInts(nil, 0, 1, 0, 1, -5)},
		"count about to wrap": {"h", wire.AppendInts(wire.AppendInts(nil, 0, math.MaxInt64, 0, 1000), make([]int64, 1000)...)},
	} {
		require.ErrorIs(t, watermark.NewTracker(&watermark.Config{}).Restore([]byte(entry.key), entry.value), wire.ErrDamaged, name)
	}
}

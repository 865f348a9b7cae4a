package windowing

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheEdgesOfTheRange(t *testing.T) {
	hour, longest := Period{Duration: time.Hour}, Period{Duration: MaxDuration}
	for _, config := range []Config{
		{Kind: Tumbling, Size: Period{Duration: 1}},
		{Kind: Tumbling, Size: hour, Offset: -MaxDuration, EmptyFor: 2 * time.Hour},
		{Kind: Tumbling, Size: longest, Offset: MaxDuration, EmptyFor: MaxDuration},
		{Kind: Tumbling, Size: Period{Months: 600}, Offset: -MaxDuration},
		{Kind: Tumbling, Size: Period{Weeks: 2}, EmptyFor: 4 * week},
		{Kind: Sliding, Size: longest, Slide: Period{Duration: MaxDuration / 3}, EmptyFor: MaxDuration},
		{Kind: Sliding, Size: Period{Duration: 3 * time.Hour}, Slide: hour},
		{Kind: Sliding, Size: Period{Months: 3}, Slide: Period{Months: 1}, EmptyFor: 90 * day},
		{Kind: Cumulative, Size: Period{Months: 1}, Step: Period{Duration: day}, EmptyFor: 2 * day},
		{Kind: Session, Gap: MaxDuration},
		{Kind: Session, Gap: 1, SplitEvery: Period{Months: 1}},
	} {
		for _, name := range []string{"UTC", "Pacific/Kiritimati", "America/New_York"} {
			for _, lateness := range []time.Duration{0, MaxDuration} {
				t.Run(fmt.Sprintf("%s %s in %s, lateness %s", config.Kind, config.Size, name, lateness), func(t *testing.T) {
					var err error
					config.Zone, err = time.LoadLocation(name)
					require.NoError(t, err)
					config.AllowedLateness, config.EarlyEvery, config.Aggregates = lateness, time.Hour, []Aggregate{{Type: "count"}}
					checkEdges(t, config)
				})
			}
		}
	}
}

func checkEdges(t *testing.T, config Config) {
	earliest, latest := newWindows(t, config).plan.earliest, newWindows(t, config).plan.latest
	for _, at := range []int64{earliest, latest} {
		// The watermark at which the windows are stored and restored.
		for _, midway := range []int64{math.MinInt64 + 1, at, math.MaxInt64 - 1} {
			windows, fired := newWindows(t, config), 0
			emit := func(r *Result) {
				require.Less(t, r.Start, r.End)
				holds := r.Start <= at && at < r.End
				require.Equal(t, holds, string(r.AppendValue(nil, 0)) != "0", "%v for an event at %d", r.Window, at)
				if holds && r.Timing == OnTime {
					fired++
				}
			}
			add := func(at int64) (Outcome, error) {
				return windows.Add(&Event{Time: at, Values: []Value{Present()}}, emit)
			}
			for _, outside := range []int64{math.MinInt64, earliest - 1, latest + 1, math.MaxInt64} {
				_, err := add(outside)
				require.ErrorIs(t, err, ErrOutOfRange)
			}
			outcome, err := add(at)
			require.NoError(t, err)
			require.Equal(t, Counted, outcome)
			holding := windows.Unreported()
			require.Positive(t, holding)
			windows.Flush(emit)

			if midway == at && config.Kind != Session { // Far enough for empty windows to be owed.
				midway = windows.LastEnd(nil, at)
			}
			windows.Advance(midway, emit)
			windows, err = reopened(t, windows, config)
			require.NoError(t, err)
			windows.Flush(emit)
			windows.Advance(math.MaxInt64, emit)
			windows.Flush(emit)
			require.Equal(t, holding, fired)
			_, waiting := windows.NextToFire()
			require.False(t, waiting)

			outcome, err = add(at)
			if config.AllowedLateness == 0 || at == earliest {
				require.Equal(t, Late, outcome)
				require.Zero(t, windows.Cells())
			}
			require.NoError(t, err)
		}
	}
}

func TestUnreportedLeavesOutWhatAPausedFlushHasEmitted(t *testing.T) {
	for _, config := range []Config{
		{Kind: Sliding, Size: Period{Duration: 20}, Slide: Period{Duration: 10}},
		{Kind: Session, Gap: 5},
	} {
		windows := newWindows(t, config)
		for i := range 12 {
			_, err := windows.Add(&Event{Key: fmt.Append(nil, i%4), Time: int64(i / 3 * 10)}, nil)
			require.NoError(t, err)
		}
		left, isFull := windows.Unreported(), false
		windows.PauseWhen(func() bool { return isFull })
		for left > 0 {
			isFull = false
			windows.Flush(func(*Result) { left, isFull = left-1, true })
			require.True(t, isFull)
			require.Equal(t, left, windows.Unreported(), config.Kind)
		}
	}
}

func TestAddRefusesTheWrongNumberOfValues(t *testing.T) {
	outcome, err := newWindows(t, Config{Kind: Session, Gap: 1}).Add(&Event{Values: []Value{Present()}}, nil)
	require.Equal(t, Refused, outcome)
	require.EqualError(t, err, "the event has 1 values for 0 aggregates")
}

func TestRestoreRefusesAnotherGrid(t *testing.T) {
	config := Config{Kind: Tumbling, Size: Period{Duration: time.Hour}}
	windows := newWindows(t, config)
	_, err := windows.Add(&Event{}, nil)
	require.NoError(t, err)
	config.Offset = time.Minute
	_, err = reopened(t, windows, config)
	require.ErrorIs(t, err, ErrOffGrid)
}

func TestAddRefusesTheWrongSortOfValue(t *testing.T) {
	for aggregate, value := range map[string]Value{"quantile": JSON([]byte("1")), "sum": JSON([]byte("1")), "collect": Present(), "distinct_count": Present()} {
		plan, err := NewPlan(Config{Kind: Tumbling, Size: Period{Duration: time.Second}, Aggregates: []Aggregate{{Type: aggregate}}})
		require.NoError(t, err)
		outcome, err := plan.NewWindows().Add(&Event{Values: []Value{value}}, nil)
		require.ErrorContains(t, err, "not of the sort", aggregate)
		assert.Equal(t, Refused, outcome)
		assert.Zero(t, plan.Cells())
	}
}

package engine_test

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
)

func TestLatenessIsKnownWithinAnEighth(t *testing.T) {
	_, known := new(engine.Histogram).Quantile(0.5)
	require.False(t, known)

	config := configOf(tumbling(time.Hour), "count")
	for behind := time.Millisecond; behind < math.MaxInt64/2; behind = (behind + behind/2 + time.Millisecond).Truncate(time.Millisecond) {
		e := newEngine(t, config, false, discardResult)
		e.Apply(eventOf(&config, "", 0, "1"))
		require.Equal(t, behind, e.Apply(eventOf(&config, "", -int64(behind), "1")).Lateness)
		ledger := e.Ledger()
		median, _ := ledger.Lateness.Quantile(0.5)
		require.Zero(t, median)
		highest, _ := ledger.Lateness.Quantile(1)
		require.GreaterOrEqual(t, highest, behind)
		require.LessOrEqual(t, highest, behind+behind/8)
	}
}

func TestTheLongestLatenessHasABucket(t *testing.T) {
	config := configOf(tumbling(time.Hour), "count")
	e := newEngine(t, config, false, discardResult)
	e.Apply(eventOf(&config, "", 9e18, "1"))
	require.EqualValues(t, math.MaxInt64, e.Apply(eventOf(&config, "", -9e18, "1")).Lateness)
	ledger := e.Ledger()
	highest, _ := ledger.Lateness.Quantile(1)
	require.Greater(t, highest, 290*365*day)
}

func TestTooManyHolesCloseTheOldest(t *testing.T) {
	r := newRig(t, configOf(tumbling(time.Hour), "count"))
	send := func(offset int64) engine.Outcome {
		event := eventOf(&r.config, "", 0, "1")
		event.Offset, event.HasOffset = offset, true
		return r.Apply(event).Outcome
	}
	const ranges = 4096
	for i := range int64(ranges + 2) {
		require.Equal(t, engine.Counted, send(2*i))
	}
	r.restart()
	require.EqualValues(t, 2, r.ledger().HolesClosed)
	require.Equal(t, engine.Duplicate, send(3), "in a closed hole")
	require.Equal(t, engine.Counted, send(5), "in an open hole")

	for _, want := range []engine.Outcome{engine.Counted, engine.Duplicate} {
		require.Equal(t, want, send(math.MaxInt64))
		r.restart()
	}
}

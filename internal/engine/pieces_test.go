package engine_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
)

// cutAt makes the rig's engine pause whenever it has emitted so many results since the last call.
func (r *rig) cutAt(results int) {
	full := len(r.results) + results
	r.CutIntoPieces(func() bool { return len(r.results) >= full })
}

func TestAFiringInPiecesGivesTheSameResultsWhateverTheRestarts(t *testing.T) {
	pieces := 0
	eachSeed(t, 400, func(t *testing.T, w *workload) {
		w.keys = 5
		whole, cut := newRig(t, w.config), newRig(t, w.config)
		both := func(step int, do func(*rig)) {
			do(whole)
			cut.cutAt(w.IntN(3))
			for do(cut); cut.Busy(); pieces++ {
				cut.Explain()
				if w.oneIn(3) {
					open := openWindows(cut)
					cut.restart()
					require.ElementsMatch(t, open, openWindows(cut), "step %d", step)
				} else if w.oneIn(2) {
					cut.commit()
				}
				cut.cutAt(1 + w.IntN(3))
				cut.Resume()
			}
			require.Equal(t, whole.take(), cut.take(), "step %d", step)
			require.Equal(t, whole.Gauges(), cut.Gauges(), "step %d", step)
		}
		for step := range eventsPerSeed {
			event := w.event(w.next())
			both(step, func(r *rig) { r.Apply(event) })
			if w.oneIn(20) {
				both(step, func(r *rig) { r.Flush() })
			}
		}
		both(eventsPerSeed, func(r *rig) { r.RaiseWatermark(math.MaxInt64) })
		requireNothingLeft(t, cut)
		require.Empty(t, cut.store.under("wp"), "the place of a pause")
	})
	require.Positive(t, pieces)
}

// With no store, a flush puts off its records, which must not make it skip the windows after a pause.
func TestPiecesChangeNoResultWithoutAStore(t *testing.T) {
	eachSeed(t, 200, func(t *testing.T, w *workload) {
		w.keys = 5
		var want, got []string
		collect := func(into *[]string) func(*engine.Result) {
			return func(r *engine.Result) {
				*into = append(*into, fmt.Sprint(r.Window, r.Key, r.Source, r.Timing, r.Revision))
			}
		}
		whole, cut, full := newEngine(t, w.config, false, collect(&want)), newEngine(t, w.config, false, collect(&got)), 0
		cut.CutIntoPieces(func() bool { return len(got) >= full })
		both := func(do func(*engine.Engine)) {
			do(whole)
			full = len(got) + w.IntN(3)
			for do(cut); cut.Busy(); cut.Resume() {
				full = len(got) + 1 + w.IntN(3)
			}
			require.Equal(t, want, got)
			require.Equal(t, whole.Gauges(), cut.Gauges())
		}
		for range eventsPerSeed {
			event := w.event(w.next())
			both(func(e *engine.Engine) { e.Apply(event) })
			if w.oneIn(10) {
				both((*engine.Engine).Flush)
			}
		}
	})
}

func TestADayOfEmptyWindowsComesInPiecesOfTheSizeAskedFor(t *testing.T) {
	const keys, piece = 30, 1000
	windows := tumbling(time.Minute)
	windows.EmptyFor = day
	config := configOf(windows, "count")
	r := newRig(t, config)
	sendToKeys(r.Engine, eventOf(&config, "", 0, "1"), keys)

	r.cutAt(piece)
	r.Apply(eventOf(&config, "a", int64(day), "1"))
	total := 0
	for r.Busy() {
		require.Len(t, r.take(), piece)
		total += piece
		r.restart()
		r.cutAt(piece)
		r.Resume()
	}
	require.Equal(t, keys*24*60, total+len(r.take()))
}

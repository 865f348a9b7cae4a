package engine_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions/lineage"
	"example.com/tidemark/windowing"
)

func TestARunGivesWhatItsEventsWouldOneByOne(t *testing.T) {
	taken, left, takenWithOffsets, takenBySource, rising := 0, 0, 0, 0, 0
	eachSeed(t, 400, func(t *testing.T, w *workload) {
		reads := w.narrowToRuns()
		oneByOne, inRuns := newRig(t, w.config), newRig(t, w.config)
		run, clock := &engine.Packed{PackedEvents: windowing.NewPackedEvents(reads)}, engine.Clock{}
		for step := range 14 {
			if step > 0 && w.oneIn(4) {
				delay, lateness := w.units(0, 30), w.sometimes(1, 30)
				for _, r := range []*rig{oneByOne, inRuns} {
					r.config.Watermark.Delay, r.config.Windows.AllowedLateness = delay, lateness
					r.restart()
				}
				clock.Idle = 0
			}
			clock = engine.Clock{Wall: w.now + int64(w.units(0, 100)), Idle: clock.Idle + pick(w, 0, time.Second, time.Hour)}
			oneByOne.SetClock(clock)
			inRuns.SetClock(clock)
			if w.oneIn(8) {
				oneByOne.Flush()
				inRuns.Flush()
			}
			run.Reset()
			w.now += int64(w.sometimes(1, 40))
			first := w.next()
			run.Source, run.Partition, run.Offsets = []byte(first.source), []byte(first.partition), nil
			run.Log = pick(w, nil, &lineage.Log{Topic: pick(w, "t", "t", "u"), Epoch: int32(step / 3)})
			offset := first.offset * pick[int64](w, 0, 1, 4) // Some were seen in an earlier run.
			for range pick(w, 1, 20, 100) {
				w.now += int64(w.units(0, 2)) * pick[int64](w, -1, -1, 0, 1)
				event, values := w.next(), []string{fmt.Sprint(w.IntN(200) - 50), pick(w, "1.5", "1.50", "-0.25", "36028797018963967")}
				for i, read := range reads {
					event.values[i] = values[max(read, 0)]
				}
				whole, skipped := w.event(event), pick(w, 0, 0, w.Uint64N(1<<len(reads)))
				for i := range reads {
					if skipped>>i&1 != 0 {
						whole.Values[i] = windowing.Value{}
					}
				}
				whole.Filtered = w.oneIn(5)
				if offset += pick[int64](w, 1, 1, 1, 2); w.offsets {
					run.Offsets = append(run.Offsets, offset)
				}
				placeInRun(whole, run, len(run.Times()))
				oneByOne.Apply(whole)
				if whole.Filtered {
					run.AppendFiltered(event.time)
					continue
				}
				require.True(t, run.AppendSkipping(event.time, []byte(event.key), []windowing.Decimal{mustParse(t, values[0]), mustParse(t, values[1])}, skipped))
			}

			for i := 0; i < len(run.Times()); i++ {
				next := inRuns.ApplyPacked(run, i)
				if i > 0 && next > i && slices.Max(run.Times()[i:next]) > slices.Max(run.Times()[:i]) {
					rising++
				}
				if w.offsets {
					takenWithOffsets += next - i
				}
				if w.config.PerSource {
					takenBySource += next - i
				}
				if taken, i = taken+next-i, next; i < len(run.Times()) {
					event := engine.Event{Filtered: run.CountFiltered(i, i+1) > 0}
					run.Load(i, &event.Event)
					placeInRun(&event, run, i)
					inRuns.Apply(&event)
					left++
				}
			}

			require.Equal(t, oneByOne.take(), inRuns.take(), "step %d", step)
			require.Equal(t, oneByOne.ledger(), inRuns.ledger(), "step %d", step)
			oneByOne.commit()
			inRuns.commit()
			require.Equal(t, oneByOne.store, inRuns.store, "step %d", step)
		}
	})
	require.Greater(t, taken, left/5, "the short cut must get its share")
	require.Greater(t, min(takenWithOffsets, takenBySource), taken/20)
	require.Greater(t, rising, 300, "too few runs went past the events before them")
}

func placeInRun(event *engine.Event, run *engine.Packed, index int) {
	event.Source = run.Source
	if len(run.Offsets) > 0 {
		event.Partition, event.Log, event.Offset = run.Partition, run.Log, run.Offsets[index]
	}
	event.HasOffset = len(run.Offsets) > 0
}

// narrowToRuns leaves the settings under which events can be in a run, and says which number each aggregate reads.
func (w *workload) narrowToRuns() (reads []int) {
	w.ids = false
	policy := &w.config.Watermark
	policy.ExpectedSources, policy.MaxJump, policy.AdaptiveQuantile = 0, w.sometimes(3, 20), pick(w, 0, 0, 0, 0.9)
	if !w.config.PerSource {
		policy.ExpectedSources = pick(w, 0, 0, 2, 3)
	}
	if w.oneIn(3) {
		w.config.Windows.MaxCells, w.config.MaxStateBytes = pick(w, 0, 5, 20), pick[int64](w, 0, 4000, 9000)
	}
	policy.GuardFuture, policy.MaxFutureSkew = w.oneIn(2), w.sometimes(1, 20)
	policy.Delay, policy.IdleTimeout = w.units(0, 30), pick(w, 0, time.Minute)
	policy.AdvanceWhenIdle = policy.IdleTimeout != 0 && w.oneIn(2)

	w.config.Windows.Aggregates = nil
	named := configOf(w.config.Windows, "count", "sum", "max", pick(w, "min", "min", "avg", "quantile"))
	w.config.Windows, w.config.Names = named.Windows, named.Names
	return []int{-1, 1, 0, w.IntN(2)}
}

func mustParse(t testing.TB, text string) windowing.Decimal {
	number, err := windowing.ParseDecimal([]byte(text))
	require.NoError(t, err)
	return number
}

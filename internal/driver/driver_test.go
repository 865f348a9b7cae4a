package driver_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/store/format"
)

func TestNothingLeavesBeforeItsCommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, s := &world{}, newMapStore()
		s.delay = time.Second
		r := w.start(t, configOf(t, tenByTime), s)
		acknowledged := r.offer(at(1), at(12), at(2), "{")
		pass(999 * time.Millisecond)
		assert.False(t, isClosed(acknowledged))
		assert.Empty(t, w.distinct())
		pass(2 * time.Millisecond)
		assert.True(t, isClosed(acknowledged))
		assert.Len(t, w.distinct(), 3)

		pass(2 * time.Second)
		for key := range s.clone().entries {
			assert.NotEqual(t, format.OutboxPrefix, key[:1], "a delivered message is still stored")
		}
		commits := s.clone().commits
		pass(time.Hour)
		r.stop()
		assert.Equal(t, commits, s.commits, "nothing happened, so nothing is written")
	})
}

func TestManyBatchesShareACommit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newMapStore()
		s.delay = 5 * time.Millisecond
		r := new(world).start(t, configOf(t, tenByTime), s)
		for range 10_000 {
			offered, acknowledged := time.Now(), func(offered time.Time) { assert.Less(t, time.Since(offered), 250*time.Millisecond) }
			_, err := r.Apply(t.Context(), batchOf(at(1)), func() { acknowledged(offered) })
			require.NoError(t, err)
			time.Sleep(100 * time.Microsecond)
		}
		r.stop()
		assert.Less(t, s.commits, 10)
	})
}

func TestInputThatAwaitsEachAcknowledgementWaitsOnlyForTheStore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := newMapStore(), time.Now()
		s.delay = time.Millisecond
		r := new(world).start(t, configOf(t, tenByTime), s)
		for range 100 {
			r.send(at(1))
		}
		assert.Equal(t, 100*time.Millisecond, time.Since(began))
		r.stop()
	})
}

func TestRefusedBatchChangesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newMapStore()
		r := new(world).start(t, configOf(t, tenByTime), s)
		s.setBroken(true)
		first := r.offer(at(1))
		pass(time.Second)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := r.Apply(ctx, batchOf(at(2)), func() { t.Error("acknowledged") })
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.EqualValues(t, 1, r.Report().Ledger.Events[engine.Counted])

		r.stop()
		assert.False(t, isClosed(first))
		require.ErrorIs(t, r.Unfinished(), errDown)
	})
}

func TestStoreThatNeverAnswersIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := newMapStore(), time.Now()
		s.delay = 24 * time.Hour
		r := new(world).start(t, configOf(t, tenByTime), s)
		acknowledged := r.offer(at(1))
		r.stop()
		assert.Equal(t, time.Minute, time.Since(began))
		assert.False(t, isClosed(acknowledged))
		require.ErrorContains(t, r.Unfinished(), "neither stored nor acknowledged")
	})
}

func TestStalledStoreMakesNoSourceIdle(t *testing.T) {
	cfg := configOf(t, byTime+`window: {size: 10s}, watermark: {max_out_of_orderness: 0s, idle_timeout: 5s, advance_when_idle: true}`)
	for name, s := range map[string]*mapStore{"slow": {delay: time.Minute}, "broken": {broken: true}} {
		synctest.Test(t, func(t *testing.T) {
			s.entries = map[string][]byte{}
			r := new(world).start(t, cfg, s)
			acknowledged := r.offer(at(1))
			pass(59 * time.Second)
			s.setBroken(false)
			<-acknowledged
			r.offer(at(2))
			assert.EqualValues(t, 2, r.Report().Ledger.Events[engine.Counted], name)
			r.stop()
		})
	}
}

// A hard stop ends the context while the outputs are awaited.
func TestHardStopWithAllStoredIsClean(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, s := &world{}, newMapStore()
		s.delay = 10 * time.Millisecond
		w.setRefusal(refuseAll)
		cfg := configOf(t, tenByTime)
		r := w.start(t, cfg, s)
		r.send(at(1), at(12))
		ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
		defer cancel()
		r.Stop(ctx, true)
		require.NoError(t, r.Unfinished())

		w.setRefusal(nil)
		w.start(t, cfg, s).stop()
		assert.Len(t, w.of(emit.Result), 2)
	})
}

func TestWorkersAndReadersShareADriver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{}
		r := w.start(t, configOf(t, tenByTime+", key_mapping: root = this.k, late: {allowed_lateness: 1h}"), newMapStore())
		var workers sync.WaitGroup
		for worker := range 8 {
			workers.Go(func() {
				for second := range 100 {
					r.send(at(second, fmt.Sprint(`"k":`, worker)))
					_ = r.Report()
				}
			})
		}
		workers.Wait()
		r.flush()
		complete := 0
		for _, result := range w.of(emit.Result) {
			if countOf(t, result) == 10 {
				complete++
			}
		}
		assert.Equal(t, 80, complete)
	})
}

func TestReportKeepsTheLatestProblems(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := &world{}
		w.setRefusal(refuseAll)
		r := w.start(t, configOf(t, tenByTime), nil)
		r.send(at(0), at(100), "{")
		for second := range 25 {
			r.send(at(second))
		}
		pass(10 * time.Second)
		report := r.Report()
		r.stop()
		require.Len(t, report.Problems, 11)
		assert.Contains(t, report.Problems[0].Cause(), "1m25s behind")
		assert.Contains(t, report.Problems[9].Cause(), "1m16s behind")
		assert.Equal(t, engine.Rejected, report.Problems[10].Outcome)
		assert.Contains(t, report.Reason.Text, "confirmed nothing for 10s")
		assert.ErrorContains(t, r.Unfinished(), "1 results, 25 late events and 1 rejected events")
	})
}

func TestAddingToALargeCollectionDoesNotRewriteIt(t *testing.T) {
	for _, aggregate := range []string{"distinct_count", "collect", "top, k: 3"} {
		synctest.Test(t, func(t *testing.T) {
			s := newMapStore()
			r := new(world).start(t, configOf(t, collectionOf(aggregate)), s)
			r.send(values(0, 100_000))
			before := s.clone().written
			r.send(values(100_000, 1))
			r.stop()
			assert.Greater(t, before, 1_000_000, aggregate)
			assert.Less(t, s.written-before, 200, aggregate)
		})
	}
}

package consumer_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions"
)

const followingState = "state: { kafka: { topic: state } }"

func startStateful(t *testing.T) *rig { return start(t, "scope: source", followingState) }

func TestAFencedOwnerSendsNothingAndEndsItsAssignmentFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log, old, next := newChangelog(), startStateful(t), startStateful(t)
		before := old.assign(log)[0]
		assert.Equal(t, partitions.NoOffset, before.from)
		assert.True(t, old.apply(before.batch(1, 2)...).Load())

		after := next.assign(log)[0]
		acknowledged := old.apply(before.batch(3, 11)...)
		assert.True(t, before.Ended())
		assert.False(t, acknowledged.Load())
		old.revoke(partitions.Lost, before)
		assert.Empty(t, old.take())
		assert.True(t, acknowledged.Load(), "Benthos gets its answer, which no longer counts")
		require.NoError(t, old.Unfinished())

		after.next = after.from
		next.apply(after.batch(1, 2, 3, 11)...)
		assert.Equal(t, []string{"orders/0 00=3 on_time"}, next.take())
	})
}

func TestACommitBetweenThePartsOfARecordLosesNone(t *testing.T) {
	offsets := []int64{0, 1, 1, 1, 2}
	for cut := 1; cut <= len(offsets); cut++ {
		synctest.Test(t, func(t *testing.T) {
			log, r := newChangelog(), startStateful(t)
			deliver := func(l *assignment, offsets []int64) {
				l.delivery++
				for _, offset := range offsets {
					if offset >= l.from {
						assert.True(t, r.apply(l.message(offset, 1)).Load())
					}
				}
			}
			first := r.assign(log)[0]
			deliver(first, offsets[:cut])
			r.revoke(partitions.Lost, first)

			second := r.assign(log)[0]
			deliver(second, offsets)
			deliver(second, offsets) // As after a refusal further down.
			r.apply(second.message(3, 10))
			assert.Equal(t, []string{"orders/0 00=5 on_time"}, r.take())
			assert.EqualValues(t, 6, r.Report().Ledger.Events[engine.Counted])
		})
	}
}

func TestAMixedBatchWaitsForEachPartition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, slow := startStateful(t), newChangelog()
		assigned := r.assign(newChangelog(), slow)
		slow.down.Store(true)
		acknowledged := r.apply(slices.Concat(assigned[0].batch(1, 11), assigned[1].batch(1, 2, 11))...)
		assert.Equal(t, []string{"orders/0 00=1 on_time"}, r.take())
		assert.False(t, acknowledged.Load())
		assert.Contains(t, r.Report().Reason.Text, "blocked until the state can be written")
		require.Error(t, r.Unfinished())

		slow.down.Store(false)
		time.Sleep(time.Second)
		assert.Equal(t, []string{"orders/1 00=2 on_time"}, r.take())
		assert.True(t, acknowledged.Load())
		assert.Equal(t, 2, r.Report().Gauges.OpenWindows)
	})
}

func TestLosingAPartitionReleasesItsBlockedBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, log := startStateful(t), newChangelog()
		l := r.assign(log)[0]
		log.down.Store(true)
		r.apply(l.batch(1)...)
		time.AfterFunc(time.Minute, func() { r.revoke(partitions.Lost, l) })
		assert.True(t, r.apply(l.batch(2)...).Load())
		assert.True(t, l.Ended())
		assert.EqualValues(t, 1, r.Report().Ledger.Events[engine.Counted])
	})
}

func signal(name string) *service.Message {
	message := service.NewMessage(nil)
	message.MetaSetMut("event_window_signal", name)
	return message
}

func TestSignalsReachEveryPartition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startStateful(t)
		assigned := r.assign(newChangelog(), newChangelog())
		acknowledged := r.apply(slices.Concat(assigned[0].batch(1), assigned[1].batch(1, 2), service.MessageBatch{signal("flush")})...)
		time.Sleep(time.Second)
		assert.True(t, acknowledged.Load())
		assert.ElementsMatch(t, []string{"orders/0 00=1 flush", "orders/1 00=2 flush"}, r.take())
		r.apply(signal("flash"))
		assert.Len(t, r.take(), 1, "a wrong signal is rejected once")
	})
}

func TestOnlyAShutdownFlushes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, log := start(t, "scope: source", followingState+"\nemit: { on_shutdown: flush }"), newChangelog()
		l := r.assign(log)[0]
		r.apply(l.batch(1)...)
		r.revoke(partitions.Moved, l)
		assert.Empty(t, r.take())
		r.revoke(partitions.Stopping, r.assign(log)...)
		assert.Equal(t, []string{"orders/0 00=1 flush"}, r.take())
		r.assign(log)
		assert.Empty(t, r.take(), "its delivery was stored")
	})
}

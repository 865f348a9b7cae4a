package consumer_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redpanda-data/benthos/v4/public/service"
	"github.com/stretchr/testify/assert"

	"example.com/tidemark/internal/partitions"
)

func TestOnlyAPartitionAtItsEndFallsIdle(t *testing.T) {
	for _, timeout := range []string{"5s", "10ms"} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, "idle_timeout: "+timeout, "")
			assigned := r.assign(nil, nil)
			r.apply(assigned[0].batch(1, 25)...)
			for _, status := range []partitions.Status{partitions.Backlog, partitions.Unknown} {
				assigned[1].set(status)
				time.Sleep(time.Minute)
				r.apply(assigned[0].batch(25)...)
				assert.Empty(t, r.take())
			}
			assert.Contains(t, r.Report().Reason.Text, "Not being read, and so not idle: orders/1.")

			assigned[1].set(partitions.AtEnd)
			time.Sleep(6 * time.Second)
			assert.Equal(t, []string{"00=1 on_time"}, r.take())
		})
	}
}

func TestTimeWithoutPartitionsMovesNoWatermark(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, "idle_timeout: 1s, advance_when_idle: true", "")
		assigned := r.assign(nil)
		r.apply(assigned[0].batch(1)...)
		r.revoke(partitions.Lost, assigned...)
		time.Sleep(time.Hour)
		assert.Contains(t, r.Report().Reason.Text, "has no partition")

		r.assign(nil)[0].set(partitions.AtEnd)
		time.Sleep(8 * time.Second)
		assert.Empty(t, r.take())
		time.Sleep(2 * time.Second)
		assert.Equal(t, []string{"00=1 on_time"}, r.take())
	})
}

func TestWithoutStateOnlyAMoveFlushes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, "scope: source", "")
		assigned := r.assign(nil, nil)
		r.apply(assigned[1].batch(1)...)
		r.revoke(partitions.Lost, assigned...)
		assigned = r.assign(nil, nil)
		assert.Empty(t, r.take(), "it came back")

		r.revoke(partitions.Lost, assigned...)
		assigned = r.assign(nil)
		assert.Equal(t, []string{"orders/1 00=1 flush"}, r.take(), "it did not come back")

		r.apply(assigned[0].batch(2, 3)...)
		r.revoke(partitions.Moved, assigned...)
		assert.Equal(t, []string{"orders/0 00=2 flush"}, r.take())
	})
}

func TestMessagesFromElsewhere(t *testing.T) {
	for _, state := range []string{"", followingState} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, "scope: source", state)
			old := r.assign(newChangelog())[0]
			r.revoke(partitions.Lost, old)
			assert.True(t, r.apply(old.batch(1)...).Load())
			assert.Zero(t, new(r.Report().Ledger).Received(), "an earlier assignment's batch is discarded")

			otherInput := &assignment{}
			assert.True(t, r.apply(otherInput.message(0, 1), service.NewMessage([]byte(`{"at":1}`))).Load())
			sent := r.take()
			assert.Len(t, sent, 2)
			for _, cause := range sent {
				assert.Contains(t, cause, `not read by the input "orders"`)
			}
		})
	}
}

func TestWhatABufferHasAcknowledgedOutlivesItsAssignment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, "scope: source", "")
		l := r.assign(nil)[0]
		buffered := l.batch(1, 2, 3)
		l.acknowledged.Store(2)
		r.revoke(partitions.Stopping, l)
		r.apply(buffered...)
		r.apply(signal("flush"))
		assert.Equal(t, []string{"orders/0 00=2 flush"}, r.take())
	})
}

func many(at int) []int { return slices.Repeat([]int{at}, 2500) }

func TestAPartitionFarAheadIsPaused(t *testing.T) {
	releases := map[string]func(r *rig, slow *assignment){
		"the slow one catches up": func(r *rig, slow *assignment) { r.apply(slow.batch(many(100)...)...) },
		"the slow one reaches its end": func(_ *rig, slow *assignment) {
			slow.set(partitions.AtEnd)
			time.Sleep(100 * time.Millisecond)
			slow.set(partitions.Backlog) // It keeps up with a live stream.
		},
		"another window pauses the slow one": func(_ *rig, slow *assignment) { slow.pausedByOther.Store(true) },
	}
	for name, release := range releases {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := start(t, "", "")
				assigned := r.assign(nil, nil)
				fast, slow := assigned[0], assigned[1]
				r.apply(slow.batch(slices.Concat(many(1), many(2))...)...)
				r.apply(fast.batch(many(100)...)...)
				r.apply(fast.batch(many(200)...)...)
				assert.False(t, fast.paused.Load(), "a batch or two may be ahead")
				r.apply(fast.batch(many(300)...)...)
				time.Sleep(time.Minute)
				assert.True(t, fast.paused.Load())
				assert.False(t, slow.paused.Load())

				release(r, slow)
				time.Sleep(100 * time.Millisecond)
				assert.False(t, fast.paused.Load())
			})
		})
	}
}

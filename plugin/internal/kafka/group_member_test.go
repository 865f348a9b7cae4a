package kafka

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/testkit/kafkatest"
)

var groupScenarios = []scenario{
	{"a handover waits for the batch in flight and repeats nothing", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 2, nil)
		s.put(t, 0, "a")
		s.put(t, 1, "b")
		first, second := &listener{}, &listener{}
		old := startReader(t, s.grouped(), first.subscriber())
		inFlight := []received{old.next(t), old.next(t)}
		held := first.holds(t, 2)
		fresh := startReader(t, s.grouped(), second.subscriber())
		eventually(t, func() bool {
			return held[0].Status() == partitions.Unknown || held[1].Status() == partitions.Unknown
		}, "the handover to begin")
		for _, got := range inFlight {
			got.ack(nil)
		}
		for partition := range second.holds(t, 1) {
			s.put(t, partition, "after")
		}
		assert.Equal(t, []string{"after"}, fresh.take(t, 1))
		require.NoError(t, old.Close(t.Context()))
		total, reasons := first.history()
		assert.Equal(t, 2, total)
		assert.Equal(t, []partitions.Reason{partitions.Moved, partitions.Stopping}, reasons)
		second.holds(t, 2)
	}},
	{"a listener that needs all partitions gets nothing from some", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 2, nil)
		rival, l := &listener{}, &listener{}
		other := startReader(t, s.grouped(), rival.subscriber())
		rival.holds(t, 2)
		r := startReader(t, s.grouped(), partitions.Subscriber{Listener: l, NeedsAll: true})
		held := l.holds(t, 1)
		r.logs.await(t, "has 1 of 2 partitions")
		s.put(t, 0, "a")
		s.put(t, 1, "b")
		r.requireNothing(t)
		for _, a := range held {
			assert.Equal(t, partitions.Unknown, a.Status())
		}
		require.NoError(t, other.Close(t.Context()))
		assert.ElementsMatch(t, []string{"a", "b"}, r.take(t, 2))
	}},
	{"a late listener gets again what it discarded", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		s.put(t, 0, "a")
		r, l := startReader(t, s.grouped()), &listener{}
		early := r.next(t)
		r.SetSubscribers([]partitions.Subscriber{l.subscriber()})
		early.ack(nil)
		again := r.next(t)
		assert.Equal(t, []string{"a"}, again.values())
		before, _ := partitions.OriginOf(early.batch[0])
		after, _ := partitions.OriginOf(again.batch[0])
		assert.NotSame(t, before.Assignment, after.Assignment)
		assert.Same(t, l.holds(t, 1)[0], after.Assignment)
	}},
	{"reading starts at the earliest restored offset, once restoring works", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		s.put(t, 0, "a", "b", "c")
		var tries atomic.Int32
		ahead := &listener{restore: func(context.Context, partitions.Assignment) (int64, error) { return 2, nil }}
		behind := &listener{restore: func(context.Context, partitions.Assignment) (int64, error) {
			if tries.Add(1) == 1 {
				return 0, errors.New("not yet")
			}
			return 1, nil
		}}
		r := startReader(t, s.grouped(), behind.subscriber(), ahead.subscriber())
		assert.Equal(t, []string{"b", "c"}, r.take(t, 2))
		r.logs.await(t, "not yet")
	}},
	{"a listener without state keeps the group's offset beside one that reads from earlier", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		s.put(t, 0, "a", "b", "c")
		first := startReader(t, s.grouped())
		first.take(t, 3)
		s.awaitCommitted(t, map[int32]int64{0: 3})
		require.NoError(t, first.Close(t.Context()))

		stateless, behind := &listener{}, &listener{restore: func(context.Context, partitions.Assignment) (int64, error) { return 1, nil }}
		r := startReader(t, s.grouped(), stateless.subscriber(), behind.subscriber())
		origin, _ := partitions.OriginOf(r.next(t).batch[0])
		assert.EqualValues(t, 1, origin.From)
		assert.EqualValues(t, 3, origin.Assignment.GroupOffset())
		assert.EqualValues(t, 3, origin.Assignment.Acknowledged())
	}},
	{"a state that has seen the offset at the log's end is refused", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		s.put(t, 0, "a", "b")
		l := &listener{restore: func(context.Context, partitions.Assignment) (int64, error) { return 2, nil }}
		startReader(t, s.grouped(), l.subscriber()).logs.await(t, "its state has seen offset 2")
	}},
	{"a log that ends before the group's offset is marked as rewound", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		s.put(t, 0, "a")
		var stale kadm.Offsets
		stale.AddOffset(s.topic, 0, 50, -1)
		admin := kadm.NewClient(s.Client(t))
		eventually(t, func() bool { return admin.CommitAllOffsets(t.Context(), s.group, stale) == nil }, "a commit")
		r := startReader(t, s.grouped(), new(listener).subscriber())
		got := r.next(t)
		origin, _ := partitions.OriginOf(got.batch[0])
		assert.EqualValues(t, 1, origin.Rewinds)
		assert.Zero(t, origin.From)
		got.ack(nil)
		s.awaitCommitted(t, map[int32]int64{0: 1})
		r.logs.await(t, "went back from offset 50 to 0")
	}},
	{"a member that is given nothing tells its listener", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		owner, standby := &listener{}, &listener{}
		startReader(t, s.grouped(), owner.subscriber())
		owner.holds(t, 1)
		startReader(t, s.grouped(), standby.subscriber())
		eventually(t, func() bool {
			total, _ := standby.history()
			return total == 1
		}, "an empty assignment")
		standby.holds(t, 0)
	}},
	{"endless restores run side by side and hold up no rebalance", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 4, nil)
		var restoring atomic.Int32
		slow := &listener{restore: func(ctx context.Context, _ partitions.Assignment) (int64, error) {
			restoring.Add(1)
			defer restoring.Add(-1)
			<-ctx.Done()
			return 0, ctx.Err()
		}}
		startReader(t, s.grouped(), slow.subscriber())
		eventually(t, func() bool { return restoring.Load() == 4 }, "four restores at once")
		l := &listener{}
		startReader(t, s.grouped(), l.subscriber())
		l.holds(t, 2)
		assert.EqualValues(t, 2, restoring.Load())
	}},
	{"an owner fenced by mistake is assigned afresh", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		l, stores := s.statefulListener(t)
		startReader(t, s.grouped(), l.subscriber())
		first := opened(t, stores)
		require.NoError(t, first.Commit(t.Context(), changes("a", "1")))
		openStore(t, s.changelogConfig(t))
		require.ErrorIs(t, first.Commit(t.Context(), changes("a", "2")), partitions.ErrFenced)
		l.holds(t, 1)[0].Renew()
		second := opened(t, stores)
		assert.Equal(t, []string{"a", "1"}, contents(t, second))
		require.NoError(t, second.Commit(t.Context(), changes("a", "3")))
		_, reasons := l.history()
		assert.Equal(t, []partitions.Reason{partitions.Lost}, reasons)
	}},
	{"a member that was dropped unawares cannot fence its successor", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		zombie, zombieStores := s.statefulListener(t)
		// It will neither heartbeat nor commit offsets during the test, as if frozen.
		frozen := startReader(t, s.alone(s.topic, "consumer_group: "+s.group, "instance_id: frozen",
			"session_timeout: 4m", "heartbeat_interval: 2m", "commit_period: 2m"), zombie.subscriber())
		stale := opened(t, zombieStores)
		require.NoError(t, stale.Commit(t.Context(), changes("a", "1")))
		eventually(t, func() bool { return frozen.confirmMembership(t.Context()) == nil }, "membership")
		frozen.awaitFirstHeartbeat(t)
		_, err := kadm.NewClient(s.Client(t)).LeaveGroup(t.Context(), kadm.LeaveGroup(s.group).InstanceIDs("frozen"))
		require.NoError(t, err)

		l, stores := s.statefulListener(t)
		startReader(t, s.grouped(), l.subscriber())
		rightful := opened(t, stores)
		require.ErrorIs(t, stale.Commit(t.Context(), changes("a", "zombie")), partitions.ErrFenced)
		_, err = zombie.holds(t, 1)[0].OpenStore(t.Context(), s.changelog)
		require.ErrorIs(t, err, partitions.ErrFenced)
		require.NoError(t, rightful.Commit(t.Context(), changes("b", "2")))
		assert.Equal(t, []string{"a", "1", "b", "2"}, contents(t, rightful))
	}},
	{"state needs a group", func(t *testing.T, s site) {
		s.CreateTopic(t, s.topic, 1, nil)
		l, _ := s.statefulListener(t)
		startReader(t, s.alone(s.topic), l.subscriber()).logs.await(t, "needs a consumer_group")
	}},
}

func TestPartitionThatIsLostAndRegainedRepeatsNothing(t *testing.T) {
	cluster, fake := kafkatest.Fake(t)
	s, l := newSite(cluster), &listener{}
	s.CreateTopic(t, s.topic, 1, nil)
	s.put(t, 0, "a")
	r := startReader(t, s.grouped(), l.subscriber())
	inFlight := r.next(t)
	fake.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.IllegalGeneration})
	awaitStatus(t, l.holds(t, 1)[0], partitions.Unknown)
	inFlight.ack(nil)
	s.put(t, 0, "b")
	assert.Equal(t, []string{"b"}, r.take(t, 1))
	_, reasons := l.history()
	assert.Equal(t, []partitions.Reason{partitions.Lost}, reasons)
}

// awaitFirstHeartbeat outlasts the one heartbeat that the client sends soon after joining.
func (r reader) awaitFirstHeartbeat(t testing.TB) {
	t.Helper()
	r.requireNothing(t)
	r.requireNothing(t)
}

// statefulListener hands over each store that it opens.
func (s site) statefulListener(t testing.TB) (*listener, <-chan *changelog) {
	stores := make(chan *changelog, 8)
	return &listener{restore: func(ctx context.Context, a partitions.Assignment) (int64, error) {
		log, err := a.OpenStore(ctx, s.changelog)
		if err != nil {
			return 0, err
		}
		t.Cleanup(func() { assert.NoError(t, log.Close()) })
		if err := log.Load(ctx, ignoreEntry); err != nil {
			return 0, err
		}
		stores <- log.(*changelog)
		return partitions.NoOffset, nil
	}}, stores
}

func opened(t testing.TB, stores <-chan *changelog) *changelog {
	t.Helper()
	select {
	case log := <-stores:
		return log
	case <-time.After(patience):
		require.FailNow(t, "no store was opened")
		return nil
	}
}

package windowing

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// keyed counts events by key, in windows of a second.
type keyed struct {
	*Windows
	t      *testing.T
	counts map[string]string
}

func newKeyed(t *testing.T) *keyed {
	return &keyed{newWindows(t, Config{Kind: Tumbling, Size: Period{Duration: time.Second}, Aggregates: []Aggregate{{Type: "count"}}}), t, nil}
}

func eventAt(second, key int) *Event {
	return &Event{Time: int64(second) * 1e9, Key: strconv.AppendInt(nil, int64(key), 10), Values: []Value{Present()}}
}

func (k *keyed) add(event *Event) {
	if outcome, err := k.Add(event, nil); outcome != Counted {
		require.Fail(k.t, "not counted", "%s: %v", event.Key, err)
	}
}

func (k *keyed) closeUpTo(second int) {
	k.counts = map[string]string{}
	k.Advance(int64(second)*1e9, func(r *Result) { k.counts[r.Key] += string(r.AppendValue(nil, 0)) })
}

func TestKeysThatNeverComeBackDoNotPileUp(t *testing.T) {
	const keysASecond = 100
	k := newKeyed(t)
	for second := range 200 {
		for key := range keysASecond {
			k.add(eventAt(second, second*keysASecond+key))
		}
		k.closeUpTo(second + 1)
		require.Len(t, k.counts, keysASecond)
		require.Less(t, k.groups.count, 4*keysASecond)
	}
}

func TestAKeyThatClosesAfterItsPrefetchStillCounts(t *testing.T) {
	for _, keys := range []int{10, mostRestingSlots} {
		k := newKeyed(t)
		for key := range keys {
			k.add(eventAt(0, key))
		}
		k.Prefetch([]*Event{eventAt(1, 0), eventAt(1, 1)})
		k.closeUpTo(1)
		require.Len(t, k.counts, keys)
		if keys == mostRestingSlots {
			require.Zero(t, k.groups.count, "a large table keeps no empty key")
		}

		for _, key := range []int{0, 1, 1, 0, 0} {
			k.add(eventAt(1, key))
		}
		k.closeUpTo(2)
		require.Equal(t, map[string]string{"0": "3", "1": "2"}, k.counts)
	}
}

package windowing

import (
	"bytes"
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
		require.Less(t, k.keys.Len(), 4*keysASecond)
		require.Equal(t, k.keys.Len(), k.plan.cachedEmpty)
	}
}

func TestAKeyThatClosesAfterItsPrefetchStillCounts(t *testing.T) {
	for _, keys := range []int{10, maxCachedEmpty + 10} {
		k := newKeyed(t)
		for key := range keys {
			k.add(eventAt(0, key))
		}
		// The keys that close last find no room to stay cached in a full table.
		k.Prefetch([]*Event{eventAt(1, 9999), eventAt(1, 9)})
		k.closeUpTo(1)
		require.Len(t, k.counts, keys)
		require.Equal(t, min(keys, maxCachedEmpty), k.keys.Len())

		for _, key := range []int{9999, 9, 9, 9999, 9999} {
			k.add(eventAt(1, key))
		}
		k.closeUpTo(2)
		require.Equal(t, map[string]string{"9999": "3", "9": "2"}, k.counts)
	}
}

func TestCachedEmptyKeysAreShortAndSharedByAPlan(t *testing.T) {
	first := newKeyed(t)
	second := &keyed{first.plan.NewWindows(), t, nil}
	long := eventAt(0, 0)
	long.Key = bytes.Repeat([]byte("k"), maxCachedKeyBytes+1)
	first.add(long)
	first.closeUpTo(1)
	require.Zero(t, first.keys.Len())

	for _, k := range []*keyed{first, second} {
		for key := range maxCachedEmpty - 1 {
			k.add(eventAt(1, key))
		}
		k.closeUpTo(2)
	}
	require.Equal(t, 1, second.keys.Len())

	first.add(eventAt(2, 0))
	require.Equal(t, maxCachedEmpty-1, first.plan.cachedEmpty, "a key that is back is no longer empty")
	first.Clear()
	require.Equal(t, 1, first.plan.cachedEmpty)
}

func TestAKeyThatIsDroppedAfterItsPrefetchHasOneWindow(t *testing.T) {
	k := newKeyed(t)
	k.add(eventAt(0, 7))
	k.Prefetch([]*Event{eventAt(0, 7)})
	k.Drop()
	k.add(eventAt(0, 7))
	k.add(eventAt(0, 7))
	k.closeUpTo(1)
	require.Equal(t, map[string]string{"7": "2"}, k.counts)
}

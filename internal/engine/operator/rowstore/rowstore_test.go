package rowstore_test

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine/operator/rowstore"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/store/wire"
)

// plain is an entry of the naive twin, which is a sorted slice.
type plain struct {
	key, order              string
	time, due, mark, column int64
}

func plainOf(e *rowstore.Entry) plain {
	if e == nil {
		return plain{}
	}
	return plain{e.Key(), e.Order(), e.Time, e.Due(), e.Mark(), e.Columns(nil)[0].Int()}
}

func byPlace(a, b plain) int {
	return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.time, b.time), cmp.Compare(a.order, b.order))
}

func byTimer(a, b plain) int {
	return cmp.Or(cmp.Compare(a.due, b.due), cmp.Compare(a.time, b.time), cmp.Compare(a.order, b.order), cmp.Compare(a.key, b.key))
}

func collect(entries iter.Seq[*rowstore.Entry]) (all []plain) {
	for e := range entries {
		all = append(all, plainOf(e))
	}
	return all
}

func where(all []plain, keep func(plain) bool) (kept []plain) {
	for _, p := range all {
		if keep(p) {
			kept = append(kept, p)
		}
	}
	return kept
}

type disk map[string][]byte

func (d disk) put(key, value []byte) {
	if value == nil {
		delete(d, string(key))
	} else {
		d[string(key)] = slices.Clone(value)
	}
}

func TestTheStoreAgreesWithASortedSliceThroughRestarts(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	store, stored := rowstore.New('r', true), disk{}
	var twin []plain
	largest := 0
	for step := range 3000 {
		p := plain{key: []string{"", "hot", "hot", "hot"}[random.IntN(4)], order: fmt.Sprint(random.IntN(9)), time: random.Int64N(300) - 150, column: int64(step)}
		p.due = []int64{rowstore.Never, p.time + random.Int64N(5)}[random.IntN(2)]
		key, columns := []byte(p.key), []expr.Value{expr.IntValue(p.column)}
		inRange := func(q plain) bool { return q.key == p.key && q.time >= p.time && q.time <= p.time+2 }
		switch at, found := slices.BinarySearchFunc(twin, p, byPlace); {
		case step%100 == 99:
			store.Changes(stored.put)
			size := store.Bytes()
			store = rowstore.New('r', true)
			for _, name := range slices.Sorted(maps.Keys(stored)) {
				require.NoError(t, store.Restore([]byte(name), stored[name]))
			}
			require.Equal(t, size, store.Bytes())
		case random.IntN(12) == 0:
			var visited []plain
			for e := range store.After(key, p.time, "") {
				if e.Time > p.time+2 {
					break
				}
				visited = append(visited, plainOf(e))
				store.Delete(e)
			}
			require.Equal(t, where(twin, inRange), visited)
			twin = slices.DeleteFunc(twin, inRange)
		case found && random.IntN(2) == 0:
			e := store.Floor(key, p.time)
			at, _ = slices.BinarySearchFunc(twin, plainOf(e), byPlace)
			store.Schedule(e, p.due)
			store.SetMark(e, p.column)
			twin[at].due, twin[at].mark = p.due, p.column
		case found:
			store.Insert(key, p.time, []byte(p.order), columns, p.due)
			twin[at] = p
		default:
			store.Insert(key, p.time, []byte(p.order), columns, p.due)
			twin = slices.Insert(twin, at, p)
		}

		largest = max(largest, store.Count(key))
		require.Equal(t, len(twin), store.Len())
		require.True(t, slices.Equal(where(twin, func(q plain) bool { return q.key == p.key && byPlace(q, p) > 0 }), collect(store.After(key, p.time, p.order))))
		earlier := append([]plain{{}}, where(twin, func(q plain) bool { return q.key == p.key && q.time <= p.time })...)
		require.Equal(t, earlier[len(earlier)-1], plainOf(store.Floor(key, p.time)))
		if timed := where(twin, func(q plain) bool { return q.due != rowstore.Never }); timed != nil {
			require.Equal(t, slices.MinFunc(timed, byTimer), plainOf(store.Next()))
		}
	}
	require.Greater(t, largest, 500, "a key must have several blocks")

	store.Clear()
	store.Changes(stored.put)
	assert.Empty(t, stored)
	assert.Zero(t, store.Bytes())
}

func TestStoredBytesNeverChangeAndDamageIsNoticed(t *testing.T) {
	store, stored := rowstore.New('r', true), disk{}
	store.SetMark(store.Insert([]byte("k"), 5, []byte("o"), []expr.Value{expr.TextValue("ab")}, 7), 3)
	store.Delete(store.Insert([]byte("never stored"), 5, nil, nil, 7))
	store.Changes(func(key, value []byte) { stored[string(key)] = slices.Clone(value) })
	key, value := []byte("r\x02k\x80\x00\x00\x00\x00\x00\x00\x05o"), []byte("\x04\x06\x02\x02ab")
	require.Equal(t, disk{string(key): value}, stored)

	require.ErrorIs(t, rowstore.New('r', true).Restore(key[:9], value), wire.ErrDamaged)
	require.ErrorIs(t, rowstore.New('r', true).Restore(key, value[:5]), wire.ErrDamaged)
	assert.ErrorIs(t, rowstore.New('s', true).Restore(key, value), wire.ErrDamaged)
}

// BenchmarkOneHotKey shows that a row costs about the same, however many its key has and in whatever order they come.
func BenchmarkOneHotKey(b *testing.B) {
	for _, held := range []int{1000, 1_000_000} {
		b.Run(fmt.Sprint(held), func(b *testing.B) {
			random, store := rand.New(rand.NewPCG(1, 2)), rowstore.New('r', false)
			for range held {
				store.Insert(nil, random.Int64N(math.MaxInt64), nil, nil, rowstore.Never)
			}
			for b.Loop() {
				store.Delete(store.Insert(nil, random.Int64N(math.MaxInt64), nil, nil, rowstore.Never))
			}
		})
	}
}

package keytable

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATableHoldsWhatAMapDoes(t *testing.T) {
	// Many keys share a hash, and their places wrap around the end of the table.
	hashOf := func(key int) uint64 { return uint64(key/3) - 20 }
	random, table, want := rand.New(rand.NewPCG(1, 2)), New[int](), map[int]*int{}
	for range 20_000 {
		key := random.IntN(200)
		var found *int
		for state := range table.WithHash(hashOf(key)) {
			require.Equal(t, hashOf(key), hashOf(*state))
			if *state == key {
				found = state
			}
		}
		require.Same(t, want[key], found)
		switch {
		case found == nil:
			want[key] = new(key)
			table.Insert(hashOf(key), want[key])
			require.Equal(t, hashOf(key), hashOf(*table.Guess(hashOf(key))))
		case random.IntN(200) > 0:
			table.Remove(hashOf(key), found)
			delete(want, key)
		default:
			table.Fit(func(state *int) bool { return *state < key })
			maps.DeleteFunc(want, func(other int, _ *int) bool { return other < key })
			require.ElementsMatch(t, slices.Collect(maps.Values(want)), slices.Collect(table.All()))
		}
		require.Equal(t, len(want), table.Len())
	}
}

package pebblestore

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/store"
)

func TestStoreAgreesWithAMapAcrossRestarts(t *testing.T) {
	directory := filepath.Join(t.TempDir(), "not", "yet", "there")
	keys := []string{"", "\x00", "\x00format", string(commitCountKey), "e", "\xff", "\xff\xff", strings.Repeat("k", 100_000)}
	random := rand.New(rand.NewPCG(1, 2))
	model := map[string]string{}
	for range 8 {
		s := mustOpen(t, nil, directory)
		require.Equal(t, model, contents(t, s))
		for range 5 {
			var batch store.Batch
			for range random.IntN(12) {
				key := keys[random.IntN(len(keys))]
				if random.IntN(4) == 0 {
					batch.Put([]byte(key), nil)
					delete(model, key)
					continue
				}
				value := noise(random.Int(), random.IntN(3))
				batch.Put([]byte(key), value)
				model[key] = string(value)
			}
			require.NoError(t, s.Commit(t.Context(), &batch))
		}
		var order []string
		require.NoError(t, s.Load(t.Context(), func(key, value []byte) error {
			assert.NotNil(t, value)
			order = append(order, string(key))
			return nil
		}))
		require.Equal(t, slices.Sorted(maps.Keys(model)), order)
		require.NoError(t, s.Close())
	}
}

func TestLoadStopsEarly(t *testing.T) {
	s := mustOpen(t, vfs.NewMem(), testDirectory)
	put(t, s, "a", "1")
	put(t, s, "b", "2")

	stop, visits := errors.New("stop"), 0
	assert.Same(t, stop, s.Load(t.Context(), func(_, _ []byte) error { visits++; return stop }))
	assert.Equal(t, 1, visits)

	ctx, cancel := context.WithCancel(t.Context())
	require.ErrorIs(t, s.Load(ctx, func(_, _ []byte) error { cancel(); return nil }), context.Canceled)
	require.NoError(t, s.Close())
}

func TestClosedStoreRefusesCalls(t *testing.T) {
	s := mustOpen(t, vfs.NewMem(), testDirectory)
	require.NoError(t, s.Close())
	require.NoError(t, s.Close())
	require.ErrorIs(t, s.Commit(t.Context(), step(1, 0)), errClosed)
	require.ErrorIs(t, s.Load(t.Context(), nil), errClosed)
}

func TestPebbleFormatIsPinned(t *testing.T) {
	disk := vfs.NewMem()
	require.NoError(t, mustOpen(t, disk, testDirectory).Close())
	description, err := pebble.Peek(testDirectory, disk)
	require.NoError(t, err)
	assert.EqualValues(t, 21, description.FormatMajorVersion)
}

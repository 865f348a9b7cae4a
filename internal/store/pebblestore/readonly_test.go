package pebblestore

import (
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestReadOnlyChangesNothing(t *testing.T) {
	files := storeFiles(t)
	delete(files, lockName)
	disk := diskWith(t, files)
	before := hashes(t, disk, testDirectory)
	s, err := OpenReadOnly(t.Context(), testDirectory, Options{FS: disk})
	require.NoError(t, err)
	assert.Equal(t, storedSteps, stepsIn(t, s))
	require.ErrorIs(t, s.Commit(t.Context(), step(1, 0)), errReadOnly)
	require.NoError(t, s.Close())
	assert.Equal(t, before, hashes(t, disk, testDirectory))
}

func TestReadOnlyCreatesNoStore(t *testing.T) {
	directory := filepath.Join(t.TempDir(), "missing")
	_, err := OpenReadOnly(t.Context(), directory, Options{})
	require.ErrorIs(t, err, errNotAStore)
	assert.NoDirExists(t, directory)
}

// The writer commits, flushes and compacts before each of the reader's disk operations in turn.
func TestReadOnlyBesideAWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := vfs.NewMem()
		writer, steps := mustOpen(t, memory, testDirectory), 0
		write := func() {
			for range 3 {
				steps++
				require.NoError(t, writer.Commit(t.Context(), storyStep(steps)))
				synctest.Wait()
			}
		}
		write()
		target := 1
		for reached := true; reached; target++ {
			operations, acknowledged := 0, steps
			disk := errorfs.Wrap(memory, errorfs.InjectorFunc(func(errorfs.Op) error {
				if operations++; operations == target {
					write()
				}
				return nil
			}))
			reader, err := OpenReadOnly(t.Context(), testDirectory, Options{FS: disk})
			require.NoError(t, err, "operation %d", target)
			require.GreaterOrEqual(t, stepsIn(t, reader), acknowledged)
			require.NoError(t, reader.Close())
			reached = operations >= target
		}
		assert.Greater(t, target, 20)
	})
}

package pebblestore

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"example.com/tidemark/internal/store"
)

const testDirectory = "/var/state"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func mustOpen(t testing.TB, disk vfs.FS, directory string) *Store {
	t.Helper()
	s, err := Open(t.Context(), directory, Options{FS: disk})
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func put(t testing.TB, s *Store, key, value string) {
	t.Helper()
	var batch store.Batch
	batch.Put([]byte(key), []byte(value))
	require.NoError(t, s.Commit(t.Context(), &batch))
}

func contents(t testing.TB, s *Store) map[string]string {
	t.Helper()
	entries := map[string]string{}
	require.NoError(t, s.Load(t.Context(), func(key, value []byte) error {
		entries[string(key)] = string(value)
		return nil
	}))
	return entries
}

func noise(seed, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(data)
	return data
}

// step is commit n of a story in which every prefix leaves different contents.
// Each has a filler, which the next deletes, of the given size.
func step(n, filler int) *store.Batch {
	var batch store.Batch
	batch.Put([]byte("latest"), fmt.Append(nil, n))
	batch.Put(fmt.Appendf(nil, "filler/%d", n-1), nil)
	batch.Put(fmt.Appendf(nil, "filler/%d", n), noise(n, filler))
	batch.Put(fmt.Appendf(nil, "step/%d", n), []byte("done"))
	return &batch
}

// stepsIn returns how many steps the store holds, and requires each to be whole.
func stepsIn(t testing.TB, s *Store) int {
	t.Helper()
	entries := contents(t, s)
	if len(entries) == 0 {
		return 0
	}
	steps := len(entries) - 2
	require.Equal(t, fmt.Sprint(steps), entries["latest"])
	for n := 1; n <= steps; n++ {
		require.Equal(t, "done", entries[fmt.Sprint("step/", n)], "step %d", n)
	}
	filler, ok := entries[fmt.Sprint("filler/", steps)]
	require.True(t, ok)
	require.Equal(t, sha256.Sum256(noise(steps, len(filler))), sha256.Sum256([]byte(filler)))
	return steps
}

func filesOf(t testing.TB, disk vfs.FS, directory string) map[string][]byte {
	t.Helper()
	names, err := disk.List(directory)
	require.NoError(t, err)
	files := map[string][]byte{}
	for _, name := range names {
		files[name], err = readFile(disk, disk.PathJoin(directory, name))
		require.NoError(t, err)
	}
	return files
}

func hashes(t testing.TB, disk vfs.FS, directory string) map[string][sha256.Size]byte {
	t.Helper()
	sums := map[string][sha256.Size]byte{}
	for name, data := range filesOf(t, disk, directory) {
		sums[name] = sha256.Sum256(data)
	}
	return sums
}

// diskWith returns a disk that has these files in testDirectory.
func diskWith(t testing.TB, files map[string][]byte) *vfs.MemFS {
	t.Helper()
	disk := vfs.NewMem()
	require.NoError(t, disk.MkdirAll(testDirectory, 0o700))
	for name, data := range files {
		file, err := disk.Create(disk.PathJoin(testDirectory, name), vfs.WriteCategoryUnspecified)
		require.NoError(t, err)
		_, err = file.Write(append([]byte(nil), data...))
		require.NoError(t, err)
		require.NoError(t, file.Close())
	}
	return disk
}

package pebblestore

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const storedSteps = 9

// storeFiles is what a killed process leaves: commits in tables and in the log.
func storeFiles(t *testing.T) (files map[string][]byte) {
	synctest.Test(t, func(t *testing.T) {
		disk := vfs.NewMem()
		s := mustOpen(t, disk, testDirectory)
		for n := 1; n <= storedSteps; n++ {
			require.NoError(t, s.Commit(t.Context(), step(n, 20)))
			if n == 3 || n == 6 {
				require.NoError(t, s.db.pebble.Flush())
			}
		}
		synctest.Wait()
		files = filesOf(t, disk, testDirectory)
	})
	return files
}

// requireRefused opens a directory both ways, and requires that nothing in it changes.
func requireRefused(t *testing.T, directory string, options Options, reason error, wayOut string) {
	t.Helper()
	disk := options.FS
	if disk == nil {
		disk = vfs.Default
	}
	before := hashes(t, disk, directory)
	_, writeErr := Open(t.Context(), directory, options)
	_, readErr := OpenReadOnly(t.Context(), directory, options)
	for _, err := range []error{writeErr, readErr} {
		require.ErrorIs(t, err, reason)
		require.ErrorContains(t, err, wayOut)
		require.ErrorContains(t, err, filepath.Base(directory))
	}
	require.Equal(t, before, hashes(t, disk, directory))
}

// Some bytes carry nothing, such as those of a log already flushed. So the rule
// is that damage is either refused or costs nothing.
func TestDamageIsRefusedOrHarmless(t *testing.T) {
	files := storeFiles(t)
	refused := map[string]int{}
	try := func(name, harm string, data []byte) {
		harmed := maps.Clone(files)
		harmed[name] = data
		if data == nil {
			delete(harmed, name)
		}
		disk := diskWith(t, harmed)
		before := hashes(t, disk, testDirectory)
		s, err := Open(t.Context(), testDirectory, Options{FS: disk})
		if err == nil {
			require.Equal(t, storedSteps, stepsIn(t, s), "%s %s", name, harm)
			require.NoError(t, s.Close())
			return
		}
		require.ErrorIs(t, err, ErrDamaged, "%s %s", name, harm)
		require.Equal(t, before, hashes(t, disk, testDirectory), "%s %s", name, harm)
		refused[strings.Trim(name, "0123456789.-")]++
	}
	for name, data := range files {
		try(name, "missing", nil)
		stride := 3
		if strings.HasPrefix(name, optionsPrefix) {
			stride = 41
		}
		for at := 0; at < len(data); at += stride {
			try(name, fmt.Sprint("cut at ", at), data[:at])
			flipped := slices.Clone(data)
			flipped[at] ^= 1 << (at % 8)
			try(name, fmt.Sprint("flipped at ", at), flipped)
		}
	}
	for _, kind := range []string{"sst", "log", "MANIFEST", "COMMITS", "marker.format-version", "marker.manifest.000001.MANIFEST"} {
		assert.Positive(t, refused[kind], kind)
	}
}

func TestLostLastLogIsRefused(t *testing.T) {
	files := storeFiles(t)
	maps.DeleteFunc(files, func(name string, _ []byte) bool { return strings.HasSuffix(name, logSuffix) || name == lockName })
	requireRefused(t, testDirectory, Options{FS: diskWith(t, files)}, ErrDamaged, "holds 6 of its 9 commits")
}

func TestLostEarlierLogIsRefused(t *testing.T) {
	var files map[string][]byte
	synctest.Test(t, func(t *testing.T) {
		disk := vfs.NewMem()
		s := mustOpen(t, disk, testDirectory)
		// The first memtable is small, so this moves on to a second log before any flush.
		for n := 1; n <= 3; n++ {
			require.NoError(t, s.Commit(t.Context(), step(n, 100_000)))
		}
		files = filesOf(t, disk, testDirectory)
	})
	logs := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(name string) bool { return !strings.HasSuffix(name, logSuffix) })
	require.Len(t, logs, 2)
	delete(files, logs[0])
	requireRefused(t, testDirectory, Options{FS: diskWith(t, files)}, ErrDamaged, "holds 1 of its 3 commits")
}

func TestDamageDeepInATableIsRefused(t *testing.T) {
	for size, cause := range map[int]string{5_000: "checksum mismatch", 3 << 20: "sst fails its checksum"} {
		directory := t.TempDir()
		s := mustOpen(t, nil, directory)
		// The filler ends the first block, which a lookup of the header would read.
		put(t, s, "a", strings.Repeat("filler", 5_400))
		put(t, s, "b", string(noise(0, size)))
		require.NoError(t, s.db.pebble.Flush())
		require.NoError(t, s.Close())
		tables, err := filepath.Glob(filepath.Join(directory, "*"+tableSuffix))
		require.NoError(t, err)
		table := tables[len(tables)-1]
		data, err := os.ReadFile(table)
		require.NoError(t, err)
		data[len(data)/2] ^= 1
		require.NoError(t, os.WriteFile(table, data, 0o600))
		requireRefused(t, directory, Options{}, ErrDamaged, cause)
		requireRefused(t, directory, Options{}, ErrDamaged, "restore the whole directory from a backup")
	}
}

func TestNewerPebbleFormatIsRefused(t *testing.T) {
	for _, version := range []pebble.FormatMajorVersion{pebbleFormat + 1, 999} {
		files := storeFiles(t)
		files[fmt.Sprintf("%s000099.%03d", formatMarkerPrefix, uint64(version))] = nil
		requireRefused(t, testDirectory, Options{FS: diskWith(t, files)}, errNewerFormat, "run the release that wrote it")
	}
}

func TestUnrelatedFilesAreRefused(t *testing.T) {
	for _, name := range []string{"notes.txt", "000001.log", "CURRENT"} {
		disk := diskWith(t, map[string][]byte{name: []byte("mine"), ".gitkeep": nil})
		requireRefused(t, testDirectory, Options{FS: disk}, errNotAStore, fmt.Sprintf("%q; give a directory that holds state", name))
	}
}

func TestAnotherProgramsPebbleIsRefused(t *testing.T) {
	disk := vfs.NewMem()
	db, err := pebble.Open(testDirectory, &pebble.Options{FS: disk, Logger: silentLogger{newFailStopFS(disk)}})
	require.NoError(t, err)
	require.NoError(t, db.Close())
	requireRefused(t, testDirectory, Options{FS: disk}, ErrDamaged, "another program's")
}

func TestPathThatIsNoDirectoryIsRefused(t *testing.T) {
	parent := t.TempDir()
	file := filepath.Join(parent, "state")
	require.NoError(t, os.WriteFile(file, []byte("mine"), 0o600))
	before := hashes(t, vfs.Default, parent)
	for _, path := range []string{file, filepath.Join(file, "below"), ""} {
		_, err := Open(t.Context(), path, Options{})
		require.ErrorIs(t, err, errNotAStore)
		require.ErrorContains(t, err, "give a directory")
	}
	assert.Equal(t, before, hashes(t, vfs.Default, parent))
}

func TestNearlyEmptyDirectoryOpensFresh(t *testing.T) {
	disk := diskWith(t, map[string][]byte{".gitkeep": nil})
	require.NoError(t, disk.MkdirAll(testDirectory+"/lost+found", 0o700))
	requireSteps(t, disk, 0)
	requireSteps(t, disk, 1)
}

func TestHeaderIsCheckedBeforeAnyWrite(t *testing.T) {
	tooNew := errors.New("format 2 is too new")
	disk := vfs.NewMem()
	var seen []string
	options := Options{FS: disk, CheckKey: []byte("\x00format"), Check: func(key, value []byte) error {
		seen = append(seen, string(key)+"="+string(value))
		if string(value) != "1" {
			return tooNew
		}
		return nil
	}}
	commit := func(key, value string) {
		s := mustOpen(t, disk, testDirectory)
		put(t, s, key, value)
		require.NoError(t, s.Close())
	}
	requireAccepted := func() {
		s, err := Open(t.Context(), testDirectory, options)
		require.NoError(t, err)
		require.NoError(t, s.Close())
	}

	requireAccepted()
	requireAccepted()
	commit("window", "3")
	requireRefused(t, testDirectory, options, ErrDamaged, "no header")
	assert.Empty(t, seen)

	commit("\x00format", "1")
	requireAccepted()
	assert.Equal(t, []string{"\x00format=1"}, seen)

	commit("\x00format", "2")
	requireRefused(t, testDirectory, options, tooNew, "too new")
}

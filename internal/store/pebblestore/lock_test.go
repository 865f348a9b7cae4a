package pebblestore

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSecondProcessIsRefusedUntilTheFirstDies(t *testing.T) {
	const holdVariable = "PEBBLESTORE_TEST_HOLD"
	if directory := os.Getenv(holdVariable); directory != "" {
		require.NoError(t, mustOpen(t, nil, directory).Commit(t.Context(), step(1, 10)))
		fmt.Println("holding")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}

	directory := t.TempDir()
	holder := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	holder.Env = append(os.Environ(), holdVariable+"="+directory)
	_, err := holder.StdinPipe()
	require.NoError(t, err)
	output, err := holder.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, holder.Start())
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "holding\n", line)

	before := hashes(t, vfs.Default, directory)
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		_, err := Open(t.Context(), directory, Options{})
		require.ErrorIs(t, err, errLocked)
		require.ErrorContains(t, err, "another process; stop that process")
		assert.Equal(t, foreignHolderWait, time.Since(start))
	})
	reader, err := OpenReadOnly(t.Context(), directory, Options{})
	require.NoError(t, err)
	assert.Equal(t, 1, stepsIn(t, reader))
	require.NoError(t, reader.Close())
	assert.Equal(t, before, hashes(t, vfs.Default, directory))

	require.NoError(t, holder.Process.Kill())
	require.Error(t, holder.Wait())
	assert.Equal(t, 1, stepsIn(t, mustOpen(t, nil, directory)))
}

func TestHolderInThisProcessIsFoundByAnyPath(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		directory, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
		if err := os.Symlink(directory, link); err != nil {
			t.Skip("no symbolic links:", err)
		}
		mustOpen(t, nil, directory)
		for _, path := range []string{directory, directory + "/.", link} {
			_, err := Open(t.Context(), path, Options{})
			require.ErrorIs(t, err, errLocked)
			require.ErrorContains(t, err, "another component of this process")
		}
	})
}

func TestOpenWaitsForAClosingHolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := vfs.NewMem()
		old := mustOpen(t, disk, testDirectory)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := Open(ctx, testDirectory, Options{FS: disk})
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorIs(t, err, errLocked)

		time.AfterFunc(ownHolderWait-time.Second, func() {
			assert.NoError(t, old.Commit(t.Context(), step(1, 0)))
			assert.NoError(t, old.Close())
		})
		assert.Equal(t, 1, stepsIn(t, mustOpen(t, disk, testDirectory)))
	})
}

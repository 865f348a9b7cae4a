package pebblestore

import (
	"fmt"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/store"
)

const backlogValues, backlogValueSize = 8, 3 << 20

// deliverBacklog stores large values and deletes them, which takes few tombstones.
func deliverBacklog(t *testing.T, s *Store) {
	var deletions store.Batch
	for n := range backlogValues {
		key := fmt.Sprintf("outbox/%02d", n)
		put(t, s, key, string(noise(n, backlogValueSize)))
		deletions.Put([]byte(key), nil)
		synctest.Wait()
	}
	require.NoError(t, s.Commit(t.Context(), &deletions))
}

func TestSweepFreesTheDiskAndSurvivesFailing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var broken atomic.Bool
		var failures atomic.Int64
		s := mustOpen(t, &compactionGate{FS: vfs.NewMem(), pass: func() error {
			if !broken.Swap(false) {
				return nil
			}
			failures.Add(1)
			return syscall.ENOSPC
		}}, testDirectory)
		deliverBacklog(t, s)
		broken.Store(true)
		for n := 1; n <= 4; n++ {
			if err := s.Commit(t.Context(), storyStep(n)); err != nil {
				require.ErrorIs(t, err, ErrDiskFull)
				require.NoError(t, s.Commit(t.Context(), storyStep(n)))
			}
			synctest.Wait()
		}
		assert.EqualValues(t, 1, failures.Load())
		assert.Equal(t, 4, stepsIn(t, s))
		assert.Less(t, s.db.pebble.Metrics().Table.Local.LiveSize, uint64(backlogValueSize))
	})
}

func TestCommitsWaitForCompactionUntilItFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stuck atomic.Bool
		fail := make(chan struct{})
		memory := vfs.NewMem()
		disk := &compactionGate{FS: memory, pass: func() error {
			if !stuck.Load() {
				return nil
			}
			<-fail
			return syscall.EIO
		}}
		s := mustOpen(t, disk, testDirectory)
		stuck.Store(true)
		var acknowledged atomic.Int64
		result := make(chan error)
		go func() {
			var err error
			for n := 1; err == nil && n < 10*maxUnmergedFlushes; n++ {
				err = s.Commit(t.Context(), storyStep(n))
				if err == nil {
					acknowledged.Add(1)
				}
			}
			result <- err
		}()
		synctest.Wait()
		assert.Less(t, acknowledged.Load(), int64(5*maxUnmergedFlushes))
		close(fail)
		require.ErrorIs(t, <-result, syscall.EIO)

		stuck.Store(false)
		next := int(acknowledged.Load()) + 1
		require.NoError(t, s.Commit(t.Context(), storyStep(next)))
		assert.Equal(t, next, stepsIn(t, s))
	})
}

type compactionGate struct {
	vfs.FS
	pass func() error
}

func (g *compactionGate) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if category == "pebble-compaction" {
		if err := g.pass(); err != nil {
			return nil, err
		}
	}
	return g.FS.Create(name, category)
}

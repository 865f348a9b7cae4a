package pebblestore

import (
	"bytes"
	"log"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/store"
)

const storySteps = 14

// storyStep is heavy enough to be flushed alone, except for a few that stay in
// the log. The story so covers flushes, recycled logs and a compaction.
func storyStep(n int) *store.Batch {
	batch := step(n, 100)
	if n%4 != 1 {
		for range 12_000 {
			batch.Put([]byte("x"), nil)
		}
	}
	return batch
}

func isWrite(op errorfs.Op) bool { return op.Kind.ReadOrWrite() == errorfs.OpIsWrite }

// tellStory creates a store and commits every step, with a restart near the end,
// trying again after each error. It lets background work finish between steps,
// so that the disk sees nearly the same operations on every run. It ends early if
// acknowledged returns false.
func tellStory(t *testing.T, disk vfs.FS, failed func(error), acknowledged func(n int) bool) {
	retry := func(call func() error) {
		for attempt, err := 0, call(); err != nil; attempt, err = attempt+1, call() {
			require.Less(t, attempt, 5, "no recovery from: %v", err)
			failed(err)
		}
		synctest.Wait()
	}
	var s *Store
	open := func() (err error) {
		s, err = Open(t.Context(), testDirectory, Options{FS: disk})
		return err
	}
	retry(open)
	for n, more := 1, true; more && n <= storySteps; n++ {
		batch := storyStep(n)
		retry(func() error {
			err := s.Commit(t.Context(), batch)
			if err == nil {
				more = acknowledged(n)
			}
			return err
		})
		if n == storySteps-1 {
			retry(s.Close)
			retry(open)
		}
	}
	retry(s.Close)
}

func requireSteps(t *testing.T, disk vfs.FS, atLeast int) {
	t.Helper()
	s := mustOpen(t, disk, testDirectory)
	steps := stepsIn(t, s)
	require.Contains(t, []int{atLeast, atLeast + 1}, steps)
	require.NoError(t, s.Commit(t.Context(), step(steps+1, 0)))
	require.NoError(t, s.Close())
}

// Each run is in a synctest bubble, which fails on a hang or a leaked goroutine.
func TestEachWriteFailsInTurn(t *testing.T) {
	var logged bytes.Buffer
	defer log.SetOutput(log.Writer())
	log.SetOutput(&logged)

	failures := 0
	for target, reached := int64(1), true; reached; target++ {
		synctest.Test(t, func(t *testing.T) {
			memory := vfs.NewCrashableMem()
			var writes atomic.Int64
			var recovered atomic.Bool
			// On odd runs the disk stays broken until the caller has been told twice.
			disk := errorfs.Wrap(memory, errorfs.InjectorFunc(func(op errorfs.Op) error {
				if !isWrite(op) {
					return nil
				}
				if n := writes.Add(1); n == target || n > target && target%2 == 1 && !recovered.Load() {
					return syscall.ENOSPC
				}
				return nil
			}))
			told, acknowledged := 0, 0
			tellStory(t, disk, func(err error) {
				require.ErrorIs(t, err, syscall.ENOSPC, "write %d", target)
				require.ErrorContains(t, err, "disk is full", "write %d", target)
				requireSteps(t, memory.CrashClone(vfs.CrashCloneCfg{}), acknowledged)
				failures++
				told++
				recovered.Store(told > 1)
			}, func(n int) bool {
				acknowledged = n
				return told == 0
			})
			requireSteps(t, memory.CrashClone(vfs.CrashCloneCfg{}), acknowledged)
			reached = writes.Load() >= target
		})
		if t.Failed() {
			t.Fatalf("at write %d", target)
		}
	}
	assert.Greater(t, failures, 100)
	assert.Empty(t, logged.String())
}

// With no log to replay, Pebble writes no new manifest when it opens, and
// removes the tables that a compaction replaced on the word of the old one.
func TestPowerCutAfterReopeningOnAnUnsyncedManifest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const steps, syncOfCompaction = 8, 5 // Four flushes come before it, and leave the log empty.
		memory := vfs.NewCrashableMem()
		var syncs atomic.Int64
		s := mustOpen(t, errorfs.Wrap(memory, errorfs.InjectorFunc(func(op errorfs.Op) error {
			isSync := op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData
			if isSync && strings.Contains(op.Path, manifestPrefix) && syncs.Add(1) == syncOfCompaction {
				return syscall.EIO
			}
			return nil
		})), testDirectory)
		syncs.Store(0)
		for n := 1; n <= steps; n++ {
			require.NoError(t, s.Commit(t.Context(), storyStep(n)))
			synctest.Wait()
		}
		require.NoError(t, s.Close())
		require.EqualValues(t, syncOfCompaction, syncs.Load())
		for name := range filesOf(t, memory, testDirectory) {
			if strings.HasSuffix(name, logSuffix) {
				require.NoError(t, memory.Remove(memory.PathJoin(testDirectory, name)))
			}
		}

		require.NoError(t, mustOpen(t, memory, testDirectory).Close())
		require.NoError(t, syncDirectory(memory, testDirectory))
		requireSteps(t, memory.CrashClone(vfs.CrashCloneCfg{}), steps)
	})
}

func TestEachReadFailsInTurn(t *testing.T) {
	files := storeFiles(t)
	failures := 0
	for target, reached := int64(1), true; reached; target++ {
		synctest.Test(t, func(t *testing.T) {
			memory := diskWith(t, files)
			var reads atomic.Int64
			disk := errorfs.Wrap(memory, errorfs.InjectorFunc(func(op errorfs.Op) error {
				if !isWrite(op) && reads.Add(1) == target {
					return syscall.EIO
				}
				return nil
			}))
			s, err := Open(t.Context(), testDirectory, Options{FS: disk})
			if err == nil {
				synctest.Wait()
				_ = s.Close()
			} else {
				failures++
				require.ErrorIs(t, err, syscall.EIO, "read %d", target)
				require.NotErrorIs(t, err, ErrDamaged, "read %d", target)
			}
			requireSteps(t, memory, storedSteps)
			reached = reads.Load() >= target
		})
	}
	assert.Greater(t, failures, 20)
}

func TestCrashAtEachWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type crash struct {
			disk         *vfs.MemFS
			acknowledged int
		}
		var (
			mu           sync.Mutex
			crashes      []crash
			acknowledged int
			removedTable bool
		)
		memory, random := vfs.NewCrashableMem(), rand.New(rand.NewPCG(3, 4))
		disk := errorfs.Wrap(memory, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if !isWrite(op) {
				return nil
			}
			mu.Lock()
			defer mu.Unlock()
			removedTable = removedTable || op.Kind == errorfs.OpRemove && strings.HasSuffix(op.Path, tableSuffix)
			// A power cut keeps none or some of what was not synced; a killed process keeps all.
			for _, kept := range []int{0, 50, 100} {
				crashes = append(crashes, crash{memory.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: kept, RNG: random}), acknowledged})
			}
			return nil
		}))
		tellStory(t, disk, func(err error) { require.NoError(t, err) }, func(n int) bool {
			mu.Lock()
			defer mu.Unlock()
			acknowledged = n
			return true
		})
		require.True(t, removedTable, "the story has no compaction")
		for _, c := range crashes {
			requireSteps(t, c.disk, c.acknowledged)
		}
	})
}

// smallDisk fails a write, part of the way through, that would take testDirectory past its capacity.
type smallDisk struct {
	vfs.FS
	capacity atomic.Int64
}

func (d *smallDisk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := d.FS.Create(name, category)
	return smallDiskFile{file, d}, err
}

type smallDiskFile struct {
	vfs.File
	disk *smallDisk
}

func (f smallDiskFile) Write(data []byte) (int, error) {
	room := max(0, f.disk.capacity.Load()-bytesIn(f.disk, testDirectory))
	if int64(len(data)) <= room {
		return f.File.Write(data)
	}
	written, _ := f.File.Write(data[:room])
	return written, syscall.ENOSPC
}

func bytesIn(disk vfs.FS, directory string) (total int64) {
	names, _ := disk.List(directory)
	for _, name := range names {
		if info, err := disk.Stat(disk.PathJoin(directory, name)); err == nil {
			total += info.Size()
		}
	}
	return total
}

func TestFullDiskThenRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const filler, capacity = 300_000, 2_000_000
		disk := &smallDisk{FS: vfs.NewMem()}
		disk.capacity.Store(capacity)
		s := mustOpen(t, disk, testDirectory)
		n := 1
		for ; s.Commit(t.Context(), step(n, filler)) == nil; n++ {
			require.Less(t, n, 100)
			synctest.Wait()
		}
		require.Greater(t, n, 2)

		// Room that comes too slowly to be of use is not eaten by failed attempts.
		used := bytesIn(disk, testDirectory)
		for attempt := range int64(10) {
			disk.capacity.Store(used + attempt*10_000)
			require.ErrorIs(t, s.Commit(t.Context(), step(n, filler)), ErrDiskFull)
		}
		assert.LessOrEqual(t, bytesIn(disk, testDirectory), used+5_000)

		_, err := Open(t.Context(), testDirectory, Options{FS: disk})
		require.ErrorIs(t, err, errLocked)
		_, err = disk.Lock(disk.PathJoin(testDirectory, lockName))
		require.Error(t, err)

		disk.capacity.Store(10 * capacity)
		require.NoError(t, s.Commit(t.Context(), step(n, filler)))
		assert.Equal(t, n, stepsIn(t, s))
	})
}

func TestRecoveryRefusesAnEmptiedDirectory(t *testing.T) {
	memory := vfs.NewMem()
	broken := &errorfs.Toggle{Injector: errorfs.ErrInjected}
	s := mustOpen(t, errorfs.Wrap(memory, broken), testDirectory)
	put(t, s, "a", "1")
	broken.On()
	require.ErrorIs(t, s.Commit(t.Context(), step(1, 0)), errorfs.ErrInjected)
	broken.Off()
	require.NoError(t, memory.RemoveAll(testDirectory))
	require.ErrorIs(t, s.Commit(t.Context(), step(1, 0)), ErrDamaged)
}

package driver_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/store/pebblestore"
)

const diskDirectory = "/state"

// story is some batches, and what they should give.
type story struct {
	config  *config.Config
	batches [][]string
	want    []string
}

func newStory(t *testing.T, dedupe string) story {
	cfg := configOf(t, byTime+`key_mapping: root = this.k, window: {type: sliding, size: 10s, slide: 5s},
  watermark: {max_out_of_orderness: 2s}, late: {allowed_lateness: 5s}, `+everyAggregate+dedupe)
	events := append(disorderly(rand.New(rand.NewPCG(1, 2)), 40), at(0, `"s":0,"o":40`), `{"s":0,"o":41}`)
	reference := unbroken(t, cfg, events)
	require.NotEmpty(t, reference.of(emit.Late))
	require.NotEmpty(t, reference.of(emit.Rejected))
	return story{cfg, slices.Collect(slices.Chunk(events, 7)), reference.distinct()}
}

// tell sends the batches from one on, each after the last was acknowledged, with a restart before the fourth.
func (s story) tell(t *testing.T, w *world, disk vfs.FS, from int, acknowledged func(batches int)) {
	open := func() rig {
		for attempt := 0; ; attempt++ {
			opened, err := pebblestore.Open(t.Context(), diskDirectory, pebblestore.Options{FS: disk})
			if err == nil {
				return w.start(t, s.config, opened)
			}
			require.ErrorIs(t, err, pebblestore.ErrDiskFull)
			require.Less(t, attempt, 5)
			time.Sleep(time.Second)
		}
	}
	r := open()
	for i := from; i < len(s.batches); i++ {
		if i == 3 && from == 0 {
			r.stop()
			r = open()
		}
		r.send(s.batches[i]...)
		acknowledged(i + 1)
		pass(100 * time.Millisecond)
	}
	r.flush()
	require.NoError(t, r.Unfinished())
}

func onEachWrite(disk vfs.FS, inject func() error) vfs.FS {
	return errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() != errorfs.OpIsWrite {
			return nil
		}
		return inject()
	}))
}

// With no dedupe, this shows that a commit that is tried again counts nothing twice.
func TestEachWriteFailsInTurn(t *testing.T) {
	s, blocked := newStory(t, ""), 0
	for target, reached := int64(1), true; reached; target++ {
		synctest.Test(t, func(t *testing.T) {
			var writes, brokenUntil atomic.Int64
			w := &world{}
			// On odd runs the disk stays full for a second.
			s.tell(t, w, onEachWrite(vfs.NewMem(), func() error {
				now := time.Now().UnixNano()
				if writes.Add(1) == target {
					brokenUntil.Store(now + target%2*int64(time.Second))
				} else if now >= brokenUntil.Load() {
					return nil
				}
				return syscall.ENOSPC
			}), 0, func(int) {})
			require.Equal(t, s.want, w.distinct(), "write %d", target)
			reached = writes.Load() >= target
			if strings.Contains(w.log(), "the input is blocked") {
				blocked++
			}
		})
	}
	assert.Greater(t, blocked, 20)
}

func TestCrashAtEachWrite(t *testing.T) {
	type crash struct {
		disk         vfs.FS
		world        *world
		acknowledged int
	}
	s := newStory(t, ", "+byOffset)
	synctest.Test(t, func(t *testing.T) {
		var (
			mu           sync.Mutex
			crashes      []crash
			acknowledged int
		)
		memory, w, random := vfs.NewCrashableMem(), &world{}, rand.New(rand.NewPCG(3, 4))
		s.tell(t, w, onEachWrite(memory, func() error {
			mu.Lock()
			defer mu.Unlock()
			// A power cut keeps none or some of what was not synced; a killed process keeps all.
			for _, kept := range []int{0, 50, 100} {
				crashes = append(crashes, crash{memory.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: kept, RNG: random}), w.clone(), acknowledged})
			}
			return nil
		}), 0, func(batches int) {
			mu.Lock()
			defer mu.Unlock()
			acknowledged = batches
		})
		require.Greater(t, len(crashes), 300)
		for i, c := range crashes {
			s.tell(t, c.world, c.disk, c.acknowledged, func(int) {})
			require.Equal(t, s.want, c.world.distinct(), "crash %d", i)
		}
	})
}

func TestFullDiskBlocksTheInputUntilThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var full atomic.Bool
		w := &world{}
		r := w.start(t, configOf(t, tenByTime), openPebble(t, onEachWrite(vfs.NewMem(), func() error {
			if full.Load() {
				return syscall.ENOSPC
			}
			return nil
		}), diskDirectory))
		r.send(at(1))

		full.Store(true)
		first, second := r.offer(at(2), at(12)), make(chan struct{})
		pass(time.Second)
		go func() {
			_, err := r.Apply(t.Context(), batchOf(at(13)), func() { close(second) })
			assert.NoError(t, err)
		}()
		pass(time.Minute)
		report := r.Report()
		assert.False(t, isClosed(first))
		assert.EqualValues(t, 3, report.Ledger.Received(), "the next batch is not even read")
		assert.Empty(t, w.distinct())
		assert.Positive(t, report.CommitFailures)
		assert.Regexp(t, "input is blocked.*disk is full.*free some space", report.Reason.Text)
		assert.InDelta(t, 6, strings.Count(w.log(), "the disk is full"), 1)

		full.Store(false)
		<-second
		r.flush()
		assert.True(t, isClosed(first))
		assert.Contains(t, w.log(), "the input goes on")
		results := w.of(emit.Result)
		require.Len(t, results, 2)
		assert.Equal(t, []int{2, 2}, []int{countOf(t, results[0]), countOf(t, results[1])})
		require.NoError(t, r.Unfinished())
	})
}

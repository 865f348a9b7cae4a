package pebblestore

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/store"
)

// churn writes entries shaped like open windows: a rising id, and 50 bytes of which half compress.
type churn struct {
	store          *Store
	batch          store.Batch
	random         *rand.ChaCha8
	oldest, newest uint64
}

func newChurn(b *testing.B) *churn {
	return &churn{store: mustOpen(b, nil, b.TempDir()), random: rand.NewChaCha8([32]byte{})}
}

func (c *churn) commit(b *testing.B, puts, deletes int) {
	key, value := append(make([]byte, 0, 11), "\x01\x00w"...), make([]byte, 50)
	c.batch.Reset()
	for range puts {
		_, _ = c.random.Read(value[:25])
		c.batch.Put(binary.BigEndian.AppendUint64(key, c.newest), value)
		c.newest++
	}
	for range deletes {
		c.batch.Put(binary.BigEndian.AppendUint64(key, c.oldest), nil)
		c.oldest++
	}
	require.NoError(b, c.store.Commit(b.Context(), &c.batch))
}

// restart closes the store, and times opening and loading it.
func (c *churn) restart(b *testing.B) time.Duration {
	require.NoError(b, c.store.Close())
	start, entries := time.Now(), uint64(0)
	c.store = mustOpen(b, nil, c.store.directory)
	require.NoError(b, c.store.Load(b.Context(), func(_, _ []byte) error { entries++; return nil }))
	require.Equal(b, c.newest-c.oldest, entries)
	return time.Since(start)
}

func BenchmarkCommit(b *testing.B) {
	for _, size := range []struct {
		name            string
		changes, outbox int
	}{{"tiny", 2, 0}, {"50k", 50_000, 0}, {"50k+3MB", 50_000, 3 << 20}} {
		b.Run(size.name, func(b *testing.B) {
			c, outbox := newChurn(b), noise(0, size.outbox)
			for range 8 {
				c.commit(b, size.changes/2, 0)
			}
			var batch store.Batch
			for n := uint64(2); b.Loop(); n++ {
				c.commit(b, size.changes/2, size.changes/2)
				if size.outbox > 0 {
					batch.Reset()
					batch.Put(binary.BigEndian.AppendUint64([]byte("o"), n), outbox)
					batch.Put(binary.BigEndian.AppendUint64([]byte("o"), n-2), nil)
					require.NoError(b, c.store.Commit(b.Context(), &batch))
				}
			}
			b.ReportMetric(float64(bytesIn(vfs.Default, c.store.directory))/1e6, "disk-MB")
		})
	}
}

func BenchmarkRestartWithAMillionEntries(b *testing.B) {
	c := newChurn(b)
	for range 20 {
		c.commit(b, 50_000, 0)
	}
	for b.Loop() {
		c.restart(b)
	}
}

// BenchmarkTenMillionKeysGone compares a store in which 100,000 keys remain of
// ten million with one that only ever held that many.
func BenchmarkTenMillionKeysGone(b *testing.B) {
	const perCommit, remaining, gone = 25_000, 100_000, 10_000_000
	histories := map[string]func(*testing.B, *churn){
		"steadily": func(b *testing.B, c *churn) {
			for range gone / perCommit {
				c.commit(b, perCommit, perCommit)
			}
		},
		"all at once": func(b *testing.B, c *churn) {
			for range gone / perCommit / 2 {
				c.commit(b, 2*perCommit, 0)
			}
			for range gone / perCommit / 2 {
				c.commit(b, 0, 2*perCommit)
			}
		},
	}
	for name, history := range histories {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				c := newChurn(b)
				c.commit(b, remaining, 0)
				freshRestart := c.restart(b)
				freshBytes := bytesIn(vfs.Default, c.store.directory)
				history(b, c)
				c.settle(b)
				usedBytes := bytesIn(vfs.Default, c.store.directory)
				usedRestart := c.restart(b)
				b.ReportMetric(float64(usedBytes)/1e6, "disk-MB")
				b.ReportMetric(float64(usedBytes)/float64(freshBytes), "disk/fresh")
				b.ReportMetric(usedRestart.Seconds()*1000, "restart-ms")
				b.ReportMetric(float64(usedRestart)/float64(freshRestart), "restart/fresh")
			}
		})
	}
}

// settle waits for the compactions that the store starts by itself.
func (c *churn) settle(b *testing.B) {
	quiet := 0
	require.Eventually(b, func() bool {
		metrics := c.store.db.pebble.Metrics()
		if quiet++; metrics.Compact.NumInProgress+metrics.Flush.NumInProgress > 0 || len(c.store.db.compactor.forSweep) > 0 {
			quiet = 0
		}
		return quiet > 10
	}, time.Minute, 20*time.Millisecond)
}

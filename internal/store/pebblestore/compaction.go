package pebblestore

import (
	"context"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

const (
	// maxUnmergedFlushes is how far commits may run ahead of compaction.
	maxUnmergedFlushes = 24
	// smallStore is the size of tables below which a sweep gains too little.
	smallStore = 16 << 20
	// restPerSweep keeps sweeping to a fifth of the time.
	restPerSweep = 4
)

// compactor steers Pebble's compactions: it slows commits that outrun them, and
// sweeps the whole store once half of it is deleted. Pebble's remedy for
// tombstones runs after every flush, at nearly twice the processor time.
type compactor struct {
	// Each holds a token while there is a change to the tables that its reader has not seen.
	forCommit, forSweep chan struct{}
	stop                func()
}

func newCompactor(events *pebble.EventListener) *compactor {
	c := &compactor{forCommit: make(chan struct{}, 1), forSweep: make(chan struct{}, 1), stop: func() {}}
	events.FlushEnd = func(pebble.FlushInfo) {
		notify(c.forCommit)
		notify(c.forSweep)
	}
	events.TableStatsLoaded = func(pebble.TableStatsInfo) { notify(c.forSweep) }
	return c
}

func notify(changed chan<- struct{}) {
	select {
	case changed <- struct{}{}:
	default:
	}
}

func (c *compactor) start(db *pebble.DB, disk *failStopFS) {
	ctx, cancel := context.WithCancel(disk.stopped)
	done := make(chan struct{})
	c.stop = func() {
		cancel()
		<-done
	}
	go func() {
		defer close(done)
		for {
			select {
			case <-ctx.Done():
				return
			case <-c.forSweep:
			}
			if !isWorthSweeping(db) {
				continue
			}
			start := time.Now()
			// A failure stops the disk as a background error.
			_ = db.Compact(ctx, commitCountKey, entryBounds().UpperBound, true)
			select {
			case <-ctx.Done():
				return
			case <-time.After(restPerSweep * time.Since(start)):
			}
		}
	}()
}

// isWorthSweeping goes by the count of tombstones as well as by Pebble's estimate
// of the bytes they hide, which is far too low for entries still in level 0.
func isWorthSweeping(db *pebble.DB) bool {
	levels, err := db.SSTables()
	if err != nil {
		return false
	}
	var size, hidden, values, tombstones uint64
	for _, tables := range levels {
		for _, table := range tables {
			size += table.Size
			hidden += table.TableStats.PointDeletionsBytesEstimate
			values += table.TableStats.NumEntries - table.TableStats.NumDeletions
			tombstones += table.TableStats.NumDeletions
		}
	}
	return size > smallStore && (2*tombstones > values || 2*hidden > size)
}

// await holds a commit back while compaction is far behind.
func (c *compactor) await(ctx context.Context, db *pebble.DB, disk *failStopFS) error {
	select {
	case <-c.forCommit:
	default:
		return nil
	}
	for db.Metrics().Levels[0].Sublevels > maxUnmergedFlushes {
		select {
		case <-ctx.Done():
			notify(c.forCommit)
			return ctx.Err()
		case <-disk.stopped.Done():
			return disk.err()
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

package pebblestore

import (
	"fmt"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/sstable"
)

// pebbleFormat is pinned, so that a newer Pebble does not upgrade a store past
// what the previous release reads. This one checksums table footers, and marks
// in the log how far it was synced.
const pebbleFormat = pebble.FormatTableFormatV6

// pebbleOptions suits a database that is written all day and read once, in order.
func pebbleOptions(disk *failStopFS) *pebble.Options {
	options := &pebble.Options{
		FS:                 disk,
		FormatMajorVersion: pebbleFormat,
		Merger:             commitCountMerger,
		Logger:             silentLogger{disk},
		EventListener: &pebble.EventListener{
			// Pebble would retry for ever, with no pause.
			BackgroundError: func(err error) { disk.stop(readFailure(err)) },
			DataCorruption:  func(info pebble.DataCorruptionInfo) { disk.stop(damaged(info.Details)) },
		},

		CacheSize:                   1 << 20,
		MemTableSize:                4 << 20,
		MemTableStopWritesThreshold: 4,
		MaxManifestFileSize:         1 << 20,
		MaxOpenFiles:                256,
		L0CompactionThreshold:       8,
		// Pebble's own stall never ends if compactions fail; see compactor.await.
		L0StopWritesThreshold: 1 << 30,
	}
	options.Experimental.FileCacheShards = 1
	options.Experimental.ReadSamplingMultiplier = -1
	options.Experimental.TombstoneDenseCompactionThreshold = -1 // see compactor
	for level := range options.Levels {
		options.Levels[level].BlockSize = 32 << 10
		options.Levels[level].Compression = func() *sstable.CompressionProfile { return sstable.SnappyCompression }
	}
	return options
}

// silentLogger keeps Pebble out of the log, and from ending the process. What
// matters among its errors also comes through the event listener.
type silentLogger struct{ disk *failStopFS }

func (silentLogger) Infof(string, ...any)  {}
func (silentLogger) Errorf(string, ...any) {}

func (l silentLogger) Fatalf(format string, arguments ...any) {
	l.disk.stop(fmt.Errorf("pebble failed: %s", fmt.Sprintf(format, arguments...)))
}

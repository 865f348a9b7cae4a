package pebblestore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/tidemark/internal/store"
)

const (
	// maxBatchBytes stays clear of the size at which Pebble panics.
	maxBatchBytes = min(math.MaxInt, math.MaxUint32) - 1<<20
	// changeOverhead is the most that a change takes beyond its key and value: its kind, two lengths, the prefix.
	changeOverhead = 12
)

// database is one life of Pebble, from opening until it is closed or its disk stops.
type database struct {
	pebble  *pebble.DB
	disk    *failStopFS
	commits uint64

	// These are unset if it is open for reading.
	marker       vfs.File
	markerSynced bool
	compactor    *compactor
}

func openForReading(disk vfs.FS, directory string, acknowledged uint64) (*database, error) {
	db := &database{disk: newFailStopFS(disk)}
	options := pebbleOptions(db.disk)
	options.ReadOnly = true
	return db.open(directory, options, acknowledged)
}

func openForWriting(disk vfs.FS, directory string, acknowledged uint64) (*database, error) {
	db := &database{disk: newFailStopFS(disk)}
	db.disk.attempt(func() error { return syncManifests(disk, directory) })
	db.marker, _ = db.disk.OpenReadWrite(disk.PathJoin(directory, commitMarkerName), vfs.WriteCategoryUnspecified)
	options := pebbleOptions(db.disk)
	db.compactor = newCompactor(options.EventListener)
	return db.open(directory, options, acknowledged)
}

// syncManifests makes durable what the last writer left unsynced. Pebble
// removes tables on a manifest's word, which a power cut must not take back.
func syncManifests(disk vfs.FS, directory string) error {
	names, err := disk.List(directory)
	if err != nil {
		return err
	}
	for _, name := range names {
		if !strings.HasPrefix(name, manifestPrefix) {
			continue
		}
		file, err := disk.OpenReadWrite(disk.PathJoin(directory, name), vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
	}
	return syncDirectory(disk, directory)
}

func (d *database) open(directory string, options *pebble.Options, acknowledged uint64) (*database, error) {
	var err error
	d.pebble, err = pebble.Open(directory, options)
	if err != nil {
		err = readFailure(err)
	} else {
		d.commits, err = countCommits(d.pebble, acknowledged)
	}
	if err := cmp.Or(d.disk.err(), err); err != nil {
		_ = d.close()
		return nil, err
	}
	if d.compactor != nil {
		d.compactor.start(d.pebble, d.disk)
	}
	return d, nil
}

func entryBounds() *pebble.IterOptions {
	return &pebble.IterOptions{LowerBound: []byte{entryPrefix}, UpperBound: []byte{entryPrefix + 1}}
}

func (d *database) scan(ctx context.Context, visit func(key, value []byte) error) (err error) {
	entries, err := d.pebble.NewIter(entryBounds())
	if err != nil {
		return readFailure(err)
	}
	defer func() {
		// Close returns whatever error ended the iteration.
		if closeErr := entries.Close(); closeErr != nil && err == nil {
			err = cmp.Or(d.disk.err(), readFailure(closeErr))
		}
	}()
	for entries.First(); entries.Valid(); entries.Next() {
		if err := ctx.Err(); err != nil {
			return err
		}
		value, err := entries.ValueAndErr()
		if err != nil {
			return readFailure(err)
		}
		if value == nil {
			value = []byte{} // To a store.Batch, nil is a deletion.
		}
		if err := visit(entries.Key()[1:], value); err != nil {
			return err
		}
	}
	return nil
}

func (d *database) commit(ctx context.Context, changes *store.Batch) error {
	if err := d.compactor.await(ctx, d.pebble, d.disk); err != nil {
		return err
	}
	size := int64(64) // for the batch's header and the commit count
	for key, value := range changes.All() {
		size += int64(len(key) + len(value) + changeOverhead)
	}
	if size > maxBatchBytes {
		return fmt.Errorf("a commit of %d bytes is over the limit of %d; use smaller batches", size, maxBatchBytes)
	}
	batch := d.pebble.NewBatchWithSize(int(size))
	defer func() { _ = batch.Close() }()
	number := d.commits + 1
	if err := fill(batch, changes, number); err != nil {
		return err
	}
	if err := batch.Commit(pebble.Sync); err != nil {
		d.disk.stop(writeFailure(err))
	}
	// The failStopFS takes the errors of these calls, and skips them if the commit failed.
	_, _ = d.marker.WriteAt(encodeCommitMarker(number), 0)
	if !d.markerSynced {
		// A commit marker of zero excuses missing files as an interrupted creation.
		_ = d.marker.Sync()
		d.markerSynced = true
	}
	if err := d.disk.err(); err != nil {
		return err
	}
	d.commits = number
	return nil
}

func fill(batch *pebble.Batch, changes *store.Batch, number uint64) error {
	if err := batch.Merge(commitCountKey, (&commitCount{count: 1, latest: number}).encode(), nil); err != nil {
		return err
	}
	for key, value := range changes.All() {
		var change *pebble.DeferredBatchOp
		if value == nil {
			change = batch.DeleteDeferred(1 + len(key))
		} else {
			change = batch.SetDeferred(1+len(key), len(value))
			copy(change.Value, value)
		}
		change.Key[0] = entryPrefix
		copy(change.Key[1:], key)
		if err := change.Finish(); err != nil {
			return err
		}
	}
	return nil
}

func (d *database) close() error {
	if d.compactor != nil {
		d.compactor.stop()
	}
	var err error
	if d.pebble != nil {
		err = d.pebble.Close()
	}
	if d.marker != nil {
		_ = d.marker.Sync()
		_ = d.marker.Close()
	}
	d.disk.removeUnlisted()
	return cmp.Or(d.disk.err(), err)
}

package pebblestore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// The names of Pebble's files.
const (
	tableSuffix          = ".sst"
	logSuffix            = ".log"
	manifestPrefix       = "MANIFEST-"
	optionsPrefix        = "OPTIONS-"
	markerPrefix         = "marker."
	formatMarkerPrefix   = markerPrefix + "format-version."
	manifestMarkerPrefix = markerPrefix + "manifest."
)

// harmless names may be in a directory that counts as empty.
var harmless = []string{"lost+found", ".gitkeep", ".keep", ".DS_Store", lockName, commitMarkerDraftName}

// listing is the sorted names in a directory.
type listing []string

func (l listing) has(name string) bool { return slices.Contains(l, name) }

func (l listing) hasPrefix(prefix string) bool {
	return slices.ContainsFunc(l, func(name string) bool { return strings.HasPrefix(name, prefix) })
}

func (l listing) hasSuffix(suffix string) bool {
	return slices.ContainsFunc(l, func(name string) bool { return strings.HasSuffix(name, suffix) })
}

// survey lists a directory, and refuses it if names alone show that it is not
// ours to open. A missing directory is an empty one.
func survey(disk vfs.FS, directory string) (listing, error) {
	info, err := disk.Stat(directory)
	switch {
	case errors.Is(err, syscall.ENOTDIR), err == nil && !info.IsDir():
		return nil, fmt.Errorf("%w: the path names a file; give a directory, which need not exist yet", errNotAStore)
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, readFailure(err)
	}
	var names listing
	names, err = disk.List(directory)
	if err != nil {
		return nil, readFailure(err)
	}
	slices.Sort(names)
	if err := checkPebbleFormat(names); err != nil {
		return nil, err
	}
	if names.has(commitMarkerName) {
		return names, nil
	}
	if names.hasPrefix(manifestMarkerPrefix) {
		return nil, damaged(fmt.Errorf("the file %s is missing, or this is another program's Pebble database", commitMarkerName))
	}
	for _, name := range names {
		if !slices.Contains(harmless, name) {
			return nil, fmt.Errorf("%w: it holds other files, such as %q; give a directory that holds state, or for new state one that is empty or missing",
				errNotAStore, name)
		}
	}
	return names, nil
}

func checkPebbleFormat(names listing) error {
	for _, name := range names {
		if !strings.HasPrefix(name, formatMarkerPrefix) {
			continue
		}
		version, err := strconv.ParseUint(name[strings.LastIndexByte(name, '.')+1:], 10, 64)
		if err == nil && version > uint64(pebbleFormat) {
			return fmt.Errorf("%w: its Pebble format is %d and this build reads up to %d; run the release that wrote it, or a later one",
				errNewerFormat, version, uint64(pebbleFormat))
		}
	}
	return nil
}

// inspect reads all of a directory and changes nothing. It returns the database,
// open for reading, or nil if creation never got as far as a commit. The store
// must hold at least the acknowledged commits, whatever its commit marker says.
func inspect(ctx context.Context, disk vfs.FS, directory string, acknowledged uint64, options Options) (*database, error) {
	names, err := survey(disk, directory)
	if err != nil {
		return nil, err
	}
	if names.has(commitMarkerName) {
		marked, err := readCommitMarker(disk, directory)
		if err != nil {
			return nil, err
		}
		acknowledged = max(acknowledged, marked)
	}
	if acknowledged == 0 && !names.hasPrefix(manifestMarkerPrefix) && !names.hasSuffix(tableSuffix) {
		return nil, nil
	}
	for _, prefix := range []string{commitMarkerName, manifestMarkerPrefix, formatMarkerPrefix} {
		// Pebble writes the format marker last when it creates a database.
		if !names.hasPrefix(prefix) && (acknowledged > 0 || prefix != formatMarkerPrefix) {
			return nil, damaged(fmt.Errorf("the file %s* is missing", prefix))
		}
	}
	db, err := openForReading(disk, directory, acknowledged)
	if err != nil {
		return nil, err
	}
	err = checkHeader(db.pebble, options)
	if err == nil {
		// Pebble verifies a block's checksum only when it reads the block.
		err = db.scan(ctx, func(_, _ []byte) error { return nil })
	}
	if err != nil {
		_ = db.close()
		return nil, err
	}
	return db, nil
}

// verify is inspect for its verdict alone.
func verify(ctx context.Context, disk vfs.FS, directory string, acknowledged uint64, options Options) error {
	db, err := inspect(ctx, disk, directory, acknowledged, options)
	if db == nil {
		return err
	}
	return db.close()
}

func checkHeader(db *pebble.DB, options Options) error {
	if options.Check == nil {
		return nil
	}
	value, closer, err := db.Get(append([]byte{entryPrefix}, options.CheckKey...))
	if err == nil {
		return errors.Join(options.Check(options.CheckKey, value), closer.Close())
	}
	if !errors.Is(err, pebble.ErrNotFound) {
		return readFailure(err)
	}
	entries, err := db.NewIter(entryBounds())
	if err != nil {
		return readFailure(err)
	}
	hasEntries := entries.First()
	if err := entries.Close(); err != nil {
		return readFailure(err)
	}
	if hasEntries {
		return damaged(fmt.Errorf("it has entries but no header %q", options.CheckKey))
	}
	return nil
}

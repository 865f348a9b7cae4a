package pebblestore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	copyDirectory = "copy"
	copyAttempts  = 20
)

// OpenReadOnly opens the store as of a recent commit, no older than the last one
// acknowledged before the call. It takes no lock and changes no file, so it works
// beside a running pipeline. It reads the store's files into memory.
func OpenReadOnly(ctx context.Context, directory string, options Options) (*Store, error) {
	s, err := newStore(directory, options)
	if err == nil {
		s.db, err = inspectCopy(ctx, s.disk, s.directory, options)
	}
	if err != nil {
		return nil, inDirectory(directory, err)
	}
	return s, nil
}

// inspectCopy copies until it has a sound copy. One torn by a writer fails the
// same checks as a damaged store, and differs in that the original has moved on.
func inspectCopy(ctx context.Context, disk vfs.FS, directory string, options Options) (*database, error) {
	markerPath := disk.PathJoin(directory, commitMarkerName)
	for range copyAttempts {
		// The commit marker is read first, so that it vouches for no commit that the copy lacks.
		marker, markerErr := readFile(disk, markerPath)
		names, err := survey(disk, directory)
		switch {
		case err != nil:
			return nil, err
		case !names.has(commitMarkerName):
			return nil, fmt.Errorf("%w: it is empty or missing; give the state.directory of a pipeline that has run", errNotAStore)
		case markerErr != nil:
			return nil, readFailure(markerErr)
		}
		var db *database
		memory, err := copyToMemory(disk, directory, names, marker)
		if err != nil {
			err = readFailure(err)
		} else {
			db, err = inspect(ctx, memory, copyDirectory, 0, options)
		}
		if !errors.Is(err, ErrDamaged) {
			return db, err
		}
		markerNow, _ := readFile(disk, markerPath)
		namesNow, _ := survey(disk, directory)
		if bytes.Equal(marker, markerNow) && slices.Equal(names, namesNow) {
			return nil, err
		}
	}
	return nil, fmt.Errorf("%w, and none of %d copies taken as it changed was whole; try again, or stop the pipeline first",
		errLocked, copyAttempts)
}

func copyToMemory(disk vfs.FS, directory string, names listing, marker []byte) (vfs.FS, error) {
	memory := vfs.NewMem()
	if err := memory.MkdirAll(copyDirectory, 0o700); err != nil {
		return nil, err
	}
	// Opening every file before reading any keeps those that a writer then deletes.
	// The commit marker is cloned because a vfs.File may overwrite what it is given.
	files := map[string]io.Reader{commitMarkerName: bytes.NewReader(slices.Clone(marker))}
	for _, name := range names {
		if copyOrder(name) == notCopied {
			continue
		}
		file, err := disk.Open(disk.PathJoin(directory, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue // The inspection tells whether it was needed.
		}
		if err != nil {
			return nil, err
		}
		defer func() { _ = file.Close() }()
		files[name] = file
	}
	byOrder := func(a, b string) int { return copyOrder(a) - copyOrder(b) }
	for _, name := range slices.SortedStableFunc(slices.Values(names), byOrder) {
		if files[name] == nil {
			continue
		}
		file, err := memory.Create(memory.PathJoin(copyDirectory, name), vfs.WriteCategoryUnspecified)
		if err != nil {
			return nil, err
		}
		_, err = io.Copy(file, files[name])
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
	return memory, nil
}

const notCopied = -1

// copyOrder puts first the files that a writer changes soonest.
func copyOrder(name string) int {
	switch {
	case strings.HasPrefix(name, manifestPrefix):
		return 0
	case strings.HasSuffix(name, logSuffix):
		return 1
	case strings.HasSuffix(name, tableSuffix), strings.HasPrefix(name, optionsPrefix),
		strings.HasPrefix(name, manifestMarkerPrefix), strings.HasPrefix(name, formatMarkerPrefix):
		return 2
	}
	return notCopied
}

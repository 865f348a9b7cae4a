package pebblestore

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"example.com/tidemark/internal/store"
)

// Options are the settings of Open and OpenReadOnly. The zero value is usable.
type Options struct {
	// FS is the disk. Nil is the real one.
	FS vfs.FS
	// Check, if set, is shown the entry at CheckKey before any file is changed,
	// and refuses the store by returning an error. It is not called for a store
	// with no entries. A store that has entries, but not this one, is refused.
	Check    func(key, value []byte) error
	CheckKey []byte
}

// Store is a store.Store in a directory.
type Store struct {
	disk      vfs.FS
	directory string
	lock      *directoryLock // nil if read-only

	mu           sync.Mutex
	db           *database // nil after a disk error, until the next call
	acknowledged uint64
	closed       bool
}

var _ store.Store = (*Store)(nil)

// Open locks a directory and opens the store in it, or creates one if it is
// empty or missing. It waits some seconds for a previous holder to leave.
// A refusal changes no file.
func Open(ctx context.Context, directory string, options Options) (*Store, error) {
	s, err := newStore(directory, options)
	if err == nil {
		err = s.open(ctx, options)
	}
	if err != nil {
		return nil, inDirectory(directory, err)
	}
	return s, nil
}

func newStore(directory string, options Options) (*Store, error) {
	if directory == "" {
		return nil, fmt.Errorf("%w: the path is empty; give a directory", errNotAStore)
	}
	if options.FS != nil {
		return &Store{disk: options.FS, directory: directory}, nil
	}
	absolute, err := filepath.Abs(directory)
	return &Store{disk: vfs.Default, directory: absolute}, err
}

func (s *Store) open(ctx context.Context, options Options) error {
	names, err := survey(s.disk, s.directory)
	if err != nil {
		return err
	}
	if names.has(commitMarkerName) && !names.has(lockName) {
		// Locking would add a file to a directory that may yet be refused.
		if err := verify(ctx, s.disk, s.directory, 0, options); err != nil {
			return err
		}
	}
	if err := s.disk.MkdirAll(s.directory, 0o750); err != nil {
		return writeFailure(err)
	}
	s.lock, err = lockDirectory(ctx, s.disk, s.directory)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.connect(ctx, options); err != nil {
		return errors.Join(err, s.lock.release())
	}
	return nil
}

// connect starts Pebble on the locked directory.
func (s *Store) connect(ctx context.Context, options Options) error {
	if err := verify(ctx, s.disk, s.directory, s.acknowledged, options); err != nil {
		return err
	}
	names, err := survey(s.disk, s.directory)
	if err != nil {
		return err
	}
	if !names.has(commitMarkerName) {
		if err := createCommitMarker(s.disk, s.directory); err != nil {
			return writeFailure(err)
		}
	}
	db, err := openForWriting(s.disk, s.directory, s.acknowledged)
	if err != nil {
		return err
	}
	s.db, s.acknowledged = db, db.commits
	// Once the disk has stopped, Pebble's compactions fail in a loop, and the next call may be hours away.
	context.AfterFunc(db.disk.stopped, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.dropIfStopped()
	})
	return nil
}

func (s *Store) dropIfStopped() {
	if s.lock != nil && s.db != nil && s.db.disk.err() != nil {
		_ = s.db.close()
		s.db = nil
	}
}

// ready makes s.db usable, reopening Pebble after a disk error.
func (s *Store) ready(ctx context.Context) error {
	if s.closed {
		return errClosed
	}
	s.dropIfStopped()
	if s.db == nil && s.lock != nil {
		return s.connect(ctx, Options{})
	}
	return nil
}

// Load visits every entry in ascending key order. It returns an error from visit as it is.
func (s *Store) Load(ctx context.Context, visit func(key, value []byte) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.ready(ctx); err != nil || s.db == nil {
		return inDirectory(s.directory, err)
	}
	var visitErr error
	err := s.db.scan(ctx, func(key, value []byte) error {
		visitErr = visit(key, value)
		return visitErr
	})
	if visitErr != nil {
		return visitErr
	}
	return inDirectory(s.directory, err)
}

// Commit writes a batch atomically and syncs it. After an error the batch is
// stored whole or not at all, and the store recovers as soon as the disk does.
func (s *Store) Commit(ctx context.Context, batch *store.Batch) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return inDirectory(s.directory, s.commit(ctx, batch))
}

func (s *Store) commit(ctx context.Context, batch *store.Batch) error {
	if s.lock == nil {
		return errReadOnly
	}
	if err := s.ready(ctx); err != nil || batch.Len() == 0 {
		return err
	}
	if err := s.db.commit(ctx, batch); err != nil {
		s.dropIfStopped()
		return err
	}
	s.acknowledged = s.db.commits
	return nil
}

// Close releases the directory. Even if it fails, every commit is kept. Closing again does nothing.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil
	}
	s.closed = true
	var err error
	if s.db != nil {
		err = s.db.close()
		s.db = nil
	}
	if s.lock != nil {
		err = errors.Join(err, s.lock.release())
	}
	return inDirectory(s.directory, err)
}

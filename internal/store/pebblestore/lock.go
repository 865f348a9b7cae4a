package pebblestore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	lockName = "LOCK"

	// A holder in this process is usually a pipeline that a reload is closing, and worth a longer wait.
	ownHolderWait     = 10 * time.Second
	foreignHolderWait = 3 * time.Second
	lockRetryEvery    = 25 * time.Millisecond
)

var (
	errOwnHolder = fmt.Errorf("%w by another component of this process; give each a directory of its own", errLocked)

	errForeignHolder = fmt.Errorf("%w by another process; stop that process, or give this one a directory of its own", errLocked)
)

// held lists this process's locks. A POSIX lock does not exclude its own
// process, and Pebble guards against that only if the path is spelt the same.
var held struct {
	sync.Mutex
	locks []*directoryLock
}

type directoryLock struct {
	root      vfs.FS
	directory string
	identity  fs.FileInfo // nil unless on the real disk
	file      io.Closer
}

func lockDirectory(ctx context.Context, disk vfs.FS, directory string) (*directoryLock, error) {
	lock := &directoryLock{root: vfs.Root(disk), directory: directory}
	if lock.root == vfs.Default {
		var err error
		lock.identity, err = os.Stat(directory)
		if err != nil {
			return nil, readFailure(err)
		}
	}
	for start := time.Now(); ; {
		err := lock.try(disk)
		if err == nil {
			return lock, nil
		}
		wait := foreignHolderWait
		if errors.Is(err, errOwnHolder) {
			wait = ownHolderWait
		}
		if !errors.Is(err, errLocked) || time.Since(start) >= wait {
			return nil, err
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("%w (%w)", err, ctx.Err())
		case <-time.After(lockRetryEvery):
		}
	}
}

func (l *directoryLock) try(disk vfs.FS) error {
	held.Lock()
	defer held.Unlock()
	if slices.ContainsFunc(held.locks, l.sameDirectory) {
		return errOwnHolder
	}
	file, err := disk.Lock(disk.PathJoin(l.directory, lockName))
	if isLockConflict(err) {
		return errForeignHolder
	}
	if err != nil {
		return writeFailure(err)
	}
	l.file = file
	held.locks = append(held.locks, l)
	return nil
}

func (l *directoryLock) sameDirectory(other *directoryLock) bool {
	return l.root == other.root && (l.directory == other.directory || os.SameFile(l.identity, other.identity))
}

func (l *directoryLock) release() error {
	held.Lock()
	defer held.Unlock()
	held.locks = slices.DeleteFunc(held.locks, func(other *directoryLock) bool { return other == l })
	return l.file.Close()
}

func isLockConflict(err error) bool {
	const windowsSharingViolation = syscall.Errno(32)
	if runtime.GOOS == "windows" && errors.Is(err, windowsSharingViolation) {
		return true
	}
	// EACCES means a holder when it comes from the lock, but not from opening the file.
	var opening *fs.PathError
	return !errors.As(err, &opening) && (errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES))
}

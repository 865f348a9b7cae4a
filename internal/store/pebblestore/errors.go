package pebblestore

import (
	"errors"
	"fmt"
	"io/fs"
	"runtime"
	"syscall"
)

// The reasons for which a directory is refused or a commit fails, for errors.Is.
var (
	errLocked      = errors.New("it is in use")
	ErrDamaged     = errors.New("the store is damaged")
	errNewerFormat = errors.New("the store has a newer format")
	errNotAStore   = errors.New("it is not a state store")
	ErrDiskFull    = errors.New("the disk is full")
)

var (
	errClosed   = errors.New("the store is closed")
	errReadOnly = errors.New("the store is open for reading only")
)

func inDirectory(directory string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("state directory %q: %w", directory, err)
}

func damaged(cause error) error {
	return fmt.Errorf("%w: %w; restore the whole directory from a backup, or move it aside to start with no state",
		ErrDamaged, cause)
}

// readFailure tells a disk that cannot be read from files that are wrong or missing.
func readFailure(err error) error {
	var errno syscall.Errno
	if errors.As(err, &errno) && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read: %w; check the disk and the directory's permissions", err)
	}
	return damaged(err)
}

func writeFailure(err error) error {
	if isDiskFull(err) {
		return fmt.Errorf("%w: %w; free some space or enlarge the volume", ErrDiskFull, err)
	}
	return fmt.Errorf("cannot write: %w; check the disk and the directory's permissions", err)
}

func isDiskFull(err error) bool {
	const windowsHandleDiskFull, windowsDiskFull = syscall.Errno(39), syscall.Errno(112)
	if runtime.GOOS == "windows" && (errors.Is(err, windowsHandleDiskFull) || errors.Is(err, windowsDiskFull)) {
		return true
	}
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

// isUnsyncable recognises a file system with nothing to sync, such as a container's read-only root.
func isUnsyncable(err error) bool {
	return errors.Is(err, syscall.EROFS) || errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

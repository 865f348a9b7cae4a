package pebblestore

import (
	"context"
	"io"
	"maps"
	"os"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// failStopFS is the disk as Pebble sees it, on which no write fails. The first real
// failure stops it, and from then on nothing reaches the disk. So Pebble's word
// that a write succeeded counts only if err is nil afterwards.
type failStopFS struct {
	vfs.FS
	stopped context.Context
	stop    context.CancelCauseFunc

	mu sync.Mutex
	// unlisted holds the tables that no manifest can name yet, and whether each is complete.
	unlisted map[string]bool
}

func newFailStopFS(disk vfs.FS) *failStopFS {
	stopped, stop := context.WithCancelCause(context.Background())
	return &failStopFS{FS: disk, stopped: stopped, stop: stop, unlisted: map[string]bool{}}
}

// err is what stopped the disk, or nil.
func (f *failStopFS) err() error { return context.Cause(f.stopped) }

func (f *failStopFS) attempt(write func() error) {
	if f.err() != nil {
		return
	}
	if err := write(); err != nil {
		f.stop(writeFailure(err))
	}
}

func (f *failStopFS) file(name string, open func() (vfs.File, error)) (vfs.File, error) {
	var file vfs.File
	f.attempt(func() error {
		opened, err := open()
		if err == nil {
			file = opened
		}
		return err
	})
	if file == nil {
		file = vfs.NewMemFile(nil)
	}
	return &failStopFile{File: file, disk: f, name: name, isManifest: strings.HasPrefix(f.PathBase(name), manifestPrefix)}, nil
}

// removeUnlisted frees what an interrupted flush or compaction wrote. Pebble
// does so only once it has opened, for which it needs that room.
func (f *failStopFS) removeUnlisted() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for name := range f.unlisted {
		_ = f.FS.Remove(name)
	}
}

// orderMarker syncs the directory before a marker changes. Pebble does so only
// afterwards, so a power cut could keep a marker and lose the manifest it names.
func (f *failStopFS) orderMarker(name string) {
	if strings.HasPrefix(f.PathBase(name), markerPrefix) {
		f.attempt(func() error { return syncDirectory(f.FS, f.PathDir(name)) })
	}
}

func (f *failStopFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	f.orderMarker(name)
	return f.file(name, func() (vfs.File, error) {
		if strings.HasSuffix(name, tableSuffix) {
			f.mu.Lock()
			f.unlisted[name] = false
			f.mu.Unlock()
		}
		return f.FS.Create(name, category)
	})
}

func (f *failStopFS) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	return f.file(name, func() (vfs.File, error) { return f.FS.OpenReadWrite(name, category, options...) })
}

func (f *failStopFS) ReuseForWrite(from, to string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return f.file(to, func() (vfs.File, error) { return f.FS.ReuseForWrite(from, to, category) })
}

func (f *failStopFS) OpenDir(name string) (vfs.File, error) {
	return f.file(name, func() (vfs.File, error) { return f.FS.OpenDir(name) })
}

// Open fails once the disk has stopped, since the file may be one that was discarded.
func (f *failStopFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	if err := f.err(); err != nil {
		return nil, err
	}
	file, err := f.FS.Open(name, options...)
	if err == nil && strings.HasSuffix(name, tableSuffix) {
		file = checkedTable{File: file, name: f.PathBase(name)}
	}
	return file, err
}

// List hides its failure too: pebble.Open leaks a goroutine if its last listing fails.
func (f *failStopFS) List(directory string) ([]string, error) {
	names, err := f.FS.List(directory)
	if err != nil {
		f.stop(readFailure(err))
	}
	return names, nil
}

// Remove reports its failure, which Pebble survives.
func (f *failStopFS) Remove(name string) error {
	f.orderMarker(name)
	if f.err() != nil {
		return nil
	}
	return f.FS.Remove(name)
}

func (f *failStopFS) RemoveAll(name string) error {
	f.attempt(func() error { return f.FS.RemoveAll(name) })
	return nil
}

func (f *failStopFS) Rename(from, to string) error {
	f.attempt(func() error { return f.FS.Rename(from, to) })
	return nil
}

func (f *failStopFS) Link(from, to string) error {
	f.attempt(func() error { return f.FS.Link(from, to) })
	return nil
}

func (f *failStopFS) MkdirAll(directory string, mode os.FileMode) error {
	f.attempt(func() error { return f.FS.MkdirAll(directory, mode) })
	return nil
}

// Lock takes nothing. The Store holds the lock, across every reopening of Pebble.
func (*failStopFS) Lock(string) (io.Closer, error) { return io.NopCloser(nil), nil }

func (f *failStopFS) Unwrap() vfs.FS { return f.FS }

type failStopFile struct {
	vfs.File
	disk       *failStopFS
	name       string
	isManifest bool
}

func (f *failStopFile) Write(data []byte) (int, error) {
	f.disk.attempt(func() error {
		if f.isManifest {
			f.disk.mu.Lock()
			maps.DeleteFunc(f.disk.unlisted, func(_ string, complete bool) bool { return complete })
			f.disk.mu.Unlock()
		}
		_, err := f.File.Write(data)
		return err
	})
	return len(data), nil
}

func (f *failStopFile) WriteAt(data []byte, offset int64) (int, error) {
	f.disk.attempt(func() error {
		_, err := f.File.WriteAt(data, offset)
		return err
	})
	return len(data), nil
}

// Preallocate is a hint, which not every file system takes.
func (f *failStopFile) Preallocate(offset, length int64) error {
	if f.disk.err() == nil {
		_ = f.File.Preallocate(offset, length)
	}
	return nil
}

func (f *failStopFile) Sync() error {
	f.disk.attempt(f.File.Sync)
	return nil
}

func (f *failStopFile) SyncData() error {
	f.disk.attempt(f.File.SyncData)
	return nil
}

func (f *failStopFile) SyncTo(length int64) (fullSync bool, _ error) {
	f.disk.attempt(func() (err error) {
		fullSync, err = f.File.SyncTo(length)
		return err
	})
	return fullSync, nil
}

func (f *failStopFile) Close() error {
	if err := f.File.Close(); err != nil {
		f.disk.stop(writeFailure(err))
	}
	f.disk.mu.Lock()
	defer f.disk.mu.Unlock()
	if _, ok := f.disk.unlisted[f.name]; ok {
		f.disk.unlisted[f.name] = true
	}
	return nil
}

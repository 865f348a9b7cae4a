package pebblestore

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// The commit marker is a file with the number of the last durable commit. It is made
// before any of Pebble's files, so it also marks the directory as ours. Its one
// line has a fixed length and fits a sector, so it is overwritten in place.
const (
	commitMarkerName      = "COMMITS"
	commitMarkerDraftName = "COMMITS.new"
)

func encodeCommitMarker(commits uint64) []byte {
	line := fmt.Appendf(make([]byte, 0, 32), "%020d", commits)
	return fmt.Appendf(line, " %08x\n", crc32.ChecksumIEEE(line))
}

func readCommitMarker(disk vfs.FS, directory string) (uint64, error) {
	line, err := readFile(disk, disk.PathJoin(directory, commitMarkerName))
	if err != nil {
		return 0, readFailure(err)
	}
	var commits uint64
	if _, err := fmt.Sscanf(string(line), "%d", &commits); err != nil || !bytes.Equal(line, encodeCommitMarker(commits)) {
		return 0, damaged(fmt.Errorf("the file %s fails its checksum", commitMarkerName))
	}
	return commits, nil
}

func createCommitMarker(disk vfs.FS, directory string) error {
	if err := syncAncestors(disk, directory); err != nil {
		return err
	}
	draft := disk.PathJoin(directory, commitMarkerDraftName)
	file, err := disk.Create(draft, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = file.Write(encodeCommitMarker(0))
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return disk.Rename(draft, disk.PathJoin(directory, commitMarkerName))
}

// syncAncestors makes the path to a new directory durable. It stops at one that
// is closed to us or cannot be synced, as we made nothing there.
func syncAncestors(disk vfs.FS, directory string) error {
	for parent := disk.PathDir(directory); parent != directory; directory, parent = parent, disk.PathDir(parent) {
		err := syncDirectory(disk, parent)
		if errors.Is(err, fs.ErrPermission) || isUnsyncable(err) {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func syncDirectory(disk vfs.FS, directory string) error {
	file, err := disk.OpenDir(directory)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func readFile(disk vfs.FS, path string) ([]byte, error) {
	file, err := disk.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(file)
	return data, errors.Join(err, file.Close())
}

package pebblestore

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/bits"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const largeBlock = 64 << 10

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// checkedTable finds damage in a large block before Pebble does. On a wrong
// checksum Pebble looks for a flipped bit by summing the block 300,000 times,
// which for a value of some megabytes turns a refusal into minutes of silence.
type checkedTable struct {
	vfs.File
	name string
}

// ReadAt relies on Pebble reading a local table one block, with its checksum, at a time.
func (t checkedTable) ReadAt(block []byte, offset int64) (int, error) {
	n, err := t.File.ReadAt(block, offset)
	if err != nil || n < largeBlock {
		return n, err
	}
	const checksumMask = 0xa282ead8 // from the table format
	body, stored := block[:n-4], binary.LittleEndian.Uint32(block[n-4:])
	if bits.RotateLeft32(crc32.Checksum(body, castagnoli), -15)+checksumMask != stored {
		return 0, fmt.Errorf("the block at byte %d of %s fails its checksum", offset, t.name)
	}
	return n, nil
}

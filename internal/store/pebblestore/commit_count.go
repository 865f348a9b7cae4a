package pebblestore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/cockroachdb/pebble/v2"
)

// commitCountKey sorts before entryPrefix, which starts each of the caller's keys.
var commitCountKey = []byte{'c'}

const entryPrefix = 'e'

// commitCount is what Pebble's merge operator makes of the commits it still has. Each
// adds {1, its number}, so the fields differ if any but the last are missing.
type commitCount struct{ count, latest uint64 }

var commitCountMerger = &pebble.Merger{
	Name: "tidemark.tally", // Stored in Pebble's options, so it cannot be renamed.
	Merge: func(_, value []byte) (pebble.ValueMerger, error) {
		sum := &commitCount{}
		return sum, sum.MergeNewer(value)
	},
}

func (c *commitCount) encode() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 16), c.count), c.latest)
}

func (c *commitCount) MergeNewer(value []byte) error {
	if len(value) != 16 {
		return fmt.Errorf("the count of commits has %d bytes, not 16", len(value))
	}
	c.count += binary.BigEndian.Uint64(value)
	c.latest = max(c.latest, binary.BigEndian.Uint64(value[8:]))
	return nil
}

func (c *commitCount) MergeOlder(value []byte) error { return c.MergeNewer(value) }

func (c *commitCount) Finish(bool) ([]byte, io.Closer, error) { return c.encode(), nil, nil }

// countCommits returns how many commits db holds, which must be an unbroken run
// that includes the acknowledged ones.
func countCommits(db *pebble.DB, acknowledged uint64) (uint64, error) {
	var found commitCount
	value, closer, err := db.Get(commitCountKey)
	if err == nil {
		err = errors.Join(found.MergeNewer(value), closer.Close())
	}
	if err != nil && !errors.Is(err, pebble.ErrNotFound) {
		return 0, readFailure(err)
	}
	if made := max(acknowledged, found.latest); found.count != made {
		return 0, damaged(fmt.Errorf("it holds %d of its %d commits, so a log or the manifest is missing, cut short or altered",
			found.count, made))
	}
	return found.count, nil
}

package pebblestore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/cockroachdb/pebble/v2"
)

// tallyKey sorts before entryPrefix, which starts each of the caller's keys.
var tallyKey = []byte{'c'}

const entryPrefix = 'e'

// tally is what Pebble's merge operator makes of the commits it still has. Each
// adds {1, its number}, so the fields differ if any but the last are missing.
type tally struct{ count, latest uint64 }

var tallyMerger = &pebble.Merger{
	Name: "tidemark.tally",
	Merge: func(_, value []byte) (pebble.ValueMerger, error) {
		sum := &tally{}
		return sum, sum.MergeNewer(value)
	},
}

func (t *tally) encode() []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 16), t.count), t.latest)
}

func (t *tally) MergeNewer(value []byte) error {
	if len(value) != 16 {
		return fmt.Errorf("the tally of commits has %d bytes, not 16", len(value))
	}
	t.count += binary.BigEndian.Uint64(value)
	t.latest = max(t.latest, binary.BigEndian.Uint64(value[8:]))
	return nil
}

func (t *tally) MergeOlder(value []byte) error { return t.MergeNewer(value) }

func (t *tally) Finish(bool) ([]byte, io.Closer, error) { return t.encode(), nil, nil }

// countCommits returns how many commits db holds, which must be an unbroken run
// that includes the acknowledged ones.
func countCommits(db *pebble.DB, acknowledged uint64) (uint64, error) {
	var found tally
	value, closer, err := db.Get(tallyKey)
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

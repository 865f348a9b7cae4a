package consumer_test

import (
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/partitions/lineage"
)

func TestRestoredStateSkipsOnlyRecordsOfItsOwnLog(t *testing.T) {
	log := func(topic byte, epoch int32) *lineage.Log {
		return &lineage.Log{Topic: "orders", TopicID: [16]byte{topic}, Epoch: epoch}
	}
	// Four records are read, and after a restart two and two from the same offsets.
	for name, c := range map[string]struct {
		before, after [2]*lineage.Log
		counted       int64
	}{
		"the same log":            {[2]*lineage.Log{log(1, 0), log(1, 1)}, [2]*lineage.Log{log(1, 0), log(1, 1)}, 4},
		"state that names no log": {[2]*lineage.Log{}, [2]*lineage.Log{log(1, 0), log(1, 1)}, 4},
		"a topic made anew":       {[2]*lineage.Log{log(1, 0), log(1, 1)}, [2]*lineage.Log{log(2, 0), log(2, 0)}, 8},
		"a log cut at 2":          {[2]*lineage.Log{log(1, 0), log(1, 0)}, [2]*lineage.Log{log(1, 0), log(1, 1)}, 6},
	} {
		synctest.Test(t, func(t *testing.T) {
			stored, r := newChangelog(), startStateful(t)
			for _, logs := range [][2]*lineage.Log{c.before, c.after, c.after} {
				l := r.assign(stored)[0]
				l.delivery++
				for offset := range int64(4) {
					l.readFrom = logs[offset/2]
					r.apply(l.message(offset, 1))
				}
				r.revoke(partitions.Moved, l)
			}
			assert.Equal(t, c.counted, r.Report().Ledger.Events[engine.Counted], name)
		})
	}
}

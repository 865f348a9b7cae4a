package tune

import (
	"hash/maphash"
	"slices"
	"strconv"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

// completeWindows is the batch answer in eight bytes a window: a hash of its
// identity and its number of events. Buckets divide the hashes by the window's
// end, so that the results that fire together look in one small list.
type completeWindows struct {
	seed    maphash.Seed
	buckets [bucketCount]bucket
	count   int
	// A bucket takes width nanoseconds, from first on.
	first, width int64
	// nearValueLimit is set if limits.max_values could refuse an event, so that trials need the real aggregates.
	nearValueLimit bool
}

const bucketCount = 4096

type bucket struct {
	hashes []uint64
	// before counts the hashes in earlier buckets.
	before int
}

func findCompleteWindows(log *replay.EventLog) (*completeWindows, error) {
	c := &completeWindows{seed: maphash.MakeSeed(), first: log.Earliest, width: max(int64(replay.Between(log.Earliest, log.Latest))/bucketCount, 0) + 1}
	windows, hasher := &log.Settings.Windows, hasher{seed: c.seed}
	holdsValues := slices.ContainsFunc(windows.Aggregates, func(a windowing.Aggregate) bool {
		return a.Type == "distinct_count" || a.Type == "top" || a.Type == "collect"
	})
	_, err := log.Replay(replay.Options{Settings: log.Settings, Batch: true, CountOnly: true, Emit: func(r *engine.Result) {
		s := c.bucketOf(r.End)
		s.hashes = append(s.hashes, hasher.hash(r))
		if holdsValues && !c.nearValueLimit {
			events, _ := strconv.Atoi(string(hasher.events))
			c.nearValueLimit = events > windows.MaxValues
		}
	}})
	for i := range c.buckets {
		s := &c.buckets[i]
		s.hashes = slices.Clone(s.hashes) // Gives back the room that append kept.
		slices.Sort(s.hashes)
		s.before, c.count = c.count, c.count+len(s.hashes)
	}
	return c, err
}

func (c *completeWindows) bucketOf(end int64) *bucket {
	return &c.buckets[uint64(end-c.first)/uint64(c.width)%bucketCount]
}

type hasher struct {
	seed maphash.Seed
	// count is the index of the aggregate that counts events, and events its latest value.
	count  int
	events []byte
}

func (h *hasher) hash(r *engine.Result) uint64 {
	h.events = r.AppendValue(h.events[:0], h.count)
	return maphash.Comparable(h.seed, [...]uint64{
		uint64(r.Start), uint64(r.End), maphash.String(h.seed, r.Key), maphash.String(h.seed, r.Source), maphash.Bytes(h.seed, h.events),
	})
}

// checklist notes which complete windows one trial has emitted.
type checklist struct {
	hasher
	complete *completeWindows
	seen     []uint64
	ticked   int
}

func (c *completeWindows) newChecklist(count int) *checklist {
	return &checklist{hasher: hasher{seed: c.seed, count: count}, complete: c, seen: make([]uint64, c.count/64+1)}
}

func (c *checklist) tick(r *engine.Result) {
	s := c.complete.bucketOf(r.End)
	i, isComplete := slices.BinarySearch(s.hashes, c.hash(r))
	i += s.before
	if isComplete && c.seen[i/64]&(1<<(i%64)) == 0 {
		c.seen[i/64] |= 1 << (i % 64)
		c.ticked++
	}
}

package watermark

import (
	"slices"
	"time"
)

// jumpsToBelieve is how many stamps in a row must be far ahead before a source follows them.
const jumpsToBelieve = 10

// highWater is the highest believable stamp of a series.
type highWater struct {
	highest int64
	// doubted holds the run of stamps that have moved nothing yet.
	doubted []int64
}

func (h *highWater) observe(stamp int64, maxJump time.Duration) {
	if maxJump == 0 {
		h.highest = max(h.highest, stamp)
		return
	}
	near := func(other int64) bool { return distance(stamp, other) < maxJump }
	if h.highest != None && (stamp <= h.highest || near(h.highest)) {
		h.believe(stamp)
		return
	}
	// A first stamp needs a second one near it, or one wild clock would make all that follows late.
	if i := slices.IndexFunc(h.doubted, near); h.highest == None && i >= 0 {
		h.believe(max(stamp, h.doubted[i]))
		return
	}
	h.doubted = append(h.doubted, stamp)
	if len(h.doubted) >= jumpsToBelieve {
		// One of the ten may be wilder still, so follow those near the lowest.
		lowest := slices.Min(h.doubted)
		h.believe(slices.Max(slices.DeleteFunc(h.doubted, func(s int64) bool { return distance(lowest, s) >= maxJump })))
	}
}

func (h *highWater) believe(stamp int64) {
	h.highest, h.doubted = max(h.highest, stamp), h.doubted[:0]
}

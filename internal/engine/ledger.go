package engine

import (
	"fmt"
	"math"
	"math/bits"
	"time"

	"example.com/tidemark/windowing"
)

// Ledger accounts for every event since the engine started.
type Ledger struct {
	// Events is indexed by Outcome.
	Events [Filtered + 1]int64
	// PartlyLate and Future are among the counted: those that missed a window,
	// and those stamped ahead of their arrival.
	PartlyLate, Future int64
	// FailedRows counts the rows of a query that failed after their events had been counted.
	FailedRows int64
	// HolesClosed counts the gaps between offsets that dedupe gave up on.
	HolesClosed int64
	// Results is indexed by windowing.Timing.
	Results  [windowing.Final + 1]int64
	Lateness Histogram
}

// Ledger is a copy of the accounts so far.
func (e *Engine) Ledger() Ledger { return e.ledger }

// Received counts the events of every outcome.
func (l *Ledger) Received() int64 { return sum(l.Events[:]) }

// Add books another ledger's entries in this one.
func (l *Ledger) Add(other *Ledger) {
	addEach(l.Events[:], other.Events[:])
	addEach(l.Results[:], other.Results[:])
	addEach(l.Lateness[:], other.Lateness[:])
	l.PartlyLate += other.PartlyLate
	l.Future += other.Future
	l.FailedRows += other.FailedRows
	l.HolesClosed += other.HolesClosed
}

// String is the line that is logged at shutdown.
func (l *Ledger) String() string {
	line := fmt.Sprintf("received=%d counted=%d late=%d rejected=%d duplicate=%d partly_late=%d results=%d filtered=%d",
		l.Received(), l.Events[Counted], l.Events[Late], l.Events[Rejected], l.Events[Duplicate], l.PartlyLate, sum(l.Results[:]), l.Events[Filtered])
	if l.FailedRows > 0 {
		line += fmt.Sprintf(" failed_rows=%d", l.FailedRows)
	}
	return line
}

func sum(counts []int64) (total int64) {
	for _, count := range counts {
		total += count
	}
	return total
}

func addEach(to, from []int64) {
	for i := range to {
		to[i] += from[i]
	}
}

// Histogram counts durations by whole milliseconds, in eight buckets for each
// doubling, so a bucket's ends are within 12.5% of each other.
type Histogram [42 * 8]int64

func (h *Histogram) add(d time.Duration) {
	ms := uint64(d / time.Millisecond)
	shift := max(bits.Len64(ms)-4, 0)
	h[shift*8+int(ms>>shift)]++
}

// BucketStart is the shortest duration that falls in a bucket.
func BucketStart(bucket int) time.Duration {
	shift := max(bucket/8-1, 0)
	return time.Duration(min(int64(bucket-shift*8)<<shift, math.MaxInt64/int64(time.Millisecond))) * time.Millisecond
}

// Quantile is the longest duration of the bucket that holds a rank, and false when nothing was counted.
func (h *Histogram) Quantile(quantile float64) (time.Duration, bool) {
	remaining := int64(math.Ceil(quantile * float64(sum(h[:]))))
	for bucket, count := range h {
		remaining -= count
		if remaining <= 0 && count > 0 {
			return BucketStart(bucket+1) - time.Millisecond, true
		}
	}
	return 0, false
}

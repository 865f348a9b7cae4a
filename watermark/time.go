package watermark

import (
	"math"
	"time"
)

// None is the watermark before there is one.
const None = math.MinInt64

// distance is how far apart two times are, at most the longest Duration.
func distance(a, b int64) time.Duration {
	return time.Duration(min(uint64(max(a, b))-uint64(min(a, b)), math.MaxInt64))
}

// shift moves a time, and stops at the ends of the range. None stays None.
func shift(t int64, by time.Duration) int64 {
	moved := t + int64(by)
	switch {
	case t == None || by < 0 && moved > t:
		return None
	case by > 0 && moved < t:
		return math.MaxInt64
	}
	return moved
}

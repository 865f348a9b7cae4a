package operator

import (
	"math"
	"time"
)

// Millisecond is how far a window's window_time is before its end.
const Millisecond = int64(time.Millisecond)

// FloorMillisecond is the lowest window_time of a window that ends after a watermark.
// The start and the end of time stay as they are.
func FloorMillisecond(watermark int64) int64 {
	switch {
	case watermark == math.MaxInt64:
		return watermark
	case watermark < math.MinInt64+Millisecond:
		return math.MinInt64
	}
	return watermark - (watermark%Millisecond+Millisecond)%Millisecond
}

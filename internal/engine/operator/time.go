package operator

import (
	"math"
	"time"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/windowing"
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

// SessionBound is the lowest window_time of a session that a watermark has not closed.
func SessionBound(watermark int64) int64 {
	if watermark == math.MaxInt64 {
		return watermark
	}
	return max(watermark, math.MinInt64+Millisecond) - Millisecond
}

// nullTimeError is the place of a column that has no time in it. The graph gives the column its name.
type nullTimeError int

func (nullTimeError) Error() string {
	return "the event time is NULL: after an outer join, use the time of the side that is kept, or require IS NOT NULL"
}

// Time is the event time that the row has in a column.
func (r *Row) Time(column int) (int64, error) {
	if r.Columns[column].IsNull() {
		return 0, nullTimeError(column)
	}
	return r.Columns[column].Int(), nil
}

// AppendWindow appends window_start and window_end by the clock of a zone, and window_time.
func AppendWindow(columns []expr.Value, window windowing.Window, zone *time.Location) []expr.Value {
	start, end := expr.WallClock(window.Start, zone), expr.WallClock(window.End, zone)
	return append(columns, expr.IntValue(start), expr.IntValue(end), expr.IntValue(window.End-Millisecond))
}

// WaitingFor is the status of an operator whose next row is released once the watermark is past its time.
func WaitingFor(time int64, held int) Status {
	return Status{Held: held, Waiting: true, Next: windowing.Window{Start: time, End: time}, Needs: time + 1}
}

// AddTime is a time plus a length of either sign. In place of overflowing, it stops at ±math.MaxInt64.
func AddTime(time, length int64) int64 {
	switch {
	case length > 0 && time > math.MaxInt64-length:
		return math.MaxInt64
	case length <= 0 && time < -math.MaxInt64-length:
		return -math.MaxInt64
	}
	return time + length
}

// Package watermark tracks how far event time has come. Each source has a
// watermark of its own, and the combined one is
//
//	W = min over the sources that are not idle (the max when all are)
//
// which never goes back. The package has no clock, goroutine or I/O: the caller
// passes event times to [Tracker.Observe] and its idle clock to [Tracker.Tick].
// Times are nanoseconds since the Unix epoch.
package watermark

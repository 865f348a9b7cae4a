// Package windowing decides which windows an event joins, what they add up to,
// and when they fire and expire. It has no clock, goroutine or I/O, and takes
// the watermark as a number. Times are nanoseconds since the Unix epoch.
//
// A caller makes a [Plan], and from it one [Windows] for each watermark. Then:
//
//  1. [Windows.Add] each event.
//  2. [Windows.Advance] when the watermark moves.
//  3. To survive a restart, store [Windows.Changes] before results leave, and
//     later hand the entries to [Windows.Restore]. [Windows.PauseWhen] bounds
//     how many results wait for one such commit.
//
// State lives in cells: one key's slice of time, or one session. Slices are cut
// at every window start and end, so an event touches one cell however many
// windows overlap there, and a window is the merge of its cells. A window has a
// record of its own only once it has emitted and can emit again.
package windowing

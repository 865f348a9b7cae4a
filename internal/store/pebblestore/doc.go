// Package pebblestore is a store.Store in a local directory, on Pebble.
//
// It adds three things to Pebble:
//
//   - A fail-stop disk. Pebble ends the process when its log or manifest cannot be
//     written. That disk hides the first failed write from Pebble and discards all
//     later ones, which leaves the disk as a crash would. The commit fails, and
//     the next one recovers the way a restart does.
//   - A count of commits. Pebble takes a shortened or missing log for the trace
//     of a crash, and opens without the commits that were in it. Every commit
//     therefore adds to a count inside Pebble, and is then noted in the COMMITS
//     file beside it. A count that has a gap, or is behind that file, is damage.
//   - An inspection. A directory is read in full before anything in it is
//     written, so a refusal leaves every file as it was.
//
// COMMITS is synced at the first commit and at Close, so that a commit costs one
// fsync. It is exact after the process is killed. After a power cut it may lag by
// the system's write-back delay, and damage to only those last commits passes
// for a torn write.
package pebblestore

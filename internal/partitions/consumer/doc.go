// Package consumer runs an event_window whose sources are the partitions of an
// input. It is the listener of package partitions, and imports no Kafka client.
//
// It has three modes. Without state.kafka, all partitions feed one driver
// (mode_shared.go). With it, each has a driver of its own for as long as it is
// assigned, whose store is the partition's changelog (mode_changelog.go), and
// whose commits hold its position (position.go). With a repartition topic too,
// those drivers are senders and receivers (mode_repartition.go).
//
// In each, what comes a second time is skipped (progress.go), and a partition
// is awaited until the input knows it to be at its end (idle.go). Under one
// watermark, one that runs ahead is paused (aligner.go).
//
// # A batch that comes again
//
// An offset alone cannot say what to skip, since processors split records:
//
//  1. The input delivers records 10 to 12. A processor cuts record 11 into
//     three messages, and another cuts the batch in two after the second.
//  2. The first half is applied and committed, with the position
//     {from 10; record 10 made 1 message; record 11 made 2}.
//  3. The process dies before the second half. Nothing was acknowledged.
//  4. The next owner restores that position, and reads from 10 again.
//  5. It skips record 10 and two messages of record 11, and applies the rest.
//
// Reading on from 12 would lose a message, and from 11 would count two twice.
//
// # The states of an assignment
//
// The input's side is in package kafka. Here a partition goes through:
//
//	state      entered by             a batch is            commits  left for
//	assigned   Assigned               not yet sent          none     accepting
//	accepting  Restore returns        applied               yes      draining, fenced
//	draining   Revoked as Moved or    discarded             yes      ended
//	           Stopping; Stop
//	fenced     Revoked as Lost;       discarded             no       ended
//	           ErrFenced from a commit
//	ended      its driver has stopped discarded, or applied none
//	                                  if a buffer has
//	                                  acknowledged it
//
// The contexts accepting, committing and holding of a partition end in that
// order, on entering draining, fenced and ended. A shared driver outlives every
// assignment, so in that mode only accepting matters.
//
// # Lock order
//
// A lock is taken only while holding those before it:
//
//  1. partition.mu, of one partition
//  2. driverSet.mu
//  3. a driver's lock
//  4. watermarkAligner.mu
//  5. Consumer.mu or sharedMode.mu
//  6. the input's locks, inside the methods of an Assignment
package consumer

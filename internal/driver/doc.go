// Package driver runs an engine among messages, a clock, a store and outputs.
// Every batch takes the same steps:
//
//  1. Apply (driver.go): read its events, and give them to the engine. Results,
//     late events and rejected events become messages.
//  2. Commit, if there is a store (commit.go): the engine's changes and those
//     messages go to it in one atomic write, together with those of every other
//     batch applied since the last.
//  3. Emit: the messages go to the outbox, which keeps them until their outputs
//     confirm them. A later commit deletes the stored copies.
//  4. Acknowledge the batch to its input.
//
// Steps 2 to 4 are one function, in release.go. So nothing leaves, and nothing is
// acknowledged, that a crash could take back. While the outbox is full or the store
// is behind, the next batch waits, and the idle clock (clock.go) stops.
//
// A firing with very many results takes steps 2 and 3 in pieces (pieces.go). If that
// happens in the middle of a batch, the batch is stored too (paused_batch.go).
//
// # Redelivery
//
// A crash can fall between any two steps. Say that a window holds a count of 5, and
// that batch B has offset 7, a sixth event for that window, and offset 8, which fires it.
//
//  1. B is applied. The result, a count of 6, is only in memory.
//  2. A crash now loses all of B. The input sends it again, and step 1 repeats.
//     Had the result left before its commit, and B come back behind other events,
//     the output would hold two values for one revision.
//  3. The commit stores the fired window, the offsets 7 and 8, and the result.
//  4. A crash now leaves B stored but not acknowledged. The restart posts the stored
//     result, and the input sends B again. Dedupe finds both offsets, and drops them.
//     Without dedupe they count twice. Had B been acknowledged before its commit,
//     a crash between the two would have lost it.
//  5. The result is posted, B is acknowledged, and the output confirms the result.
//  6. A crash now finds the result still stored, and sends it again, with the same
//     id, revision and values. This is why delivery is at least once.
//  7. The next commit deletes the result.
//
// # Lock order
//
// A goroutine that holds one of these locks takes only those below it.
//
//  1. The caller's: the component's lifecycle, then a Kafka partition's.
//  2. The turn, which keeps other batches out while one waits between two pieces.
//  3. Driver.mu, which guards the engine, the builder and the committer's counts.
//     The functions given to Follow and Inspect run under it, so they must not call the driver.
//  4. The outbox's.
//
// None of the last two is held during a write to the store or to an output, or an acknowledgement.
package driver

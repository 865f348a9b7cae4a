// Package driver runs an engine among messages, a clock, a store and outputs.
// Every batch takes the same steps:
//
//  1. Apply (driver.go): read its events, and book them in the engine. Results,
//     late and rejected events become letters (letters.go).
//  2. Commit (commit.go), if there is a store: the engine's changes and the
//     letters go to it in one atomic write, together with those of every other
//     batch applied since the last.
//  3. Emit: the letters go to the outbox, which keeps them until their outputs
//     confirm them. A later commit deletes the stored copies.
//  4. Acknowledge the batch.
//
// So nothing leaves, and nothing is acknowledged, that a crash could take back.
// While the outbox is full or the store is behind, the next batch waits, and the
// idle clock (clock.go) stops.
package driver

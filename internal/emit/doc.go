// Package emit takes what the engine gives to the outputs: result → message → output.
//
//   - A [Builder] makes a [Message] of each result, late event and rejected event.
//     An [Encoder] writes a result's JSON, and archive.go joins many in one message.
//   - A [Packer] turns a [Batch] of messages into the bytes that a store keeps
//     until they are delivered.
//   - The [Outbox] holds each message until its output confirms it. Each output has
//     one write in flight (writer.go), which is retried until it is confirmed. It is
//     never timed out, since the first copy would still be queued inside Benthos.
//   - A message that its output refuses even alone gets a diagnosis (diagnosis.go), which
//     tells an outage from a message that will never be taken. Such a message goes to
//     undeliverable.output, or is set aside with the later results of its key (aside.go).
//   - A result says until when its origin is complete. bound.go keeps that true through
//     retries, and past results that are set aside.
package emit

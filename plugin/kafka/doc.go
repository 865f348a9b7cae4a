// Package kafka registers the kafka_franz input and output. Their fields and
// metadata are named as in Redpanda Connect, so import this package only into a
// binary that does not have that one's.
//
// The input keeps membership apart from reading. A member holds the consumer
// group's client and turns its rebalances into readers, one for each partition.
// A reader restores, fetches through a client of its own, and has one batch in
// flight. That costs connections, but a slow restore or a paused partition
// holds up neither heartbeats nor other partitions, nothing fetched is thrown
// away, and no batch can overtake one that is refused.
//
// A changelog is the store behind state.kafka: one partition of a compacted
// topic, written in transactions.
package kafka

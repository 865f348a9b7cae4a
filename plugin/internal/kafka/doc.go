// Package kafka is the Kafka input and output, which plugin/kafka and
// plugin/redpanda register under their own names.
//
// The input keeps membership apart from reading. A groupMember holds the
// consumer group's client, and runs a partitionReader for each partition that
// it is assigned. A reader restores, fetches through a client of its own, and
// has one batch in flight. That costs connections, but a slow restore or a
// paused partition holds up neither heartbeats nor other partitions, nothing
// fetched is thrown away, and no batch can overtake one that is refused.
//
// A changelog is the store behind state.kafka: one partition of a compacted
// topic, written in transactions.
//
// # The states of an assignment
//
// A partitionReader is one assignment. It only ever moves down this table, and
// a partition that is given again gets a new one.
//
//	state      entered when                    sends    acknowledgements  changelog
//	                                           batches  count             commits
//	restoring  the group assigns it            no       -                 yes
//	reading    every listener has restored     yes      yes               yes
//	draining   it is revoked, or the input     no       yes               yes
//	           closes
//	ended      the batch in flight is answered no       no                yes, unless
//	           or given up on; or at Renew                                it was lost
//	released   the listeners' Revoked returns  no       no                no
//
// Its contexts reading, counting and owning end on entering draining, ended and
// released. Last, the group is told what was acknowledged, unless the partition
// was lost. After Renew, a new reader starts if the partition is still ours.
//
// # Lock order
//
// A lock is taken only while holding those before it:
//
//  1. groupMember.changing, which is held while listeners are called
//  2. the listeners' locks, the link's lock, or groupMember.committing
//  3. groupMember.mu or partitionReader.mu, which are never held while waiting
package kafka

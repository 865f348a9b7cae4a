// Package consumer runs an event_window whose sources are the partitions of an
// input. It is the listener of package partitions, and imports no Kafka client.
//
// Without state.kafka, all partitions feed one driver. With it, each has a
// driver of its own for as long as it is assigned, whose store is the
// partition's changelog, and whose commits hold its position (position.go).
//
// Either way what comes a second time is skipped (progress.go), and a partition
// is awaited until the input knows it to be at its end (idle.go). Under one
// watermark, one that runs ahead is paused (aligner.go).
package consumer

package partitions

import (
	"context"

	"example.com/tidemark/internal/partitions/lineage"
	"example.com/tidemark/internal/store"
)

// Repartition asks an input to share out a repartition topic along with its own topics.
// The listener is assigned that topic's key partitions like any others, and no other listener is.
type Repartition struct {
	Topic    string
	Receiver Receiver
}

// Receiver takes the committed records of key partitions, which do not pass through the pipeline.
type Receiver interface {
	// Receive returns once the records are stored. After an error, which
	// the input logs, it is called again with those that it has not taken.
	Receive(ctx context.Context, a Assignment, records []Record) (taken int, err error)
}

// Record is one of a repartition topic.
type Record struct {
	Partition int32
	Value     []byte
	// Offset and Log are set on a record that was read.
	Offset int64
	Log    lineage.Log
}

// Layout describes a repartition topic.
type Layout struct {
	Partitions     int
	MaxRecordBytes int
}

// Exchange is one process's use of a repartition topic. It is safe for concurrent use.
type Exchange interface {
	Layout() Layout
	// OpenSender is Assignment.OpenStore for an input partition.
	OpenSender(ctx context.Context, a Assignment) (SenderStore, error)
	// Broadcast writes a record to every key partition, behind all that any sender has committed.
	Broadcast(ctx context.Context, value []byte) error
	// Trim deletes the records of key partitions that lie before these offsets.
	Trim(ctx context.Context, before map[int32]int64) error
	// ShareProgress commits how far these input partitions have come in event
	// time, and returns what was last committed for each input partition.
	ShareProgress(ctx context.Context, own map[Assignment]int64) (map[ID]int64, error)
}

// SenderStore is the state of one input partition.
type SenderStore interface {
	store.Store
	// CommitAndSend is Commit, with records for the repartition topic in the same transaction.
	// A second try could send them twice, so an error wraps ErrFenced unless ctx has ended.
	CommitAndSend(ctx context.Context, batch *store.Batch, records []Record) error
}

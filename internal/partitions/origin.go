package partitions

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/host"
	"example.com/tidemark/internal/partitions/lineage"
)

// Origin is where a message was read. It rides in the message's context, which
// processors keep when they change, split or filter messages or clear their metadata.
type Origin struct {
	Assignment Assignment
	// Log tells the record from an earlier one at its offset. It must not be changed.
	Log *lineage.Log
	// Next is the offset after the message's record. Messages made from one
	// record share it; a message made from several has the first one's.
	Next int64
	// From is where the message's batch starts. All before it is acknowledged.
	From int64
	// Delivery numbers the assignment's batches from 1. One that is sent again has a new number.
	Delivery uint32
	// Rewinds counts the times that the log went back during the assignment, as
	// when its topic is made anew. Earlier offsets then name other records.
	Rewinds uint32
}

type originKey struct{}

// Carrier is a context that holds an Origin. An input allocates a batch's
// carriers in one slice, where context.WithValue would allocate twice a record.
type Carrier struct {
	context.Context
	Origin Origin
}

// Value implements context.Context.
func (c *Carrier) Value(key any) any {
	if key == (originKey{}) {
		return &c.Origin
	}
	host.NoteContextKey(key)
	return c.Context.Value(key)
}

// IsArchived reports a message that the archive processor made, or a part of one.
// It may hold more records than its Origin names.
func IsArchived(msg *service.Message) bool { return host.IsArchived(msg) }

// OriginOf returns false for a message that no partitioned input read. It does not allocate.
func OriginOf(msg *service.Message) (Origin, bool) {
	origin, ok := msg.Context().Value(originKey{}).(*Origin)
	if !ok {
		return Origin{}, false
	}
	return *origin, true
}

package partitions

import (
	"context"

	"github.com/redpanda-data/benthos/v4/public/service"
)

// Origin is where a message was read. It rides in the message's context, which
// processors keep when they change, split or filter messages or clear their metadata.
type Origin struct {
	Assignment Assignment
	// Next is the offset after the message's record. It is kept by record, not
	// by batch, so that it is right for each part of a batch that was split.
	// Messages made from one record share it; a message made from several
	// (by archive) has the first one's.
	Next int64
	// Delivery numbers the assignment's batches from 1. One that is sent again has a new number.
	Delivery uint64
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
	return c.Context.Value(key)
}

// OriginOf returns false for a message that no partitioned input read. It does not allocate.
func OriginOf(msg *service.Message) (Origin, bool) {
	origin, ok := msg.Context().Value(originKey{}).(*Origin)
	if !ok {
		return Origin{}, false
	}
	return *origin, true
}

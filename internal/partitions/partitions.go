// Package partitions is where a partitioned input and the windows that read it
// meet. It imports no Kafka client.
//
// The input calls [Offer] and each window calls [Listen], in either order. The
// input then takes every partition it is given through these steps:
//
//  1. [Listener.Assigned], for all that arrive together, before any is read.
//  2. [Listener.Restore], side by side. It says where to read from.
//  3. Batches flow. Each is of one partition, and the next of that partition
//     follows only when it is acknowledged. [OriginOf] tells where a message is from.
//  4. [Listener.Revoked]. From here on an acknowledgement commits nothing.
//
// A listener has three duties:
//
//   - Discard, and acknowledge, a message whose Assignment has ended. It will
//     be read again, unless something on the way has acknowledged it early.
//   - Skip what it has seen. A refused batch is sent again, and another listener
//     may have asked for an earlier offset.
//   - Call [Assignment.Renew] when a commit returns [ErrFenced], before it
//     acknowledges or discards what that commit held.
package partitions

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"example.com/tidemark/internal/partitions/lineage"
	"example.com/tidemark/internal/store"
)

// ErrFenced is wrapped by the error of a store that can never commit again,
// as when the partition has another owner. The refused batch may or may not be
// in the state that is restored next, but never a part of it.
var ErrFenced = errors.New("the partition's state has another owner")

// ErrNotTaken marks the refusal of a batch for a cause that does not lie in the batch.
// An input must offer it again, even if it is set to drop what is refused.
var ErrNotTaken = errors.New("the batch was not taken")

// ID names a partition.
type ID struct {
	Topic     string
	Partition int32
}

// String is such as orders/3.
func (id ID) String() string { return fmt.Sprintf("%s/%d", id.Topic, id.Partition) }

// Compare orders by topic, then by number.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Topic, other.Topic), cmp.Compare(id.Partition, other.Partition))
}

// Assignment is one period of owning one partition. Values compare with ==, and
// a partition given again is a different Assignment. Its methods are safe from
// any goroutine, also inside a Listener's, and only OpenStore blocks.
type Assignment interface {
	ID() ID
	// Status is cheap enough to ask on every batch.
	Status() Status
	// SetPaused withholds the partition's batches while any listener asks for it.
	// One batch may already be on its way.
	SetPaused(by Listener, paused bool)
	// PausedByOther reports whether any listener but this one asks for a pause.
	PausedByOther(than Listener) bool
	// Ended reports that acknowledgements no longer count. It is true before Revoked is called.
	Ended() bool
	// Acknowledged is the offset before which nothing will be read again, or NoOffset.
	Acknowledged() int64
	// GroupOffset is where reading would have begun had no listener restored anything.
	// It is set before the first batch if some Restore returned nil, and is else NoOffset.
	GroupOffset() int64
	// OpenStore fences the previous owner, and returns this partition's part of
	// a changelog topic. Call it in Restore. The caller closes the store.
	OpenStore(ctx context.Context, changelogTopic string) (store.Store, error)
	// Exchange prepares the topic of the listener's Subscriber.Repartition. It may block. Call it in Restore.
	Exchange(ctx context.Context, repartitionTopic string) (Exchange, error)
	// Renew revokes this assignment as Lost. A new one follows if the process
	// still owns the partition.
	Renew()
}

// Status says whether a partition's silence means that it has nothing to say.
type Status int

const (
	// Unknown means that reading has not begun or is withheld for NeedsAll, or
	// that the broker has not answered lately. The partition is not idle.
	Unknown Status = iota
	// Backlog means that records wait, on the broker or fetched and not yet
	// acknowledged. The partition is not idle.
	Backlog
	// AtEnd means that all that the log held a moment ago is acknowledged.
	AtEnd
)

// Reason says why assignments ended.
type Reason int

const (
	// Moved is an orderly handover. Stores still commit until Revoked returns.
	Moved Reason = iota
	// Lost means that the partition may have another owner already, or is about
	// to be assigned afresh, as after a broker's restart. Stores no longer commit.
	Lost
	// Stopping means that the input is closing. Stores still commit until Revoked returns.
	Stopping
)

// NoOffset stands for an offset that is not known.
const NoOffset int64 = -1

// Restored is how far a listener's state has got. It has seen all before the
// offset From, some of the records from there to Last, and none after.
type Restored struct {
	From, Last int64
	// Log is that of the record at Last, as far as it is known.
	Log lineage.Log
}

// Listener is told of an input's partitions. It must be comparable, such as a
// pointer. Assigned and Revoked are called one at a time.
type Listener interface {
	// Assigned announces new partitions, and all that the input reads in any
	// process, in order. It may be called before Listen returns, and must not block.
	// A rebalance that brings nothing new is announced too.
	Assigned(given []Assignment, all []ID)
	// Restore returns nil to read on from the consumer group's offset.
	// It runs alongside other calls, and ctx ends with the assignment. After an
	// error, which the input logs, it is called again, so it closes what it opened.
	Restore(ctx context.Context, a Assignment) (*Restored, error)
	// Revoked ends assignments, restored or not; their Restore calls have
	// returned. The group waits for it, so it gives up when ctx ends.
	Revoked(ctx context.Context, lost []Assignment, why Reason)
}

// Subscriber is a listener and what it asks of the input.
type Subscriber struct {
	Listener Listener
	// NeedsAll makes the input log an error and read nothing while it has only
	// some of its topics' partitions.
	NeedsAll bool
	// InFlight asks for larger batches: about this many records over all partitions.
	InFlight int
	// Changelog is the topic for OpenStore, or empty. An input that could never keep state
	// there calls Refuse, and ends. That is for an input that Check was too early to see.
	Changelog string
	Refuse    func(error)
	// Repartition is nil for a listener that has no repartition topic.
	Repartition *Repartition
}

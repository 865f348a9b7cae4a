// Package store keeps state as keys and bytes, and knows nothing of what they mean.
package store

import (
	"context"
	"iter"
)

// Store is durable state with one owner. Its methods are called one at a time.
type Store interface {
	// Load visits every entry in ascending key order. The bytes are borrowed for the call.
	Load(ctx context.Context, visit func(key, value []byte) error) error
	// Commit makes all of a batch durable, or none of it. After an error the
	// caller commits the same batch again.
	Commit(ctx context.Context, batch *Batch) error
	// Close releases the store. It commits nothing.
	Close() error
}

// Batch is a list of changes, applied in order. The zero value is empty.
type Batch struct {
	data    []byte
	changes []change
}

// change locates a key, and the value that follows it, in Batch.data.
type change struct {
	keyEnd, valueEnd int
	deleted          bool
}

// Put copies a change into the batch. A nil value deletes the key.
func (b *Batch) Put(key, value []byte) {
	b.data = append(b.data, key...)
	keyEnd := len(b.data)
	b.data = append(b.data, value...)
	b.changes = append(b.changes, change{keyEnd: keyEnd, valueEnd: len(b.data), deleted: value == nil})
}

// All yields the changes in order, with a nil value for a deletion.
func (b *Batch) All() iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		start := 0
		for _, c := range b.changes {
			key, value := b.data[start:c.keyEnd:c.keyEnd], b.data[c.keyEnd:c.valueEnd:c.valueEnd]
			if c.deleted {
				value = nil
			}
			if !yield(key, value) {
				return
			}
			start = c.valueEnd
		}
	}
}

// Len is the number of changes.
func (b *Batch) Len() int { return len(b.changes) }

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	b.data, b.changes = b.data[:0], b.changes[:0]
}

package emit

import "slices"

// storedBatch follows the messages of one entry of the store.
type storedBatch struct {
	id   uint64
	kind Kind
	// queued counts those that are neither confirmed nor set aside.
	queued  int
	changed bool
}

func (b *storedBatch) isSettled() bool { return b.queued == 0 }

func (o *Outbox) markChanged(batch *storedBatch) {
	if batch != nil && !batch.changed {
		batch.changed = true
		o.changed = append(o.changed, batch)
	}
}

// TakeChanges returns the stored batches that must be written anew, each with the
// messages that it has left. One that has none is to be deleted.
//
// A batch is due once each of its messages is confirmed or set aside. Every earlier
// one of its kind is then due too. Otherwise a restart would send an old revision
// from that one, after the latest has been delivered and deleted.
func (o *Outbox) TakeChanges() (due []Batch) {
	o.mu.Lock()
	defer o.mu.Unlock()
	var lastSettled [kinds]uint64
	for _, batch := range o.changed {
		if batch.isSettled() {
			lastSettled[batch.kind] = max(lastSettled[batch.kind], batch.id)
		}
	}
	places, mayHaveMessages := map[*storedBatch]int{}, o.aside.messages > 0
	o.changed = slices.DeleteFunc(o.changed, func(batch *storedBatch) bool {
		if batch.id > lastSettled[batch.kind] {
			return false
		}
		batch.changed, places[batch] = false, len(due)
		due = append(due, Batch{ID: batch.id})
		mayHaveMessages = mayHaveMessages || !batch.isSettled()
		return true
	})
	if len(due) == 0 || !mayHaveMessages {
		return due
	}
	for kind, w := range o.writers {
		for message := range w.all() {
			if i, isDue := places[message.stored]; isDue && message.Kind == Kind(kind) {
				message.Payload = message.Payload.Copy() // The caller reads it without the lock.
				due[i].Messages = append(due[i].Messages, message)
			}
		}
	}
	return due
}

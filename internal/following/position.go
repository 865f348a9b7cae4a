package following

import (
	"context"
	"errors"
	"fmt"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/state"
	"example.com/tidemark/internal/store"
	"example.com/tidemark/internal/wire"
)

const positionKey = state.NotePrefix + "position"

// position names a message of a partition. Processors may have made several of
// one record, and a commit may fall between them, so an offset is not enough.
type position struct {
	// next is the offset after the record, and part counts the record's messages from 1.
	next, part int64
}

func (p position) before(other position) bool {
	return p.next < other.next || p.next == other.next && p.part < other.part
}

// record is the record's offset. For the zero position that is partitions.NoOffset.
func (p position) record() int64 { return p.next - 1 }

func (p position) note() driver.Note {
	return driver.Note{Key: positionKey, Value: wire.AppendInts(nil, p.next, p.part)}
}

// progress tells new messages from those that a restart or a refusal brings again.
type progress struct {
	// applied is the furthest message so far, and earlier the furthest before this delivery.
	applied, earlier position
	delivery         uint64
	current          position
}

// unseen returns the messages of a run that are new, and takes them as applied.
func (p *progress) unseen(run service.MessageBatch) service.MessageBatch {
	var kept service.MessageBatch
	for i, message := range run {
		origin, _ := partitions.OriginOf(message)
		switch isNew := p.advance(origin); {
		case isNew && len(kept) == i:
			kept = run[: i+1 : i+1]
		case isNew:
			kept = append(kept, message)
		}
	}
	return kept
}

func (p *progress) advance(origin partitions.Origin) (isNew bool) {
	if origin.Delivery != p.delivery {
		p.delivery, p.earlier, p.current = origin.Delivery, p.applied, position{}
	}
	if origin.Next != p.current.next {
		p.current = position{next: origin.Next}
	}
	if p.current.part++; p.applied.before(p.current) {
		p.applied = p.current
	}
	return p.earlier.before(p.current)
}

// changelog is a partition's store, as its driver should see it.
type changelog struct {
	store.Store
	fenced func(error)
	// position is what Load found.
	position position
}

func (c *changelog) Load(ctx context.Context, visit func(key, value []byte) error) error {
	return c.Store.Load(ctx, func(key, value []byte) error {
		if string(key) != positionKey {
			return visit(key, value)
		}
		in := wire.NewReader(value)
		c.position = position{in.Int(), in.Int()}
		if in.Finish() != nil || c.position.next < 0 {
			return fmt.Errorf("its offset is unreadable: %w", wire.ErrDamaged)
		}
		return nil
	})
}

// Commit does not return a fenced write for another try. It waits for the driver to be stopped.
func (c *changelog) Commit(ctx context.Context, batch *store.Batch) error {
	err := c.Store.Commit(ctx, batch)
	if errors.Is(err, partitions.ErrFenced) {
		c.fenced(err)
		<-ctx.Done()
	}
	return err
}

package consumer

import (
	"context"
	"errors"
	"fmt"

	"example.com/tidemark/internal/driver"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/partitions/lineage"
	"example.com/tidemark/internal/store"
	"example.com/tidemark/internal/store/format"
	"example.com/tidemark/internal/store/wire"
)

const positionKey = format.NotePrefix + "position"

// position is how far a partition is applied. Processors may split, filter and
// regroup a batch, and a commit may fall between its parts, so an offset is not enough.
type position struct {
	// from is where the latest batch starts, and applied is what came of the records since.
	from    int64
	applied offsetCounts
	// log is that of the furthest record that was applied. State from before format 2 has none.
	log lineage.Log
	// restored marks a position that was read from a changelog.
	restored bool
}

// next is the offset after the furthest record.
func (p position) next() int64 { return max(p.from, p.applied.end()) }

// furthestLog has no epoch if the record before next was never applied.
func (p position) furthestLog() lineage.Log {
	log := p.log
	if len(p.applied) == 0 {
		log.Epoch = lineage.NoEpoch
	}
	return log
}

func (p position) note() driver.Note {
	value, end := wire.AppendInts(nil, p.from, int64(len(p.applied))), p.from
	for _, s := range p.applied {
		value, end = wire.AppendInts(value, s.first-end, s.end-s.first, s.messages), s.end
	}
	return driver.Note{Key: positionKey, Value: p.log.Append(value)}
}

func readPosition(value []byte) (position, error) {
	in := wire.NewReader(value)
	p := position{from: in.Int(), restored: true}
	spans := in.Int()
	sound := p.from >= 0 && spans >= 0 && spans <= int64(len(value))
	for ; sound && spans > 0; spans-- {
		first := p.next() + in.Int()
		s := span{first, first + in.Int(), in.Int()}
		sound = s.first >= p.next() && s.end > s.first && s.messages > 0
		p.applied = append(p.applied, s)
	}
	var err error
	p.log, err = lineage.Decode(in.Rest())
	if !sound || err != nil || in.Finish() != nil {
		return position{}, fmt.Errorf("its offset is unreadable: %w", wire.ErrDamaged)
	}
	return p, nil
}

// changelog is a partition's store, as its driver should see it.
type changelog struct {
	store.Store
	fenced func(error)
	// position is what Load found.
	position position
}

func (c *changelog) Load(ctx context.Context, visit func(key, value []byte) error) error {
	return c.Store.Load(ctx, func(key, value []byte) (err error) {
		if string(key) != positionKey {
			return visit(key, value)
		}
		c.position, err = readPosition(value)
		return err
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

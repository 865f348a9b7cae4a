package driver

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/outbox"
	"example.com/tidemark/internal/state"
	"example.com/tidemark/internal/wire"
)

// restore fills a new engine, and sets aside the letters that were never confirmed.
func (c *committer) restore(ctx context.Context, into *engine.Engine) error {
	header := state.NewHeader(c.driver.config)
	hasHeader := false
	c.newHeader = header.Encode()
	err := c.store.Load(ctx, func(key, value []byte) error {
		switch {
		case string(key) == state.HeaderKey:
			err := header.Accept(value)
			if hasHeader, c.newHeader = true, header.Encode(); bytes.Equal(value, c.newHeader) {
				c.newHeader = nil
			}
			return err
		case bytes.HasPrefix(key, []byte(state.NotePrefix)):
			return nil
		case !hasHeader:
			return fmt.Errorf("its header is missing: %w", wire.ErrDamaged)
		case state.IsEngineKey(key):
			return into.Restore(key, value)
		}
		return c.restoreParcel(key[len(state.OutboxPrefix):], value)
	})
	if errors.Is(err, wire.ErrDamaged) {
		return fmt.Errorf("%w. Restore a backup, or start with empty state and replay the input", err)
	}
	return err
}

func (c *committer) restoreParcel(id, value []byte) error {
	letters, err := outbox.Unpack(value)
	if err != nil || len(id) != 8 {
		return wire.ErrDamaged
	}
	c.lastParcel = binary.BigEndian.Uint64(id)
	c.restored = append(c.restored, parcel{c.lastParcel, letters})
	return nil
}

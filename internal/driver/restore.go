package driver

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/store/format"
	"example.com/tidemark/internal/store/wire"
)

// restore fills a new engine, and sets aside the messages that were never confirmed.
func (c *committer) restore(ctx context.Context, into *engine.Engine) error {
	header := format.NewHeader(c.driver.config)
	hasHeader := false
	c.newHeader = header.Encode()
	err := c.store.Load(ctx, func(key, value []byte) error {
		switch {
		case string(key) == format.HeaderKey:
			err := header.Accept(value)
			hasHeader, c.newHeader = true, header.Encode()
			if bytes.Equal(value, c.newHeader) {
				c.newHeader = nil
			}
			return err
		case bytes.HasPrefix(key, []byte(format.NotePrefix)):
			return nil
		case !hasHeader:
			return fmt.Errorf("its header is missing: %w", wire.ErrDamaged)
		case format.IsEngineKey(key):
			return into.Restore(key, value)
		}
		return c.restoreBatch(key[len(format.OutboxPrefix):], value)
	})
	if errors.Is(err, wire.ErrDamaged) {
		return fmt.Errorf("%w. Restore a backup, or start with empty state and replay the input", err)
	}
	return err
}

func (c *committer) restoreBatch(id, value []byte) error {
	messages, err := emit.Unpack(value)
	if err != nil || len(id) != 8 {
		return wire.ErrDamaged
	}
	c.lastBatchID = binary.BigEndian.Uint64(id)
	c.restored = append(c.restored, emit.Batch{ID: c.lastBatchID, Messages: messages})
	return nil
}

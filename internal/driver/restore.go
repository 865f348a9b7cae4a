package driver

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract"
	"example.com/tidemark/internal/store/format"
	"example.com/tidemark/internal/store/wire"
	"example.com/tidemark/windowing"
)

// restore fills a new engine, and keeps the messages that were never confirmed for start.
func (c *committer) restore(ctx context.Context) (*engine.Engine, error) {
	header := format.NewHeader(c.driver.config)
	var into *engine.Engine
	var stored *format.Header
	err := c.store.Load(ctx, func(key, value []byte) (err error) {
		switch {
		case string(key) == format.HeaderKey:
			stored, err = format.DecodeHeader(value)
			if err != nil {
				return err
			}
			if err := header.Accept(value); err != nil {
				return err
			}
			into, err = c.newEngine(header, stored)
			return err
		case string(key) == filesKey:
			c.files.fingerprints = bytes.Clone(value)
			return nil
		case string(key) == format.PausedBatchKey || string(key) == format.PausedAtKey:
			return c.restorePaused(string(key), value)
		case bytes.HasPrefix(key, []byte(format.NotePrefix)):
			return nil
		case stored == nil:
			return fmt.Errorf("its header is missing: %w", wire.ErrDamaged)
		case format.IsEngineKey(key):
			return into.Restore(key, value)
		}
		return c.restoreBatch(key[len(format.OutboxPrefix):], value)
	})
	switch {
	case errors.Is(err, wire.ErrDamaged):
		return nil, fmt.Errorf("%w. Restore a backup, or start with empty state and replay the input", err)
	case errors.Is(err, windowing.ErrOffGrid):
		return nil, header.ZoneChanged(err) // The header has shown that the window's settings are the same.
	case err != nil:
		return nil, err
	case stored == nil:
		c.newHeader = header.Encode() // It waits for the first change, so that an unused store fits any config.
		return c.newEngine(header, header)
	}
	return into, c.migrate(stored, header, into)
}

// newEngine makes an empty engine for the state under a stored header, which ours has accepted.
func (c *committer) newEngine(header, stored *format.Header) (*engine.Engine, error) {
	d := c.driver
	if query := header.QueryToRun(); query != d.config.Query {
		resumed := *d.config // Other drivers share the original.
		resumed.SetQuery(query)
		d.config, d.extractor = &resumed, extract.New(&resumed, d.log)
	}
	cfg := d.config.Engine
	cfg.Windows.Stored = header.StoredAggregates(stored)
	return engine.New(cfg, true, d.addResult)
}

func (c *committer) migrate(stored, header *format.Header, restored *engine.Engine) error {
	warnings, err := header.Migrate(stored, restored)
	for _, warning := range warnings {
		c.driver.log.Warnf("%s", warning)
	}
	if err != nil || bytes.Equal(stored.Encode(), header.Encode()) {
		return err
	}
	if stored.Format != header.Format {
		c.driver.log.Infof("The state goes from format %d to format %d, which earlier releases refuse.", stored.Format, header.Format)
	}
	c.notes[format.HeaderKey] = header.Encode()
	c.wake()
	return nil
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

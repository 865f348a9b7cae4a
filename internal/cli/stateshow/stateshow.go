// Package stateshow prints what a state directory holds, and changes nothing in it.
package stateshow

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/store/format"
	"example.com/tidemark/internal/store/pebblestore"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// showOptions choose the form of the output.
type showOptions struct {
	JSON, Values bool
	// All lifts the caps on the tables. JSON has none.
	All bool
}

// showDirectory writes nothing unless the whole state can be read.
func showDirectory(ctx context.Context, to io.Writer, directory string, options showOptions) error {
	stored, err := load(ctx, directory)
	if err != nil {
		return err
	}
	if options.Values {
		if err := stored.showValues(); err != nil {
			return fmt.Errorf("state directory %q: --values: %w", directory, err)
		}
	}
	out := bufio.NewWriter(to)
	if options.JSON {
		err = stored.writeJSON(out)
	} else {
		err = stored.writeTables(out, options.All)
	}
	return cmp.Or(err, out.Flush())
}

// contents is a store, restored as a pipeline would restore it.
type contents struct {
	header      *format.Header
	config      engine.Config
	engine      *engine.Engine
	undelivered emit.Counts
	// valueNames are the aggregates to print, which are none without --values.
	valueNames []string
}

func load(ctx context.Context, directory string) (*contents, error) {
	c := &contents{}
	opened, err := pebblestore.OpenReadOnly(ctx, directory, pebblestore.Options{CheckKey: []byte(format.HeaderKey), Check: c.begin})
	if err != nil {
		return nil, err
	}
	defer func() { _ = opened.Close() }() // It is a copy in memory.
	if c.header == nil {
		return nil, fmt.Errorf("state directory %q: no pipeline has stored anything in it yet", directory)
	}
	return c, opened.Load(ctx, func(key, value []byte) error {
		if err := c.restore(key, value); err != nil {
			return fmt.Errorf("state directory %q: %w. Restore a backup, or start with empty state and replay the input", directory, err)
		}
		return nil
	})
}

func (c *contents) begin(_, header []byte) (err error) {
	c.header, err = format.DecodeHeader(header)
	if err != nil {
		return err
	}
	c.config, err = c.header.EngineConfig()
	if err != nil {
		return err
	}
	c.engine, err = engine.New(c.config, true, func(*engine.Result) {})
	return err
}

func (c *contents) restore(key, value []byte) error {
	switch {
	case format.IsEngineKey(key):
		return c.engine.Restore(key, value)
	case bytes.HasPrefix(key, []byte(format.OutboxPrefix)):
		messages, err := emit.Unpack(value)
		for _, message := range messages {
			c.undelivered[message.Kind] += message.Count
		}
		return err
	}
	return nil
}

func (c *contents) slowestSources() []watermark.Source {
	return slices.SortedFunc(c.engine.Sources(), func(a, b watermark.Source) int {
		return cmp.Or(cmp.Compare(a.Watermark, b.Watermark), cmp.Compare(a.Name, b.Name))
	})
}

type window struct {
	windowing.OpenWindow
	source string
}

// oldestWindows holds little more than it returns, as slices may imply far more windows than are stored.
func (c *contents) oldestWindows(limit int) (windows []window, total int) {
	if c.header.Query != "" {
		return nil, 0 // A query's keys are not JSON. Its operators say how much they hold.
	}
	trim := func() {
		slices.SortFunc(windows, func(a, b window) int {
			if a.End != b.End {
				return cmp.Compare(a.End, b.End)
			}
			return cmp.Or(cmp.Compare(a.source, b.source), cmp.Compare(a.Key, b.Key))
		})
		windows = windows[:min(len(windows), limit)]
	}
	for source, open := range c.engine.Open() {
		windows, total = append(windows, window{open, source}), total+1
		if len(windows)/2 > limit {
			trim()
		}
	}
	trim()
	return windows, total
}

// replayFrom is the start of the oldest window that is open, or that an event could still open.
// The windows that start before it have had their last result. It is watermark.None for a query.
func (c *contents) replayFrom() int64 {
	if c.header.Query != "" {
		return watermark.None
	}
	from := c.engine.CompleteUntil()
	if from != watermark.None {
		from -= int64(c.header.Window.Gap) // For sessions it bounds the end.
	}
	for _, open := range c.engine.Open() {
		if from == watermark.None || open.Start < from {
			from = open.Start
		}
	}
	return from
}

// formatTime writes a time in the windows' zone, as results do, and None as nothing.
func (c *contents) formatTime(t int64) string {
	if t == watermark.None {
		return ""
	}
	return time.Unix(0, t).In(cmp.Or(c.config.Windows.Zone, time.UTC)).Format(time.RFC3339Nano)
}

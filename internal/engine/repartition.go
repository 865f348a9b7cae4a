package engine

import (
	"math"
	"time"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// With a repartition topic, two engines share the work on each event.
//
// A sender has one input partition for its source. It keeps that partition's
// watermark, and books the events that are late by it, rejected or filtered. It
// gives the others to its Sender, and holds no window.
//
// A receiver has some of the keys. Its sources are all the input partitions, and
// only what their senders state moves them. It books the events that were sent.

// Sender takes the events that an engine leaves to receivers.
type Sender interface {
	// Send copies an event. An error rejects it.
	Send(event *Event) error
	// Flush has every receiver flush, behind the events sent so far.
	Flush()
	// Seal is called with each Engine.Changes. The commit of those must hold all that was
	// sent before, and the watermark may be stated once it has succeeded.
	Seal(watermark int64)
}

// AsSender is the config of the engine that reads one input partition.
func (c Config) AsSender(sender Sender) Config {
	c.sender = sender
	// The clock may move the watermark only once every partition is idle, which a receiver alone can tell.
	c.Watermark.AdvanceWhenIdle = false
	return c
}

// AsReceiver is the config of the engine that has one key partition.
func (c Config) AsReceiver(keyPartition string) Config {
	c.KeyPartition = keyPartition
	c.Watermark = watermark.Config{DeclaredOnly: true, IdleTimeout: c.Watermark.IdleTimeout, AdvanceWhenIdle: c.Watermark.AdvanceWhenIdle}
	return c
}

func (c *Config) isReceiver() bool { return c.KeyPartition != "" }

// trackerConfig keeps a receiver from timing a sender out. Its silence may be a backlog, or a crash.
func (c *Config) trackerConfig() watermark.Config {
	config := c.Watermark
	if c.isReceiver() {
		config.IdleTimeout = math.MaxInt64
	}
	return config
}

// send stands in for the graph. It reports whether the event has gone to a receiver.
func (s *shard) send(t *table, event *Event) (fate operator.Fate, sent bool) {
	if t.isBehind(event) {
		return operator.Fate{Outcome: windowing.Late}, false
	}
	s.row.Event, s.row.Columns = &event.Event, event.Columns
	fate, wanted := s.graph.Rehearse(event.Table, &s.row)
	if !wanted {
		return fate, false
	}
	if err := s.engine.config.sender.Send(event); err != nil {
		return operator.Fate{Outcome: windowing.Refused, Err: err, Invalid: true}, false
	}
	return fate, true
}

// SentWatermark is a sender's. Its partition feeds one table, and no other is ever ahead of that.
func (e *Engine) SentWatermark() int64 {
	highest := int64(watermark.None)
	for i := range e.tables {
		highest = max(highest, e.TableWatermark(i))
	}
	return highest
}

// Statement is what a sender says of its input partition.
type Statement struct {
	// Source names the partition, as canonical JSON.
	Source    []byte
	Watermark int64
	Idle      bool
}

// Hear gives a receiver some statements. It moves on only once it has them all.
func (e *Engine) Hear(statements []Statement) {
	e.finish()
	s := e.shardOf(nil)
	s.markChanged()
	// The active come first. Otherwise the watermark could pass one of them while it still counted as idle.
	for _, statement := range statements {
		if tracker, known := s.trackerOf(statement.Source); known && !statement.Idle {
			if source, found := tracker.Source(statement.Source); !found || source.Idle {
				tracker.Await(statement.Source)
			}
		}
	}
	for _, statement := range statements {
		tracker, known := s.trackerOf(statement.Source)
		if !known {
			continue
		}
		if source, found := tracker.Source(statement.Source); !found || statement.Watermark > source.Watermark {
			tracker.Declare(statement.Source, statement.Watermark, 0)
		}
		if statement.Idle {
			tracker.MarkIdle(statement.Source)
		}
	}
	s.recount()
	s.advance()
}

func (s *shard) trackerOf(partition []byte) (tracker *watermark.Tracker, known bool) {
	index, known := s.engine.config.tableOfPartition(partition)
	return s.tables[index].tracker, known
}

// explainSender names the input partition that a receiver waits for.
func (s *shard) explainSender(slowest watermark.Source, beside int64) (why string, silence time.Duration) {
	why = SourceText(slowest.Name)
	switch {
	case slowest.Watermark == watermark.None:
		why += ", which has no watermark yet."
	case slowest.Silent < noticedSilence:
		why += ", whose watermark is at " + s.engine.briefTime(slowest.Watermark, beside) + "."
	default:
		why += ", silent for " + briefSilence(slowest.Silent) + " with its watermark at " + s.engine.briefTime(slowest.Watermark, beside) + "."
	}
	if slowest.Silent < noticedSilence || s.engine.config.Watermark.IdleTimeout != 0 {
		return why, 0
	}
	return why + " Set watermark.idle_timeout to move on without it.", slowest.Silent
}

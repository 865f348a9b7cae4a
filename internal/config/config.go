// Package config declares the fields of event_window and event_sql, and turns them into
// checked settings for the plugin and the commands alike.
package config

import (
	"time"

	"github.com/redpanda-data/benthos/v4/public/bloblang"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/sql"
)

// Config is one component, apart from its outputs, which only a running pipeline may build.
type Config struct {
	// Query is nil for an event_window.
	Query *sql.Query
	// NewPrefix makes a reader's copy of the first operators of one of Query.Tables, or gives nil.
	// Set it to nil where events do not go straight to an engine, since a packed one has no columns.
	NewPrefix func(table int) *operator.Prefix

	Read   Read
	Engine engine.Config

	// These say which outputs are set.
	HasOutput, HasLateOutput, HasRejectedOutput, HasUndeliverableOutput bool
	// ArchiveLines puts many results in one message.
	ArchiveLines bool
	// FlushOnShutdown is emit.on_shutdown, with auto resolved.
	FlushOnShutdown bool
	DrainTimeout    time.Duration

	// PartitionsFrom is the label of the Kafka input whose partitions are the sources.
	PartitionsFrom string
	StateDirectory string
	// RepartitionTopic comes only with StateTopic.
	RepartitionTopic string
	StateTopic       string
	StatusAddress    string
	ShowValues       bool
}

// Component is the one that the config is for.
func (c *Config) Component() Component {
	if c.Query != nil {
		return EventSQL
	}
	return EventWindow
}

// HasState reports whether windows outlive the process.
func (c *Config) HasState() bool { return c.StateDirectory != "" || c.StateTopic != "" }

// Read says how a message becomes events. A mapping that is not set is nil.
type Read struct {
	Timestamp *Mapping
	// TimestampFormat is auto, one of timestamp.NumericFormats or a strftime pattern.
	TimestampFormat string
	// TimestampZone reads stamps without a zone. When nil they are ambiguous, and rejected.
	TimestampZone *time.Location

	Filter    *Mapping
	Table     *Mapping
	Key       *Mapping
	Source    *Mapping
	Watermark *Mapping
	Arrival   *Mapping
	ID        *Mapping
	Offset    *Mapping
	Partition *Mapping
	// Aggregates has one entry for each of Engine.Windows.Aggregates.
	Aggregates []Aggregate

	// UnarchiveLines makes each line of a message an event.
	UnarchiveLines bool
	MaxEventBytes  int
}

// Aggregate says what one aggregate reads from an event.
type Aggregate struct {
	// Value is nil for a count of events.
	Value *Mapping
	Check *Mapping
}

// Mapping is a Bloblang field.
type Mapping struct {
	// Field names it in messages, such as key_mapping or aggregates.revenue.mapping.
	Field    string
	Text     string
	Executor *bloblang.Executor
}

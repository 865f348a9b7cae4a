package engine

import (
	"time"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/engine/operator/window"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// Config is every setting that decides a result, once events have been read.
type Config struct {
	Windows   windowing.Config
	Watermark watermark.Config
	// Names has one entry for each of Windows.Aggregates.
	Names []string
	// ProcessingTime stamps each event with the clock, which is then the watermark too.
	ProcessingTime bool
	// PerSource gives each source its own watermark and windows.
	PerSource bool
	// ForgetAfter flushes and drops a source silent for this long, under PerSource.
	ForgetAfter time.Duration
	// KeepIDsFor is how long an id outlives its windows, in event time.
	KeepIDsFor time.Duration
	// MaxSources limits the sources, and the partitions of offset dedupe. Zero is no limit.
	MaxSources int
	// MaxStateBytes limits the size of the operators' state, the ids and the sources together. Zero is no limit.
	MaxStateBytes int64
	// Tables are those of a query. An event_window has one without a name, and leaves this empty.
	Tables []Table
	// BoundsRowTime says that a query's rows have one time attribute, which is never behind the last operator's watermark.
	BoundsRowTime bool
	// OmitsRowJSON leaves Row.JSON empty unless the row has failed, for a caller that spells the columns itself.
	OmitsRowJSON bool
	// SourcesArePartitions says that sources are named as "topic/partition".
	SourcesArePartitions bool
	// Operators plans the graph of one engine. When nil, the graph is one window of Windows and Names.
	Operators func() (operator.Plan, error)

	// KeyPartition is set by AsReceiver, and sender by AsSender.
	KeyPartition string
	sender       Sender
}

func (c *Config) plan() (operator.Plan, error) {
	if c.Operators != nil {
		return c.Operators()
	}
	node, err := window.NewNode(c.Windows, c.Names, operator.Input{IsTable: true})
	return operator.Plan{node}, err
}

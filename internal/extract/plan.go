package extract

import (
	"math"
	"slices"
	"strings"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/extract/jsonscan"
	"example.com/tidemark/internal/extract/timestamp"
	"example.com/tidemark/windowing"
)

// plan is a config made ready for reading. A mapping that is not set is nil.
type plan struct {
	timestamp, filter, key, source, watermark, arrival, id, offset, partition *mapping

	// query is nil for an event_window.
	query *queryPlan

	aggregates []aggregate
	mappings   []*mapping
	fields     []*field

	format, arrivalFormat *timestamp.Format
	// formatErr rejects every event, for a config that was not checked.
	formatErr error

	paths jsonscan.Paths
	// metadata lists the lookups, which are made once for each message.
	metadata []lookup
	// windowID and revision are the slots of the fields that mark another window's result.
	windowID, revision int
	// whole is the slot of the document itself.
	whole int

	lines    bool
	maxBytes int
	// readsContent is false when every mapping is a metadata lookup.
	readsContent bool
	// Bloblang is given our tree, which is quicker to build than its own, if a
	// mapping wants a tree and none may want the text: a message is set with only one.
	wantsTree, wantsText bool
	// ordered is set when a mapping keeps a count, and so must see events in order.
	ordered bool
	// hasKafkaOffsets says that offsets count in a message's Kafka log. Others,
	// such as a device's own numbers, mean the same in a topic that is made anew.
	hasKafkaOffsets bool
	// mayReadFiles is false if every event must come from the Kafka input.
	mayReadFiles bool

	// packing is nil unless the fast path applies.
	packing *packing
	// hasPlainRows lets readPlainRows take the rows that are not packed.
	hasPlainRows bool
}

type aggregate struct {
	value, check *mapping
	input        windowing.Input
	// twin is the first aggregate that reads the same thing, which may be this one.
	twin int
}

func newPlan(cfg *config.Config, recognise func(string) lookup) *plan {
	read := &cfg.Read
	p := &plan{lines: read.UnarchiveLines, maxBytes: read.MaxEventBytes, arrivalFormat: timestamp.Auto(read.TimestampZone)}
	if p.maxBytes <= 0 {
		p.maxBytes = math.MaxInt
	}
	p.format, p.formatErr = timestamp.NewFormat(read.TimestampFormat, read.TimestampZone)

	add := func(m *config.Mapping) *mapping {
		if m == nil {
			return nil
		}
		return p.add(m, recognise(m.Text))
	}
	p.timestamp, p.key, p.source = add(read.Timestamp), add(read.Key), add(read.Source)
	p.filter, p.watermark, p.arrival = add(read.Filter), add(read.Watermark), add(read.Arrival)
	p.id, p.offset, p.partition = add(read.ID), add(read.Offset), add(read.Partition)
	p.hasKafkaOffsets, p.mayReadFiles = p.offset != nil && strings.Contains(read.Offset.Text, "kafka_offset"), cfg.PartitionsFrom == ""
	for i, a := range read.Aggregates {
		next := aggregate{value: add(a.Value), check: add(a.Check), input: cfg.Engine.Windows.Aggregates[i].Input()}
		p.aggregates = append(p.aggregates, next)
		p.aggregates[i].twin = slices.IndexFunc(p.aggregates, func(other aggregate) bool {
			return other.input == next.input && other.value.same(next.value) && other.check.same(next.check)
		})
	}
	if cfg.Query != nil {
		p.query = p.planQuery(cfg, recognise)
	}
	p.windowID, p.revision = p.paths.Add("window_id"), p.paths.Add("revision")
	p.whole = p.paths.Add()
	p.packing, p.hasPlainRows = p.planPacking(cfg), p.needsOnlyColumns()
	return p
}

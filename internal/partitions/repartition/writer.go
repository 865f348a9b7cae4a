package repartition

import (
	"fmt"

	"github.com/cespare/xxhash/v2"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/partitions"
	"example.com/tidemark/internal/store/wire"
	"example.com/tidemark/windowing"
)

// maxStepBytes is the most that an event's time and offset take.
const maxStepBytes = 20

// Writer gathers the events of one input partition into records. It is that partition's engine.Sender.
type Writer struct {
	// header starts each record of events.
	header         []byte
	maxRecordBytes int
	isQuery        bool
	// key is a query's, over its table's row.
	key    []keyPart
	offset int64

	// open has the record being filled for each key partition, and full those that are done.
	open []openRecord
	full []partitions.Record
	// events counts those that were sent since the last Seal.
	events int64
	sealed Sealed

	keyBytes, id, values, body []byte
}

// Sealed is what the next commit must hold.
type Sealed struct {
	Records []partitions.Record
	// Events is how many the records have.
	Events int64
	// Watermark may be stated once they are committed.
	Watermark int64
}

type keyPart struct {
	*expr.Expr
	compute expr.Eval
}

type openRecord struct {
	value        []byte
	time, offset int64
}

// NewWriter makes a writer that can seal, and can send once it is configured.
func NewWriter(topic partitions.Layout) *Writer {
	return &Writer{maxRecordBytes: topic.MaxRecordBytes, open: make([]openRecord, topic.Partitions)}
}

// Configure takes the config that the engine came to run, and the partition's table and name.
func (w *Writer) Configure(cfg *config.Config, table int, source []byte) {
	w.isQuery = cfg.Query != nil
	names := valueNames(cfg, table)
	w.header = wire.AppendInts(wire.AppendBytes([]byte{eventsKind}, source), int64(len(names)))
	for _, name := range names {
		w.header = wire.AppendBytes(w.header, name)
	}
	if w.isQuery {
		keys, _ := cfg.Query.PartitionKey() // The config was refused if there is none.
		for _, part := range keys[table] {
			w.key = append(w.key, keyPart{part, part.Compile()})
		}
	}
}

// SetOffset gives the place in the input partition of the events that follow.
func (w *Writer) SetOffset(offset int64) { w.offset = offset }

// Send implements engine.Sender.
func (w *Writer) Send(event *engine.Event) error {
	key, err := w.keyOf(event)
	if err != nil {
		return err
	}
	w.id = w.id[:0]
	if len(event.ID) > 0 { // Without the key, two keys would share their ids only if they shared a partition.
		w.id = append(wire.AppendBytes(w.id, key), event.ID...)
	}
	if w.isQuery {
		w.values = expr.AppendStored(w.values[:0], event.Columns)
	} else {
		w.values = windowing.AppendValues(w.values[:0], event.Values)
	}
	w.body = wire.AppendBytes(wire.AppendInts(w.body[:0], event.Line), event.Key)
	w.body = wire.AppendBytes(wire.AppendBytes(w.body, w.id), w.values)
	size := maxStepBytes + len(w.body)
	if len(w.header)+size > w.maxRecordBytes {
		return fmt.Errorf("state.kafka.repartition_topic: the fields that the job reads take %d bytes, and a record of that topic holds %d: raise its max.message.bytes, or read less of the event",
			size, w.maxRecordBytes-len(w.header))
	}

	partition := int(xxhash.Sum64(key) % uint64(len(w.open)))
	record := &w.open[partition]
	if len(record.value)+size > w.maxRecordBytes {
		w.finish(partition)
	}
	if record.value == nil {
		record.value = append(record.value, w.header...)
	}
	record.value = append(wire.AppendInts(record.value, event.Time-record.time, w.offset-record.offset), w.body...)
	record.time, record.offset = event.Time, w.offset
	w.events++
	return nil
}

// keyOf gives the bytes that choose an event's key partition.
func (w *Writer) keyOf(event *engine.Event) ([]byte, error) {
	switch {
	case !w.isQuery:
		return event.Key, nil
	case len(w.key) == 0 && len(event.ID) > 0: // The query has no state, so only its ids must meet.
		return event.ID, nil
	case len(w.key) == 0:
		return event.Source, nil
	}
	w.keyBytes = w.keyBytes[:0]
	for _, part := range w.key {
		value, err := part.compute(event.Columns)
		if err != nil {
			return nil, fmt.Errorf("the key of state.kafka.repartition_topic: %w", err)
		}
		w.keyBytes = part.Type.AppendKey(w.keyBytes, value)
	}
	return w.keyBytes, nil
}

func (w *Writer) finish(partition int) {
	if value := w.open[partition].value; value != nil {
		w.full = append(w.full, partitions.Record{Partition: int32(partition), Value: value})
		w.open[partition] = openRecord{}
	}
}

// Flush implements engine.Sender.
func (w *Writer) Flush() {
	for partition := range w.open {
		w.finish(partition)
		w.full = append(w.full, partitions.Record{Partition: int32(partition), Value: []byte{flushKind}})
	}
}

// Seal implements engine.Sender.
func (w *Writer) Seal(watermark int64) {
	for partition := range w.open {
		w.finish(partition)
	}
	w.sealed = Sealed{append(w.sealed.Records, w.full...), w.sealed.Events + w.events, watermark}
	w.full, w.events = nil, 0
}

// TakeSealed is for the goroutine that commits, which is also the one that seals.
func (w *Writer) TakeSealed() Sealed {
	sealed := w.sealed
	w.sealed = Sealed{Watermark: sealed.Watermark}
	return sealed
}

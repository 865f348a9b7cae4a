package extract

import (
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/extract/timestamp"
)

// warnings tells of configs that run but probably give the wrong numbers.
type warnings struct {
	log *service.Logger

	unit, partitions, offsets, revisions, keyForms pending
	firstPartition                                 atomic.Pointer[int64]

	doubts []*doubt
	// unsurveyed counts down the events in which doubts are looked at.
	unsurveyed atomic.Int64
}

// pending is a warning that applies to this config and has not been given.
type pending struct{ atomic.Bool }

func (p *pending) claim() bool { return p.Load() && p.Swap(false) }

func newWarnings(cfg *config.Config, plan *plan, log *service.Logger) *warnings {
	w := &warnings{log: log, doubts: plan.findDoubts()}
	if len(w.doubts) > 0 {
		w.unsurveyed.Store(surveyedEvents)
	} else if slices.ContainsFunc(plan.mappings, (*mapping).isStampColumn) {
		w.unsurveyed.Store(surveyedRows)
	}
	w.checkStampSettings(&cfg.Read)
	w.keyForms.Store(true)
	w.unit.Store(true)
	w.partitions.Store(cfg.Read.Source == nil && cfg.PartitionsFrom == "" && !cfg.Engine.ProcessingTime)
	w.offsets.Store(!cfg.HasState())
	w.revisions.Store(cfg.Read.ID == nil)
	return w
}

func (w *warnings) checkMessage(message *service.Message) {
	if w.offsets.Load() {
		if _, ok := message.MetaGetMut("kafka_offset"); ok && w.offsets.claim() {
			w.log.Warn("Events come from Kafka, and there is no state. Offsets are committed while windows are open, so a crash loses " +
				"those windows and a stop splits each into two partial results. Set state.directory or state.kafka.")
		}
	}
	if w.partitions.Load() {
		if partition, ok := metaInteger(message, "kafka_partition"); ok {
			w.checkPartition(partition)
		}
	}
}

func (w *warnings) checkPartition(partition int64) {
	if w.firstPartition.Load() == nil {
		w.firstPartition.CompareAndSwap(nil, new(partition))
	}
	if *w.firstPartition.Load() != partition && w.partitions.claim() {
		w.log.Warn("Events come from several Kafka partitions under one watermark, so the partition that is read first can make " +
			"the others late. Set watermark.partitions_from, or watermark.source_mapping: root = @kafka_partition.")
	}
}

func (w *warnings) checkStamp(m *mapping, v *value, format *timestamp.Format, nanos int64) {
	if !w.unit.Load() || !format.Suspects(v.content(), nanos) {
		return
	}
	if suspicion := format.Suspicion(v.content(), nanos); suspicion != "" && w.unit.claim() {
		if m.column != nil {
			suspicion = m.column.inSQL(suspicion)
		}
		w.log.Warnf("%s gave %s: %s.", m.field, v.String(), suspicion)
	}
}

func (t *readTask) isResult() bool {
	kind, _ := t.message.MetaGet("event_window_kind")
	return kind == "result"
}

// checkRevision looks at a document that may be another window's result.
func (t *readTask) checkRevision() {
	if !t.warnings.revisions.Load() {
		return
	}
	var revision, id value
	t.find(t.plan.revision, []string{"revision"}, &revision)
	if number, err := strconv.Atoi(string(revision.content())); err != nil || number <= 0 {
		return
	}
	t.find(t.plan.windowID, []string{"window_id"}, &id)
	mode, _ := t.message.MetaGet(MetaMode)
	if (t.isResult() || id.isText()) && mode != "delta" && t.warnings.revisions.claim() {
		t.warnings.log.Warnf("An event is revision %s of another window's result, and is counted as if it were new, on top of the "+
			"total that it replaces. Set emit.mode: delta on the first window, and dedupe.id_mapping: root = [this.window_id, this.revision] here.",
			revision.content())
	}
}

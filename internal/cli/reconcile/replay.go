package reconcile

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

// shownRejections is how many of the events that both sides reject are listed.
const shownRejections = 100

// incident is an event that the stream and the batch may treat differently, or that both leave out.
type incident struct {
	place         replay.Place
	index, time   int64
	stream, batch engine.Outcome
	partlyLate    bool
	// watermark is the one that the event met in the stream, and err why it was rejected there.
	watermark int64
	err       error
}

func (i *incident) isCountedByBoth() bool {
	return i.stream == engine.Counted && i.batch == engine.Counted
}

// isCause reports that just one side has counted the event in a window that holds its time.
func (i *incident) isCause(window windowing.Window, settings *engine.Config) bool {
	inStream := i.stream == engine.Counted
	if i.partlyLate && replay.Between(window.End, i.watermark) >= settings.Windows.AllowedLateness {
		inStream = false
	}
	return inStream != (i.batch == engine.Counted)
}

// history is what a replay shows.
type history struct {
	batch, stream *sink
	ledger        engine.Ledger
	// incidents are in order of time.
	incidents  map[owner][]incident
	rejections []replay.Rejection
	// flushed are the windows that the watermark had not reached when the events ended.
	flushed map[id]bool
	// hasDuplicates says that dedupe leaves some event out of the batch answer.
	hasDuplicates bool
}

func replayBoth(log *replay.EventLog, progress func(string)) (*history, error) {
	settings := log.Settings
	settings.Windows.Delta = false // Totals have the same revisions, and every aggregate can be compared.
	h := &history{batch: newSink(&settings, false), stream: newSink(&settings, false), incidents: map[owner][]incident{}, flushed: map[id]bool{}}

	progress("computing the batch answer")
	inBatch := make([]engine.Outcome, log.Events)
	batch := settings
	batch.KeepIDsFor = math.MaxInt64 // As no window expires, no id does.
	if _, err := log.Replay(replay.Options{
		Settings: batch, Batch: true,
		Emit: func(r *engine.Result) { h.batch.add(resultOf(r, len(settings.Names))) },
		After: func(event *replay.Event, verdict *engine.Verdict, _ int) bool {
			inBatch[event.Index] = verdict.Outcome
			if verdict.Outcome == engine.Rejected && len(h.rejections) < shownRejections {
				h.rejections = append(h.rejections, replay.Rejection{Place: event.Place(), Cause: verdict.Err.Error()})
			}
			return true
		},
	}); err != nil {
		return nil, err
	}
	if log.Events > 0 && !slices.ContainsFunc(inBatch, func(o engine.Outcome) bool { return o != engine.Rejected }) {
		return nil, log.AllRejected(h.rejections[0])
	}

	h.hasDuplicates = slices.Contains(inBatch, engine.Duplicate)

	progress("replaying the stream")
	var err error
	h.ledger, err = log.Replay(replay.Options{
		Settings: settings,
		Emit: func(r *engine.Result) {
			emitted := resultOf(r, len(settings.Names))
			h.stream.add(emitted)
			if r.Timing == windowing.Flush {
				h.flushed[emitted.id] = true
			} else {
				delete(h.flushed, emitted.id)
			}
		},
		After: func(event *replay.Event, verdict *engine.Verdict, _ int) bool {
			batch := inBatch[event.Index]
			mayBridge := settings.Windows.Kind == windowing.Session && replay.Between(event.Time, verdict.Watermark) > settings.Windows.AllowedLateness
			if event.Err == nil && !event.Filtered && (verdict.Outcome != engine.Counted || verdict.PartlyLate || batch != engine.Counted || mayBridge) {
				of := owner{key: string(event.Key)}
				if settings.PerSource {
					of.source = string(event.Source)
				}
				h.incidents[of] = append(h.incidents[of], incident{event.Place(), event.Index, event.Time, verdict.Outcome, batch, verdict.PartlyLate, verdict.Watermark, verdict.Err})
			}
			return true
		},
	})
	for _, incidents := range h.incidents {
		slices.SortStableFunc(incidents, func(a, b incident) int { return cmp.Compare(a.time, b.time) })
	}
	return h, err
}

// incidentsIn gives the incidents whose time and owner are a window's.
func (h *history) incidentsIn(window id) []incident {
	all := h.incidents[window.owner]
	from := func(t int64) int { return sort.Search(len(all), func(i int) bool { return all[i].time >= t }) }
	return all[from(window.Start):from(max(window.Start, window.End))]
}

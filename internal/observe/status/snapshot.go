package status

import (
	"slices"
	"strconv"
	"time"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/observe/printable"
	"example.com/tidemark/watermark"
)

// Users' text is cut to these many characters.
const (
	longestName  = 200
	longestCause = 1000
)

// snapshot is /status.json. Its size does not depend on the pipeline's.
type snapshot struct {
	Reason    string  `json:"reason"`
	Label     string  `json:"label"`
	TakenAt   instant `json:"taken_at"`
	Watermark instant `json:"watermark"`

	SourceCount int      `json:"source_count"`
	IdleSources int      `json:"idle_sources"`
	Sources     []source `json:"sources"`

	OpenWindows    int    `json:"open_windows"`
	Windows        []span `json:"windows"`
	WindowsOmitted int    `json:"windows_omitted"`
	WindowsSampled bool   `json:"windows_sampled"`

	StateBytes int64      `json:"state_bytes"`
	Operators  []operator `json:"operators"`

	Ledger      ledger      `json:"ledger"`
	Undelivered undelivered `json:"undelivered"`
	Lateness    *lateness   `json:"lateness_ms"`
	Late        []problem   `json:"late"`
	Rejected    []problem   `json:"rejected"`
}

// instant is Unix nanoseconds, or watermark.None.
type instant int64

func (t instant) IsSet() bool { return t != watermark.None }

func (t instant) MarshalJSON() ([]byte, error) {
	if !t.IsSet() {
		return []byte("null"), nil
	}
	return strconv.AppendQuote(nil, engine.FormatTime(int64(t))), nil
}

type source struct {
	Name      string  `json:"name"`
	Newest    instant `json:"newest"`
	Watermark instant `json:"watermark"`
	Silent    int64   `json:"silent_ms"`
	Idle      bool    `json:"idle"`
}

// span is the windows, one for each key, that share a start and an end.
type span struct {
	Start instant `json:"start"`
	End   instant `json:"end"`
	Fired bool    `json:"fired"`
	// Keys and Events are zero when the windows were sampled.
	Keys   int64 `json:"keys,omitempty"`
	Events int64 `json:"events,omitempty"`
}

type operator struct {
	Name      string  `json:"name"`
	Watermark instant `json:"watermark"`
	Held      int64   `json:"held"`
	Bytes     int64   `json:"bytes"`
}

type ledger struct {
	Received   int64 `json:"received"`
	Counted    int64 `json:"counted"`
	Late       int64 `json:"late"`
	Rejected   int64 `json:"rejected"`
	Duplicate  int64 `json:"duplicate"`
	PartlyLate int64 `json:"partly_late"`
	Results    int64 `json:"results"`
	Filtered   int64 `json:"filtered"`
	// FailedRows are a query's, and are no events.
	FailedRows int64 `json:"failed_rows,omitempty"`
}

type undelivered struct {
	Results  int64 `json:"results"`
	Late     int64 `json:"late"`
	Rejected int64 `json:"rejected"`
}

func (u undelivered) Total() int64 { return u.Results + u.Late + u.Rejected }

type lateness struct {
	P50       int64    `json:"p50"`
	P95       int64    `json:"p95"`
	P99       int64    `json:"p99"`
	P999      int64    `json:"p999"`
	Max       int64    `json:"max"`
	Histogram []bucket `json:"histogram"`
}

// bucket counts the events from From up to, but not including, To.
type bucket struct {
	From   int64 `json:"from"`
	To     int64 `json:"to"`
	Events int64 `json:"events"`
}

type problem struct {
	At    instant `json:"at"`
	Cause string  `json:"cause"`
}

func takeSnapshot(label string, subject Subject) *snapshot {
	report, found := subject.Report(), newSurvey()
	subject.Inspect(found.look)

	waiting := report.Undelivered
	s := &snapshot{
		Reason: printable.Escape(report.Reason.Text), Label: printable.Clip(label, longestName),
		TakenAt: instant(time.Now().UnixNano()), Watermark: instant(report.Gauges.Watermark),
		SourceCount: report.Gauges.Sources, IdleSources: report.Gauges.IdleSources, Sources: found.sources(),
		OpenWindows: report.Gauges.OpenWindows, WindowsSampled: found.sampled, Operators: found.operators(),
		StateBytes: report.Gauges.StateBytes,
		Ledger:     newLedger(&report.Ledger), Lateness: newLateness(&report.Ledger.Lateness),
		Undelivered: undelivered{int64(waiting[emit.Result]), int64(waiting[emit.Late]), int64(waiting[emit.Rejected])},
		Late:        []problem{}, Rejected: []problem{},
	}
	s.Windows, s.WindowsOmitted = found.spansAround(report.Reason.Window)
	for _, p := range slices.Backward(report.Problems) {
		list := &s.Rejected
		if p.Outcome == engine.Late {
			list = &s.Late
		}
		*list = append(*list, problem{instant(p.At.UnixNano()), printable.Clip(p.Cause(), longestCause)})
	}
	return s
}

func newLedger(l *engine.Ledger) ledger {
	entries := ledger{
		Received: l.Received(), Counted: l.Events[engine.Counted], Late: l.Events[engine.Late],
		Rejected: l.Events[engine.Rejected], Duplicate: l.Events[engine.Duplicate], PartlyLate: l.PartlyLate, Filtered: l.Events[engine.Filtered],
		FailedRows: l.FailedRows,
	}
	for _, count := range l.Results {
		entries.Results += count
	}
	return entries
}

// newLateness is nil until an event has been measured.
func newLateness(histogram *engine.Histogram) *lateness {
	var buckets []bucket
	for i, events := range histogram {
		if events > 0 {
			buckets = append(buckets, bucket{engine.BucketStart(i).Milliseconds(), engine.BucketStart(i + 1).Milliseconds(), events})
		}
	}
	if buckets == nil {
		return nil
	}
	at := func(quantile float64) int64 {
		d, _ := histogram.Quantile(quantile)
		return d.Milliseconds()
	}
	return &lateness{at(0.5), at(0.95), at(0.99), at(0.999), at(1), buckets}
}

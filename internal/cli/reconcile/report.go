package reconcile

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/cli/subcommand"
	"example.com/tidemark/internal/engine"
)

type report struct {
	// Windows counts the windows that either side has.
	Windows       int `json:"windows"`
	Differing     int `json:"differing"`
	Unexplained   int `json:"unexplained"`
	BatchWindows  int `json:"batch_windows"`
	StreamWindows int `json:"stream_windows"`
	SplitSessions int `json:"split_sessions"`
	// ComparedWith is replay or results.
	ComparedWith string             `json:"compared_with"`
	Against      *againstReport     `json:"against,omitempty"`
	Replay       ledger             `json:"replay"`
	Differences  []windowReport     `json:"differences"`
	Rejections   []replay.Rejection `json:"first_rejections,omitempty"`
	Notes        []string           `json:"notes"`
	// LateRows are the rows of a query's tables that the stream and the batch treat differently.
	LateRows []eventReport `json:"late_rows,omitempty"`

	// noun is what is compared: a window, or a query's row.
	noun string
}

type ledger struct {
	Received   int64 `json:"received"`
	Counted    int64 `json:"counted"`
	Late       int64 `json:"late"`
	PartlyLate int64 `json:"partly_late"`
	Rejected   int64 `json:"rejected"`
	Duplicate  int64 `json:"duplicate"`
	Filtered   int64 `json:"filtered"`
}

func ledgerOf(l *engine.Ledger) ledger {
	events := l.Events
	return ledger{l.Received(), events[engine.Counted], events[engine.Late], l.PartlyLate, events[engine.Rejected], events[engine.Duplicate], events[engine.Filtered]}
}

type windowReport struct {
	ID string `json:"window_id,omitempty"`
	// Row stands for ID in a query's report, with the columns that the two sides share.
	Row string `json:"row,omitempty"`
	// Batch and Stream are null where that side lacks the window.
	Batch     json.RawMessage `json:"batch"`
	Stream    json.RawMessage `json:"stream"`
	Explained bool            `json:"explained"`
	Reason    string          `json:"reason"`
	Events    []eventReport   `json:"events"`
	SplitInto []string        `json:"split_into,omitempty"`
	PartOf    string          `json:"part_of,omitempty"`

	// These are set under --against. Supports is the side that is the batch answer.
	Report     json.RawMessage `json:"report,omitempty"`
	ReportLine int64           `json:"report_line,omitempty"`
	Supports   string          `json:"supports,omitempty"`
	Cause      string          `json:"cause,omitempty"`
}

type eventReport struct {
	Table string `json:"table,omitempty"`
	replay.Place
	// Kind is late, partly_late, rejected or duplicate.
	Kind   string `json:"kind"`
	Time   string `json:"time"`
	Detail string `json:"detail"`
}

func (c *comparison) report() *report {
	r := &report{
		noun: "window", Windows: len(c.wanted), Differing: len(c.differences), BatchWindows: len(c.wanted), StreamWindows: len(c.held), ComparedWith: "replay",
		Replay:      ledgerOf(&c.ledger),
		Differences: make([]windowReport, 0, len(c.differences)), Rejections: c.rejections, Notes: c.notes(),
	}
	if c.sink != c.stream {
		r.ComparedWith = "results"
	}
	e := newEncoder(c.settings)
	for _, d := range c.differences {
		if c.wanted[d.id] == nil {
			r.Windows++
		}
		if !d.explained {
			r.Unexplained++
		}
		if d.isSplit() {
			r.SplitSessions++
		}
		r.Differences = append(r.Differences, c.describe(d, e))
	}
	return r
}

func (c *comparison) notes() []string {
	notes := append([]string{}, slices.Concat(c.log.Warnings, c.log.Notes, c.sink.notes)...)
	var left []string
	for i, aggregate := range c.settings.Windows.Aggregates {
		if c.settings.Windows.Delta && !combines(aggregate) {
			left = append(left, c.settings.Names[i])
		}
	}
	if len(left) > 0 {
		notes = append(notes, "Deltas of "+strings.Join(left, ", ")+" cannot be added up. In --results they are compared only where a window has one result, and in corrections they are null.")
	}
	return notes
}

func (e *encoder) object(v values) json.RawMessage {
	if v == nil {
		return json.RawMessage(null)
	}
	return json.RawMessage("{" + strings.TrimPrefix(string(e.appendValues(nil, v)), ",") + "}")
}

func (c *comparison) describe(d *difference, e *encoder) windowReport {
	w := windowReport{ID: e.name(d.id), Batch: e.object(c.wanted[d.id]), Stream: e.object(c.held[d.id]), Explained: d.explained, Events: []eventReport{}}
	for i := range d.causes {
		w.Events = append(w.Events, d.causes[i].describe())
	}
	if d.isSplit() {
		for _, part := range d.parts {
			w.SplitInto = append(w.SplitInto, e.name(part))
		}
	}
	if d.whole != nil {
		w.PartOf = e.name(*d.whole)
	}

	var reasons []string
	if !d.explained {
		reasons = c.clues(d, e)
		for i := range d.omitted {
			w.Events = append(w.Events, d.omitted[i].describe())
		}
	} else if len(d.causes) > 0 {
		reasons = []string{"Explained by " + countByKind(w.Events) + "."}
	}
	switch {
	case d.isSplit():
		reasons = append(reasons, fmt.Sprintf("The stream split this session in %d: a part had expired before the event that joins it to the next arrived.", len(d.parts)))
	case d.whole != nil:
		reasons = append(reasons, "Batch sees this as part of the session "+w.PartOf+".")
	case len(reasons) == 0:
		reasons = []string{"It overlaps a session whose events differ."}
	}
	w.Reason = strings.Join(reasons, " ")
	return w
}

// clues say what is known of a difference that has no cause among the events.
func (c *comparison) clues(d *difference, e *encoder) []string {
	clues := []string{"No late, rejected or duplicate event explains this."}
	switch {
	case d.isReproduced:
	case d.replayed == nil:
		clues = append(clues, "A replay has no such window, so production saw other events or had another config.")
	case c.sink.same(d.replayed, c.wanted[d.id]):
		clues = append(clues, "A replay gives the batch answer.")
	default:
		clues = append(clues, "A replay gives "+string(e.object(d.replayed))+".")
	}
	if held := c.sink.rows[d.id]; held != nil && held.repeated {
		clues = append(clues, "Two results have its id and revision but not its values, as when a pipeline with no state restarts.")
	}
	if c.flushed[d.id] && !d.isReproduced {
		clues = append(clues, "It is still open when the events end, so production may not have emitted it yet.")
	}
	return clues
}

func countByKind(events []eventReport) string {
	counts := map[string]int64{}
	var kinds []string
	for _, event := range events {
		counts[event.Kind]++
		if !slices.Contains(kinds, event.Kind) {
			kinds = append(kinds, event.Kind)
		}
	}
	for i, kind := range kinds {
		kinds[i] = subcommand.Count(counts[kind], strings.ReplaceAll(kind, "_", " ")+" event")
	}
	return strings.Join(kinds, " and ")
}

func (i *incident) describe() eventReport {
	e := eventReport{Place: i.place, Kind: i.stream.String(), Time: engine.FormatTime(i.time)}
	switch {
	case i.stream == engine.Counted && i.batch == engine.Duplicate:
		e.Kind, e.Detail = "duplicate", "the stream had forgotten its id and counted it again: raise dedupe.keep_for"
	case i.stream == engine.Counted && i.batch == engine.Rejected:
		e.Kind, e.Detail = "rejected", "only batch rejects it"
	case i.stream == engine.Rejected:
		e.Detail = i.err.Error()
	case i.stream == engine.Duplicate && i.batch == engine.Counted:
		e.Detail = "only the stream takes it for a repeat"
	case i.stream == engine.Duplicate:
		e.Detail = "batch and the replay both leave it out"
	case i.watermark < i.time:
		e.Detail = "it is from before the end of a window that watermark.forget_after dropped"
	default:
		e.Detail = "the watermark was at " + engine.FormatTime(i.watermark)
		if i.partlyLate {
			e.Kind = "partly_late"
		}
	}
	return e
}

package reconcile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/tidemark/internal/cli/subcommand"
	"example.com/tidemark/internal/observe/printable"
)

// What the text holds without --all.
const (
	shownWindows    = 50
	shownEvents     = 10
	shownCharacters = 200
)

func (r *report) writeText(out io.Writer, all bool) {
	windows := r.Differences
	if !all && len(windows) > shownWindows {
		// The unexplained matter most.
		windows = slices.Clone(windows)
		slices.SortStableFunc(windows, func(a, b windowReport) int { return cmp.Compare(rank(&a), rank(&b)) })
		windows = windows[:shownWindows]
	}
	for i := range windows {
		windows[i].writeText(out, r.noun, all)
		subcommand.Line(out, "")
	}
	if more := len(r.Differences) - len(windows); more > 0 {
		subcommand.Line(out, "… and %s: --all or --json lists them.", subcommand.Count(int64(more), "more "+r.noun))
		subcommand.Line(out, "")
	}
	if slices.ContainsFunc(r.Differences, func(w windowReport) bool { return len(w.Events) == 0 }) && len(r.LateRows) > 0 {
		subcommand.Line(out, "The late rows")
		subcommand.Table(out, eventRows(r.LateRows, all))
		subcommand.Line(out, "")
	}
	for i, rejection := range r.Rejections {
		if all || i < shownEvents {
			subcommand.Line(out, "Both sides reject %s: %s", rejection.Place, rejection.Cause)
		}
	}
	for _, note := range r.Notes {
		subcommand.Line(out, "Note: %s", note)
	}
	l := &r.Replay
	subcommand.Line(out, "Replay: %s, %s counted (%s partly late), %s late, %s rejected, %s duplicate%s.", subcommand.Count(l.Received, "event"),
		humanize.Comma(l.Counted), humanize.Comma(l.PartlyLate), humanize.Comma(l.Late), humanize.Comma(l.Rejected), humanize.Comma(l.Duplicate), subcommand.Filtered(l.Filtered))
	subcommand.Line(out, "%s", r.verdict())
}

func rank(w *windowReport) int {
	if w.Explained {
		return 1
	}
	return 0
}

func (r *report) verdict() string {
	if r.Against != nil {
		return r.verdictOnReport()
	}
	windows := subcommand.Count(int64(r.BatchWindows), r.noun)
	if r.Differing == 0 {
		return "Equal: the stream and the batch answer agree on " + windows + "."
	}
	text := fmt.Sprintf("Different: batch has %s and the stream %s; %s differing, %s unexplained.",
		windows, humanize.Comma(int64(r.StreamWindows)), humanize.Comma(int64(r.Differing)), humanize.Comma(int64(r.Unexplained)))
	if r.SplitSessions > 0 {
		text += " The stream split " + subcommand.Count(int64(r.SplitSessions), "session") + " that batch sees whole."
	}
	return text
}

func (r *report) verdictOnReport() string {
	if r.Differing == 0 {
		return "Equal: the stream and the report agree on " + subcommand.Count(int64(r.Windows), "window") + "."
	}
	text := fmt.Sprintf("Different: the stream and the report differ in %s of %s. The stream is wrong in %s, the report in %s; %s unexplained.",
		humanize.Comma(int64(r.Differing)), subcommand.Count(int64(r.Windows), "window"),
		humanize.Comma(int64(r.Against.StreamWrong)), humanize.Comma(int64(r.Against.ReportWrong)), humanize.Comma(int64(r.Unexplained)))
	if r.Against.Cause != nil {
		text += " " + r.Against.Cause.Text
	}
	return text
}

func (w *windowReport) writeText(out io.Writer, noun string, all bool) {
	clip := func(text string) string {
		if all {
			return text
		}
		return printable.Clip(text, shownCharacters)
	}
	side := func(values json.RawMessage) string {
		if string(values) == null {
			return "no such " + noun
		}
		return clip(string(values))
	}
	rows := [][]string{{"batch", side(w.Batch)}, {"stream", side(w.Stream)}}
	if w.ReportLine != 0 {
		rows = append(rows, []string{"report", fmt.Sprintf("%s, at its line %d", side(w.Report), w.ReportLine)})
	} else if w.Report != nil {
		rows = append(rows, []string{"report", "no such row"})
	}
	rows = append(rows, []string{"why", w.Reason})
	subcommand.Line(out, "%s", clip(w.ID+w.Row))
	subcommand.Table(out, append(rows, eventRows(w.Events, all)...))
}

func eventRows(events []eventReport, all bool) (rows [][]string) {
	for i, event := range events {
		if i == shownEvents && !all {
			return append(rows, []string{"…", "and " + subcommand.Count(int64(len(events)-i), "more event")})
		}
		rows = append(rows, []string{fmt.Sprint(event.Place), fmt.Sprintf("%s, stamped %s: %s", strings.ReplaceAll(event.Kind, "_", " "), event.Time, event.Detail)})
	}
	return rows
}

package reconcile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/tidemark/internal/cli/subcommand"
	"example.com/tidemark/windowing"
)

// audit sets the user's report beside the stream and the batch answer.
type audit struct {
	*comparison
	theirs    *userReport
	tolerance tolerance
	progress  func(string)
}

// reportTable holds the report's rows by as much of their id as it gives.
type reportTable map[id]*reportRow

// reading says what instant a bound of the report stands for.
type reading struct {
	zone *time.Location
	// ignoresZ takes a bound as a local time although it claims to be UTC.
	ignoresZ bool
}

func (r reading) instant(b bound) int64 {
	if b.hasZone && !r.ignoresZ {
		return b.nanos
	}
	return sameClockIn(b.nanos, time.UTC, r.zone)
}

// sameClockIn is the instant at which clocks in one zone show what they showed in another.
func sameClockIn(nanos int64, from, to *time.Location) int64 {
	t := time.Unix(0, nanos).In(from)
	there := time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), t.Nanosecond(), to)
	if there.Hour() != t.Hour() && t.Hour() != 0 { // Clocks skipped that hour, and its row must not be taken for its neighbour's.
		return there.UnixNano() + 1
	}
	if there.Day() != t.Day() { // They skipped midnight, and the day starts an hour on.
		return there.Add(time.Hour).UnixNano()
	}
	return there.UnixNano()
}

func (a *audit) usualReading() reading {
	return reading{zone: cmp.Or(a.settings.Windows.Zone, time.UTC)}
}

// shorten drops from an id the bound that the report is not matched by.
func (a *audit) shorten(of id) id {
	if a.theirs.columns.start == "" {
		of.Start = 0
	}
	if a.theirs.columns.end == "" {
		of.End = 0
	}
	return of
}

func (a *audit) table(r reading) (reportTable, error) {
	table := make(reportTable, len(a.theirs.rows))
	for i := range a.theirs.rows {
		row := &a.theirs.rows[i]
		of := a.shorten(id{windowing.Window{Start: r.instant(row.start), End: r.instant(row.end)}, row.owner})
		if earlier := table[of]; earlier != nil {
			return nil, fmt.Errorf("lines %d and %d are of one window and key: the report needs one row for each, so check that key_mapping and --column cover all that it groups by", earlier.line, row.line)
		}
		table[of] = row
	}
	return table, nil
}

// agrees compares our values with a row. Either may be nil, which equals a window of zeros and nulls.
func (a *audit) agrees(ours values, row *reportRow) bool {
	if row == nil {
		return ours == nil
	}
	for i, theirs := range row.values {
		value := null
		if ours != nil {
			value = ours[i]
		}
		if !a.agreesOn(i, value, theirs) {
			return false
		}
	}
	return true
}

func (a *audit) agreesOn(aggregate int, ours, theirs string) bool {
	switch {
	case ours == theirs || ours == unknown || theirs == unknown:
		return true
	case ours == null: // Reports show 0 where there was nothing to add.
		return sameTree(decode("0"), decode(theirs))
	}
	return !isCount(a.settings.Windows.Aggregates[aggregate]) && a.tolerance.allows(ours, theirs) || sameTree(decode(ours), decode(theirs))
}

// sides is one window as each side has it. Those that lack it are nil.
type sides struct {
	batch, stream values
	row           *reportRow
	// ids has the stream's id of the window, and batch's, which a session's end may set apart.
	ids []id
}

func (a *audit) align(table reportTable) map[id]*sides {
	all := make(map[id]*sides, len(table))
	at := func(of id) *sides {
		of = a.shorten(of)
		if all[of] == nil {
			all[of] = &sides{row: table[of]}
		}
		return all[of]
	}
	for of, wanted := range a.wanted {
		s := at(of)
		s.batch, s.ids = wanted, append(s.ids, of)
	}
	for of, held := range a.held {
		s := at(of)
		s.stream = held
		if !slices.Contains(s.ids, of) {
			s.ids = append(s.ids, of)
		}
	}
	for of := range table {
		at(of)
	}
	return all
}

// againstReport is the part of the JSON that only --against has.
type againstReport struct {
	Rows int `json:"rows"`
	// StreamWrong and ReportWrong count the differing windows in which that side is not the batch answer.
	StreamWrong int    `json:"stream_wrong"`
	ReportWrong int    `json:"report_wrong"`
	Cause       *cause `json:"cause"`
}

// against is the report of a comparison with the user's own. A window differs if the stream and that report do.
func (c *comparison) against(options *againstOptions, progress func(string)) (*report, error) {
	theirs, err := c.readReport(options)
	if err != nil {
		return nil, err
	}
	a := &audit{c, theirs, options.tolerance, progress}
	table, err := a.table(a.usualReading())
	if err != nil {
		return nil, err
	}
	all := a.align(table)
	var differing []id
	offBatch, bothWrong := 0, int64(0)
	for of, s := range all {
		isRight, isAlike := a.agrees(s.batch, s.row), a.agrees(s.stream, s.row)
		if !isRight {
			offBatch++
		}
		if !isAlike {
			differing = append(differing, of)
		} else if !isRight {
			bothWrong++
		}
	}
	slices.SortFunc(differing, func(x, y id) int { return cmp.Or(cmp.Compare(x.Start, y.Start), inOrder(x, y)) })

	r := c.report()
	ofStream := map[id]*windowReport{}
	for i, d := range c.differences {
		ofStream[d.id] = &r.Differences[i]
	}
	r.Against = &againstReport{Rows: len(theirs.rows)}
	r.Windows, r.Differing, r.Unexplained, r.Differences, r.Notes = len(all), len(differing), 0, []windowReport{}, append(r.Notes, theirs.notes...)
	if bothWrong > 0 {
		r.Notes = append(r.Notes, "In "+subcommand.Count(bothWrong, "window")+" the stream and the report agree, and both differ from the batch answer. Without --against, the events behind that are listed.")
	}
	if offBatch > int(bothWrong) {
		r.Against.Cause, err = a.findCause(table, all, offBatch)
		if err != nil {
			return nil, err
		}
		if r.Against.Cause == nil {
			r.Notes = append(r.Notes, a.untried()...)
		}
	}
	e := newEncoder(c.settings)
	for _, of := range differing {
		r.add(a.describe(of, all[of], ofStream, r.Against.Cause, e))
	}
	return r, nil
}

// The values of windowReport.Supports.
const (
	supportsReport, supportsStream, supportsNeither = "report", "stream", "neither"
)

func (r *report) add(w windowReport) {
	r.Differences = append(r.Differences, w)
	if !w.Explained {
		r.Unexplained++
	}
	if w.Supports != supportsStream {
		r.Against.StreamWrong++
	}
	if w.Supports != supportsReport {
		r.Against.ReportWrong++
	}
}

func (a *audit) describe(of id, s *sides, ofStream map[id]*windowReport, found *cause, e *encoder) windowReport {
	w := windowReport{ID: a.name(of, s, e), Batch: e.object(s.batch), Stream: e.object(s.stream), Report: e.object(nil), Events: []eventReport{}, Explained: true}
	if s.row != nil {
		w.Report, w.ReportLine = e.object(s.row.values), s.row.line
	}
	streamIsRight := a.sink.same(s.batch, s.stream)
	switch {
	case a.agrees(s.batch, s.row):
		w.Supports, w.Reason = supportsReport, "The events support the report, and the stream is wrong."
	case streamIsRight:
		w.Supports, w.Reason = supportsStream, "The events support the stream: the report differs from the batch answer too."
	default:
		w.Supports, w.Reason = supportsNeither, "The events support neither side: the report differs from the batch answer too, and so does the stream."
	}
	for _, full := range s.ids {
		if own := ofStream[full]; own != nil && !streamIsRight {
			w.Explained, w.Reason, w.Events, w.SplitInto, w.PartOf = own.Explained, w.Reason+" "+own.Reason, own.Events, own.SplitInto, own.PartOf
			break
		}
	}
	switch {
	case w.Supports == supportsReport:
	case found != nil && !found.misses(s.row, of):
		w.Cause, w.Reason = found.Kind, w.Reason+" The report "+found.short+"."
	default:
		w.Explained, w.Reason = false, w.Reason+" No usual cause reproduces the report here."
	}
	return w
}

// name is a window's id, with ? for a bound that only the report could have given.
func (a *audit) name(of id, s *sides, e *encoder) string {
	if len(s.ids) > 0 {
		return e.name(s.ids[0])
	}
	parts := strings.SplitN(e.name(of), "/", 3)
	for i, column := range []string{a.theirs.columns.start, a.theirs.columns.end} {
		if column == "" {
			parts[i] = "?"
		}
	}
	return strings.Join(parts, "/")
}

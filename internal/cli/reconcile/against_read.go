package reconcile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/extract/eventfile"
	"example.com/tidemark/internal/extract/timestamp"
	"example.com/tidemark/windowing"
)

// againstOptions say how to read the user's own report.
type againstOptions struct {
	file      replay.File
	settings  eventfile.Options
	renames   renames
	tolerance tolerance
	// timeFormat is a timestamp_format for its window bounds.
	timeFormat string
}

// userReport is a table that some other system made, with a row for each window and key.
type userReport struct {
	columns columns
	rows    []reportRow
	notes   []string
}

type reportRow struct {
	line       int64
	start, end bound
	owner
	// values is unknown for an aggregate that the report lacks.
	values values
}

// bound is a start or an end as it is written. Without a zone, nanos is its reading in UTC.
type bound struct {
	nanos   int64
	hasZone bool
}

// reportReader turns the cells of a row into our types.
type reportReader struct {
	columns       columns
	aggregates    []windowing.Aggregate
	keys, sources *keyIndex
	// inUTC reads any bound, and zoned only those that give their zone.
	inUTC, zoned *timestamp.Format
	isCSV        bool
}

func (c *comparison) readReport(options *againstOptions) (*userReport, error) {
	r := &reportReader{aggregates: c.settings.Windows.Aggregates, keys: newKeyIndex(), sources: newKeyIndex()}
	var err error
	r.inUTC, err = timestamp.NewFormat(options.timeFormat, time.UTC)
	if err != nil {
		return nil, fmt.Errorf("--against-time-format: %w", err)
	}
	r.zoned, _ = timestamp.NewFormat(options.timeFormat, nil) // It is nil for a pattern with no zone.
	for _, table := range []map[id]values{c.wanted, c.held} {
		for of := range table {
			r.keys.add(of.key)
			r.sources.add(of.source)
		}
	}
	keyFields := r.keys.members
	if keyFields == nil {
		keyFields = fieldsOf(c.log.KeyMapping)
	}

	var rows []fields
	var lines []int64
	names := map[string]bool{}
	if err := readLines(options.file, options.settings, func(line []byte, number int64, isCSV bool) error {
		var row fields
		if err := json.Unmarshal(line, &row); err != nil {
			return fmt.Errorf("it is neither a JSON object nor a row of a CSV with a header: %w", err)
		}
		for name := range row {
			names[name] = true
		}
		rows, lines, r.isCSV = append(rows, row), append(lines, number), isCSV
		return nil
	}); err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, errors.New("it has no rows")
	}
	r.columns, err = header(slices.Sorted(maps.Keys(names))).match(options.renames, c.settings, c.log.HasKey, keyFields)
	if err != nil {
		if len(rows) == 1 && slices.ContainsFunc(slices.Collect(maps.Values(rows[0])), holdsObjects) {
			return nil, fmt.Errorf("%w. If one of those holds the rows, name it with --against-path", err)
		}
		return nil, err
	}
	report, err := r.parseAll(rows, lines, c.settings.Names)
	if err != nil {
		return nil, err
	}
	report.noteUnknownKeys(r.keys)
	return report, nil
}

func holdsObjects(cell json.RawMessage) bool { return bytes.ContainsRune(cell, '{') }

// noteUnknownKeys tells of the wrong columns for the key, which would otherwise show only as a report that is wrong in every row.
func (u *userReport) noteUnknownKeys(ours *keyIndex) {
	if len(ours.known) == 0 || len(u.rows) == 0 || slices.ContainsFunc(u.rows, func(row reportRow) bool { return ours.known[row.key] }) {
		return
	}
	u.notes = append(u.notes, fmt.Sprintf("No key of the report is a key of the events: it has %.80s, and they have %.80s. Check the columns of --column key=, and their order.",
		u.rows[0].key, slices.Min(slices.Collect(maps.Keys(ours.known)))))
}

func (r *reportReader) parseAll(rows []fields, lines []int64, names []string) (*userReport, error) {
	report := &userReport{columns: r.columns}
	var skipped []int64
	for i, row := range rows {
		if !strings.ContainsAny(text(row[r.columns.start])+text(row[r.columns.end]), "0123456789") {
			skipped = append(skipped, lines[i])
			continue
		}
		parsed, err := r.parse(row)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", lines[i], err)
		}
		parsed.line = lines[i]
		report.rows = append(report.rows, parsed)
	}
	if len(report.rows) == 0 {
		return nil, fmt.Errorf("no row has a time in the column %s", r.columns.start+r.columns.end)
	}
	if len(skipped) > 0 {
		report.notes = append(report.notes, fmt.Sprintf("Rows of the report that name no window, such as totals, were skipped: %d, the first at line %d.", len(skipped), skipped[0]))
	}
	for i, name := range names {
		if r.columns.aggregates[i] == "" {
			report.notes = append(report.notes, fmt.Sprintf("The report has no column for %s, which is not compared. Name one with --column %[1]s=THEIRS.", name))
		}
	}
	return report, nil
}

func (r *reportReader) parse(row fields) (parsed reportRow, err error) {
	var problems [4]error
	parsed.start, problems[0] = r.bound(row, r.columns.start)
	parsed.end, problems[1] = r.bound(row, r.columns.end)
	if r.columns.key != nil {
		var cells []json.RawMessage
		for _, name := range r.columns.key {
			cells = append(cells, row[name])
		}
		parsed.key, problems[2] = r.keys.find(cells, r.isCSV)
	}
	if r.columns.source != "" {
		parsed.source, problems[3] = r.sources.find([]json.RawMessage{row[r.columns.source]}, r.isCSV)
	}
	if err := errors.Join(problems[:]...); err != nil {
		return parsed, err
	}
	parsed.values = make(values, len(r.aggregates))
	for i, name := range r.columns.aggregates {
		if name == "" {
			continue
		}
		parsed.values[i], err = r.value(row[name], r.aggregates[i])
		if err != nil {
			return parsed, fmt.Errorf("column %s: %w", name, err)
		}
	}
	return parsed, nil
}

var monthAlone = regexp.MustCompile(`^\d{4}-\d\d$`)

func (r *reportReader) bound(row fields, column string) (b bound, err error) {
	if column == "" {
		return b, nil
	}
	written := strings.TrimSpace(text(row[column]))
	b.nanos, err = r.inUTC.Parse([]byte(written))
	if err != nil && monthAlone.MatchString(written) {
		b.nanos, err = r.inUTC.Parse([]byte(written + "-01"))
	}
	if err != nil {
		return b, fmt.Errorf("column %s: %.60q %s", column, written, strings.ReplaceAll(err.Error(), "timestamp_format", "--against-time-format"))
	}
	if r.zoned != nil {
		_, noZone := r.zoned.Parse([]byte(written))
		b.hasZone = noZone == nil
	}
	return b, nil
}

// The ways in which a spreadsheet writes an amount that have only one reading. 1,250 has two.
var (
	currencySigns = strings.NewReplacer("$", "", "€", "", "£", "", "¥", "", " ", "", "\u00a0", "", "\u202f", "", "−", "-")
	decimalPoint  = regexp.MustCompile(`^-?\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,})$`)
	decimalComma  = regexp.MustCompile(`^-?(\d{1,3}(\.\d{3})+,\d+|\d+,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+)$`)
)

func (r *reportReader) value(cell json.RawMessage, aggregate windowing.Aggregate) (string, error) {
	content := strings.TrimSpace(text(cell))
	switch {
	case loosely(cell) == "" && (r.isCSV || !holdsAnyValue(aggregate)):
		return null, nil
	case holdsAnyValue(aggregate) && r.isCSV && json.Valid([]byte(content)):
		return compact(json.RawMessage(content)), nil
	case holdsAnyValue(aggregate):
		return compact(cell), nil
	}
	plain := currencySigns.Replace(content)
	if inner, isNegative := strings.CutPrefix(plain, "("); isNegative && strings.HasSuffix(inner, ")") {
		plain = "-" + strings.TrimSuffix(inner, ")")
	}
	if decimalPoint.MatchString(plain) || isCount(aggregate) && !decimalComma.MatchString(plain) {
		plain = strings.ReplaceAll(plain, ",", "")
	} else if decimalComma.MatchString(plain) {
		plain = strings.NewReplacer(".", "", ",", ".").Replace(plain)
	}
	parsed := number(plain)
	if parsed == nil {
		return "", fmt.Errorf("%.40q is not a number with one reading: export it as plain digits, with a point for decimals", content)
	}
	return parsed.Text('f'), nil
}

// holdsAnyValue reports an aggregate whose result need not be one number.
func holdsAnyValue(a windowing.Aggregate) bool {
	return !isCount(a) && !slices.Contains([]string{"sum", "avg", "min", "max", "stddev", "variance"}, string(a.Type))
}

func isCount(a windowing.Aggregate) bool { return a.Type == "count" || a.Type == "distinct_count" }

package reconcile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/extract/eventfile"
)

// rowSet holds rows of a query as JSON, with how often each came.
type rowSet map[string]int

func (s rowSet) add(r *engine.Result) {
	if r.Row.Err == nil {
		s[string(r.Row.JSON)]++
	}
}

func (s rowSet) size() (total int) {
	for _, count := range s {
		total += count
	}
	return total
}

// without lists, in order, the rows that another set lacks.
func (s rowSet) without(other rowSet) (rows []string) {
	for row, count := range s {
		for range count - other[row] {
			rows = append(rows, row)
		}
	}
	slices.Sort(rows)
	return rows
}

// suspect is a row of a table that the stream and the batch treat differently.
type suspect struct {
	incident
	table int
}

// queryComparison is the batch answer of a query beside a replay, or beside what production emitted.
type queryComparison struct {
	log                   *replay.EventLog
	batch, replayed, held rowSet
	// inOrder is the batch answer as it came, if that was asked for.
	inOrder    []string
	ledger     engine.Ledger
	suspects   []suspect
	rejections []replay.Rejection
	notes      []string
}

func (c *queryComparison) batchOptions() replay.Options {
	settings := c.log.Settings
	settings.KeepIDsFor = math.MaxInt64
	return replay.Options{Settings: settings, Batch: true}
}

func compareQuery(log *replay.EventLog, keepOrder bool, progress func(string)) (*queryComparison, error) {
	c := &queryComparison{log: log, batch: rowSet{}, replayed: rowSet{}, notes: slices.Concat(log.Warnings, log.Notes)}
	c.held = c.replayed

	progress("computing the batch answer")
	inBatch, options := make([]engine.Outcome, log.Events), c.batchOptions()
	options.Emit = func(r *engine.Result) {
		c.batch.add(r)
		if keepOrder && r.Row.Err == nil {
			c.inOrder = append(c.inOrder, string(r.Row.JSON))
		}
	}
	options.After = func(event *replay.Event, verdict *engine.Verdict, _ int) bool {
		inBatch[event.Index] = verdict.Outcome
		if verdict.Outcome == engine.Rejected && len(c.rejections) < shownRejections {
			c.rejections = append(c.rejections, replay.Rejection{Place: event.Place(), Cause: verdict.Err.Error()})
		}
		return true
	}
	accounts, err := log.Replay(options)
	if err != nil {
		return nil, err
	}
	if accounts.FailedRows > 0 {
		c.notes = append(c.notes, fmt.Sprintf("Rows of the batch answer that could not be computed are left out: %d. `connect sql --batch` names them.", accounts.FailedRows))
	}

	progress("replaying the stream")
	c.ledger, err = log.Replay(replay.Options{
		Settings: log.Settings, Emit: c.replayed.add,
		After: func(event *replay.Event, verdict *engine.Verdict, _ int) bool {
			if batch := inBatch[event.Index]; verdict.Outcome != batch || verdict.PartlyLate {
				noted := incident{event.Place(), event.Index, event.Time, verdict.Outcome, batch, verdict.PartlyLate, verdict.Watermark, verdict.Err}
				c.suspects = append(c.suspects, suspect{noted, event.Table})
			}
			return true
		},
	})
	return c, err
}

func (c *queryComparison) writeBatch(out io.Writer) error {
	for _, row := range c.inOrder {
		if _, err := io.WriteString(out, row+"\n"); err != nil {
			return err
		}
	}
	return nil
}

// readResults takes production's rows in place of the replay's.
func (c *queryComparison) readResults(files []replay.File) error {
	// A row is spelt as ours if it has the same values, whatever has since rewritten its numbers or the order of its fields.
	spellings := map[string]string{}
	for _, set := range []rowSet{c.replayed, c.batch} {
		for row := range set {
			spellings[byValue(row)] = row
		}
	}
	c.held = rowSet{}
	skipped := 0
	for _, file := range files {
		if err := readLines(file, eventfile.Options{}, func(line []byte, _ int64, isCSV bool) error {
			if isCSV {
				return errors.New("a CSV's cells do not show their types: give a query's rows as JSON")
			}
			var row fields
			if json.Unmarshal(line, &row) != nil || len(row) != len(c.log.Query.Columns) || slices.Contains(c.cells(row), "") {
				skipped++
			} else {
				c.held[cmp.Or(spellings[byValue(string(line))], compact(line))]++
			}
			return nil
		}); err != nil {
			return fmt.Errorf("%s: %w", file.Name(), err)
		}
	}
	if skipped > 0 && len(c.held) == 0 {
		return errors.New("has no line with just the query's columns")
	}
	if skipped > 0 {
		c.notes = append(c.notes, fmt.Sprintf("Lines of --results that lack the query's columns, such as late rows or logs, were skipped: %d.", skipped))
	}
	return nil
}

// byValue is the same for two rows that are equal but for their spelling.
func byValue(row string) string {
	tree, _ := decode(row).(map[string]any)
	for name, value := range tree {
		if digits, ok := value.(json.Number); ok && number(string(digits)) != nil {
			reduced, _ := number(string(digits)).Reduce(number(string(digits)))
			tree[name] = json.Number(reduced.String())
		}
	}
	text, _ := json.Marshal(tree) // It has just been decoded.
	return string(text)
}

// cells are in the query's order. One that the row lacks is empty.
func (c *queryComparison) cells(row fields) (cells []string) {
	for _, column := range c.log.Query.Columns {
		cells = append(cells, string(row[column.Name]))
	}
	return cells
}

// rowPair is a row of the batch answer, and what the stream has in its place. Either may be empty.
type rowPair struct{ name, batch, stream string }

// pair matches the rows that only one side has. A query names no key, so it takes for one the columns whose
// every value among the stream's rows is among batch's too: a window and a group are, and a short sum is not.
func (c *queryComparison) pair(onlyBatch, onlyStream []string) (pairs []rowPair) {
	cellsOf := map[string][]string{}
	for _, row := range slices.Concat(onlyBatch, onlyStream) {
		var parsed fields
		_ = json.Unmarshal([]byte(row), &parsed) // It was checked when it was read.
		cellsOf[row] = c.cells(parsed)
	}
	var key []int
	for column := range c.log.Query.Columns {
		spare := map[string]int{}
		for _, row := range onlyBatch {
			spare[cellsOf[row][column]]++
		}
		for _, row := range onlyStream {
			spare[cellsOf[row][column]]--
		}
		if len(onlyStream) > 0 && slices.Min(slices.Collect(maps.Values(spare))) >= 0 {
			key = append(key, column)
		}
	}
	nameOf := func(row string) string {
		var parts []string
		for _, column := range key {
			parts = append(parts, c.log.Query.Columns[column].Name+"="+cellsOf[row][column])
		}
		return strings.Join(parts, " ")
	}
	byName := map[string][]int{}
	for _, row := range onlyBatch {
		name := nameOf(row)
		byName[name], pairs = append(byName[name], len(pairs)), append(pairs, rowPair{name: name, batch: row})
	}
	for _, row := range onlyStream {
		name := nameOf(row)
		if same := byName[name]; name != "" && len(same) == 1 && pairs[same[0]].stream == "" {
			pairs[same[0]].stream = row
		} else {
			pairs = append(pairs, rowPair{name: name, stream: row})
		}
	}
	slices.SortStableFunc(pairs, func(a, b rowPair) int { return strings.Compare(a.name, b.name) })
	return pairs
}

func (c *queryComparison) report(hasResults bool, progress func(string)) (*report, error) {
	pairs := c.pair(c.batch.without(c.held), c.held.without(c.batch))
	r := &report{
		noun: "row", Differing: len(pairs), BatchWindows: c.batch.size(), StreamWindows: c.held.size(), Windows: c.batch.size(), ComparedWith: "replay",
		Replay: ledgerOf(&c.ledger), Differences: []windowReport{}, Rejections: c.rejections, Notes: append([]string{}, c.notes...),
	}
	if hasResults {
		r.ComparedWith = "results"
	}
	for i := range c.suspects {
		r.LateRows = append(r.LateRows, c.suspects[i].describe())
		r.LateRows[i].Table = c.log.Query.Tables[c.suspects[i].table].Name
	}
	if len(pairs) == 0 {
		return r, nil
	}
	behind, traced, err := c.trace(progress)
	if err != nil {
		return nil, err
	}
	if traced < len(c.suspects) {
		r.Notes = append(r.Notes, fmt.Sprintf("Of %d late rows, the first %d were traced to the rows that they change. To trace others, give a shorter stretch of the events.", len(c.suspects), traced))
	}
	for _, p := range pairs {
		w := windowReport{Row: cmp.Or(p.name, "a row"), Batch: json.RawMessage(cmp.Or(p.batch, null)), Stream: json.RawMessage(cmp.Or(p.stream, null)), Events: []eventReport{}}
		for _, i := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(behind[p.batch], behind[p.stream])))) {
			w.Events = append(w.Events, r.LateRows[i])
		}
		w.Explained = c.held[p.batch] == c.replayed[p.batch] && c.held[p.stream] == c.replayed[p.stream]
		switch {
		case !w.Explained:
			r.Unexplained++
			w.Reason = "No late row explains this: a replay differs from production here."
		case len(w.Events) > 0:
			w.Reason = "Explained by " + countByKind(w.Events) + "."
		default:
			w.Reason = "A replay differs from batch here only through rows that came behind the watermark, but no single one was traced to it."
		}
		if p.batch == "" {
			r.Windows++
		}
		r.Differences = append(r.Differences, w)
	}
	return r, nil
}

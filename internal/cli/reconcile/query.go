package reconcile

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"slices"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/engine"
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
	inOrder  []string
	ledger   engine.Ledger
	suspects []suspect
	// isRepeat marks the events that are duplicates in both answers.
	isRepeat   []bool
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
	c.isRepeat = make([]bool, log.Events)
	c.ledger, err = log.Replay(replay.Options{
		Settings: log.Settings, Emit: c.replayed.add,
		After: func(event *replay.Event, verdict *engine.Verdict, _ int) bool {
			batch := inBatch[event.Index]
			c.isRepeat[event.Index] = batch == engine.Duplicate && verdict.Outcome == engine.Duplicate
			if verdict.Outcome != batch || verdict.PartlyLate {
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

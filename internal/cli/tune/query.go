package tune

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/cli/subcommand"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/sql"
)

// queryReport has a report for each table with event time. Whether a row is late
// depends on its own table alone, so each delay is chosen with the others as they are.
type queryReport struct {
	Tables []*report `json:"tables"`
	Notes  []string  `json:"notes"`
}

// rowCounts is the batch answer, as how often it has each row's hash.
type rowCounts struct {
	seed   maphash.Seed
	counts map[uint64]int32
	total  int
}

func tuneQuery(log *replay.EventLog, asked options) (*queryReport, error) {
	if log.Events == 0 {
		return nil, errors.New("the files have no rows")
	}
	asked.progress("computing the batch answer")
	batch := &rowCounts{seed: maphash.MakeSeed(), counts: map[uint64]int32{}}
	if _, err := log.Replay(replay.Options{Settings: log.Settings, Batch: true, Emit: func(r *engine.Result) {
		if r.Row.Err == nil {
			batch.counts[maphash.Bytes(batch.seed, r.Row.JSON)]++
			batch.total++
		}
	}}); err != nil {
		return nil, err
	}
	all := &queryReport{Tables: []*report{}, Notes: append([]string{}, slices.Concat(log.Warnings, log.Notes)...)}
	if !log.Query.HasState {
		all.Notes = append(all.Notes, "The query keeps no state, so no row is late, whatever the delay.")
	}
	for i := range log.Query.Tables {
		table := &log.Query.Tables[i]
		if table.TimeColumn < 0 {
			all.Notes = append(all.Notes, "Table "+table.Name+" has no WATERMARK clause, which would name its event time.")
			continue
		}
		r, err := tuneTable(log, i, batch, asked)
		if err != nil {
			return nil, fmt.Errorf("table %s: %w", table.Name, err)
		}
		if r == nil {
			all.Notes = append(all.Notes, "Table "+table.Name+" has no rows.")
			continue
		}
		all.Tables = append(all.Tables, r)
	}
	return all, nil
}

// tuneTable is nil for a table with no rows.
func tuneTable(log *replay.EventLog, table int, batch *rowCounts, asked options) (*report, error) {
	own, err := log.OfTable(table)
	if err != nil {
		return nil, err
	}
	defer own.Close()
	if own.Events == 0 {
		return nil, nil
	}
	found, err := takeSurvey(own, asked.now)
	if err != nil {
		return nil, err
	}
	run := func(t *trial) error { return batch.tryTable(log, table, own.Events, t) }
	r, err := search(own, found, newTrialRunner(own, run, batch.total, asked.progress), asked)
	if err != nil {
		return nil, err
	}
	r.Table, r.YAML = log.Query.Tables[table].Name, ""
	if r.best != nil {
		r.Watermark = watermarkClause(log.Query, table, time.Duration(r.best.Delay))
	}
	return r, nil
}

// tryTable replays the whole query with another delay for one table.
func (batch *rowCounts) tryTable(log *replay.EventLog, table int, rows int64, t *trial) error {
	settings, missing := log.Settings, maps.Clone(batch.counts)
	settings.Tables = slices.Clone(settings.Tables)
	settings.Tables[table].Delay = time.Duration(t.Delay)
	t.Wrong = batch.total
	_, err := log.Replay(replay.Options{
		Settings: settings,
		After: func(event *replay.Event, verdict *engine.Verdict, open int) bool {
			t.MostOpen = max(t.MostOpen, open)
			if event.Table == table && verdict.Outcome == engine.Late {
				t.Late++
			} else if event.Table == table && verdict.PartlyLate {
				t.PartlyLate++
			}
			return true
		},
		Emit: func(r *engine.Result) {
			if hash := maphash.Bytes(batch.seed, r.Row.JSON); r.Row.Err == nil && missing[hash] > 0 {
				missing[hash]--
				t.Wrong--
			}
		},
	})
	t.LateShare, t.WrongShare = float64(t.Late)/float64(rows), float64(t.Wrong)/float64(max(batch.total, 1))
	return err
}

var plainIdentifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func watermarkClause(query *sql.Query, table int, delay time.Duration) string {
	name := query.Tables[table].TimeName()
	if quoted := "`" + strings.ReplaceAll(name, "`", "``") + "`"; !plainIdentifier.MatchString(name) || strings.Contains(query.Canonical, quoted) {
		name = quoted
	}
	return fmt.Sprintf("WATERMARK FOR %s AS %[1]s - INTERVAL %s", name, interval(delay))
}

// interval rounds up to a millisecond. Its first field has two digits unless it says otherwise, as standard SQL demands.
func interval(delay time.Duration) string {
	const day = 24 * time.Hour
	delay = (delay + time.Millisecond - 1).Truncate(time.Millisecond)
	clock := time.Time{}.Add(delay).Format("15:04:05.999")
	switch {
	case delay < 100*time.Second:
		return "'" + strconv.FormatFloat(delay.Seconds(), 'f', -1, 64) + "' SECOND"
	case delay < 100*time.Minute && delay%time.Minute == 0:
		return fmt.Sprintf("'%d' MINUTE", delay/time.Minute)
	case delay < day:
		return "'" + clock + "' HOUR TO SECOND"
	case delay < 100*day:
		return fmt.Sprintf("'%d %s' DAY TO SECOND", delay/day, clock)
	}
	days := strconv.Itoa(int(delay / day))
	return fmt.Sprintf("'%s %s' DAY(%d) TO SECOND", days, clock, len(days))
}

func (q *queryReport) writeText(out io.Writer) {
	for _, note := range q.Notes {
		subcommand.Line(out, "Note: %s", note)
	}
	for i, r := range q.Tables {
		if i > 0 || len(q.Notes) > 0 {
			subcommand.Line(out, "")
		}
		r.writeText(out)
	}
}

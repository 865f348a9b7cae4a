package queries_test

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/cli/clitest"
	"example.com/tidemark/internal/cli/sql"
	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
)

var (
	seeds     = flag.Uint64("seeds", 120, "how many random queries each test runs")
	firstSeed = flag.Uint64("first-seed", 0, "the seed of the first")
)

// maxResults leaves out the few queries whose joins multiply their rows.
const maxResults = 3000

func forEachJob(t *testing.T, count uint64, f features, check func(t *testing.T, j *job, random *rand.Rand)) {
	for seed := *firstSeed; seed < *firstSeed+count; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			j := generate(seed, f)
			defer func() {
				if t.Failed() {
					t.Log("\n" + j.script)
				}
			}()
			check(t, j, rand.New(rand.NewPCG(seed, 1)))
		})
	}
}

// naive gives the rows of the naive functions. rowsOf says which of a table's rows count.
func (j *job) naive(rowsOf func(*table) []row) ([]string, *evaluation) {
	e := &evaluation{tables: map[string][]row{}}
	for _, table := range j.tables {
		e.tables[table.name] = rowsOf(table)
	}
	texts := []string{}
	for _, r := range j.results(e) {
		texts = append(texts, r.text(j.columns...))
	}
	slices.Sort(texts)
	return texts, e
}

func allRows(t *table) []row { return t.rows }

// requireRows compares lines of JSON with naive rows, and checks the order that the query asks for.
func (j *job) requireRows(t *testing.T, want, lines []string) {
	t.Helper()
	var rows []row
	got := []string{}
	for _, line := range lines {
		rows = append(rows, parseRow(t, line))
		got = append(got, rows[len(rows)-1].text(j.columns...))
	}
	slices.Sort(got)
	require.Equal(t, want, got)
	if j.sortedBy != nil {
		require.True(t, slices.IsSortedFunc(rows, j.sortedBy), "not sorted:\n%s", strings.Join(lines, "\n"))
	}
}

// arrival is a table's row, named by its place in that table. One with no event is a flush.
type arrival struct {
	name, table, line string
	event             *engine.Event
}

// interleave keeps each source's order. The sources come whole, in runs, or row by row.
func (j *job) interleave(r *rig, random *rand.Rand) (arrivals []arrival) {
	var queues [][]arrival
	for _, table := range j.tables {
		var sources [2][]arrival
		for i, row := range table.rows {
			line := row.text(allColumns...)
			if event := r.event(table.name, line); event != nil {
				if r.config.Engine.Watermark.ExpectedSources > 0 {
					event.Source = fmt.Append(nil, row.source())
				}
				sources[row.source()] = append(sources[row.source()], arrival{fmt.Sprint(table.name, i), table.name, line, event})
			}
		}
		queues = append(queues, sources[:]...)
	}
	for run := pick(random, 1, 1, 10, 1000); len(queues) > 0; {
		i := random.IntN(len(queues))
		count := min(run, len(queues[i]))
		arrivals, queues[i] = append(arrivals, queues[i][:count]...), queues[i][count:]
		queues = slices.DeleteFunc(queues, func(queue []arrival) bool { return len(queue) == 0 })
	}
	return arrivals
}

// outcome is all that a run shows.
type outcome struct {
	results  []result
	verdicts map[string]string
}

// play ends with a flush.
func play(r *rig, arrivals []arrival, afterEach func()) outcome {
	verdicts := map[string]string{}
	for _, a := range append(slices.Clone(arrivals), arrival{}) {
		before := len(r.results)
		if a.event == nil {
			r.flush()
		} else {
			verdict := r.apply(a.event)
			verdicts[a.name] = fmt.Sprint(verdict.Outcome, verdict.PartlyLate, verdict.Err)
		}
		// Only ORDER BY promises an order among the rows that one event causes.
		slices.SortStableFunc(r.results[before:], func(a, b result) int {
			if r.config.Query.Sorted && a.cause == "" && b.cause == "" {
				return 0
			}
			return cmp.Or(cmp.Compare(a.cause, b.cause), cmp.Compare(a.json, b.json), cmp.Compare(a.id, b.id))
		})
		afterEach()
	}
	require.Zero(r.t, r.held(), "held after a flush")
	ids := map[string]bool{}
	for _, result := range r.results {
		require.False(r.t, result.id != "" && ids[result.id], "%s has the id of another row", result.json)
		ids[result.id] = true
	}
	return outcome{r.results, verdicts}
}

func playCalmly(t *testing.T, settings config.Config, arrivals []arrival) outcome {
	return play(newRig(t, settings, nil), arrivals, func() {})
}

// playRoughly commits after batches of any size, fires in pieces, and restarts between batches and between pieces.
func playRoughly(t *testing.T, settings config.Config, arrivals []arrival, random *rand.Rand) outcome {
	r, batch := newRig(t, settings, map[string]string{}), pick(random, 1, 3, 20)
	r.piece = pick(random, 0, 1, 1, 4)
	r.betweenPieces = func() {
		if random.IntN(3+len(r.results)/20) == 0 {
			r.open()
		}
	}
	o := play(r, arrivals, func() {
		switch {
		case random.IntN(batch) > 0:
		case random.IntN(4) == 0:
			held, bytes := r.held(), r.engine.Gauges().StateBytes
			r.restart()
			require.Equal(t, held, r.held(), "held after a restart")
			require.Equal(t, bytes, r.engine.Gauges().StateBytes, "bytes after a restart")
		default:
			r.commit()
		}
	})
	r.restart()
	require.Zero(t, r.held(), "stored after a flush")
	return o
}

func (o outcome) lines() (lines []string) {
	for _, r := range o.results {
		lines = append(lines, r.json)
	}
	return lines
}

// inAnyOrder has each result and its id. Which of them a flush gave depends on how the tables interleave.
func (o outcome) inAnyOrder() (texts []string) {
	for _, r := range o.results {
		texts = append(texts, r.json+r.id+r.cause)
	}
	slices.Sort(texts)
	return texts
}

// playEveryWay requires that neither restarts nor the interleaving of the tables show, and gives one run's outcome.
func playEveryWay(t *testing.T, j *job, settings config.Config, random *rand.Rand) (first outcome) {
	for i := range 3 {
		arrivals := j.interleave(newRig(t, settings, nil), random)
		calm := playCalmly(t, settings, arrivals)
		if i == 0 {
			first = calm
		}
		if len(calm.results) > maxResults {
			break
		}
		require.Equal(t, first.inAnyOrder(), calm.inAnyOrder(), "another interleaving")
		require.Equal(t, first.verdicts, calm.verdicts, "another interleaving")
		if j.sortedBy != nil && !slices.ContainsFunc(calm.results, func(r result) bool { return r.cause != "" }) {
			require.Equal(t, first.lines(), calm.lines(), "another interleaving")
		}
		if i < 2 {
			require.Equal(t, calm, playRoughly(t, settings, arrivals, random), "with restarts")
			continue
		}
		r := newRig(t, settings, nil)
		r.piece = 1
		require.Equal(t, calm, play(r, arrivals, func() {}), "in pieces, with no store")
	}
	return first
}

func TestPunctualRowsGiveTheNaiveAnswer(t *testing.T) {
	ran, compared := 0, 0
	forEachJob(t, *seeds, features{}, func(t *testing.T, j *job, random *rand.Rand) {
		ran++
		got := playEveryWay(t, j, compile(t, j.script), random)
		for name, verdict := range got.verdicts {
			require.Equal(t, "counted false <nil>", verdict, name)
		}
		if want, e := j.naive(allRows); !e.isUndecided {
			j.requireRows(t, want, got.lines())
			compared += min(len(want), 1)
		}
	})
	t.Logf("%d queries had rows to compare", compared)
	require.LessOrEqual(t, ran, 2*compared+10, "too few queries give rows")
}

func TestTheInterleavingOfSourcesDoesNotShow(t *testing.T) {
	forEachJob(t, *seeds/2, features{twoSources: true}, func(t *testing.T, j *job, random *rand.Rand) {
		settings := compile(t, j.script)
		settings.Engine.Watermark.ExpectedSources = 2
		got := playRoughly(t, settings, j.interleave(newRig(t, settings, nil), random), random)
		if want, e := j.naive(allRows); !e.isUndecided {
			j.requireRows(t, want, got.lines())
		}
	})
}

func TestLateRowsAreLeftOutWhateverTheInterleaving(t *testing.T) {
	forEachJob(t, *seeds, features{lateRows: true}, func(t *testing.T, j *job, random *rand.Rand) {
		settings := compile(t, j.script)
		got := playEveryWay(t, j, settings, random)
		rowsOf := allRows
		if settings.Query.HasState {
			rowsOf = (*table).punctualRows
		}
		// A table that feeds only a window aggregate has event_window's rule, which internal/engine has a model of.
		hasOwnRule := settings.Query.HasState && slices.ContainsFunc(settings.Engine.Tables, func(t engine.Table) bool { return !t.LateBehindWatermark })
		if want, e := j.naive(rowsOf); !e.isUndecided && !hasOwnRule {
			j.requireRows(t, want, got.lines())
		}
	})
}

func TestTheSameRowsFailWhateverTheInterleaving(t *testing.T) {
	forEachJob(t, *seeds/2, features{lateRows: true, failingRows: true}, func(t *testing.T, j *job, random *rand.Rand) {
		playEveryWay(t, j, compile(t, j.script), random)
	})
}

func TestRowsAfterAFlushDoNotDependOnRestarts(t *testing.T) {
	forEachJob(t, *seeds/2, features{lateRows: true}, func(t *testing.T, j *job, random *rand.Rand) {
		settings := compile(t, j.script)
		arrivals := j.interleave(newRig(t, settings, nil), random)
		for range 2 {
			arrivals = slices.Insert(arrivals, random.IntN(len(arrivals)+1), arrival{})
		}
		require.Equal(t, playCalmly(t, settings, arrivals), playRoughly(t, settings, arrivals, random))
	})
}

func TestAFullStateRefusesTheSameRowsWhateverTheRestarts(t *testing.T) {
	ran, filled := 0, 0
	forEachJob(t, *seeds/2, features{lateRows: true}, func(t *testing.T, j *job, random *rand.Rand) {
		settings := compile(t, j.script)
		settings.Engine.MaxStateBytes = 1000 + random.Int64N(4000)
		arrivals := j.interleave(newRig(t, settings, nil), random)
		calm := playCalmly(t, settings, arrivals)
		require.Equal(t, calm, playRoughly(t, settings, arrivals, random))
		ran++
		if strings.Contains(fmt.Sprint(calm.verdicts), "limits.max_state_bytes") {
			filled++
		}
	})
	require.LessOrEqual(t, ran, 3*filled+10, "too few queries reach the limit")
}

// write puts the script and its tables in a folder.
func (j *job) write(t *testing.T, folder string) {
	require.NoError(t, os.MkdirAll(folder, 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "query.sql"), []byte(j.script), 0o644))
	for _, table := range j.tables {
		var text strings.Builder
		for _, r := range table.rows {
			text.WriteString(r.text(allColumns...) + "\n")
		}
		require.NoError(t, os.WriteFile(filepath.Join(folder, table.name+".jsonl"), []byte(text.String()), 0o644))
	}
}

func lines(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}

func TestTheCommandGivesTheNaiveAnswer(t *testing.T) {
	for name, arguments := range map[string]string{"stream": "query.sql", "batch": "--batch query.sql"} {
		t.Run(name, func(t *testing.T) {
			forEachJob(t, *seeds/2, features{lateRows: name == "batch"}, func(t *testing.T, j *job, _ *rand.Rand) {
				want, e := j.naive(allRows)
				if e.isUndecided {
					return
				}
				t.Chdir(t.TempDir())
				j.write(t, ".")
				got := clitest.Run(t, sql.Command(), "", arguments)
				require.Zero(t, got.Code, got.Stderr)
				j.requireRows(t, want, lines(got.Stdout))
			})
		})
	}
}

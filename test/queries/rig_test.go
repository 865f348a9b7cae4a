package queries_test

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql"
	"example.com/tidemark/windowing"
)

// rig runs a query in an engine whose store is a map.
type rig struct {
	t      testing.TB
	config *config.Config
	engine *engine.Engine
	// stored is nil if the engine has no state to restore.
	stored map[string]string
	// piece is how many results end a piece of a firing, or zero. betweenPieces follows each one's commit.
	piece, sinceCommit int
	betweenPieces      func()

	results []result
	// watermarks has the one at which each was emitted.
	watermarks []int64
	// bound is the highest complete-until time that a result has stated.
	bound int64
}

// result is a row that came out, or with cause one that failed after an operator with state.
type result struct {
	id, json, cause string
	isFlushed       bool
}

func compile(t testing.TB, script string) config.Config {
	t.Helper()
	compiled, err := replay.ParseScript(script)
	require.NoError(t, err)
	return *compiled.Config
}

func newRig(t testing.TB, settings config.Config, stored map[string]string) *rig {
	r := &rig{t: t, config: &settings, stored: stored, bound: math.MinInt64, betweenPieces: func() {}}
	r.open()
	return r
}

func (r *rig) open() {
	var err error
	r.engine, err = engine.New(r.config.Engine, r.stored != nil, r.take)
	require.NoError(r.t, err)
	r.engine.OnFired(func(bound int64) { r.bound = max(r.bound, bound) })
	r.engine.CutIntoPieces(func() bool { return r.piece > 0 && r.sinceCommit >= r.piece })
	for _, key := range slices.Sorted(maps.Keys(r.stored)) {
		require.NoError(r.t, r.engine.Restore([]byte(key), []byte(r.stored[key])))
	}
}

func (r *rig) take(emitted *engine.Result) {
	r.sinceCommit++
	r.watermarks = append(r.watermarks, emitted.Watermark)
	row := emitted.Row
	if row.Err != nil {
		r.results = append(r.results, result{json: string(row.JSON), cause: row.Err.Error()})
		return
	}
	r.results = append(r.results, result{id: string(row.AppendID(nil)), json: string(row.JSON), isFlushed: emitted.Timing == windowing.Flush})
	r.bound = max(r.bound, emitted.CompleteUntil)
	if column := r.config.Query.TimeColumn; column >= 0 && !row.Columns[column].IsNull() && row.Columns[column].Int() < r.bound {
		r.t.Errorf("%s is behind the bound %s", row.JSON, engine.FormatTime(r.bound))
	}
}

func (r *rig) commit() {
	r.sinceCommit = 0
	if r.stored == nil {
		return
	}
	r.engine.Changes(func(key, value []byte) {
		r.stored[string(key)] = string(value)
		if value == nil {
			delete(r.stored, string(key))
		}
	})
}

// settle emits the rest of a firing.
func (r *rig) settle() {
	for r.engine.Busy() {
		r.commit()
		r.betweenPieces()
		r.engine.Resume()
	}
}

func (r *rig) restart() {
	r.commit()
	r.open()
	r.engine.Resume()
	r.settle()
}

func (r *rig) flush() {
	r.engine.Flush()
	r.settle()
}

// event reads a table's row from JSON. It is nil if the query does not read the table.
func (r *rig) event(name, line string) *engine.Event {
	query := r.config.Query
	index := slices.IndexFunc(query.Tables, func(t sql.Table) bool { return t.Name == name })
	if index < 0 {
		return nil
	}
	var object map[string]json.RawMessage
	require.NoError(r.t, json.Unmarshal([]byte(line), &object))
	event, table := &engine.Event{Table: index}, query.Tables[index]
	for _, field := range table.Fields {
		value, err := expr.NewReader(field.Type, query.Zone).JSON(object[field.Name])
		require.NoError(r.t, err)
		event.Columns = append(event.Columns, value)
	}
	if table.TimeColumn >= 0 {
		event.Time = event.Columns[table.TimeColumn].Int()
	}
	return event
}

func (r *rig) apply(event *engine.Event) engine.Verdict {
	verdict := *r.engine.Apply(event)
	r.settle()
	return verdict
}

// held counts what the operators hold.
func (r *rig) held() (count int) {
	for _, report := range r.engine.Operators() {
		count += report.Held
	}
	return count
}

package sql_test

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// rig drives a query's operators as the engine does, with one source for each table.
type rig struct {
	t          testing.TB
	query      *sql.Query
	graph      *operator.Graph
	watermarks []int64
	stored     map[string]string
	rows       int64
	// piece is how many results make the operators yield, after which the rig restarts. Zero is never.
	piece, sinceCommit int
	largestPiece       int
	room               int64

	results, failed []string
	late            int
}

func newRig(t testing.TB, script string) *rig {
	query, err := sql.Compile(script)
	require.NoError(t, err)
	r := &rig{t: t, query: query, stored: map[string]string{}, room: math.MaxInt64}
	r.watermarks = slices.Repeat([]int64{watermark.None}, len(query.Tables))
	r.open()
	return r
}

func (r *rig) open() {
	plan := r.query.Plan(sql.Limits{})
	r.graph = operator.NewGraph(plan, len(r.query.Tables), operator.Owner{
		Durable: true,
		Result: func(row *operator.Row) {
			r.results = append(r.results, string(plan[len(plan)-1].NewJSONWriter().Append(nil, row.Columns)))
			r.sinceCommit++
			r.largestPiece = max(r.largestPiece, r.sinceCommit)
		},
		Failed:      func(row []byte, err error) { r.failed = append(r.failed, string(row)+": "+err.Error()) },
		ShouldYield: func() bool { return r.piece > 0 && r.sinceCommit >= r.piece },
		Room:        func() int64 { return r.room },
	})
	for _, key := range slices.Sorted(maps.Keys(r.stored)) {
		require.NoError(r.t, r.graph.Restore([]byte(key), []byte(r.stored[key])))
	}
}

func (r *rig) commit() {
	r.sinceCommit = 0
	r.graph.Changes(func(key, value []byte) {
		r.stored[string(key)] = string(value)
		if value == nil {
			delete(r.stored, string(key))
		}
	})
}

func (r *rig) restart() {
	for more := true; more; more = r.graph.Yielded() {
		r.commit()
		r.open()
		r.graph.Advance(r.watermarks)
	}
}

// resumeAs restarts with another script.
func (r *rig) resumeAs(script string) error {
	query, err := sql.Compile(script)
	require.NoError(r.t, err)
	if query, err = query.Resume(r.query.Canonical); err == nil {
		r.query = query
		r.restart()
	}
	return err
}

func (r *rig) advance() {
	if !r.graph.Yielded() {
		r.graph.Advance(r.watermarks)
	}
	if r.graph.Yielded() {
		r.restart()
	}
}

// offer gives a table a row of JSON.
func (r *rig) offer(name, line string) error {
	index := slices.IndexFunc(r.query.Tables, func(t sql.Table) bool { return t.Name == name })
	require.GreaterOrEqual(r.t, index, 0, "the query does not read %s", name)
	table := r.query.Tables[index]
	var object map[string]json.RawMessage
	require.NoError(r.t, json.Unmarshal([]byte(line), &object))
	r.rows++
	row := operator.Row{Order: expr.AppendIntKey([]byte{byte(index)}, r.rows)}
	for _, field := range table.Fields {
		value, err := expr.NewReader(field.Type, r.query.Zone).JSON(object[field.Name])
		require.NoError(r.t, err)
		row.Columns = append(row.Columns, value)
	}
	for _, computed := range table.Computed {
		value, err := computed.Value.Compile()(row.Columns)
		require.NoError(r.t, err)
		row.Columns = append(row.Columns, value)
	}
	if table.LateBehindWatermark && row.Columns[table.TimeColumn].Int() < r.watermarks[index] {
		r.late++
		return nil
	}
	fate := r.graph.Process(index, &row)
	if fate.Outcome == windowing.Late {
		r.late++
	}
	if table.TimeColumn >= 0 && fate.Err == nil {
		r.watermarks[index] = max(r.watermarks[index], row.Columns[table.TimeColumn].Int()-int64(table.Delay))
	}
	r.advance()
	return fate.Err
}

func (r *rig) send(table string, lines ...string) {
	for _, line := range lines {
		require.NoError(r.t, r.offer(table, line))
	}
}

// take gives the results since it was last called.
func (r *rig) take() []string {
	require.Empty(r.t, r.failed)
	results := r.results
	r.results = nil
	return results
}

// finish flushes, checks that nothing is left, and gives the results.
func (r *rig) finish() []string {
	for r.graph.Flush(); r.graph.Yielded(); r.graph.Flush() {
		r.commit()
	}
	require.Zero(r.t, r.held())
	require.Zero(r.t, r.graph.Bytes())
	return r.take()
}

func (r *rig) held() (rows int) {
	for _, running := range r.graph.Operators() {
		rows += running.Status().Held
	}
	return rows
}

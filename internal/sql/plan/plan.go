// Package plan turns a bound query into operators. It keeps only the columns that
// are used, holds watermarks back for the times that are used, and decides which
// rows are late.
package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/bind"
	"example.com/tidemark/internal/sql/syntax"
)

// Limits are those of a window aggregate. Zero is no limit.
type Limits struct{ MaxCells, MaxValues int }

// Plan is a query's operators, and the tables that feed them.
type Plan struct {
	Nodes    operator.Plan
	Tables   []Table
	Columns  []expr.Field
	Warnings []string
	// Explain says what each operator keeps, and when its rows come out.
	Explain string
}

type planner struct {
	Plan
	query  *bind.Query
	limits Limits
	tables map[string]*tableUse
	// notes has the lines that explain each node.
	notes [][]string
	// stateful counts the nodes with state.
	stateful int
	// fused holds the window functions whose work an aggregate does.
	fused map[*bind.Assign]bool
	// onLastState, if set, plans each step with state that has no other between it and the results.
	onLastState func(bind.Node, demand) *stream
}

// demand is what the steps downstream use of a node.
type demand struct {
	columns columnSet
	// times are the time attributes that its watermark must bound.
	times []bind.ColumnID
}

// columnSet may also hold columns that a node does not have.
type columnSet map[bind.ColumnID]bool

// with is the set, and the columns that some values read. A value may be nil.
func (s columnSet) with(values ...*expr.Expr) columnSet {
	more := columnSet{}
	maps.Copy(more, s)
	for _, value := range values {
		if value != nil {
			value.Columns(func(column bind.ColumnID) { more[column] = true })
		}
	}
	return more
}

// Build plans a query. If it is to go on from the state of another, stored is that
// query, and the query must have been bound after it. Otherwise stored is nil.
func Build(query, stored *bind.Query, limits Limits) (built *Plan, err error) {
	defer syntax.Catch(&err)
	// A table's row has only the fields that are used, so a first pass finds out which those are.
	tables := map[string]*tableUse{}
	for range 2 {
		p := &planner{query: query, limits: limits, tables: tables, fused: map[*bind.Assign]bool{}}
		if stored == nil {
			p.results()
		} else if err := p.resume(stored); err != nil {
			return nil, err
		}
		p.finishTables()
		p.explain()
		built = &p.Plan
	}
	return built, nil
}

func (p *planner) results() {
	q, wanted := p.query, demand{columns: columnSet{}}
	for _, result := range q.Results {
		wanted.columns[result.Column] = true
		p.Columns = append(p.Columns, expr.Field{Name: result.Name, Type: q.Columns[result.Column].Type})
	}
	if q.Time != bind.NoColumn {
		wanted.times = []bind.ColumnID{q.Results[q.Time].Column}
	}
	s := p.build(q.Root, wanted)
	values := make([]*expr.Expr, len(q.Results))
	for i, result := range q.Results {
		values[i] = s.values[result.Column]
	}
	if s.input.IsTable || !s.isExactly(values) {
		s = p.project(s, values, p.Columns)
	}
	p.Nodes[s.input.Index].NewJSONWriter = jsonWriters(p.Columns)
	p.noteReader(s, syntax.Position{})
}

func (p *planner) build(node bind.Node, wanted demand) *stream {
	if onLastState := p.onLastState; onLastState != nil && hasState(node) {
		p.onLastState = nil
		defer func() { p.onLastState = onLastState }()
		return onLastState(node, wanted)
	}
	switch n := node.(type) {
	case *bind.Scan:
		return p.scan(n, wanted)
	case *bind.Compute:
		return p.compute(n, wanted)
	case *bind.Filter:
		return p.filter(n, wanted)
	case *bind.Union:
		return p.union(n, wanted)
	case *bind.Assign:
		return p.assign(n, wanted)
	case *bind.Aggregate:
		return p.aggregate(n, wanted)
	case *bind.Rank:
		return p.rank(n, wanted)
	case *bind.Over:
		return p.over(n, wanted)
	case *bind.Sort:
		return p.sort(n, wanted)
	}
	return p.join(node.(*bind.Join), wanted)
}

// add appends a node whose rows have these fields. The stream that it gives has no values yet.
func (p *planner) add(node operator.Node, fields []expr.Field, inputs []*stream, notes ...string) *stream {
	s := &stream{input: operator.Input{Index: len(p.Nodes)}, fields: fields, values: map[bind.ColumnID]*expr.Expr{}}
	if node.PassesThrough {
		for _, input := range inputs {
			s.tables, s.isAfterState = append(s.tables, input.tables...), s.isAfterState || input.isAfterState
		}
	} else {
		p.stateful++
		node.StateKey, s.isAfterState = fmt.Sprintf("n%d.", p.stateful), true
	}
	node.Columns, node.NewJSONWriter = bind.DistinctNames(namesOf(fields)), jsonWriters(fields)
	p.Nodes, p.notes = append(p.Nodes, node), append(p.notes, notes)
	return s
}

func jsonWriters(fields []expr.Field) func() *expr.ObjectWriter {
	fields = slices.Clone(fields)
	for i, name := range bind.DistinctNames(namesOf(fields)) {
		fields[i].Name = name
	}
	return func() *expr.ObjectWriter { return expr.NewObjectWriter(fields) }
}

func (p *planner) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(p.Warnings, text) {
		p.Warnings = append(p.Warnings, text)
	}
}

func namesOf(fields []expr.Field) (all []string) {
	for _, field := range fields {
		all = append(all, field.Name)
	}
	return all
}

func names(fields []expr.Field) string { return listed(namesOf(fields)) }

func listed(items []string) string {
	if len(items) == 0 {
		return "none"
	}
	return strings.Join(items, ", ")
}

// Package sql compiles a script in a part of Flink's SQL to a plan of operators.
//
// It takes three steps, each in a folder: syntax reads the text, bind resolves
// names and types, and plan chooses the operators. docs/sql.md has the dialect.
package sql

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/bind"
	"example.com/tidemark/internal/sql/plan"
	"example.com/tidemark/internal/sql/syntax"
)

// MaxScriptBytes is the size of the longest script.
const MaxScriptBytes = syntax.MaxScriptBytes

type (
	// Table says how to make a table's rows from messages.
	Table = plan.Table
	// Field is a column that is read from a message.
	Field = plan.Field
	// Computed is a column that is computed from the fields.
	Computed = plan.Computed
	// Limits are those of a window aggregate.
	Limits = plan.Limits
	// Column is a column of the results.
	Column = expr.Field
	// Error is a mistake in a script, with its place and the way out.
	Error = syntax.Error
)

// Query is a compiled script.
type Query struct {
	// Tables are those that it reads, by name. An operator.Input has an index into them.
	Tables []Table
	// Declared names the tables that it neither reads nor inserts into.
	Declared []string
	Columns  []Column
	// TimeColumn is the index of the only column that is a time attribute, or -1.
	// The last operator's watermark bounds it.
	TimeColumn int
	Zone       *time.Location
	// Sorted is set if the order of the results is part of the answer.
	Sorted   bool
	HasState bool
	// Explain says what each operator keeps, and when its rows come out.
	Explain  string
	Warnings []string
	// Canonical is what state records of the query, for Resume: its script without
	// comments, layout or table options.
	Canonical string

	script        *syntax.Script
	bound, stored *bind.Query
}

// Compile checks and plans a script. A mistake in it is an *Error.
func Compile(text string) (*Query, error) {
	script, err := syntax.Parse(text)
	var query *Query
	if err == nil {
		query, err = compile(script, nil, syntax.Essence(text, bind.ZoneKey, bind.TTLKey))
	}
	if mistake, ok := errors.AsType[*Error](err); ok {
		mistake.Quote(text)
	}
	return query, err
}

func compile(script *syntax.Script, stored *bind.Query, canonical string) (*Query, error) {
	var storedColumns []expr.Field
	if stored != nil {
		storedColumns = stored.Columns
	}
	bound, err := bind.Bind(script, storedColumns)
	if err != nil {
		return nil, err
	}
	planned, err := plan.Build(bound, stored, Limits{})
	if err != nil {
		return nil, err
	}
	q := &Query{
		Tables: planned.Tables, Columns: planned.Columns, TimeColumn: bound.Time, Zone: bound.Zone,
		HasState: slices.ContainsFunc(planned.Nodes, func(n operator.Node) bool { return n.StateKey != "" }),
		Explain:  planned.Explain, Warnings: slices.Concat(bound.Warnings, planned.Warnings),
		Sorted: endsSorted(bound.Root), Canonical: canonical, script: script, bound: bound, stored: stored,
	}
	for _, declared := range bound.Sources {
		if !slices.ContainsFunc(q.Tables, func(t Table) bool { return t.Name == declared.Name }) {
			q.Declared = append(q.Declared, declared.Name)
		}
	}
	return q, nil
}

// endsSorted looks past the casts of an INSERT.
func endsSorted(node bind.Node) bool {
	if compute, isCompute := node.(*bind.Compute); isCompute {
		return endsSorted(compute.Input)
	}
	_, isSort := node.(*bind.Sort)
	return isSort
}

// Plan makes the operators' plan anew, since one plan is for one engine.
func (q *Query) Plan(limits Limits) operator.Plan {
	planned, _ := plan.Build(q.bound, q.stored, limits) // Compile has built it once, and limits cannot fail it.
	return planned.Nodes
}

// Resume fits the query to state that was stored with this Canonical. The query
// that it gives has the same results and the stored Canonical. It may read more
// fields, since it goes on keeping every column that the stored query kept.
func (q *Query) Resume(canonical string) (*Query, error) {
	if canonical == q.Canonical {
		return q, nil
	}
	script, err := syntax.Parse(canonical)
	var stored *bind.Query
	if err == nil {
		stored, err = bind.Bind(script, nil)
	}
	if err != nil {
		return nil, fmt.Errorf("the stored query cannot be read: %w", err)
	}
	return compile(q.script, stored, canonical)
}

// PartitionKey gives, for each table, values of its row that all the operators with
// state have in their keys. Rows that differ in them never meet, so they can go to
// different processes. A table whose rows meet no state has none.
func (q *Query) PartitionKey() ([][]*expr.Expr, error) {
	// Stored rows were divided by the key of the query that stored them.
	if q.stored != nil {
		return plan.SharedKey(q.stored, q.Tables)
	}
	return plan.SharedKey(q.bound, q.Tables)
}

// Package bind resolves a script's names, checks its types, and refuses what the
// dialect lacks. It gives a tree of relational steps, and chooses no operators.
package bind

import (
	"maps"
	"slices"
	"time"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/syntax"
)

// Limits on a script once its views are written out, which can make a short one vast.
const (
	// MaxRelations counts the SELECTs, tables and OVER windows of one statement.
	MaxRelations = 500
	// MaxTerms counts the columns and the terms of expressions in a script.
	MaxTerms = 500_000
	// MaxDepth is how many operations may stand one inside another, as in a + b + c.
	MaxDepth = 500
)

// Query is a script whose names and types are sound.
type Query struct {
	Root Node
	// Results names the selected columns.
	Results []Result
	// Time is the index of the only result that is a time attribute, or NoColumn.
	Time int
	// Columns describes each ColumnID.
	Columns []expr.Field
	// Sources are the declared tables, but for one that is only inserted into.
	Sources []*Table
	Settings
	Warnings []string
}

// Result is one selected column.
type Result struct {
	Name   string
	Column ColumnID
}

type binder struct {
	Query
	build  expr.Builder
	tables map[string]*Table
	views  map[string]*view
	// These count toward the limits.
	relations, terms, depth int
}

// view is a CREATE VIEW or an entry of WITH. It is bound again at each use.
type view struct {
	query   *syntax.Query
	columns []*syntax.Name
	// visible is the views that it can read.
	visible map[string]*view
}

// Bind checks a script. Its ColumnIDs follow those of the columns given, so that
// two queries can be planned as one. A mistake is a *syntax.Error.
func Bind(script *syntax.Script, columns []expr.Field) (query *Query, err error) {
	defer syntax.Catch(&err)
	b := &binder{tables: map[string]*Table{}, views: map[string]*view{}}
	b.Columns, b.Zone = slices.Clone(columns), time.UTC
	for _, statement := range script.Statements {
		if statement.Set != nil {
			b.set(statement.Set)
		}
	}
	b.build = expr.Builder{Zone: b.Zone}
	for _, statement := range script.Statements {
		b.statement(statement)
	}
	if b.Root == nil {
		panic(syntax.Errorf(script.EndPos, "the script has no query").WithFix("End it with a SELECT, or an INSERT INTO … SELECT."))
	}
	return &b.Query, nil
}

func (b *binder) statement(s *syntax.Statement) {
	b.relations = 0
	switch {
	case *s == (syntax.Statement{Pos: s.Pos}): // It has no effect, and may be the END of a STATEMENT SET.
	case b.Root != nil:
		panic(syntax.Errorf(s.Pos, "a statement follows the query").
			WithFix("A script ends with one SELECT or INSERT INTO. Move this before it, or join two queries with UNION ALL."))
	case s.Drop != nil:
		if name := s.Drop.Last(); b.tables[name.String()] != nil || b.views[name.String()] != nil {
			panic(syntax.Errorf(name.Pos, "%s is dropped after the script has declared it", name).WithFix("Remove both statements."))
		}
	case s.Table != nil && s.Table.Query != nil:
		if s.Table.Elements != nil {
			panic(syntax.Errorf(s.Table.Elements[0].Pos, "CREATE TABLE … AS takes its columns from its query").WithFix("Declare the table, and then INSERT INTO it."))
		}
		b.setResults(b.query(s.Table.Query, true))
	case s.Table != nil:
		table := b.table(s.Table)
		b.tables[b.unusedName(s.Table.Name)] = table
		b.Sources = append(b.Sources, table)
	case s.View != nil:
		declared := b.declareView(s.View.Query, s.View.Columns)
		b.views[b.unusedName(s.View.Name)] = declared
	case s.Insert != nil:
		b.setResults(b.insert(s.Insert))
	case s.Query != nil:
		b.setResults(b.query(s.Query, true))
	}
}

func (b *binder) unusedName(table *syntax.TableName) string {
	name := table.Last()
	if b.tables[name.String()] != nil || b.views[name.String()] != nil {
		panic(syntax.Errorf(name.Pos, "%s is declared twice", name).WithFix("Rename or remove one of them."))
	}
	return name.String()
}

func (b *binder) declaredTable(name *syntax.Name, otherwise string) *Table {
	table := b.tables[name.String()]
	if table == nil {
		panic(unknown(name.Pos, "table", name.String(), slices.Sorted(maps.Keys(b.tables)), otherwise))
	}
	return table
}

// declareView binds the query once, so that a view that nothing reads is checked too.
func (b *binder) declareView(query *syntax.Query, columns []*syntax.Name) *view {
	declared := &view{query, columns, maps.Clone(b.views)}
	b.spend(query.Pos, len(b.views))
	relations := b.relations
	b.expand(declared)
	b.relations = relations
	return declared
}

func (b *binder) expand(v *view) *relation {
	outer := b.views
	defer func() { b.views = outer }()
	b.views = v.visible
	return b.query(v.query, false).withNames(v.columns)
}

func (b *binder) setResults(r *relation) {
	b.Root, b.Time = r.node, NoColumn
	var times []int
	for i, f := range r.fields {
		column := f.read().Index
		b.Results = append(b.Results, Result{f.name, column})
		// As in Flink's manual, window_time takes over from the time that it was made of.
		if slices.Contains(r.times, column) && !r.isWindowed(column) {
			times = append(times, i)
		}
	}
	if len(times) == 1 {
		b.Time = times[0]
	}
}

// insert gives the query's columns the names and types of the table's.
func (b *binder) insert(insert *syntax.Insert) *relation {
	name := insert.Table.Last()
	table := b.declaredTable(name, "Declare it with CREATE TABLE, or write the SELECT alone.")
	b.Sources = slices.DeleteFunc(b.Sources, func(t *Table) bool { return t == table })
	written := slices.DeleteFunc(slices.Clone(table.Columns), func(c TableColumn) bool { return c.Value != nil || c.isVirtual })
	names := namesOf(written)
	given := names
	if insert.Columns != nil {
		given = nil
		for _, column := range insert.Columns {
			given = append(given, names[indexOfColumn(column, names)])
		}
	}
	r := b.query(insert.Query, true)
	if len(r.fields) != len(given) {
		panic(syntax.Errorf(insert.Query.Pos, "the query has %d columns, and %s takes %d", len(r.fields), name, len(given)).
			WithFix("Select one value for each of %s, in that order.", list(given)))
	}
	fields := make([]field, len(written))
	for i, column := range written {
		value := expr.NullLiteral()
		if at := slices.Index(given, column.Name); at >= 0 {
			value = r.fields[at].read()
		}
		if column.unusable != nil {
			panic(column.unusable)
		}
		cast, err := b.build.Cast(value, column.Type)
		if err != nil || value.Type.IsNumeric() && column.Type.IsTimestamp() || value.Type.Kind == expr.String && column.Type.Kind != expr.String {
			panic(syntax.Errorf(insert.Query.Pos, "the column %s of %s is %s, and the query gives it %s", column.Name, name, column.Type, value.Type).
				WithFix("Columns go by position, not by name. Put them in the order %s, or add a CAST.", list(given)))
		}
		if value.Type.IsTimestamp() && value.Type.Kind == column.Type.Kind && value.Type.Precision <= column.Type.Precision {
			cast = value // A wider timestamp is the same value, and stays a time attribute.
		}
		fields[i] = field{name: column.Name, value: cast}
	}
	return b.project(r, fields)
}

func (b *binder) newColumn(name string, t expr.Type) ColumnID {
	b.Columns = append(b.Columns, expr.Field{Name: name, Type: t})
	return len(b.Columns) - 1
}

// Read is the expression that reads a column.
func (q *Query) Read(column ColumnID) *expr.Expr { return expr.Column(column, q.Columns[column].Type) }

func (b *binder) countRelation(at syntax.Position) {
	b.relations++
	if b.relations > MaxRelations {
		panic(syntax.Errorf(at, "with its views written out, the query has more than %d SELECTs, tables and OVER windows", MaxRelations).
			WithFix("Split it into two queries."))
	}
}

func (b *binder) spend(at syntax.Position, terms int) {
	b.terms += terms
	if b.terms > MaxTerms {
		panic(syntax.Errorf(at, "with its views written out, the script has more than %d columns and terms", MaxTerms).
			WithFix("Split it into two queries."))
	}
}

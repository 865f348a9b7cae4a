package bind

import (
	"maps"
	"slices"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/syntax"
)

// source is a FROM whose names are resolved: a table, or a join of two sources.
// A join's kind is chosen later, since WHERE may hold its conditions.
type source struct {
	fields []field
	// columns are those that the fields read.
	columns map[ColumnID]bool
	table   *relation

	written *syntax.Join
	sides   [2]*source
	on      []*expr.Expr
	// asOf is set for a temporal join.
	asOf *expr.Expr
}

func (b *binder) from(from *syntax.From) *source {
	if asOf := from.First.AsOf; asOf != nil {
		panic(syntax.Errorf(asOf.Pos, "FOR SYSTEM_TIME AS OF belongs to the right side of a join").
			WithFix("Write FROM orders AS o JOIN rates FOR SYSTEM_TIME AS OF o.ts AS r ON …."))
	}
	joined := b.source(from.First)
	for _, next := range from.Joins {
		joined = b.joinSources(joined, next)
	}
	return joined
}

func (b *binder) source(written *syntax.TableReference) *source {
	b.countRelation(written.Pos)
	var r *relation
	alias := ""
	switch {
	case written.Joined != nil && written.Alias == nil:
		return b.from(written.Joined)
	case written.Joined != nil:
		r = b.filterFrom(b.from(written.Joined), "ON", nil)
		r = b.project(r, slices.DeleteFunc(slices.Clone(r.fields), func(f field) bool { return f.needsTable }))
	case written.Function != nil:
		r = b.tableFunction(written.Function)
	case written.Query != nil:
		r = b.query(written.Query, false)
	default:
		r, alias = b.named(written.Name), written.Name.Last().String()
	}
	if written.Alias != nil {
		alias = written.Alias.String()
	}
	r = r.withNames(written.Columns)
	s := &source{table: r, fields: r.fields, columns: map[ColumnID]bool{}}
	for i, f := range r.fields {
		r.fields[i].table = alias
		s.columns[f.value.Index] = true
	}
	return s
}

func (b *binder) named(written *syntax.TableName) *relation {
	name := written.Last()
	if v := b.views[name.String()]; v != nil {
		return b.expand(v)
	}
	if table := b.tables[name.String()]; table != nil {
		return b.scan(name.Pos, table)
	}
	known := slices.AppendSeq(slices.Collect(maps.Keys(b.tables)), maps.Keys(b.views))
	slices.Sort(known)
	panic(unknown(name.Pos, "table", name.String(), known, "Declare it first, with CREATE TABLE or CREATE VIEW."))
}

func (b *binder) joinSources(left *source, written *syntax.Join) *source {
	right := b.source(written.Table)
	name := right.fields[0].table
	if name != "" && slices.ContainsFunc(left.fields, func(f field) bool { return f.table == name }) {
		panic(syntax.Errorf(written.Table.Pos, "two tables here are called %s", name).WithFix("Give each a name of its own with AS."))
	}
	joined := &source{written: written, sides: [2]*source{left, right}, fields: slices.Concat(left.fields, right.fields), columns: maps.Clone(left.columns)}
	maps.Copy(joined.columns, right.columns)
	b.spend(written.Pos, len(joined.fields))
	s := &scope{binder: b, clause: "ON", fields: joined.fields}
	joined.on = s.conditions(written.On)
	if asOf := written.Table.AsOf; asOf != nil {
		joined.asOf = s.bind(asOf.Tree())
	}
	var merged []field
	for _, column := range written.Using {
		merged = append(merged, b.using(joined, column))
	}
	joined.fields = append(merged, joined.fields...)
	return joined
}

// using adds the equality of a column of USING, and gives the one field that stands for both sides'.
func (b *binder) using(joined *source, name *syntax.Name) field {
	n := &syntax.Node{Pos: name.Pos, Text: name.String()}
	left := (&scope{binder: b, fields: joined.sides[0].fields}).column(n)
	right := (&scope{binder: b, fields: joined.sides[1].fields}).column(n)
	joined.on = append(joined.on, orFail(n)(b.build.Call("=", left, right)))
	for i, f := range joined.fields {
		joined.fields[i].needsTable = f.needsTable || f.name == n.Text
	}
	switch joined.written.Outer {
	case "RIGHT":
		return field{name: n.Text, value: right}
	case "FULL":
		return field{name: n.Text, value: orFail(n)(b.build.Call("COALESCE", left, right))}
	}
	return field{name: n.Text, value: left}
}

// filterFrom builds a FROM under some conditions. Each goes as near to its tables as the
// outer joins allow, so that a join has its bounds, and keeps no row that would be dropped.
func (b *binder) filterFrom(s *source, clause string, conditions []*expr.Expr) *relation {
	if s.table != nil {
		return b.filter(s.table, clause, conditions)
	}
	written := s.written.Outer
	outer := [2]bool{written == "LEFT" || written == "FULL", written == "RIGHT" || written == "FULL"}
	if s.asOf != nil && outer[1] {
		panic(syntax.Errorf(s.written.Pos, "a temporal join cannot be %s", written).WithFix("Write JOIN or LEFT JOIN."))
	}
	for side := range outer {
		dropsUnmatched := func(condition *expr.Expr) bool { return rejectsNull(condition, s.sides[1-side].columns) }
		outer[side] = outer[side] && !slices.ContainsFunc(conditions, dropsUnmatched)
	}
	var before [2][]*expr.Expr
	// A version that fails the condition must still replace the one before it.
	canGoBefore := [2]bool{true, s.asOf == nil}
	pushDown := func(condition *expr.Expr, blocked [2]bool) bool {
		for side, input := range s.sides {
			if canGoBefore[side] && !blocked[side] && readsOnly(condition, input.columns) {
				before[side] = append(before[side], condition)
				return true
			}
		}
		return false
	}
	var on, after []*expr.Expr
	for _, condition := range s.on {
		if !pushDown(condition, outer) {
			on = append(on, condition)
		}
	}
	fromOn := [2]int{len(before[0]), len(before[1])}
	for _, condition := range conditions {
		switch {
		case pushDown(condition, [2]bool{outer[1], outer[0]}):
		case outer[0] || outer[1]:
			after = append(after, condition)
		default:
			on = append(on, condition)
		}
	}
	var inputs [2]*relation
	for side, input := range s.sides {
		name := clause
		switch {
		case fromOn[side] == len(before[side]):
			name = "ON"
		case fromOn[side] > 0 && clause == "WHERE":
			name = "ON or WHERE"
		}
		inputs[side] = b.filterFrom(input, name, before[side])
	}
	joined := b.join(s, inputs, outer, on)
	joined.fields = s.fields
	return b.filter(joined, clause, after)
}

package bind

import (
	"slices"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/syntax"
)

// scope is what an expression can see and use.
type scope struct {
	*binder
	// clause is where the expression stands, for messages.
	clause string
	fields []field
	// aliases are the SELECT's own names. They come before fields if seesAliases is set.
	aliases     []field
	seesAliases bool
	// grouping is set where rows have been grouped, and overs where OVER may be used.
	grouping *grouping
	overs    *overCalls
}

// in is the same scope for another clause.
func (s scope) in(clause string) *scope {
	s.clause = clause
	return &s
}

// rowScope is the scope of one row before it is grouped.
func (s *scope) rowScope(clause string) *scope {
	return &scope{binder: s.binder, clause: clause, fields: s.fields, aliases: s.aliases}
}

// bind gives an expression's meaning.
func (s *scope) bind(n *syntax.Node) *expr.Expr {
	e := s.term(n)
	// BETWEEN and the like read an argument twice, which doubles with each level.
	s.spend(n.Pos, CountTerms(e, MaxTerms))
	return e
}

// CountTerms is the size of an expression. It stops counting once that is over a limit.
func CountTerms(e *expr.Expr, limit int) int {
	count := 1
	for _, arg := range e.Args {
		if count <= limit {
			count += CountTerms(arg, limit-count)
		}
	}
	return count
}

func (s *scope) bindAll(expressions []*syntax.Expression) (values []*expr.Expr) {
	for _, each := range expressions {
		values = append(values, s.bind(each.Tree()))
	}
	return values
}

// conditions binds a clause, if it is there, and splits it at its ANDs.
func (s *scope) conditions(clause *syntax.Expression) []*expr.Expr {
	if clause == nil {
		return nil
	}
	return conjuncts(s.condition(clause.Tree()))
}

func (s *scope) condition(n *syntax.Node) *expr.Expr {
	e := s.bind(n)
	if e.Type.Kind == expr.Null {
		return expr.BoolLiteral(false)
	}
	if e.Type.Kind != expr.Boolean {
		panic(syntax.Errorf(n.Pos, "%s needs a condition, and this is %s", s.clause, e.Type).WithFix("Compare it with something."))
	}
	return e
}

func (s *scope) term(n *syntax.Node) *expr.Expr {
	s.spend(n.Pos, 1)
	s.depth++
	defer func() { s.depth-- }()
	if s.depth > MaxDepth {
		panic(syntax.Errorf(n.Pos, "the expression is more than %d operations deep", MaxDepth).WithFix("Compute parts of it in a view."))
	}
	if s.grouping != nil {
		if value := s.grouped(n); value != nil {
			return value
		}
	}
	switch n.Kind {
	case syntax.Reference:
		return s.column(n)
	case syntax.Member:
		return s.member(n)
	case syntax.Literal:
		return s.literal(n)
	case syntax.Duration:
		return s.interval(n)
	case syntax.Cast:
		cast := s.build.Cast
		if n.Text == "TRY_CAST" {
			cast = s.build.TryCast
		}
		return orFail(n)(cast(s.term(n.Args[0]), typeOf(n.Type, fail)))
	}
	return s.call(n)
}

func fail(err *syntax.Error) { panic(err) }

// orFail places an error from the expr package in the script.
func orFail(n *syntax.Node) func(*expr.Expr, error) *expr.Expr {
	return func(e *expr.Expr, err error) *expr.Expr {
		if err != nil {
			panic(syntax.Errorf(n.Pos, "%v", err))
		}
		return e
	}
}

// lookUp finds a column of any table if the table's name is empty.
func lookUp(fields []field, table string, n *syntax.Node) (found *field) {
	for i := range fields {
		f := &fields[i]
		if f.name != n.Text || table != "" && f.table != table || table == "" && f.needsTable {
			continue
		}
		if found != nil {
			err := syntax.Errorf(n.Pos, "more than one table has a column %s", n.Text)
			if found.table == "" || f.table == "" || found.table == f.table {
				panic(err.WithFix("Give each a name of its own with AS."))
			}
			panic(err.WithFix("Write %s.%s or %s.%[2]s.", found.table, n.Text, f.table))
		}
		found = f
	}
	return found
}

func (s *scope) alias(n *syntax.Node) *field {
	if !s.seesAliases || n.Kind != syntax.Reference {
		return nil
	}
	return lookUp(s.aliases, "", n)
}

func (s *scope) column(n *syntax.Node) *expr.Expr {
	if f := s.alias(n); f != nil {
		return f.read()
	}
	if f := lookUp(s.fields, "", n); f != nil {
		return f.read()
	}
	if err := readsClock(n); err != nil {
		panic(err)
	}
	if n.Text == "PI" {
		return orFail(n)(s.build.Call("PI"))
	}
	err := unknownColumn(n.Pos, n.Text, fieldNames(s.fields))
	switch {
	case slices.Contains(fieldNames(s.aliases), n.Text):
		err = err.WithFix("%s cannot see a name that its own SELECT gives. Repeat the expression, or select from a subquery.", s.clause)
	case slices.Contains(windowColumnNames, n.Text):
		err = err.WithFix("It comes from a window function, as in FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE)), and each subquery must select it.")
	}
	panic(err)
}

// member is a table's column, or else a ROW's field.
func (s *scope) member(n *syntax.Node) *expr.Expr {
	if owner := n.Args[0]; owner.Kind == syntax.Reference {
		if f := lookUp(s.fields, owner.Text, n); f != nil {
			return f.read()
		}
		if lookUp(s.fields, "", owner) == nil {
			panic(unknownColumn(n.Pos, n.Text, fieldNames(s.fieldsOf(owner.Pos, owner.Text))))
		}
	}
	if f := s.inDatabase(n); f != nil {
		return f.read()
	}
	row := s.term(n.Args[0])
	value, err := expr.FieldOf(row, n.Text)
	switch {
	case err == nil:
		return value
	case row.Type.Kind != expr.Row:
		panic(syntax.Errorf(n.Pos, "%v", err).WithFix("Declare the column as a ROW<…>, or read a MAP with ['%s'] and JSON text with JSON_VALUE.", n.Text))
	}
	var names []string
	for _, f := range row.Type.Fields {
		names = append(names, f.Name)
	}
	panic(unknown(n.Pos, "field", n.Text, names, "The fields are "+list(names)+"."))
}

// inDatabase finds a column written as database.table.column, perhaps after a catalog.
func (s *scope) inDatabase(n *syntax.Node) *field {
	table, first := n.Args[0], n.Args[0]
	for first.Kind == syntax.Member {
		first = first.Args[0]
	}
	if first.Kind != syntax.Reference || slices.ContainsFunc(s.fields, func(f field) bool { return f.name == first.Text || f.table == first.Text }) {
		return nil
	}
	return lookUp(s.fields, table.Text, n)
}

func (s *scope) fieldsOf(at syntax.Position, table string) (fields []field) {
	var tables []string
	for _, f := range s.fields {
		if f.table == table {
			fields = append(fields, f)
		}
		if f.table != "" {
			tables = append(tables, f.table)
		}
	}
	if fields == nil {
		panic(unknown(at, "table", table, slices.Compact(tables), "A table that has an alias goes only by that."))
	}
	return fields
}

func (s *scope) literal(n *syntax.Node) *expr.Expr {
	switch n.LiteralType {
	case "NULL":
		return expr.NullLiteral()
	case "BOOLEAN":
		return expr.BoolLiteral(n.Text == "TRUE")
	case "STRING":
		return expr.StringLiteral(n.Text)
	case "NUMBER":
		return orFail(n)(expr.NumberLiteral(n.Text))
	}
	return orFail(n)(s.build.TimeLiteral(kinds[n.LiteralType], n.Text))
}

func (s *scope) interval(n *syntax.Node) *expr.Expr {
	written := n.Interval
	length := orFail(n)(expr.IntervalLiteral(string(written.Text), string(written.Unit), string(written.To)))
	if written.Negative {
		return orFail(n)(s.build.Call("-", length))
	}
	return length
}

package bind

import (
	"errors"
	"slices"
	"strings"

	"example.com/tidemark/internal/engine/operator/aggregate"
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
	err := unknownColumn(n.Pos, n.Text, fieldNames(s.fields))
	switch {
	case slices.Contains(fieldNames(s.aliases), n.Text):
		err.WithFix("%s cannot see a name that its own SELECT gives. Repeat the expression, or select from a subquery.", s.clause)
	case slices.Contains(windowColumnNames, n.Text):
		err.WithFix("It comes from a window function, as in FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE)), and each subquery must select it.")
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

var clockFunctions = strings.Fields("PROCTIME NOW CURRENT_TIMESTAMP CURRENT_DATE CURRENT_TIME LOCALTIME LOCALTIMESTAMP CURRENT_ROW_TIMESTAMP CURRENT_WATERMARK RAND RAND_INTEGER UUID")

func readsClock(n *syntax.Node) *syntax.Error {
	name := strings.ToUpper(n.Text)
	isCall := n.Kind == syntax.Call || n.Kind == syntax.Reference && (strings.HasPrefix(name, "CURRENT_") || strings.HasPrefix(name, "LOCAL"))
	if !isCall || !slices.Contains(clockFunctions, name) {
		return nil
	}
	return syntax.Errorf(n.Pos, "%s is not supported, since the same events must always give the same results", name).
		WithFix("Use a column of the event, such as its time with a WATERMARK. A mapping before event_sql can add one.")
}

func isAggregate(n *syntax.Node) bool {
	return n.Kind == syntax.Call && slices.Contains(aggregate.Names(), n.Text)
}

func (s *scope) call(n *syntax.Node) *expr.Expr {
	switch {
	case n.Over != nil:
		return s.over(n)
	case isAggregate(n):
		return s.aggregate(n)
	case isGroupWindowBound(n) || isGroupWindow(n):
		return s.groupWindowBound(n)
	case readsClock(n) != nil:
		panic(readsClock(n))
	}
	args := make([]*expr.Expr, len(n.Args))
	for i, arg := range n.Args {
		args[i] = s.term(arg)
	}
	if n.Text == "JSON_VALUE" && len(args) == 2 {
		return s.jsonValue(n, args[0], args[1])
	}
	value, err := s.build.Call(n.Text, args...)
	if errors.Is(err, expr.ErrUnknownFunction) {
		panic(unknownFunction(n))
	}
	if n.Star || n.Distinct || n.Filter != nil || n.Nulls != "" || n.Type != nil || n.Fallbacks != nil {
		panic(syntax.Errorf(n.Pos, "%s takes only a list of values", n.Text).WithFix("DISTINCT, * and FILTER belong to aggregate functions such as COUNT."))
	}
	return orFail(n)(value, err)
}

func unknownFunction(n *syntax.Node) *syntax.Error {
	switch n.Text {
	case "ROLLUP", "CUBE":
		return syntax.Errorf(n.Pos, "%s is not supported", n.Text).WithFix("Write one SELECT for each grouping, and join them with UNION ALL.")
	case "RANK", "DENSE_RANK":
		return syntax.Errorf(n.Pos, "%s is not supported", n.Text).WithFix("Use ROW_NUMBER(), with a column that breaks ties in its ORDER BY.")
	case "LEAD":
		return syntax.Errorf(n.Pos, "LEAD is not supported, since a row cannot wait for the next").WithFix("Use LAG on the later row.")
	}
	return unknown(n.Pos, "function", n.Text, slices.Concat(expr.FunctionNames(), aggregate.Names()), "docs/sql.md lists the functions.")
}

func (s *scope) jsonValue(n *syntax.Node, document, path *expr.Expr) *expr.Expr {
	returning := expr.Of(expr.String)
	if n.Type != nil {
		returning = typeOf(n.Type, fail)
	}
	var onEmpty, onError *expr.Expr
	for _, fallback := range n.Fallbacks {
		var value *expr.Expr
		if fallback.Error {
			value = expr.Raise()
		} else if fallback.Default != nil {
			value = s.term(fallback.Default)
		}
		if fallback.OnEmpty {
			onEmpty = value
		} else {
			onError = value
		}
	}
	return orFail(n)(s.build.JSONValue(document, path, returning, onEmpty, onError))
}

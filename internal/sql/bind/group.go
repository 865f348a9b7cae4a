package bind

import (
	"slices"
	"strings"

	"example.com/tidemark/internal/engine/operator/aggregate"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/syntax"
)

const addWindow = "A stream has no end, so group it by a window: read FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE)), and GROUP BY window_start, window_end."

// grouping is a GROUP BY. Its node gains a call for each aggregate that the SELECT uses.
type grouping struct {
	node  *Aggregate
	input *relation
	// results has what stands for each of values once the rows are grouped.
	values, results []*expr.Expr
}

func (g *grouping) find(value *expr.Expr) *expr.Expr {
	if at := slices.IndexFunc(g.values, value.Equal); at >= 0 {
		return g.results[at]
	}
	return nil
}

func (s *scope) groupBy(r *relation, written []*syntax.Expression) (*relation, *grouping) {
	var keys []*expr.Expr
	var groupWindow *syntax.Node
	var items []*syntax.Node
	for _, each := range written {
		if n := each.Tree(); n.IsRow() && len(written) == 1 {
			items = n.Args // The whole list is in parentheses.
		} else {
			items = append(items, n)
		}
	}
	for _, n := range items {
		switch {
		case isGroupWindow(n) && groupWindow == nil:
			groupWindow = n
		case n.LiteralType == "NUMBER":
			panic(syntax.Errorf(n.Pos, "GROUP BY does not take a column's number").WithFix("Write the column or the expression."))
		default:
			keys = append(keys, s.bind(n))
		}
	}
	at := written[0].Pos
	if groupWindow == nil {
		r, merged := s.mergeBounds(r, keys)
		grouped, g := s.group(at, r, r.requireWindow(at, merged, "GROUP BY"), merged)
		for i, key := range keys {
			g.values, g.results = append(g.values, key), append(g.results, g.find(merged[i]))
		}
		return grouped, g
	}
	shape, eventTime := s.groupWindow(r, groupWindow)
	windowed, window := s.assign(r, shape, eventTime, keys)
	grouped, g := s.group(at, windowed, window, keys)
	g.input = r
	return grouped, g
}

func (r *relation) requireWindow(at syntax.Position, keys []*expr.Expr, clause string) *Window {
	if window := r.windowAmong(keys); window != nil {
		return window
	}
	err := syntax.Errorf(at, "%s has no window, so its rows would never be final", clause)
	if r.windows != nil {
		panic(err.WithFix("Put both window_start and window_end in it, as they are."))
	}
	panic(err.WithFix(addWindow))
}

func (b *binder) group(at syntax.Position, r *relation, over *Window, keys []*expr.Expr) (*relation, *grouping) {
	window := b.newWindow(over.Shape, b.Columns[over.Time].Type.Kind)
	window.isMixed = over.isMixed
	g := &grouping{node: &Aggregate{Pos: at, Input: r.node, Over: over, Window: window}, input: r}
	for _, key := range keys {
		b.spend(at, len(g.values))
		var column ColumnID
		switch {
		case g.find(key) != nil:
			continue
		case isColumn(key, over.Start):
			column = window.Start
		case isColumn(key, over.End):
			column = window.End
		case key.IsColumn() && over.isTime(key.Index):
			column = window.Time
		default:
			column = b.newColumn(b.Describe(key), key.Type)
			g.node.Keys, g.node.KeyColumns = append(g.node.Keys, key), append(g.node.KeyColumns, column)
		}
		g.values, g.results = append(g.values, key), append(g.results, b.Read(column))
	}
	return &relation{node: g.node, times: []ColumnID{window.Time}, windows: []*Window{window}}, g
}

func (b *binder) distinct(at syntax.Position, r *relation) *relation {
	var keys []*expr.Expr
	for _, f := range r.fields {
		keys = append(keys, f.read())
	}
	window := r.windowAmong(keys)
	if window == nil {
		panic(syntax.Errorf(at, "SELECT DISTINCT needs a window").
			WithFix("Select window_start and window_end too, or keep the rows where ROW_NUMBER() OVER (PARTITION BY … ORDER BY ts) is 1."))
	}
	grouped, g := b.group(at, r, window, keys)
	for _, f := range r.fields {
		grouped.fields = append(grouped.fields, field{name: f.name, value: g.find(f.value)})
	}
	return grouped
}

// grouped gives the key that an expression repeats, or nil if it must be made of its parts.
func (s *scope) grouped(n *syntax.Node) *expr.Expr {
	if s.needsGroup(n) {
		return nil
	}
	value := s.rowScope(s.clause).bind(n)
	if key := s.grouping.find(value); key != nil {
		return key
	}
	if value.IsColumn() && (n.Kind == syntax.Reference || n.Kind == syntax.Member) {
		panic(notGrouped(n.Pos, n.Text))
	}
	return nil
}

// needsGroup reports whether an expression has a part that one row alone cannot give.
func (s *scope) needsGroup(n *syntax.Node) bool {
	s.spend(n.Pos, 1)
	return n.Over != nil || isAggregate(n) || isGroupWindowBound(n) || s.alias(n) != nil || slices.ContainsFunc(n.Args, s.needsGroup)
}

func notGrouped(at syntax.Position, name string) *syntax.Error {
	return syntax.Errorf(at, "%s is neither in GROUP BY nor inside an aggregate function", name).
		WithFix("Add it to GROUP BY, or write one such as MAX(%s).", name)
}

func (s *scope) aggregate(n *syntax.Node) *expr.Expr {
	call := s.rowScope("an aggregate function").newCall(n)
	switch {
	case call.OnlyOver():
		panic(syntax.Errorf(n.Pos, "%s needs OVER", n.Text).WithFix("Add OVER (PARTITION BY … ORDER BY ts)."))
	case s.grouping != nil:
		return s.addCall(n.Pos, &s.grouping.node.Calls, call)
	case s.clause == "SELECT" || s.clause == "HAVING":
		panic(syntax.Errorf(n.Pos, "%s has no window, so its value would never be final", n.Text).
			WithFix("%s For a running value, add OVER (ORDER BY ts).", addWindow))
	}
	panic(syntax.Errorf(n.Pos, "%s cannot stand in %s", n.Text, s.clause).WithFix("Filter groups with HAVING, or compute it in a subquery."))
}

func (s *scope) newCall(n *syntax.Node) aggregate.Call {
	var args, filters []*expr.Expr
	for _, arg := range n.Args {
		args = append(args, s.bind(arg))
	}
	if n.Star != (n.Text == "COUNT" && args == nil) || n.Star && n.Distinct {
		panic(syntax.Errorf(n.Pos, "%s needs a value", n.Text).WithFix("Name a column, or count rows with COUNT(*)."))
	}
	if n.Filter != nil {
		filters = append(filters, s.in("FILTER").condition(n.Filter))
	}
	keepsNulls := n.Text == "ARRAY_AGG" || n.Text == "LAG"
	switch {
	case n.Nulls == "IGNORE" && n.Text == "ARRAY_AGG" && args != nil:
		filters = append(filters, orFail(n)(s.build.Call("IS NOT NULL", args[0])))
	case n.Nulls != "" && (n.Nulls == "RESPECT") != keepsNulls:
		panic(syntax.Errorf(n.Pos, "%s cannot %s NULLS", n.Text, n.Nulls).WithFix("LAG keeps nulls, and FIRST_VALUE and LAST_VALUE skip them."))
	}
	call, err := aggregate.NewCall(n.Text, n.Distinct, args, s.allOf(filters))
	if err != nil {
		panic(syntax.Errorf(n.Pos, "%v", err))
	}
	return call
}

// addCall gives the column of a call, which is computed once however often it is written.
func (b *binder) addCall(at syntax.Position, calls *[]Call, call aggregate.Call) *expr.Expr {
	b.spend(at, len(*calls))
	for _, other := range *calls {
		if other.Name == call.Name && other.Distinct == call.Distinct && slices.EqualFunc(other.Args, call.Args, (*expr.Expr).Equal) &&
			(other.Filter == call.Filter || other.Filter != nil && call.Filter != nil && other.Filter.Equal(call.Filter)) {
			return b.Read(other.Column)
		}
	}
	column := b.newColumn(b.DescribeCall(call), call.Type)
	*calls = append(*calls, Call{call, column})
	return b.Read(column)
}

// DescribeCall writes a call as Describe does an expression.
func (q *Query) DescribeCall(call aggregate.Call) string {
	args := strings.Join(q.DescribeAll(call.Args), ", ")
	if call.Distinct {
		args = "DISTINCT " + args
	} else if call.Name == "COUNT" && args == "" {
		args = "*"
	}
	if call.Filter != nil {
		return call.Name + "(" + args + ") FILTER (WHERE " + q.Describe(call.Filter) + ")"
	}
	return call.Name + "(" + args + ")"
}

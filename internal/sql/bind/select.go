package bind

import (
	"maps"
	"slices"
	"strconv"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/syntax"
)

// query leaves out the ORDER BY of all but the outermost query, as Flink does.
func (b *binder) query(q *syntax.Query, isOutermost bool) *relation {
	if q.With != nil {
		outer := b.views
		defer func() { b.views = outer }()
		b.views = maps.Clone(outer)
		for _, common := range q.With {
			b.views[common.Name.String()] = b.declareView(common.Query, common.Columns)
		}
	}
	r, s := b.queryTerm(q.First, isOutermost && q.Unions == nil && q.OrderBy == nil)
	if q.Unions != nil {
		r, s = b.union(r, q.Unions), nil
	}
	if !isOutermost || q.OrderBy == nil {
		return r
	}
	if s == nil {
		s = &scope{binder: b, fields: r.fields}
	}
	s.clause, s.aliases, s.seesAliases, s.overs = "ORDER BY", r.fields, true, nil
	return s.sort(r, q.OrderBy)
}

// queryTerm also gives the scope of a SELECT whose ORDER BY can read more than it selects.
func (b *binder) queryTerm(term *syntax.QueryTerm, isOutermost bool) (*relation, *scope) {
	if term.Nested != nil {
		return b.query(term.Nested, isOutermost), nil
	}
	query := term.Select
	b.countRelation(query.Pos)
	from := b.from(query.From)
	s := &scope{binder: b, clause: "SELECT", fields: from.fields}
	for _, item := range query.Items {
		if item.Alias != nil {
			s.aliases = append(s.aliases, field{name: item.Alias.String()})
		}
	}
	r := b.filterFrom(from, "WHERE", s.in("WHERE").conditions(query.Where))

	if query.GroupBy != nil {
		r, s.grouping = s.in("GROUP BY").groupBy(r, query.GroupBy)
	}
	r = b.filter(r, "HAVING", s.in("HAVING").conditions(query.Having))

	s.overs = &overCalls{input: r, named: query.Windows}
	fields := s.items(query.Items)
	qualify := s.in("QUALIFY")
	qualify.aliases, qualify.seesAliases = fields, true
	conditions := qualify.conditions(query.Qualify)
	r = b.project(b.filter(s.overs.apply(), "QUALIFY", conditions), fields)

	if query.Distinct {
		return b.distinct(query.Pos, r), nil
	}
	return r, s
}

func (s *scope) items(items []*syntax.SelectItem) (fields []field) {
	for _, item := range items {
		if item.Value == nil {
			fields = append(fields, s.star(item)...)
			continue
		}
		n, name := item.Value.Tree(), "EXPR$"+strconv.Itoa(len(fields))
		if item.Alias != nil {
			name = item.Alias.String()
		} else if n.Kind == syntax.Reference || n.Kind == syntax.Member {
			name = n.Text
		}
		firstNew := len(s.Columns)
		value := s.bind(n)
		if value.IsColumn() && value.Index >= firstNew && item.Alias != nil {
			s.Columns[value.Index].Name = name
		}
		fields = append(fields, field{name: name, value: value})
	}
	return fields
}

func (s *scope) star(item *syntax.SelectItem) []field {
	fields := slices.DeleteFunc(slices.Clone(s.fields), func(f field) bool { return f.needsTable })
	if item.Of != nil {
		fields = s.rowScope(s.clause).starOf(item.Of)
	}
	s.spend(item.Pos, len(fields))
	if s.grouping != nil {
		for i, f := range fields {
			fields[i].value = s.grouping.find(f.read())
			if fields[i].value == nil {
				panic(notGrouped(item.Pos, f.name))
			}
		}
	}
	return fields
}

// starOf gives the columns of a table, or else the fields of a ROW.
func (s *scope) starOf(path []*syntax.Name) (fields []field) {
	first := path[0]
	n := &syntax.Node{Pos: first.Pos, Text: first.String()}
	isTable := slices.ContainsFunc(s.fields, func(f field) bool { return f.table == n.Text })
	if len(path) == 1 && (isTable || lookUp(s.fields, "", n) == nil) {
		return s.fieldsOf(first.Pos, n.Text)
	}
	for _, name := range path[1:] {
		n = &syntax.Node{Pos: name.Pos, Kind: syntax.Member, Text: name.String(), Args: []*syntax.Node{n}}
	}
	row := s.bind(n)
	if row.Type.Kind != expr.Row {
		panic(syntax.Errorf(n.Pos, "%s is %s, and only a table or a ROW has a *", n.Text, row.Type).WithFix("Remove the .* after it."))
	}
	for _, f := range row.Type.Fields {
		fields = append(fields, field{name: f.Name, value: orFail(n)(expr.FieldOf(row, f.Name))})
	}
	return fields
}

func (s *scope) sortKey(key *syntax.SortKey, value *expr.Expr) SortKey {
	// NULL is the lowest value, unless the script says where it goes.
	return SortKey{Value: value, Descending: key.Descending, NullsLast: key.Nulls == "LAST" || key.Nulls == "" && key.Descending}
}

func (s *scope) sort(r *relation, written []*syntax.SortKey) *relation {
	var keys []SortKey
	for _, key := range written {
		n := key.Value.Tree()
		value := s.bind(n)
		if place, ok := integerOf(value); ok && n.Kind == syntax.Literal {
			if place < 1 || place > int64(len(r.fields)) {
				panic(syntax.Errorf(n.Pos, "the query has no column %d", place).WithFix("Give a number from 1 to %d, or a name.", len(r.fields)))
			}
			value = r.fields[place-1].read()
		}
		keys = append(keys, s.sortKey(key, value))
	}
	at := written[0].Value.Pos
	if window := r.windowSortedBy(at, keys); window != nil {
		keys[0].Value = s.Read(window.Time)
	}
	if !r.isTime(keys[0].Value) || keys[0].Descending {
		panic(syntax.Errorf(at, "a stream has no end, so ORDER BY must start with a time attribute or a window's bound, ascending").
			WithFix("%s To rank the rows of each window, use ROW_NUMBER() OVER (PARTITION BY window_start, window_end ORDER BY …).", r.timeAdvice()))
	}
	return r.then(&Sort{Input: r.node, Time: keys[0].Value.Index, Then: keys[1:]})
}

package plan

import (
	"maps"
	"slices"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/engine/operator/filter"
	"example.com/tidemark/internal/engine/operator/project"
	"example.com/tidemark/internal/engine/operator/union"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/bind"
)

// stream is the rows of a table or of a planned node.
type stream struct {
	input  operator.Input
	fields []expr.Field
	// values computes each column from such a row. It is put off until a step needs the
	// column, as in Flink, so that a WHERE or a CASE can guard a view's division.
	values map[bind.ColumnID]*expr.Expr
	// tables are those whose rows get here without meeting state.
	tables []*tableUse
	// isAfterState is set if any rows have met state.
	isAfterState bool
}

// resolve rewrites a value of the query to read this stream's rows.
func (s *stream) resolve(value *expr.Expr) *expr.Expr {
	return value.Substitute(func(column *expr.Expr) *expr.Expr { return s.values[column.Index] })
}

func (s *stream) types() []expr.Type {
	types := make([]expr.Type, len(s.fields))
	for i, field := range s.fields {
		types[i] = field.Type
	}
	return types
}

// isExactly reports whether some values are the row as it is.
func (s *stream) isExactly(values []*expr.Expr) bool {
	for i, value := range values {
		if !value.IsColumn() || value.Index != i {
			return false
		}
	}
	return len(values) == len(s.fields)
}

// setColumns says that the fields from an index on are these columns.
func (s *stream) setColumns(from int, columns ...bind.ColumnID) {
	for i, column := range columns {
		s.values[column] = expr.Column(from+i, s.fields[from+i].Type)
	}
}

// layout collects the row that an operator is to be given.
type layout struct {
	*planner
	from   *stream
	values []*expr.Expr
	fields []expr.Field
	places map[string]int
	kept   map[bind.ColumnID]int
}

// newLayout starts with the wanted columns that a stream has.
func (p *planner) newLayout(from *stream, wanted columnSet) *layout {
	l := &layout{planner: p, from: from, places: map[string]int{}, kept: map[bind.ColumnID]int{}}
	for _, column := range slices.Sorted(maps.Keys(from.values)) {
		if wanted[column] {
			l.kept[column] = l.placeColumn(column)
		}
	}
	return l
}

// place is where the row has a value, which is added if it is not there yet.
func (l *layout) place(value *expr.Expr) int {
	resolved := l.from.resolve(value)
	text := resolved.String() + resolved.Type.String()
	if _, isThere := l.places[text]; !isThere {
		l.places[text] = len(l.values)
		l.values = append(l.values, resolved)
		l.fields = append(l.fields, expr.Field{Name: l.query.Describe(value), Type: value.Type})
	}
	return l.places[text]
}

func (l *layout) placeColumn(column bind.ColumnID) int { return l.place(l.query.Read(column)) }

func (l *layout) placeAll(values []*expr.Expr) (places []int) {
	for _, value := range values {
		places = append(places, l.place(value))
	}
	return places
}

// done gives a stream of such rows.
func (l *layout) done() *stream {
	s := *l.from
	s.fields, s.values = l.fields, map[bind.ColumnID]*expr.Expr{}
	if !l.from.isExactly(l.values) {
		s = *l.project(l.from, l.values, l.fields)
	}
	for column, place := range l.kept {
		s.setColumns(place, column)
	}
	return &s
}

func (p *planner) project(from *stream, values []*expr.Expr, fields []expr.Field) *stream {
	spec := project.Spec{Exprs: values}
	for _, field := range fields {
		spec.Names = append(spec.Names, field.Name)
	}
	return p.add(project.Node(spec, from.input), fields, []*stream{from}, "gives: "+names(fields))
}

// extend adds a node whose rows are its input's, and then some more columns.
func (p *planner) extend(node operator.Node, from *stream, columns []bind.ColumnID, notes ...string) *stream {
	s := p.add(node, slices.Concat(from.fields, p.fieldsOf(columns)), []*stream{from}, notes...)
	s.values = from.values
	s.setColumns(len(from.fields), columns...)
	return s
}

func (p *planner) fieldsOf(columns []bind.ColumnID) (fields []expr.Field) {
	for _, column := range columns {
		fields = append(fields, p.query.Columns[column])
	}
	return fields
}

// maxDeferredTerms stops views that each read a column twice from doubling an expression with each view.
const maxDeferredTerms = 256

func computeNeeds(n *bind.Compute, wanted columnSet) columnSet {
	var values []*expr.Expr
	for i, column := range n.Columns {
		if wanted[column] {
			values = append(values, n.Values[i])
		}
	}
	return wanted.with(values...)
}

func (p *planner) compute(n *bind.Compute, wanted demand) *stream {
	s := p.build(n.Input, demand{computeNeeds(n, wanted.columns), wanted.times})
	isLarge := false
	for i, column := range n.Columns {
		if wanted.columns[column] {
			s.values[column] = s.resolve(n.Values[i])
			isLarge = isLarge || bind.CountTerms(s.values[column], maxDeferredTerms) > maxDeferredTerms
		}
	}
	if isLarge {
		return p.newLayout(s, wanted.columns).done()
	}
	return s
}

func (p *planner) filter(n *bind.Filter, wanted demand) *stream {
	s := p.build(n.Input, demand{wanted.columns.with(n.Condition), wanted.times})
	node := filter.Node(filter.Spec{Condition: s.resolve(n.Condition), Clause: n.Clause}, s.input)
	return p.extend(node, s, nil, "passes: "+p.query.Describe(n.Condition))
}

func (p *planner) union(n *bind.Union, wanted demand) *stream {
	columns := slices.DeleteFunc(slices.Clone(n.Columns), func(column bind.ColumnID) bool { return !wanted.columns[column] })
	fields := p.fieldsOf(columns)
	var streams []*stream
	var inputs []operator.Input
	for i, input := range n.Inputs {
		sources, needed := sourcesOf(n, i, columns), columnSet{}
		for _, source := range sources {
			needed[source] = true
		}
		s := p.build(input, demand{needed, sourcesOf(n, i, wanted.times)})
		var values []*expr.Expr
		for _, source := range sources {
			values = append(values, s.values[source])
		}
		if !s.isExactly(values) {
			s = p.project(s, values, fields)
		}
		streams, inputs = append(streams, s), append(inputs, s.input)
	}
	s := p.add(union.Node(inputs...), fields, streams)
	s.setColumns(0, columns...)
	return s
}

// sourcesOf gives the columns of one input that some of a union's come from.
func sourcesOf(n *bind.Union, input int, columns []bind.ColumnID) (sources []bind.ColumnID) {
	for _, column := range columns {
		// A union's columns are numbered in order.
		if at, found := slices.BinarySearch(n.Columns, column); found {
			sources = append(sources, n.Sources[input][at])
		}
	}
	return sources
}

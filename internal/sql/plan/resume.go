package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/observe/printable"
	"example.com/tidemark/internal/sql/bind"
)

var errOtherState = errors.New("the steps that keep state, or those before them, differ from the stored query's")

// lastState is a step with state that has no other between it and the results.
type lastState struct {
	node   bind.Node
	wanted demand
}

// lastStates plans a query alone, to find those steps and the tables that it reads.
func lastStates(query *bind.Query) (steps []lastState, tables []string) {
	p := &planner{query: query, tables: map[string]*tableUse{}, fused: map[*bind.Assign]bool{}}
	p.onLastState = func(node bind.Node, wanted demand) *stream {
		steps = append(steps, lastState{node, wanted})
		return p.build(node, wanted)
	}
	p.results()
	return steps, p.tableNames()
}

// resume plans the stored query's steps with state just as they were, so that they
// read their stored rows, and puts the rest of today's query after them.
func (p *planner) resume(stored *bind.Query) (err error) {
	earlier, tablesBefore := lastStates(stored)
	today, tables := lastStates(p.query)
	sameRows := func(a, b lastState) bool { return signatureOf(a.node).rows == signatureOf(b.node).rows }
	switch {
	case !slices.Equal(tablesBefore, tables):
		return fmt.Errorf("the query reads %s, and the stored one read %s", listed(tables), listed(tablesBefore))
	case !slices.EqualFunc(earlier, today, sameRows):
		return errOtherState
	case earlier != nil && stored.Zone.String() != p.query.Zone.String():
		return fmt.Errorf("'%s' is %s, and was %s", bind.ZoneKey, p.query.Zone, stored.Zone)
	case earlier != nil && stored.TTL != p.query.TTL:
		return fmt.Errorf("'%s' is %s, and was %s", bind.TTLKey, printable.Duration(p.query.TTL), printable.Duration(stored.TTL))
	}

	p.onLastState = func(node bind.Node, wanted demand) *stream {
		s, missing := p.adopt(earlier[0], lastState{node, wanted})
		earlier = earlier[1:]
		if missing != nil {
			err = fmt.Errorf("the stored state does not hold %s", listed(missing))
		}
		return s
	}
	p.results()
	return err
}

// adopt plans a stored step, and finds in its rows the columns that are wanted of today's.
func (p *planner) adopt(earlier, today lastState) (s *stream, missing []string) {
	was, is := signatureOf(earlier.node), signatureOf(today.node)
	columnWas := map[string]bind.ColumnID{}
	for column, text := range was.columns {
		columnWas[text] = column
	}
	wanted := demand{columns: earlier.wanted.columns}
	for _, time := range today.wanted.times {
		if column, found := columnWas[is.columns[time]]; found {
			wanted.times = append(wanted.times, column)
		}
	}
	s = p.build(earlier.node, wanted)

	kept := map[string]*expr.Expr{}
	for _, column := range slices.Sorted(maps.Keys(s.values)) {
		kept[was.columns[column]] = s.values[column]
	}
	definitions := lastDefinitions(today.node)
	var find func(column *expr.Expr) *expr.Expr
	find = func(column *expr.Expr) *expr.Expr {
		id := column.Index
		switch {
		case s.values[id] != nil:
		case kept[is.columns[id]] != nil:
			s.values[id] = kept[is.columns[id]]
		case definitions[id] != nil:
			s.values[id] = definitions[id].Substitute(find)
		default:
			missing = append(missing, p.query.Columns[id].Name)
			s.values[id] = expr.Constant(expr.Value{}, column.Type)
		}
		return s.values[id]
	}
	for _, column := range slices.Sorted(maps.Keys(today.wanted.columns)) {
		if is.columns[column] != "" {
			find(p.query.Read(column))
		}
	}
	return s, missing
}

// lastDefinitions gives the select list under a final ORDER BY, which can as well be computed after it.
func lastDefinitions(node bind.Node) map[bind.ColumnID]*expr.Expr {
	definitions := map[bind.ColumnID]*expr.Expr{}
	if sort, isSort := node.(*bind.Sort); isSort {
		if compute, isCompute := sort.Input.(*bind.Compute); isCompute {
			for i, column := range compute.Columns {
				definitions[column] = compute.Values[i]
			}
		}
	}
	return definitions
}

package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/bind"
)

// split is a way to divide the tables' rows: for each table, a value of its row.
type split map[string]*expr.Expr

// merge fails if a table would have to be divided in two ways.
func merge(a, b split) (split, bool) {
	for table, value := range a {
		if other := b[table]; other != nil && !other.Equal(value) {
			return nil, false
		}
	}
	merged := maps.Clone(a)
	maps.Copy(merged, b)
	return merged, true
}

// keyFinder looks for the splits under which every step with state sees all the rows of each of its keys.
type keyFinder struct {
	*planner
	// blocker is the last step that a split did not fit.
	blocker bind.Node
	// terms counts those of the values that it has written out, which can double with each view.
	terms int
}

// SharedKey gives, for each of a plan's tables, the values of its rows that every
// operator with state has in its key. They are empty if no operator has state.
func SharedKey(query *bind.Query, tables []Table) ([][]*expr.Expr, error) {
	f := &keyFinder{planner: &planner{query: query, tables: map[string]*tableUse{}}}
	for _, table := range tables {
		table.Fields = slices.Clone(table.Fields)
		f.tables[table.Name] = &tableUse{Table: table}
	}
	splits := f.splits(query.Root)
	if len(splits) == 0 {
		return nil, errors.New(f.describeBlocker())
	}
	keys := make([][]*expr.Expr, len(tables))
	for i, table := range tables {
		for _, each := range splits {
			if value := each[table.Name]; value != nil {
				keys[i] = append(keys[i], value)
			}
		}
	}
	return keys, nil
}

func keysOf(node bind.Node) []*expr.Expr {
	switch n := node.(type) {
	case *bind.Assign:
		return n.Partition
	case *bind.Aggregate:
		return n.Keys
	case *bind.Rank:
		return n.Partition
	case *bind.Over:
		return n.Partition
	case *bind.Join:
		return n.Sides[0].Keys
	}
	return nil
}

func (f *keyFinder) describeBlocker() string {
	name := "sort"
	switch n := f.blocker.(type) {
	case *bind.Assign:
		name = "session window"
	case *bind.Aggregate:
		name = "window aggregate"
	case *bind.Rank:
		name = "first row"
		if n.Window != nil {
			name = "window top"
		}
	case *bind.Over:
		name = "over"
	case *bind.Join:
		name = string(n.Kind) + " join"
	}
	if keys := keysOf(f.blocker); len(keys) > 0 {
		return fmt.Sprintf("the %s is keyed by %s, and the rest of the query is not", name, listed(f.query.DescribeAll(keys)))
	}
	return "the " + name + " has no key"
}

// splits tries each key of the last steps with state.
func (f *keyFinder) splits(node bind.Node) (found []split) {
	if hasState(node) {
		for i := range keysOf(node) {
			if s, ok := f.splitByKey(node, i); ok {
				found = append(found, s)
			}
		}
		if found == nil {
			f.blocker = node
		}
		return found
	}
	found = []split{{}}
	for _, input := range inputsOf(node) {
		found = f.combine(found, f.splits(input), input)
	}
	return found
}

// combine gives the splits that suit two branches of a union.
func (f *keyFinder) combine(first, second []split, branch bind.Node) (found []split) {
	if len(first) == 1 && len(first[0]) == 0 {
		return second
	}
	for _, a := range first {
		for _, b := range second {
			if merged, ok := merge(a, b); ok {
				found = append(found, merged)
				break
			}
		}
	}
	if found == nil && first != nil && second != nil {
		for !hasState(branch) && inputsOf(branch) != nil {
			branch = inputsOf(branch)[0]
		}
		f.blocker = branch
	}
	return found
}

func (f *keyFinder) splitByKey(node bind.Node, key int) (split, bool) {
	if n, isJoin := node.(*bind.Join); isJoin {
		return f.traceAll(inputsOf(node), func(side int) *expr.Expr { return n.Sides[side].Keys[key] })
	}
	return f.trace(inputsOf(node)[0], keysOf(node)[key])
}

func (f *keyFinder) traceAll(inputs []bind.Node, value func(input int) *expr.Expr) (split, bool) {
	all := split{}
	for i, input := range inputs {
		s, ok := f.trace(input, value(i))
		if ok {
			all, ok = merge(all, s)
		}
		if !ok {
			return nil, false
		}
	}
	return all, true
}

// rewrite replaces the columns that are among from. It reports whether those were all that the value reads.
func rewrite(value *expr.Expr, from []bind.ColumnID, to func(index int) *expr.Expr) (rewritten *expr.Expr, isWhole bool) {
	isWhole = true
	return value.Substitute(func(column *expr.Expr) *expr.Expr {
		if at := slices.Index(from, column.Index); at >= 0 {
			return to(at)
		}
		isWhole = false
		return column
	}), isWhole
}

// columnsOf has NoColumn for a key that is computed.
func columnsOf(keys []*expr.Expr) (columns []bind.ColumnID) {
	for _, key := range keys {
		column := bind.NoColumn
		if key.IsColumn() {
			column = key.Index
		}
		columns = append(columns, column)
	}
	return columns
}

// asKey rewrites a value that one list of keys decides, to read another list in its place.
func asKey(value *expr.Expr, from, to []*expr.Expr) (*expr.Expr, bool) {
	if at := slices.IndexFunc(from, value.Equal); at >= 0 {
		return to[at], true
	}
	return rewrite(value, columnsOf(from), func(i int) *expr.Expr { return to[i] })
}

// trace finds the split that divides a node's rows by a value of theirs.
func (f *keyFinder) trace(node bind.Node, value *expr.Expr) (split, bool) {
	f.terms += bind.CountTerms(value, bind.MaxTerms)
	if f.terms > bind.MaxTerms {
		return nil, false
	}
	isKey := true
	switch n := node.(type) {
	case *bind.Scan:
		use := f.tables[n.Table.Name]
		fields := len(use.Fields)
		value, isKey = rewrite(value, n.Columns, func(i int) *expr.Expr { return use.value(n.Table, i) })
		isRead := len(use.Fields) == fields
		use.Fields = use.Fields[:fields]
		return split{use.Name: value}, isKey && isRead
	case *bind.Union:
		_, isKey = rewrite(value, n.Columns, func(i int) *expr.Expr { return f.query.Read(n.Columns[i]) })
		s, ok := f.traceAll(n.Inputs, func(input int) *expr.Expr {
			source, _ := rewrite(value, n.Columns, func(i int) *expr.Expr { return f.query.Read(n.Sources[input][i]) })
			return source
		})
		return s, ok && isKey
	case *bind.Join:
		return f.traceJoin(n, value)
	case *bind.Compute:
		value, _ = rewrite(value, n.Columns, func(i int) *expr.Expr { return n.Values[i] })
	case *bind.Aggregate:
		value, isKey = rewrite(value, n.KeyColumns, func(i int) *expr.Expr { return n.Keys[i] })
	default:
		if hasState(node) {
			_, isKey = asKey(value, keysOf(node), keysOf(node))
		}
	}
	if !isKey {
		return nil, false
	}
	return f.trace(inputsOf(node)[0], value)
}

func (f *keyFinder) traceJoin(n *bind.Join, value *expr.Expr) (split, bool) {
	for i, side := range n.Sides {
		// A row with no partner has NULL for this side's key, wherever its own key sent it.
		if _, isKey := asKey(value, side.Keys, side.Keys); isKey && !n.Sides[1-i].Outer {
			return f.traceAll(inputsOf(n), func(input int) *expr.Expr {
				key, _ := asKey(value, side.Keys, n.Sides[input].Keys)
				return key
			})
		}
	}
	return nil, false
}

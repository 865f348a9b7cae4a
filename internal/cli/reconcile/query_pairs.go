package reconcile

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// cells are in the query's order. One that the row lacks is empty.
func (c *queryComparison) cells(row fields) (cells []string) {
	for _, column := range c.log.Query.Columns {
		cells = append(cells, string(row[column.Name]))
	}
	return cells
}

// rowPair is a row of the batch answer, and what the stream has in its place. Either may be empty.
type rowPair struct{ name, batch, stream string }

// pair matches the rows that only one side has. A query names no key, so it takes for one the columns whose
// every value among the stream's rows is among batch's too: a window and a group are, and a short sum is not.
func (c *queryComparison) pair(onlyBatch, onlyStream []string) (pairs []rowPair) {
	cellsOf := map[string][]string{}
	for _, row := range slices.Concat(onlyBatch, onlyStream) {
		var parsed fields
		_ = json.Unmarshal([]byte(row), &parsed) // It was checked when it was read.
		cellsOf[row] = c.cells(parsed)
	}
	var key []int
	for column := range c.log.Query.Columns {
		spare := map[string]int{}
		for _, row := range onlyBatch {
			spare[cellsOf[row][column]]++
		}
		for _, row := range onlyStream {
			spare[cellsOf[row][column]]--
		}
		if len(onlyStream) > 0 && slices.Min(slices.Collect(maps.Values(spare))) >= 0 {
			key = append(key, column)
		}
	}
	nameOf := func(row string) string {
		var parts []string
		for _, column := range key {
			parts = append(parts, c.log.Query.Columns[column].Name+"="+cellsOf[row][column])
		}
		return strings.Join(parts, " ")
	}
	// A short sum may be another window's by chance. Aggregates come last, so the key is cut from its end.
	hasStrays := func() bool {
		names := map[string]bool{}
		for _, row := range onlyBatch {
			names[nameOf(row)] = true
		}
		return slices.ContainsFunc(onlyStream, func(row string) bool { return !names[nameOf(row)] })
	}
	for len(key) > 1 && hasStrays() {
		key = key[:len(key)-1]
	}
	byName := map[string][]int{}
	for _, row := range onlyBatch {
		name := nameOf(row)
		byName[name], pairs = append(byName[name], len(pairs)), append(pairs, rowPair{name: name, batch: row})
	}
	for _, row := range onlyStream {
		name := nameOf(row)
		if same := byName[name]; name != "" && len(same) == 1 && pairs[same[0]].stream == "" {
			pairs[same[0]].stream = row
		} else {
			pairs = append(pairs, rowPair{name: name, stream: row})
		}
	}
	slices.SortStableFunc(pairs, func(a, b rowPair) int { return strings.Compare(a.name, b.name) })
	return pairs
}

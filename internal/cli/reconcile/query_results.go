package reconcile

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"example.com/tidemark/internal/cli/replay"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/extract/eventfile"
	"example.com/tidemark/internal/extract/jsonscan"
)

// readResults takes production's rows in place of the replay's.
func (c *queryComparison) readResults(files []replay.File) error {
	var readers []*expr.Reader
	for _, column := range c.log.Query.Columns {
		readers = append(readers, expr.NewReader(column.Type, c.log.Query.Zone))
	}
	c.held = rowSet{}
	skipped := 0
	for _, file := range files {
		if err := readLines(file, eventfile.Options{}, func(line []byte, _ int64, isCSV bool) error {
			var row fields
			if json.Unmarshal(line, &row) != nil || len(row) != len(readers) || slices.Contains(c.cells(row), "") {
				skipped++
				return nil
			}
			ours, err := c.respell(c.cells(row), readers, isCSV)
			c.held[ours]++
			return err
		}); err != nil {
			return fmt.Errorf("%s: %w", file.Name(), err)
		}
	}
	if skipped > 0 && len(c.held) == 0 {
		return errors.New("has no line with just the query's columns")
	}
	if skipped > 0 {
		c.notes = append(c.notes, fmt.Sprintf("Lines of --results that lack the query's columns, such as late rows or logs, were skipped: %d.", skipped))
	}
	return nil
}

// respell writes a row as the query would, however Flink or a database has spelt its numbers and times.
func (c *queryComparison) respell(cells []string, readers []*expr.Reader, isCSV bool) (string, error) {
	row := []byte{'{'}
	for i, column := range c.log.Query.Columns {
		if isCSV && cells[i] == `""` {
			cells[i] = null
		}
		value, err := readers[i].JSON([]byte(cells[i]))
		if err != nil {
			return "", fmt.Errorf("column %s: %w", column.Name, err)
		}
		row = append(jsonscan.AppendQuoted(row, []byte(column.Name)), ':')
		row = append(column.Type.AppendJSON(row, value), ',')
	}
	return string(row[:len(row)-1]) + "}", nil
}

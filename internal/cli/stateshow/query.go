package stateshow

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"example.com/tidemark/internal/observe/printable"
)

// queryJSON is what only the state of an event_sql has.
type queryJSON struct {
	Query     string         `json:"query,omitempty"`
	Tables    []tableJSON    `json:"tables,omitempty"`
	Operators []operatorJSON `json:"operators,omitempty"`
}

type tableJSON struct {
	Name      string  `json:"name"`
	Watermark *string `json:"watermark"`
}

// operatorJSON has no watermark, since an operator gives one only once it runs.
type operatorJSON struct {
	Name  string `json:"name"`
	Held  int    `json:"held"`
	Bytes int64  `json:"bytes"`
}

func (c *contents) query() (q queryJSON) {
	if c.header.Query == "" {
		return q
	}
	q.Query = c.header.Query
	for i, table := range c.config.Tables {
		q.Tables = append(q.Tables, tableJSON{table.Name, c.timeOrNull(c.engine.TableWatermark(i))})
	}
	for _, operator := range c.engine.Operators() {
		q.Operators = append(q.Operators, operatorJSON{operator.Name, operator.Held, operator.Bytes})
	}
	return q
}

func (q *queryJSON) writeTables(t tables) {
	t.title("Query")
	for line := range strings.Lines(q.Query) { // It is never shortened, so that it can be put back in a config.
		_, _ = fmt.Fprintln(t, "  "+printable.Escape(strings.TrimSuffix(line, "\n")))
	}
	t.title("Tables")
	t.row("", "TABLE", "WATERMARK")
	for _, table := range q.Tables {
		t.row("", table.Name, *cmp.Or(table.Watermark, new("none")))
	}
	t.title("Operators")
	t.row("", "OPERATOR", "HOLDS", "SIZE")
	for _, operator := range q.Operators {
		t.row("", operator.Name, strconv.Itoa(operator.Held), humanize.IBytes(uint64(operator.Bytes)))
	}
}

package sql

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/observe/printable"
	"example.com/tidemark/internal/sql"
)

// rowWriter writes rows in one format. An error stays in the bufio.Writer, for its Flush.
type rowWriter interface {
	write(columns []expr.Value)
	// flush passes on what it has held back.
	flush()
}

func newRowWriter(out *bufio.Writer, format string, isTerminal bool, query *sql.Query) (rowWriter, error) {
	names := make([]string, len(query.Columns))
	for i, column := range query.Columns {
		names[i] = column.Name
	}
	switch {
	case format == "table" || format == "" && isTerminal:
		w := &tableWriter{out: out, cells: cells{columns: query.Columns}, widths: make([]int, len(names))}
		w.hold(names)
		return w, nil
	case format == "json" || format == "":
		return &jsonWriter{out: out, objects: expr.NewObjectWriter(query.Columns), isTerminal: isTerminal}, nil
	case format == "csv":
		w := &csvWriter{out: csv.NewWriter(out), cells: cells{columns: query.Columns}, record: names, isTerminal: isTerminal}
		_ = w.out.Write(names)
		return w, nil
	}
	return nil, fmt.Errorf("--output-format %q is unknown: use json, csv or table", format)
}

type jsonWriter struct {
	objects    *expr.ObjectWriter
	line       []byte
	out        *bufio.Writer
	isTerminal bool
}

func (w *jsonWriter) write(columns []expr.Value) {
	w.line = w.objects.Append(w.line[:0], columns)
	if w.isTerminal {
		_, _ = w.out.WriteString(printable.Escape(string(w.line)))
	} else {
		_, _ = w.out.Write(w.line)
	}
	_ = w.out.WriteByte('\n')
}

func (w *jsonWriter) flush() {}

// cells spells values as a JSON result does, without the quotes.
type cells struct {
	columns []sql.Column
	scratch []byte
}

func (c *cells) text(column int, value expr.Value) string {
	kind := c.columns[column].Type
	if kind.Kind == expr.String {
		return strings.Clone(value.Text())
	}
	c.scratch = kind.AppendJSON(c.scratch[:0], value)
	if c.scratch[0] != '"' {
		return string(c.scratch)
	}
	var content string
	_ = json.Unmarshal(c.scratch, &content) // We have just written it.
	return content
}

type csvWriter struct {
	cells
	out        *csv.Writer
	record     []string
	isTerminal bool
}

func (w *csvWriter) write(columns []expr.Value) {
	for i, value := range columns {
		w.record[i] = ""
		if !value.IsNull() {
			w.record[i] = asText(w.text(i, value))
		}
		if w.isTerminal {
			w.record[i] = printable.Escape(w.record[i])
		}
	}
	_ = w.out.Write(w.record)
}

// asText keeps a spreadsheet from running a cell as a formula.
func asText(cell string) string {
	if cell == "" || !strings.ContainsRune("=+-@\t\r", rune(cell[0])) {
		return cell
	}
	if _, err := strconv.ParseFloat(cell, 64); err == nil {
		return cell
	}
	return "'" + cell
}

// flush leaves the bytes in the shared buffer, which csv.NewWriter has taken as its own.
func (w *csvWriter) flush() {}

// tablePage is how many rows are held back to find the widths of the columns.
const tablePage = 1000

// tableWriter only ever widens a column, so that rows can be printed before the last is known.
type tableWriter struct {
	cells
	out    *bufio.Writer
	widths []int
	held   [][]string
}

func (w *tableWriter) write(columns []expr.Value) {
	texts := make([]string, len(columns))
	for i, value := range columns {
		texts[i] = "NULL"
		if !value.IsNull() {
			texts[i] = w.text(i, value)
		}
	}
	w.hold(texts)
	if len(w.held) >= tablePage {
		w.flush()
	}
}

func (w *tableWriter) hold(texts []string) {
	for i := range texts {
		texts[i] = printable.Escape(texts[i])
		w.widths[i] = max(w.widths[i], utf8.RuneCountInString(texts[i]))
	}
	w.held = append(w.held, texts)
}

func (w *tableWriter) flush() {
	for _, texts := range w.held {
		for i, text := range texts {
			padding := strings.Repeat(" ", w.widths[i]-utf8.RuneCountInString(text))
			if w.columns[i].Type.IsNumeric() {
				texts[i] = padding + text
			} else {
				texts[i] = text + padding
			}
		}
		_, _ = w.out.WriteString(strings.TrimRight(strings.Join(texts, "  "), " ") + "\n")
	}
	w.held = w.held[:0]
}

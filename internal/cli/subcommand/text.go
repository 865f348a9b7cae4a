package subcommand

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"example.com/tidemark/internal/observe/printable"
)

// Table prints rows in columns, indented.
func Table(out io.Writer, rows [][]string) {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable.Escape(cell)
		}
		_, _ = io.WriteString(columns, "  "+strings.Join(cells, "\t")+"\n")
	}
	_ = columns.Flush() // A strings.Builder cannot fail.
	for line := range strings.Lines(aligned.String()) {
		_, _ = io.WriteString(out, strings.TrimRight(line, " \n")+"\n") // The caller's writer keeps the error.
	}
}

// Line prints one line, in which users' text stays text.
func Line(out io.Writer, format string, args ...any) {
	_, _ = io.WriteString(out, printable.Escape(fmt.Sprintf(format, args...))+"\n")
}

// Count writes a number and its noun, such as "1,200 events".
func Count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(n) + " " + noun
}

// Filtered ends a list of outcomes, and is empty unless a filter dropped some event.
func Filtered(n int64) string {
	if n == 0 {
		return ""
	}
	return ", " + humanize.Comma(n) + " filtered"
}

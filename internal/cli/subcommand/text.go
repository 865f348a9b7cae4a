package subcommand

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"example.com/tidemark/internal/observe/printable"
	"github.com/dustin/go-humanize"
)

// Table prints rows in columns, indented.
func Table(out io.Writer, rows [][]string) {
	columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = printable.Escape(cell)
		}
		_, _ = io.WriteString(columns, strings.TrimRight("  "+strings.Join(cells, "\t"), "\t")+"\n")
	}
	_ = columns.Flush() // The caller's writer keeps the error.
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

// Duration writes a length of time exactly, as a config does.
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch {
	case d < 0:
		return "-" + Duration(-max(d, -1<<63+1))
	case d >= day && d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	case d >= day:
		return fmt.Sprintf("%dd%s", d/day, Duration(d%day))
	}
	text := strings.Replace(d.String(), "µ", "u", 1)
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// Roughly writes a length of time to about three figures.
func Roughly(d time.Duration) string {
	for _, scale := range []struct{ from, unit time.Duration }{
		{24 * time.Hour, time.Hour},
		{time.Hour, time.Minute},
		{time.Minute, time.Second},
		{10 * time.Second, 100 * time.Millisecond},
		{time.Second, 10 * time.Millisecond},
		{100 * time.Millisecond, time.Millisecond},
		{time.Millisecond, 100 * time.Microsecond},
	} {
		if d.Abs() >= scale.from {
			return Duration(d.Round(scale.unit))
		}
	}
	return Duration(d)
}

package tune

import (
	"io"
	"math"
	"strings"

	"example.com/tidemark/internal/cli/subcommand"
)

const barColumns = 40

func (r *report) writeText(out io.Writer) {
	section := func(title string, rows [][]string) {
		if len(rows) > 0 {
			subcommand.Line(out, "")
			subcommand.Line(out, "%s", title)
			subcommand.Table(out, rows)
		}
	}
	subcommand.Line(out, "%s", r.summary())
	section("Lateness: how far an event is behind the newest stamp of its source", r.latenessRows())
	section("Transport delay: from an event's stamp to its arrival", r.transportRows())

	var bars, remarks [][]string
	for _, b := range r.bars() {
		bars = append(bars, []string{b.Label, b.Events, strings.Repeat("█", int(math.Ceil(b.Length*barColumns)))})
	}
	section("Events by lateness", bars)
	section("What each delay does", r.delayRows())
	for _, remark := range r.remarks() {
		remarks = append(remarks, []string{"- " + remark})
	}
	section("Notes", remarks)

	subcommand.Line(out, "")
	subcommand.Line(out, "%s", r.verdict())
	if r.YAML != "" {
		_, _ = io.WriteString(out, "\n"+r.YAML) // The caller's writer keeps the error.
	}
	if r.Watermark != "" {
		subcommand.Line(out, "")
		subcommand.Line(out, "%s", r.Watermark)
	}
}

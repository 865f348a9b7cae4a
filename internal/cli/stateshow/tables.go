package stateshow

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/observe/printable"
	"example.com/tidemark/internal/store/format"
)

const (
	mostRows    = 50
	longestCell = 120
)

// tables aligns rows in columns, which start afresh after each title.
type tables struct {
	*tabwriter.Writer
	mostRows, longestCell int
}

func (c *contents) writeTables(out io.Writer, all bool) error {
	t := tables{tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), mostRows, longestCell}
	if all {
		t.mostRows, t.longestCell = math.MaxInt, math.MaxInt
	}
	t.row("Format", strconv.Itoa(c.header.Format))
	t.row("Watermark", cmp.Or(c.formatTime(c.engine.Gauges().Watermark), "none yet"))
	if from := c.formatTime(c.replayFrom()); from != "" {
		t.row("Replay from", from+": earlier windows are closed for good")
	}
	t.row("Undelivered", fmt.Sprintf("results: %d, late events: %d, rejected events: %d",
		c.undelivered[emit.Result], c.undelivered[emit.Late], c.undelivered[emit.Rejected]))

	settings := slices.DeleteFunc(c.header.Settings(), func(s format.Setting) bool { return s.Value == "" })
	if len(settings) > 0 {
		t.title("Settings")
	}
	for _, setting := range settings {
		t.row("", setting.Field, setting.Value)
	}
	c.writeSources(t)
	if query := c.query(); query.Query != "" {
		query.writeTables(t)
	} else {
		c.writeWindows(t)
	}
	return t.Flush()
}

func (c *contents) writeSources(t tables) {
	sources := c.slowestSources()
	t.list("Sources", len(sources), "slowest", "NEWEST EVENT", "WATERMARK", "SOURCE")
	for _, s := range sources[:min(len(sources), t.mostRows)] {
		t.row("", cmp.Or(c.formatTime(s.Newest), "none"), cmp.Or(c.formatTime(s.Watermark), "none"), cmp.Or(s.Name, "the input"))
	}
}

func (c *contents) writeWindows(t tables) {
	// owned adds the columns that this state has.
	owned := func(source, key string, cells ...string) []string {
		if c.header.PerSource {
			cells = append(cells, source)
		}
		if c.header.Key != "" {
			cells = append(cells, key)
		}
		return cells
	}
	windows, total := c.oldestWindows(t.mostRows)
	t.list("Open windows", total, "oldest", append(owned("SOURCE", "KEY", "START", "END", "EVENTS", "STATE"), c.valueNames...)...)
	for _, w := range windows {
		progress := "waiting"
		if w.Fired {
			progress = "fired"
		}
		cells := owned(w.source, w.Key, "", c.formatTime(w.Start), c.formatTime(w.End), strconv.FormatInt(w.Events, 10), progress)
		for _, value := range c.valuesOf(w) {
			cells = append(cells, string(value))
		}
		t.row(cells...)
	}
}

func (t tables) list(name string, total int, first string, columns ...string) {
	title := fmt.Sprintf("%s: %d", name, total)
	if total > t.mostRows {
		title += fmt.Sprintf(", of which the %d %s follow; --all lists every one", t.mostRows, first)
	}
	t.title(title)
	if total > 0 {
		t.row(append([]string{""}, columns...)...)
	}
}

func (t tables) title(text string) { _, _ = fmt.Fprintf(t, "\n%s\n", text) }

func (t tables) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = printable.Clip(cell, t.longestCell)
	}
	_, _ = fmt.Fprintln(t, strings.Join(cells, "\t"))
}

package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
)

// figure is one quantity, as each round measured it.
type figure struct {
	rounds []float64
	// format prints the median with its unit.
	format string
}

func (f figure) median() float64 {
	sorted := slices.Sorted(slices.Values(f.rounds))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (f figure) String() string { return fmt.Sprintf(f.format, f.median()) }

// row is a line of the table in docs/performance.md. Its targets may be empty.
type row struct {
	measure, result, from string
	events                int
	atLeast, aim          string
}

func ratio(measure string, over, under figure, events int, atLeast, aim string) row {
	return row{measure, fmt.Sprintf("%.2f", over.median()/under.median()), fmt.Sprint(over, " ÷ ", under), events, atLeast, aim}
}

func (r row) String() string {
	events := ""
	if r.events > 0 {
		events = humanize.Comma(int64(r.events))
	}
	return "| " + strings.Join([]string{r.measure, r.result, r.from, events, r.atLeast, r.aim}, " | ") + " |"
}

func table(rows []row) string {
	text := "| Measure | Result | From | Events | At least | Aim |\n|---|---|---|---|---|---|\n"
	for _, r := range rows {
		text += r.String() + "\n"
	}
	return text
}

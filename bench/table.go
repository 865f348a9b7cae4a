package main

import (
	"fmt"
	"io"
	"slices"
	"strings"
)

// samples holds every measurement by name. The last word of a name is its quantity.
type samples map[string][]float64

func (s samples) add(name string, value float64) { s[name] = append(s[name], value) }

func (s samples) median(name string) float64 {
	sorted := slices.Sorted(slices.Values(s[name]))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func (s samples) spell(name string) string {
	switch value := s.median(name); name[strings.LastIndexByte(name, ' ')+1:] {
	case "speed":
		return fmt.Sprintf("%.0fk/s", value/1000)
	case "memory":
		return fmt.Sprintf("%.0f MB", value)
	default:
		return fmt.Sprintf("%.1f ns", value)
	}
}

var ratios = []struct {
	measure, over, under string
	atLeast, aim         float64
}{
	{"Events a second ÷ Flink's, tumbling 60 s", "tumbling speed", "Flink tumbling speed", 3, 5},
	{"The same, sessions with a 30 s gap", "session speed", "Flink session speed", 4, 8},
	{"The same, sliding 300 s by 10 s", "sliding speed", "Flink sliding speed", 10, 20},
	{"Lean Flink's peak memory ÷ ours, tumbling", "Flink tumbling memory", "tumbling memory", 3, 5},
	{"The same, sessions", "Flink session memory", "session memory", 3, 5},
	{"Speed of the buffer with `state.directory` ÷ without", "with state speed", "in memory speed", 0.5, 0.8},
	{"Speed at one event to a message ÷ the same pipeline with no window", "one event speed", "no window speed", 0.85, 0.95},
	{"Speed of adding an event at size ÷ slide = 1,000, ÷ that at 1", "overlap 1 cost", "overlap 1000 cost", 0.8, 1},
	{"Speed with a million open windows ÷ that with 10,000", "a million open speed", "10,000 open speed", 0.4, 0.7},
	{"Ten times the events: speed ÷ the usual", "tenfold speed", "onefold speed", 0.9, 1},
	{"Ten times the events: the usual memory ÷ its memory", "onefold memory", "tenfold memory", 0.9, 1},
}

func (s samples) print(to io.Writer) {
	var table strings.Builder
	table.WriteString("| Measure | Ratio | From | At least | Aim |\n|---|---|---|---|---|\n")
	for _, r := range ratios {
		if len(s[r.over]) > 0 && len(s[r.under]) > 0 {
			fmt.Fprintf(&table, "| %s | %.2f | %s ÷ %s | %v | %v |\n",
				r.measure, s.median(r.over)/s.median(r.under), s.spell(r.over), s.spell(r.under), r.atLeast, r.aim)
		}
	}
	fmt.Fprintf(&table, "\n- An open window with count, sum, min and max takes %.0f bytes.\n", s.median("window bytes"))
	fmt.Fprintf(&table, "- With a key mapping that needs Bloblang: %s, %.2f of the speed.\n",
		s.spell("with Bloblang speed"), s.median("with Bloblang speed")/s.median("in memory speed"))
	fmt.Fprintf(&table, "- One event to a message runs at %.2f of a pipeline that reads the events and drops them (%s).\n",
		s.median("one event speed")/s.median("read only speed"), s.spell("read only speed"))
	fmt.Fprintf(&table, "- At half load, P99 from the closing event to its result is %.1f ms.\n", s.median("latency"))
	_, _ = io.WriteString(to, table.String()) // Nothing is left to do if the terminal has gone.
}

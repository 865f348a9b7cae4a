package plan

import (
	"fmt"
	"strconv"
	"strings"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/observe/printable"
	"example.com/tidemark/internal/sql/bind"
	"example.com/tidemark/windowing"
)

func (p *planner) explain() {
	var text strings.Builder
	write := func(heading string, notes []string) {
		text.WriteString(strings.Join(append([]string{heading}, notes...), "\n   ") + "\n")
	}
	for _, table := range p.Tables {
		write("table "+table.Name, p.tableNotes(table))
	}
	for i, node := range p.Nodes {
		var inputs []string
		for _, input := range node.Inputs {
			if input.IsTable {
				inputs = append(inputs, p.Tables[input.Index].Name)
			} else {
				inputs = append(inputs, strconv.Itoa(input.Index+1))
			}
		}
		write(fmt.Sprintf("%d. %s, from %s", i+1, node.Name, strings.Join(inputs, " and ")), p.notes[i])
	}
	if p.stateful == 0 {
		text.WriteString("The query keeps nothing, and emits each row as it comes.\n")
	}
	p.Explain = text.String()
}

func (p *planner) tableNotes(table Table) []string {
	var row []string
	for _, field := range table.Fields {
		row = append(row, field.Name)
	}
	reads := "reads: " + listed(row)
	if table.TimeColumn < 0 {
		return []string{reads, "watermark: none"}
	}
	late := "no row"
	if table.LateBehindWatermark {
		late = "a row whose time is before the watermark"
	} else if p.stateful > 0 {
		late = "a row whose windows have all fired"
	}
	return []string{reads, fmt.Sprintf("watermark: the latest %s less %s", table.TimeName(), printable.Duration(table.Delay)), "late: " + late}
}

func (p *planner) keyNote(keys []*expr.Expr) string {
	return "key: " + listed(p.query.DescribeAll(keys))
}

func keepsNote(what string, fields []expr.Field, howLong string) string {
	if len(fields) > 0 {
		what += " (" + names(fields) + ")"
	}
	return "keeps: " + what + ", " + howLong
}

func (p *planner) windowNote(window *bind.Window) string {
	shape := window.Shape
	text := fmt.Sprintf("window: %s on %s, ", shape.Kind, p.query.Columns[window.EventTime].Name)
	switch shape.Kind {
	case windowing.Session:
		return text + "with a gap of " + printable.Duration(shape.Gap)
	case windowing.Sliding:
		text += fmt.Sprintf("%s long, every %s", spellPeriod(shape.Size), spellPeriod(shape.Slide))
	case windowing.Cumulative:
		text += fmt.Sprintf("up to %s long, in steps of %s", spellPeriod(shape.Size), spellPeriod(shape.Step))
	default:
		text += spellPeriod(shape.Size) + " long"
	}
	if shape.Offset != 0 {
		text += ", offset by " + printable.Duration(shape.Offset)
	}
	if shape.Zone != nil {
		text += ", in " + shape.Zone.String()
	}
	return text
}

// untilTTL says how long state that time never frees is kept, and warns if that is for ever.
func (p *planner) untilTTL(what string, keys []*expr.Expr) string {
	switch {
	case p.query.TTL != 0:
		return "until " + printable.Duration(p.query.TTL) + " after its last write"
	case len(keys) == 0:
		return "for ever"
	}
	p.warn("The state of %s grows with the keys (%s), since time never frees it. SET '%s' bounds it.", what, listed(p.query.DescribeAll(keys)), bind.TTLKey)
	return "for ever, so the state grows with the keys"
}

func spellPeriod(period windowing.Period) string {
	if period.Months != 0 {
		return period.String()
	}
	return printable.Duration(period.Duration)
}

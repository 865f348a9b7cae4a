package plan

import (
	"math"
	"slices"
	"time"

	"example.com/tidemark/internal/engine/operator/join"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/observe/printable"
	"example.com/tidemark/internal/sql/bind"
	"example.com/tidemark/internal/sql/syntax"
	"example.com/tidemark/windowing"
)

func (p *planner) join(n *bind.Join, wanted demand) *stream {
	spec := join.Spec{MatchesNull: n.MatchesNull, Lower: n.Lower, Upper: n.Upper}
	kept := wanted.columns.with(n.Condition)
	var inputs [2]*stream
	var fields [2][]expr.Field
	for i, side := range n.Sides {
		s := p.build(side.Input, demand{kept.with(side.Keys...).with(p.query.Read(side.Time)), []bind.ColumnID{side.Time}})
		p.noteReader(s, syntax.Position{})
		row := p.newLayout(s, kept)
		fields[i] = slices.Clone(row.fields)
		spec.Sides[i] = join.Side{Kept: len(fields[i]), Keys: row.placeAll(side.Keys), Time: row.placeColumn(side.Time), Outer: side.Outer}
		inputs[i] = row.done()
		spec.Sides[i].Input = inputs[i].types()
	}
	pairs := &stream{fields: slices.Concat(fields[0], fields[1]), values: inputs[0].values}
	for column, value := range inputs[1].values {
		pairs.setColumns(len(fields[0])+value.Index, column)
	}
	notes := []string{p.keyNote(n.Sides[0].Keys)}
	if n.Condition != nil {
		spec.Condition = pairs.resolve(n.Condition)
		notes = append(notes, "passes: "+p.query.DescribeWith(n.Condition, func(column bind.ColumnID) string {
			if pairs.values[column].Index < len(fields[0]) {
				return "left." + p.query.Columns[column].Name
			}
			return "right." + p.query.Columns[column].Name
		}))
	}

	plan := join.Interval
	switch n.Kind {
	case bind.IntervalJoin:
		notes = append(notes, intervalNotes(n, fields)...)
	case bind.WindowJoin:
		plan = join.Window
		if shape := n.Window.Shape; shape.Kind != windowing.Cumulative {
			spec.WindowSize = shape.Size.Duration
		}
		notes = append(notes, keepsNote("each left row", fields[0], "until its window ends"), keepsNote("each right row", fields[1], "until its window ends"), whenWindowEnds)
	case bind.TemporalJoin:
		plan = join.Temporal
		if ttl := int64(p.query.TTL); ttl != 0 {
			spec.Lower = max(spec.Lower, 1-ttl)
		}
		notes = append(notes, keepsNote("each left row", fields[0], "until it is emitted"),
			keepsNote("each key's latest version, and those ahead of the watermark", fields[1], p.versionLife(n, spec.Lower)), p.whenPast(n.Sides[0].Time))
	}
	node := plan(spec, inputs[0].input, inputs[1].input)
	node.Name = outerName(n) + node.Name
	s := p.add(node, pairs.fields, nil, notes...)
	s.values = pairs.values
	return p.holdBack(s, joinLag(n, wanted.times))
}

func outerName(n *bind.Join) string {
	switch left, right := n.Sides[0].Outer, n.Sides[1].Outer; {
	case left && right:
		return "full "
	case left:
		return "left "
	case right:
		return "right "
	}
	return ""
}

func intervalNotes(n *bind.Join, fields [2][]expr.Field) []string {
	until := func(reach int64) string {
		if reach <= 0 {
			return "until the watermark is past its time"
		}
		return "until the watermark is " + printable.Duration(time.Duration(reach)) + " past its time"
	}
	emits := "emits: a pair as soon as both rows have come"
	if outerName(n) != "" {
		emits += ", and a row with no partner when it is no longer kept"
	}
	return []string{keepsNote("each left row", fields[0], until(n.Upper)), keepsNote("each right row", fields[1], until(-n.Lower)), emits}
}

func (p *planner) versionLife(n *bind.Join, lower int64) string {
	if lower == n.Lower && lower != math.MinInt64 {
		return "for at most " + printable.Duration(time.Duration(max(-lower, 0))) + ", the time bound in ON"
	}
	return p.untilTTL("the temporal join", n.Sides[1].Keys)
}

package bind

import (
	"slices"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/syntax"
)

func (b *binder) union(first *relation, rest []*syntax.Union) *relation {
	inputs, types := []*relation{first}, make([]expr.Type, len(first.fields))
	for i, f := range first.fields {
		types[i] = f.read().Type
	}
	for _, next := range rest {
		if !next.All {
			panic(syntax.Errorf(next.Pos, "UNION would keep every row for ever, to drop the repeats").WithFix("Write UNION ALL."))
		}
		input, _ := b.queryTerm(next.Term, false)
		if len(input.fields) != len(types) {
			panic(syntax.Errorf(next.Term.Pos, "this SELECT has %d columns, and the first of the UNION ALL has %d", len(input.fields), len(types)).
				WithFix("Select one value for each of %s, in that order.", list(fieldNames(first.fields))))
		}
		for i, f := range input.fields {
			common, err := expr.CommonType(types[i], f.read().Type)
			if err != nil {
				panic(syntax.Errorf(next.Term.Pos, "column %d of the UNION ALL, %s, is %s here and %s before", i+1, first.fields[i].name, f.value.Type, types[i]).
					WithFix("Columns go by position, not by name. Put them in one order, or add a CAST."))
			}
			types[i] = common
		}
		inputs = append(inputs, input)
	}

	union := &Union{Sources: make([][]ColumnID, len(inputs))}
	r := &relation{node: union}
	for i, f := range first.fields {
		column := b.newColumn(f.name, types[i])
		union.Columns = append(union.Columns, column)
		r.fields = append(r.fields, field{name: f.name, value: b.Read(column)})
	}
	for i, input := range inputs {
		cast := b.castAll(rest[0].Pos, input, types)
		union.Inputs = append(union.Inputs, cast.node)
		for _, f := range cast.fields {
			union.Sources[i] = append(union.Sources[i], f.value.Index)
		}
	}
	for place, column := range union.Columns {
		if union.inEvery(place, func(input int, source ColumnID) bool { return slices.Contains(inputs[input].times, source) }) {
			r.times = append(r.times, column)
		}
	}
	for _, window := range first.windows {
		b.uniteWindows(r, union, inputs, window)
	}
	return r
}

func (u *Union) inEvery(place int, holds func(input int, source ColumnID) bool) bool {
	for input, sources := range u.Sources {
		if !holds(input, sources[place]) {
			return false
		}
	}
	return true
}

func (b *binder) castAll(at syntax.Position, r *relation, types []expr.Type) *relation {
	fields := slices.Clone(r.fields)
	for i, t := range types {
		// A wider timestamp is the same value, and stays a time attribute.
		if from := fields[i].value.Type; !from.IsTimestamp() || from.Kind != t.Kind {
			fields[i].value = orFail(&syntax.Node{Pos: at})(b.build.Cast(fields[i].value, t))
		}
	}
	return b.project(r, fields)
}

// uniteWindows gives the union a window, if every input has one in the columns where the first has this one.
func (b *binder) uniteWindows(r *relation, union *Union, inputs []*relation, first *Window) {
	start, end := slices.Index(union.Sources[0], first.Start), slices.Index(union.Sources[0], first.End)
	if start < 0 || end < 0 {
		return
	}
	timeType := b.Columns[first.Time].Type
	var windows []*Window
	for i, input := range inputs {
		at := slices.IndexFunc(input.windows, func(w *Window) bool {
			return w.Start == union.Sources[i][start] && w.End == union.Sources[i][end] && b.Columns[w.Time].Type.Kind == timeType.Kind
		})
		if at < 0 {
			return
		}
		windows = append(windows, input.windows[at])
	}
	united := &Window{
		Shape: first.Shape, Start: union.Columns[start], End: union.Columns[end],
		Time: b.newColumn("window_time", timeType), EventTime: NoColumn,
		isMixed: slices.ContainsFunc(windows, func(w *Window) bool { return w.isMixed || !sameShape(w.Shape, first.Shape) }),
	}
	for place, column := range union.Columns {
		if union.inEvery(place, func(input int, source ColumnID) bool { return windows[input].isTime(source) }) {
			united.sameTime = append(united.sameTime, column)
		}
	}
	carry := func(column ColumnID, source func(*Window) ColumnID) {
		union.Columns = append(union.Columns, column)
		for i, window := range windows {
			union.Sources[i] = append(union.Sources[i], source(window))
		}
	}
	carry(united.Time, func(w *Window) ColumnID { return w.Time })
	if !slices.ContainsFunc(windows, func(w *Window) bool { return w.EventTime == NoColumn }) {
		united.EventTime = b.newColumn(b.Columns[first.EventTime].Name, b.Columns[first.EventTime].Type)
		carry(united.EventTime, func(w *Window) ColumnID { return w.EventTime })
	}
	r.windows, r.times = append(r.windows, united), append(r.times, united.Time)
}

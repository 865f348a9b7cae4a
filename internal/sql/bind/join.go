package bind

import (
	"math"
	"slices"

	"example.com/tidemark/internal/expr"
	"example.com/tidemark/internal/sql/syntax"
)

// join chooses the kind of a join by what bounds it in time.
func (b *binder) join(s *source, inputs [2]*relation, outer [2]bool, on []*expr.Expr) *relation {
	join := &Join{}
	for side, input := range inputs {
		join.Sides[side] = JoinSide{Input: input.node, Outer: outer[side]}
	}
	if s.asOf != nil {
		return b.temporalJoin(s, join, inputs, on)
	}
	ends := equatedWindows(inputs, on, endOf)
	for _, starts := range equatedWindows(inputs, on, startOf) {
		b.spend(s.written.Pos, len(ends))
		if slices.ContainsFunc(ends, func(ends [2]*Window) bool { return ends[0].Time == starts[0].Time && ends[1].Time == starts[1].Time }) {
			return b.windowJoin(s, join, inputs, starts, on)
		}
	}
	return b.intervalJoin(s, join, inputs, on)
}

func isEquality(condition *expr.Expr) bool {
	return condition.Op == "=" || condition.Op == "IS NOT DISTINCT FROM"
}

// takeKeys makes a key of each equality between the sides that is wanted as one, and a condition of the rest.
func (b *binder) takeKeys(s *source, join *Join, on []*expr.Expr, wanted func(right *expr.Expr) bool) {
	var rest []*expr.Expr
	for _, condition := range on {
		if keys, ok := b.keyPair(s, condition); ok && wanted(keys[1]) {
			for side, key := range keys {
				join.Sides[side].Keys = append(join.Sides[side].Keys, key)
			}
			join.MatchesNull = append(join.MatchesNull, condition.Op != "=")
		} else {
			rest = append(rest, condition)
		}
	}
	join.Condition = b.allOf(rest)
}

func anyKey(*expr.Expr) bool { return true }

// keyPair reads an equality as a value of each side, such that equal values have equal bytes.
func (b *binder) keyPair(s *source, condition *expr.Expr) (keys [2]*expr.Expr, ok bool) {
	if !isEquality(condition) {
		return keys, false
	}
	keys = [2]*expr.Expr(condition.Args)
	if readsOnly(keys[0], s.sides[1].columns) {
		keys[0], keys[1] = keys[1], keys[0]
	}
	left, right := keys[0].Type, keys[1].Type
	common, err := expr.CommonType(left, right)
	if err != nil || !readsOnly(keys[0], s.sides[0].columns) || !readsOnly(keys[1], s.sides[1].columns) {
		return keys, false
	}
	if left.IsInteger() && right.IsInteger() || left.Kind == right.Kind && left.Scale == right.Scale && left.Fields == nil {
		return keys, true
	}
	for side, key := range keys {
		keys[side], err = b.build.Cast(key, common)
		if err != nil {
			return keys, false
		}
	}
	return keys, true
}

func (b *binder) setTimes(s *source, join *Join, left, right ColumnID) {
	if l, r := b.Columns[left], b.Columns[right]; l.Type.Kind != r.Type.Kind {
		panic(syntax.Errorf(s.written.Pos, "the join's times differ in type: %s is %s, and %s is %s", l.Name, l.Type, r.Name, r.Type).
			WithFix("Declare both as TIMESTAMP, or both as TIMESTAMP_LTZ."))
	}
	join.Sides[0].Time, join.Sides[1].Time = left, right
}

func (b *binder) intervalJoin(s *source, join *Join, inputs [2]*relation, on []*expr.Expr) *relation {
	problem := "the join has no time bound, so it would keep every row for ever"
	for _, left := range inputs[0].times {
		for _, right := range inputs[1].times {
			b.spend(s.written.Pos, len(on))
			bounds := b.boundsBetween(left, right, on)
			hasLower, hasUpper := bounds.lower != math.MinInt64, bounds.upper != math.MaxInt64
			if hasLower && hasUpper {
				join.Kind, join.Lower, join.Upper = IntervalJoin, bounds.lower, bounds.upper
				b.setTimes(s, join, left, right)
				b.takeKeys(s, join, bounds.rest, anyKey)
				return &relation{node: join, times: slices.Concat(inputs[0].times, inputs[1].times), windows: slices.Concat(inputs[0].windows, inputs[1].windows)}
			}
			if hasLower || hasUpper {
				problem = "the join has a time bound on one side only, so it would keep rows for ever"
			}
		}
	}
	// A comparison of two kinds of time holds a cast, and so is not seen as a bound.
	if inputs[0].times != nil && inputs[1].times != nil {
		b.setTimes(s, join, inputs[0].times[0], inputs[1].times[0])
	}
	if slices.ContainsFunc(on, hasMonths) {
		panic(syntax.Errorf(s.written.Pos, "%s", problem).WithFix("A month has no fixed length, and so is no bound. Add one in days, such as INTERVAL '31' DAY."))
	}
	panic(unboundedJoin(s, inputs, problem))
}

func hasMonths(e *expr.Expr) bool {
	return e.Type.Kind == expr.Months || slices.ContainsFunc(e.Args, hasMonths)
}

func unboundedJoin(s *source, inputs [2]*relation, problem string) *syntax.Error {
	err := syntax.Errorf(s.written.Pos, "%s", problem)
	if inputs[0].windows != nil && inputs[1].windows != nil {
		return err.WithFix("Join on both window bounds: add a.window_start = b.window_start AND a.window_end = b.window_end to ON.")
	}
	var times [2]string
	for side, input := range inputs {
		at := slices.IndexFunc(input.fields, func(f field) bool { return input.isTime(f.value) })
		if at < 0 {
			return err.WithFix("Its %s side has no time attribute to bound. %s", []string{"left", "right"}[side], input.timeAdvice())
		}
		times[side] = input.fields[at].name
		if input.fields[at].table != "" {
			times[side] = input.fields[at].table + "." + times[side]
		}
	}
	return err.WithFix("Add a bound such as %s BETWEEN %s - INTERVAL '1' HOUR AND %[2]s to ON, or take the latest row with FOR SYSTEM_TIME AS OF %[2]s.", times[1], times[0])
}

func (b *binder) windowJoin(s *source, join *Join, inputs [2]*relation, windows [2]*Window, on []*expr.Expr) *relation {
	join.Kind, join.Window = WindowJoin, windows[0]
	b.setTimes(s, join, windows[0].Time, windows[1].Time)
	b.takeKeys(s, join, on, anyKey)

	r := &relation{node: join}
	time := b.ofEitherSide(r, join, windows[0].Time, windows[1].Time)
	eventTime := b.ofEitherSide(r, join, windows[0].EventTime, windows[1].EventTime)
	r.times = slices.Concat([]ColumnID{time}, []ColumnID{windows[0].Time, windows[1].Time}, windows[0].sameTime, windows[1].sameTime)
	for side, input := range inputs {
		for _, w := range input.windows {
			if w.Time == windows[side].Time {
				r.windows = append(r.windows, &Window{Shape: w.Shape, Start: w.Start, End: w.End, Time: time, EventTime: eventTime, sameTime: r.times, isMixed: w.isMixed})
			}
		}
	}
	return r
}

// ofEitherSide gives a time that no joined row lacks, or NoColumn. For a full join it adds a step to r.
func (b *binder) ofEitherSide(r *relation, join *Join, left, right ColumnID) ColumnID {
	switch {
	case left != NoColumn && !join.Sides[1].Outer:
		return left
	case right != NoColumn && !join.Sides[0].Outer:
		return right
	case left == NoColumn || right == NoColumn:
		return NoColumn
	}
	either, _ := b.build.Call("COALESCE", b.Read(left), b.Read(right)) // setTimes has checked the types.
	column := b.newColumn(b.Columns[left].Name, either.Type)
	r.node = &Compute{Input: r.node, Columns: []ColumnID{column}, Values: []*expr.Expr{either}}
	return column
}

func (b *binder) temporalJoin(s *source, join *Join, inputs [2]*relation, on []*expr.Expr) *relation {
	left, right, at := inputs[0], inputs[1], s.written.Table.Pos
	leftTime := left.requireTime(s.written.Table.AsOf.Pos, s.asOf, "FOR SYSTEM_TIME AS OF")
	if rank := right.rank; rank != nil && rank.Window == nil && rank.Limit == 1 {
		right.key, right.times = rank.Partition, []ColumnID{rank.OrderBy[0].Value.Index}
		if rank.OrderBy[0].Descending {
			join.Sides[1].Input, on = b.allVersions(right.node, rank, on)
		}
	} else if right.key == nil {
		panic(syntax.Errorf(at, "the right side of a temporal join needs a primary key").
			WithFix("Add PRIMARY KEY (…) NOT ENFORCED to its table. Rows with the same key are versions of one another."))
	}
	if right.times == nil {
		panic(syntax.Errorf(at, "the right side of a temporal join needs a time attribute").WithFix("%s", right.timeAdvice()))
	}
	join.Kind = TemporalJoin
	b.setTimes(s, join, leftTime, right.times[0])
	join.Lower = b.boundsBetween(leftTime, right.times[0], on).lower
	on = slices.DeleteFunc(on, func(condition *expr.Expr) bool {
		bounds := b.boundsBetween(leftTime, right.times[0], []*expr.Expr{condition})
		return bounds.rest == nil && bounds.upper == math.MaxInt64 // Lower says all that it does.
	})

	covered := make([]bool, len(right.key))
	b.takeKeys(s, join, on, func(value *expr.Expr) bool {
		if value.Op == expr.OpCast && (value.Type.IsNumeric() && value.Args[0].Type.IsNumeric() || value.Type.Kind == value.Args[0].Type.Kind) {
			value = value.Args[0]
		}
		index := slices.IndexFunc(right.key, value.Equal)
		if index >= 0 {
			covered[index] = true
		}
		return index >= 0
	})
	if index := slices.Index(covered, false); index >= 0 {
		panic(syntax.Errorf(s.written.Pos, "a temporal join must match the whole primary key of its right side").
			WithFix("Add an equality on %s to ON.", b.Describe(right.key[index])))
	}
	return &relation{node: join, times: left.times, windows: left.windows}
}

// allVersions takes the rank out of what Flink calls a versioned view, which keeps each key's
// latest row: the join does that itself. A filter after the rank joins the condition.
func (b *binder) allVersions(view Node, rank *Rank, on []*expr.Expr) (Node, []*expr.Expr) {
	switch step := view.(type) {
	case *Filter:
		return b.allVersions(step.Input, rank, append(on, step.Condition))
	case *Compute:
		step.Input, on = b.allVersions(step.Input, rank, on)
		return step, on
	}
	one := expr.Constant(expr.IntValue(1), expr.Of(expr.BigInt))
	return &Compute{Input: rank.Input, Columns: []ColumnID{rank.Column}, Values: []*expr.Expr{one}}, on
}

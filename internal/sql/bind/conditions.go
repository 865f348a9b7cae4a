package bind

import (
	"math"
	"slices"
	"time"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/expr"
)

// conjuncts splits a condition at its ANDs.
func conjuncts(condition *expr.Expr) (parts []*expr.Expr) {
	if condition.Op != "AND" {
		return []*expr.Expr{condition}
	}
	for _, arg := range condition.Args {
		parts = append(parts, conjuncts(arg)...)
	}
	return parts
}

// comparison is a condition read as low <= high, or low < high. An equality is two of them.
type comparison struct {
	low, high *expr.Expr
	// gap is 1 if the two cannot be equal, and otherwise 0.
	gap int64
}

func comparisons(condition *expr.Expr) []comparison {
	switch args := condition.Args; condition.Op {
	case "<=":
		return []comparison{{args[0], args[1], 0}}
	case "<":
		return []comparison{{args[0], args[1], 1}}
	case ">=":
		return []comparison{{args[1], args[0], 0}}
	case ">":
		return []comparison{{args[1], args[0], 1}}
	case "=":
		return []comparison{{args[0], args[1], 0}, {args[1], args[0], 0}}
	}
	return nil
}

func integerOf(e *expr.Expr) (int64, bool) {
	return e.Value.Int(), e.IsConstant() && e.Type.IsInteger() && !e.Value.IsNull()
}

// highestValue is the most that a condition lets an integer column be.
func highestValue(condition *expr.Expr, column ColumnID) int64 {
	if condition.Op == "IN" && isColumn(condition.Args[0], column) {
		highest := int64(0)
		for _, arg := range condition.Args[1:] {
			n, ok := integerOf(arg)
			if !ok {
				return math.MaxInt64
			}
			highest = max(highest, n)
		}
		return highest
	}
	for _, c := range comparisons(condition) {
		if n, ok := integerOf(c.high); ok && isColumn(c.low, column) {
			return max(n, 0) - c.gap
		}
	}
	return math.MaxInt64
}

// shiftedColumn reads a value as a column plus fixed intervals. Otherwise it gives NoColumn.
func shiftedColumn(e *expr.Expr) (column ColumnID, offset int64) {
	if e.IsColumn() {
		return e.Index, 0
	}
	if (e.Op != "+" && e.Op != "-") || len(e.Args) != 2 {
		return NoColumn, 0
	}
	shift := e.Args[1]
	if !shift.IsConstant() || shift.Type.Kind != expr.Interval || shift.Value.IsNull() {
		return NoColumn, 0
	}
	column, offset = shiftedColumn(e.Args[0])
	if e.Op == "-" {
		return column, operator.AddTime(offset, -shift.Value.Int())
	}
	return column, operator.AddTime(offset, shift.Value.Int())
}

// timeBounds is what some conditions allow one time less another to be, inclusive.
type timeBounds struct {
	lower, upper int64
	// rest is the conditions that the bounds do not settle.
	rest []*expr.Expr
}

// boundsBetween bounds right less left.
func (b *binder) boundsBetween(left, right ColumnID, conditions []*expr.Expr) timeBounds {
	bounds := timeBounds{lower: math.MinInt64, upper: math.MaxInt64}
	for _, condition := range conditions {
		isSettled := false
		for _, c := range comparisons(condition) {
			low, high, most, isExact := b.difference(c)
			switch {
			case low == right && high == left:
				bounds.upper, isSettled = min(bounds.upper, most), isExact
			case low == left && high == right:
				bounds.lower, isSettled = max(bounds.lower, -most), isExact
			}
		}
		if !isSettled {
			bounds.rest = append(bounds.rest, condition)
		}
	}
	return bounds
}

var fixedUnits = map[string]time.Duration{"SECOND": time.Second, "MINUTE": time.Minute, "HOUR": time.Hour, "DAY": 24 * time.Hour}

// difference reads a comparison as low - high <= most. If that is not exact, it is only implied.
func (b *binder) difference(c comparison) (low, high ColumnID, most int64, isExact bool) {
	call, limit, sign := c.low, c.high, int64(1)
	if c.high.Op == "TIMESTAMPDIFF" {
		call, limit, sign = c.high, c.low, -1
	}
	if call.Op != "TIMESTAMPDIFF" {
		low, lowOffset := shiftedColumn(c.low)
		high, highOffset := shiftedColumn(c.high)
		return low, high, operator.AddTime(highOffset-c.gap, -lowOffset), true
	}
	unit, from, to := int64(fixedUnits[call.Args[0].Value.Text()]), call.Args[1], call.Args[2]
	count, ok := integerOf(limit)
	// On a zone's clock, a difference jumps when summer time starts.
	onWallClock := from.Type.Kind == expr.TimestampLTZ && b.Zone != time.UTC
	if !ok || unit == 0 || onWallClock || !from.IsColumn() || !to.IsColumn() || max(count, -count) > math.MaxInt64/unit-2 {
		return NoColumn, NoColumn, 0, false
	}
	if sign < 0 {
		from, to = to, from
	}
	// TIMESTAMPDIFF drops the part of a unit that is left over.
	return to.Index, from.Index, (sign*count + 1) * unit, false
}

// rejectsNull reports whether a condition cannot be true while some columns are all NULL.
func rejectsNull(condition *expr.Expr, columns map[ColumnID]bool) bool {
	if condition.Op == "IS NOT NULL" {
		return condition.Args[0].IsColumn() && columns[condition.Args[0].Index]
	}
	return slices.ContainsFunc(comparisons(condition), func(c comparison) bool {
		low, _ := shiftedColumn(c.low)
		high, _ := shiftedColumn(c.high)
		return columns[low] || columns[high]
	})
}

// readsOnly reports whether a value reads some of these columns, and no others.
func readsOnly(e *expr.Expr, columns map[ColumnID]bool) bool {
	inside, outside := false, false
	e.Columns(func(column ColumnID) { inside, outside = inside || columns[column], outside || !columns[column] })
	return inside && !outside
}

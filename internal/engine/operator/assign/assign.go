// Package assign is a window table function on its own: it gives a row once for
// each of its windows, with window_start, window_end and window_time after its columns.
package assign

import (
	"time"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/windowing"
)

// Spec names columns by their places in the input.
type Spec struct {
	Input []expr.Type
	// Window needs no aggregates.
	Window windowing.Config
	Time   int
	// Partition is the columns whose rows share their sessions.
	Partition []int
}

// Node plans the function. It has state only for sessions.
func Node(spec Spec, input operator.Input) (operator.Node, error) {
	spec.Window.Aggregates = []windowing.Aggregate{{Type: "count"}}
	plan, err := windowing.NewPlan(spec.Window)
	if err != nil {
		return operator.Node{}, err
	}
	node := operator.Node{Name: "assign windows", Inputs: []operator.Input{input}, InRange: plan.InRange}
	if spec.Window.Kind == windowing.Session {
		node.New = func(context operator.Context) operator.Operator { return newSessions(spec, plan, context) }
		return node, nil
	}
	node.PassesThrough, node.Repeats = true, spec.Window.Kind != windowing.Tumbling
	node.New = func(context operator.Context) operator.Operator {
		own, _ := windowing.NewPlan(spec.Window) // A plan is for one goroutine, and this one has been checked.
		return &grid{context: context, plan: own, time: spec.Time, zone: spec.Window.Zone}
	}
	return node, nil
}

func timeInRange(row *operator.Row, column int, plan *windowing.Plan) (int64, error) {
	t, err := row.Time(column)
	if err == nil && !plan.InRange(t) {
		return 0, windowing.ErrOutOfRange
	}
	return t, err
}

// grid assigns windows whose bounds do not depend on other rows.
type grid struct {
	operator.Stateless
	context operator.Context
	plan    *windowing.Plan
	time    int
	zone    *time.Location
	out     operator.Row
}

func (g *grid) Process(_ int, row *operator.Row) (windowing.Outcome, error) {
	t, err := timeInRange(row, g.time, g.plan)
	if err != nil {
		return windowing.Refused, err
	}
	g.out.Columns = append(g.out.Columns[:0], row.Columns...)
	g.out.Order = append(g.out.Order[:0], row.Order...)
	for window := range g.plan.WindowsAt(t) {
		g.out.Columns = operator.AppendWindow(g.out.Columns[:len(row.Columns)], window, g.zone)
		g.out.Order = expr.AppendIntKey(g.out.Order[:len(row.Order)], window.End/operator.Millisecond)
		g.context.Emit(&g.out)
	}
	return windowing.Counted, nil
}

func (g *grid) Advance(watermark int64) int64 { return operator.FloorMillisecond(watermark) }

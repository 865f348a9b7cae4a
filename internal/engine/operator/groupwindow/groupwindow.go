// Package groupwindow is SQL's window aggregate: package windowing behind the operator interface.
package groupwindow

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/internal/engine/operator/aggregate"
	"example.com/tidemark/internal/expr"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// Spec names columns by their places in the input. The output has the keys, the
// calls, and then window_start, window_end and window_time.
type Spec struct {
	Input []expr.Type
	// Window needs no aggregates.
	Window windowing.Config
	Time   int
	Keys   []int
	Calls  []aggregate.Call
}

// Node plans an aggregate that puts rows in windows.
func Node(spec Spec, input operator.Input) (operator.Node, error) {
	return job{Spec: spec, orderTime: spec.Time}.node("window aggregate", input)
}

// RegroupSpec groups rows that have their windows already. The output has the keys, and then the calls.
type RegroupSpec struct {
	Input      []expr.Type
	WindowTime int
	// Time orders the rows for functions such as FIRST_VALUE.
	Time int
	// Keys include the window's bounds.
	Keys                []int
	Calls               []aggregate.Call
	MaxCells, MaxValues int
}

// Regroup plans such an aggregate. The millisecond that starts at a window's window_time ends when that window does.
func Regroup(spec RegroupSpec, input operator.Input) (operator.Node, error) {
	lastMillisecond := windowing.Config{
		Kind: windowing.Tumbling, Size: windowing.Period{Duration: time.Millisecond}, MaxCells: spec.MaxCells, MaxValues: spec.MaxValues,
	}
	grouping := Spec{Input: spec.Input, Window: lastMillisecond, Time: spec.WindowTime, Keys: spec.Keys, Calls: spec.Calls}
	return job{Spec: grouping, orderTime: spec.Time, regroups: true}.node("window regroup", input)
}

// job is what the operators of one node share.
type job struct {
	Spec
	orderTime int
	regroups  bool
	plan      *windowing.Plan
}

func (j job) node(name string, input operator.Input) (operator.Node, error) {
	j.Window.Aggregates = nil
	for i := range j.Calls {
		if j.Calls[i].OnlyOver() {
			return operator.Node{}, fmt.Errorf("%s needs OVER", j.Calls[i].Name)
		}
		j.Window.Aggregates = append(j.Window.Aggregates, j.Calls[i].Windowed().Parts...)
	}
	if len(j.Calls) == 0 {
		j.Window.Aggregates = []windowing.Aggregate{{Type: "count"}}
	}
	plan, err := windowing.NewPlan(j.Window)
	if err != nil {
		return operator.Node{}, err
	}
	j.plan = plan
	node := operator.Node{Name: name, Inputs: []operator.Input{input}, New: j.newOperator, InRange: plan.InRange, TotalHeld: plan.Cells}
	if j.canPack() {
		node.NewPacking = j.newPacking
	}
	return node, nil
}

type call struct {
	*aggregate.Call
	aggregate.Windowed
	input expr.Eval
	// first is where its parts start among the aggregates.
	first int
}

type grouper struct {
	*job
	context operator.Context
	windows *windowing.Windows
	calls   []call
	event   windowing.Event
	emit    func(*windowing.Result)
	out     operator.Row
}

func (j *job) newOperator(context operator.Context) operator.Operator {
	g := &grouper{job: j, context: context, windows: j.plan.NewWindows()}
	g.emit = g.emitResult
	g.event.Values = make([]windowing.Value, len(j.Window.Aggregates))
	first := 0
	for i := range j.Calls {
		c := &j.Calls[i]
		g.calls = append(g.calls, call{c, c.Windowed(), c.Input().Compile(), first})
		first += len(g.calls[i].Parts)
	}
	g.windows.LimitBytes(context.Room)
	if context.Durable() {
		g.windows.TrackChanges()
	}
	g.windows.PauseWhen(context.ShouldYield)
	return g
}

func (g *grouper) Process(_ int, row *operator.Row) (windowing.Outcome, error) {
	if row.Columns == nil { // It was packed.
		return g.add(row.Event)
	}
	t, err := row.Time(g.Time)
	if err != nil {
		return windowing.Refused, err
	}
	g.event.Time, g.event.Key = t, expr.AppendKeys(g.event.Key[:0], g.Input, row.Columns, g.Keys)
	clear(g.event.Values)
	for i := range g.calls {
		c := &g.calls[i]
		v, err := c.input(row.Columns)
		if !v.IsNull() {
			err = c.Feed(g.event.Values[c.first:], v, row.Columns[g.orderTime].Int(), row.Order)
		}
		if err != nil {
			return windowing.Refused, c.Explain(err)
		}
	}
	return g.add(&g.event)
}

func (g *grouper) add(event *windowing.Event) (windowing.Outcome, error) {
	outcome, err := g.windows.Add(event, g.emit)
	if err != nil {
		return outcome, g.explainRefusal(err)
	}
	return outcome, nil
}

var _ operator.LateClassifier = (*grouper)(nil)

// IsLate leaves a row whose time cannot be used to Process, which says why.
func (g *grouper) IsLate(row *operator.Row) bool {
	t, err := row.Time(g.Time)
	if err != nil || !g.plan.InRange(t) {
		return false
	}
	g.event.Key = expr.AppendKeys(g.event.Key[:0], g.Input, row.Columns, g.Keys)
	return g.plan.Reaches(g.windows.LastEnd(g.event.Key, t)) <= g.windows.HorizonAt(watermark.None)
}

// explainRefusal names the setting behind an error of windowing.
func (g *grouper) explainRefusal(err error) error {
	var refused *windowing.ValueError
	switch {
	case errors.Is(err, windowing.ErrNoRoom):
		return operator.ErrNoRoom
	case errors.Is(err, windowing.ErrTooManyCells):
		return fmt.Errorf("limits.max_open_windows: %w: raise the limit, or use fewer keys or a shorter delay", err)
	case !errors.As(err, &refused):
		return err
	}
	c := g.calls[slices.IndexFunc(g.calls, func(c call) bool { return refused.Aggregate < c.first+len(c.Parts) })]
	if errors.Is(err, windowing.ErrTooManyValues) {
		return c.Explain(fmt.Errorf("%w: raise limits.max_values, or use APPROX_COUNT_DISTINCT", refused.Err))
	}
	return c.Explain(refused.Err)
}

func (g *grouper) emitResult(result *windowing.Result) {
	columns, key := g.out.Columns[:0], result.Key
	for _, i := range g.Keys {
		v, rest, _ := g.Input[i].ReadKey(key)
		columns, key = append(columns, v), rest
	}
	var failure error
	for i := range g.calls {
		c := &g.calls[i]
		v, err := c.Result(result, c.first)
		if err != nil {
			failure = c.Explain(err)
		}
		columns = append(columns, v)
	}
	if !g.regroups {
		columns = operator.AppendWindow(columns, result.Window, g.Window.Zone)
	}
	g.out.Columns, g.out.Order = columns, append(expr.AppendIntKey(g.out.Order[:0], result.End), result.Key...)
	if failure != nil {
		g.context.Fail(&g.out, failure)
		return
	}
	g.context.Emit(&g.out)
}

func (g *grouper) Advance(watermark int64) int64 {
	g.windows.Advance(watermark, g.emit)
	if g.Window.Kind == windowing.Session {
		return operator.SessionBound(watermark)
	}
	return operator.FloorMillisecond(watermark)
}

func (g *grouper) Flush() {
	g.windows.Flush(g.emit)
	if !g.windows.Paused() {
		g.windows.Drop()
	}
}

func (g *grouper) Changes(visit func(key, value []byte)) { g.windows.Changes(visit) }
func (g *grouper) Restore(key, value []byte) error       { return g.windows.Restore(key, value) }
func (g *grouper) Bytes() int64                          { return g.windows.Bytes() }

func (g *grouper) Status() operator.Status {
	next, waiting := g.windows.NextToFire()
	return operator.Status{Held: g.windows.Cells(), Waiting: waiting, Next: next, Needs: g.plan.Reaches(next.End)}
}

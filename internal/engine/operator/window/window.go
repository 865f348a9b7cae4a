// Package window is event_window's one operator: package windowing behind the operator interface.
package window

import (
	"errors"
	"fmt"
	"iter"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// NewNode plans the windows of one engine. names has an entry for each aggregate.
func NewNode(config windowing.Config, names []string, input operator.Input) (operator.Node, error) {
	plan, err := windowing.NewPlan(config)
	if err != nil {
		return operator.Node{}, err
	}
	job := &job{plan: plan, names: names, sessions: config.Kind == windowing.Session}
	return operator.Node{
		Name: "window", Inputs: []operator.Input{input}, StateKey: "w",
		New: job.newOperator, InRange: plan.InRange, TotalHeld: plan.Cells,
	}, nil
}

// job is what the operators of all shards share.
type job struct {
	plan     *windowing.Plan
	names    []string
	sessions bool
}

type window struct {
	*job
	windows *windowing.Windows
	emit    func(*windowing.Result)
	// Every result asks for openFrom, so it is kept until the horizon moves.
	openFrom, horizon int64
}

func (j *job) newOperator(context operator.Context) operator.Operator {
	w := &window{job: j, windows: j.plan.NewWindows(), openFrom: watermark.None, horizon: watermark.None}
	if context.Durable() {
		w.windows.TrackChanges()
	}
	w.windows.PauseWhen(context.ShouldYield)
	w.windows.LimitBytes(context.Room)
	var row operator.Row
	w.emit = func(result *windowing.Result) {
		row.Result = result
		context.Emit(&row)
	}
	return w
}

func (w *window) Process(_ int, row *operator.Row) (windowing.Outcome, error) {
	outcome, err := w.windows.Add(row.Event, w.emit)
	if err != nil {
		return outcome, w.explainRefusal(err)
	}
	return outcome, nil
}

// explainRefusal names the setting behind an error of windowing.
func (j *job) explainRefusal(err error) error {
	var value *windowing.ValueError
	switch {
	case errors.Is(err, windowing.ErrTooManyCells):
		return fmt.Errorf("limits.max_open_windows: %w: raise the limit, or use fewer keys or a shorter delay", err)
	case errors.Is(err, windowing.ErrNoRoom):
		return operator.ErrNoRoom
	case !errors.As(err, &value):
		return err
	case errors.Is(err, windowing.ErrTooManyValues):
		return fmt.Errorf("aggregates.%s: %w: raise limits.max_values, or use approx_distinct_count", j.names[value.Aggregate], value.Err)
	}
	return fmt.Errorf("aggregates.%s: %w", j.names[value.Aggregate], value.Err)
}

// Advance holds nothing back, since a result is in no operator's input.
func (w *window) Advance(watermark int64) int64 {
	w.windows.Advance(watermark, w.emit)
	return watermark
}

func (w *window) Flush()                                { w.windows.Flush(w.emit) }
func (w *window) Changes(visit func(key, value []byte)) { w.windows.Changes(visit) }
func (w *window) Restore(key, value []byte) error       { return w.windows.Restore(key, value) }
func (w *window) Bytes() int64                          { return w.windows.Bytes() }

func (w *window) Status() operator.Status {
	next, waiting := w.windows.NextToFire()
	return operator.Status{
		Held: w.windows.Cells(), Waiting: waiting, Next: next, Needs: w.plan.Reaches(next.End),
		LongestLists: w.windows.LongestLists(),
	}
}

var (
	_ operator.Lister         = (*window)(nil)
	_ operator.Aggregator     = (*window)(nil)
	_ operator.Retainer       = (*window)(nil)
	_ operator.Packer         = (*window)(nil)
	_ operator.LateClassifier = (*window)(nil)
)

func (w *window) Open() iter.Seq[windowing.OpenWindow] { return w.windows.Open() }
func (w *window) HorizonAt(watermark int64) int64      { return w.windows.HorizonAt(watermark) }
func (w *window) Unreported() int                      { return w.windows.Unreported() }
func (w *window) Clear()                               { w.windows.Clear() }

func (w *window) OpenFrom() int64 {
	if horizon := w.HorizonAt(watermark.None); horizon != w.horizon {
		w.openFrom, w.horizon = w.windows.OpenFrom(), horizon
	}
	return w.openFrom
}

func (w *window) OpenOf(key []byte) iter.Seq[windowing.OpenWindow] { return w.windows.OpenOf(key) }
func (w *window) WholeFrom(aggregate int) int64                    { return w.windows.WholeFrom(aggregate) }

func (w *window) Peek(open windowing.OpenWindow, look func(*windowing.Result)) {
	w.windows.Peek(open, look)
}

func (w *window) ExpiryOf(key []byte, time int64) (expiry int64, mayGrow bool) {
	return w.plan.Reaches(w.windows.LastEnd(key, time)), w.sessions
}

func (w *window) IsLate(row *operator.Row) bool {
	expiry, _ := w.ExpiryOf(row.Event.Key, row.Event.Time)
	return expiry <= w.HorizonAt(watermark.None)
}

func (w *window) AddPacked(events *windowing.PackedEvents, from int, latest int64) int {
	return w.windows.AddPacked(events, from, latest)
}

func (w *window) QuietUntil() int64 { return w.windows.QuietUntil() }

func (w *window) Prefetch(events []*windowing.Event) { w.windows.Prefetch(events) }

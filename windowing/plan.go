package windowing

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
)

// Plan is a checked Config, and what its Windows share: the grid and the limit
// on cells. A Plan and its Windows are for one goroutine at a time.
type Plan struct {
	config Config
	inputs []Input
	layout *layout
	stored *storedLayout
	// grid is nil for sessions that are never split.
	grid grid
	// earliest and latest bound the events whose windows fit in an int64.
	earliest, latest   int64
	cells, cachedEmpty int
	// usesCursors says that windows overlap enough for cursor.go, and usesSummaries that summary.go applies.
	usesCursors, usesSummaries bool
	// plain says that recentCell may be tried, and takesNumbers that no aggregate reads JSON.
	plain, takesNumbers bool
}

// NewPlan checks a config.
func NewPlan(config Config) (*Plan, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	config.Aggregates = slices.Clone(config.Aggregates)
	reach := int64(2*(config.Size.longest()+config.SplitEvery.longest()) + config.Gap + config.Offset.Abs() + config.EmptyFor + 2*week)
	_, stride := config.stride()
	allSmall := !slices.ContainsFunc(config.Aggregates, func(a Aggregate) bool { return aggregateTypes[a.Type].sort != small })
	overlaps := config.Kind == Sliding || config.Kind == Cumulative
	inputs := make([]Input, len(config.Aggregates))
	for i, aggregate := range config.Aggregates {
		inputs[i] = aggregate.Input()
	}
	return &Plan{
		config: config, inputs: inputs, layout: newLayout(config.Aggregates), stored: newStoredLayout(&config),
		grid: newGrid(&config), earliest: math.MinInt64 + reach, latest: math.MaxInt64 - reach,
		usesCursors: overlaps && config.Size.longest() > 3*stride.longest(), usesSummaries: overlaps && !config.Delta,
		plain:        config.Kind != Session && !config.Delta && allSmall,
		takesNumbers: !slices.ContainsFunc(inputs, func(input Input) bool { return input > InputNumber }),
	}, nil
}

func (p *Plan) checkValues(values []Value) error {
	if len(values) != len(p.inputs) {
		return fmt.Errorf("the event has %d values for %d aggregates", len(values), len(p.inputs))
	}
	for i, input := range p.inputs {
		if value := &values[i]; input == InputNumber && len(value.json) > 0 || input > InputNumber && value.number.form != nil {
			return &ValueError{i, errors.New("the value is not of the sort that Aggregate.Input names")}
		}
	}
	return nil
}

// Cells counts the open slices and sessions of all the plan's Windows.
func (p *Plan) Cells() int { return p.cells }

// InRange reports whether the windows of an event at t fit in an int64.
func (p *Plan) InRange(t int64) bool { return p.earliest <= t && t <= p.latest }

// WindowsAt yields the windows that hold t, which must be in range, in order of
// their ends. It yields none for sessions, whose bounds depend on the events.
func (p *Plan) WindowsAt(t int64) iter.Seq[Window] {
	return func(yield func(Window) bool) {
		if p.config.Kind == Session {
			return
		}
		window := p.grid.after(t)
		for window.Start <= t && yield(window) {
			window = p.grid.after(window.End)
		}
	}
}

// Reaches is the lowest watermark that fires a window with this end. A session
// needs one past its end, since an event exactly one gap later still joins it.
func (p *Plan) Reaches(end int64) int64 {
	if p.config.Kind == Session {
		return end + 1
	}
	return end
}

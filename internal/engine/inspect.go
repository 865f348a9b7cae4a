package engine

import (
	"iter"

	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// Gauges are the engine's state in a few numbers.
type Gauges struct {
	// Watermark is the lowest of the shards that are not idle, or watermark.None.
	Watermark int64
	// OpenWindows counts slices and sessions, as the limit does.
	OpenWindows          int
	Sources, IdleSources int
}

// Gauges looks at each shard once.
func (e *Engine) Gauges() Gauges {
	total := Gauges{Watermark: watermark.None}
	for _, s := range e.shards {
		g := Gauges{Watermark: s.tracker.Watermark(), OpenWindows: s.windows.Cells()}
		g.Sources, g.IdleSources = s.tracker.Count()
		total.Add(g)
	}
	return total
}

// Add takes in the gauges of other shards. As among sources, the lowest
// watermark counts, and the highest when all are idle.
func (g *Gauges) Add(other Gauges) {
	idle, otherIdle := g.Sources == g.IdleSources, other.Sources == other.IdleSources
	switch {
	case g.Watermark == watermark.None || other.Watermark == watermark.None || idle && otherIdle:
		g.Watermark = max(g.Watermark, other.Watermark)
	case idle:
		g.Watermark = other.Watermark
	case !otherIdle:
		g.Watermark = min(g.Watermark, other.Watermark)
	}
	g.OpenWindows += other.OpenWindows
	g.Sources += other.Sources
	g.IdleSources += other.IdleSources
}

// OpenWindows is Gauges.OpenWindows, at no cost.
func (e *Engine) OpenWindows() int { return e.plan.Cells() }

// Sources yields every source, in no order. Names are canonical JSON.
func (e *Engine) Sources() iter.Seq[watermark.Source] {
	return func(yield func(watermark.Source) bool) {
		for _, s := range e.shards {
			for source := range s.tracker.Sources() {
				if e.config.PerSource {
					source.Watermark = s.tracker.Watermark()
				}
				if !yield(source) {
					return
				}
			}
		}
	}
}

// Open yields every open window, in no order, with the source that owns it under PerSource.
func (e *Engine) Open() iter.Seq2[string, windowing.OpenWindow] {
	return func(yield func(string, windowing.OpenWindow) bool) {
		for _, s := range e.shards {
			for window := range s.windows.Open() {
				if !yield(s.name, window) {
					return
				}
			}
		}
	}
}

// Unreported counts the results that Flush would emit.
func (e *Engine) Unreported() (count int) {
	for _, s := range e.shards {
		count += s.windows.Unreported()
	}
	return count
}

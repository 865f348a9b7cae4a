package engine

import (
	"iter"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// Gauges are the engine's state in a few numbers.
type Gauges struct {
	// Watermark is the lowest of the shards that are not idle, or watermark.None.
	Watermark int64
	// OpenWindows counts what the operators hold: slices and sessions, as the limit does, or rows.
	OpenWindows          int
	Sources, IdleSources int
	// StateBytes is what Config.MaxStateBytes limits.
	StateBytes int64
}

// Gauges looks at each shard once.
func (e *Engine) Gauges() Gauges {
	total := Gauges{Watermark: watermark.None, OpenWindows: e.OpenWindows()}
	for _, s := range e.shards {
		g := Gauges{Watermark: s.lowestWatermark(), StateBytes: s.bytes()}
		for i := range s.tables {
			sources, idle := s.tables[i].tracker.Count()
			g.Sources, g.IdleSources = g.Sources+sources, g.IdleSources+idle
		}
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
	g.StateBytes += other.StateBytes
	g.Sources += other.Sources
	g.IdleSources += other.IdleSources
}

// OpenWindows is Gauges.OpenWindows. It is cheap enough for every event.
func (e *Engine) OpenWindows() (held int) {
	for i := range e.plan {
		if total := e.plan[i].TotalHeld; total != nil {
			held += total()
			continue
		}
		for _, s := range e.shards {
			held += s.graph.Operator(i).Status().Held
		}
	}
	return held
}

// OperatorReport describes one node of the graph, over all shards.
type OperatorReport struct {
	Name string
	// Watermark is the lowest that it gives, or watermark.None.
	Watermark int64
	Held      int
	Bytes     int64
}

// Operators describes the graph, in the order that rows take.
func (e *Engine) Operators() []OperatorReport {
	reports := make([]OperatorReport, len(e.plan))
	for i := range reports {
		reports[i] = OperatorReport{Name: e.plan[i].Name, Watermark: watermark.None}
	}
	for _, s := range e.shards {
		for i, running := range s.graph.Operators() {
			reports[i].Add(OperatorReport{Watermark: running.Watermark, Held: running.Status().Held, Bytes: running.Bytes()})
		}
	}
	return reports
}

// Add takes in the same node of another shard.
func (r *OperatorReport) Add(other OperatorReport) {
	if r.Watermark == watermark.None || other.Watermark != watermark.None && other.Watermark < r.Watermark {
		r.Watermark = other.Watermark
	}
	r.Held += other.Held
	r.Bytes += other.Bytes
}

// Sources yields every source, in no order. Names are canonical JSON.
func (e *Engine) Sources() iter.Seq[watermark.Source] {
	return func(yield func(watermark.Source) bool) {
		for _, s := range e.shards {
			for i := range s.tables {
				t := &s.tables[i]
				for source := range t.tracker.Sources() {
					source.Name = e.sourceName(t, source.Name)
					if e.config.PerSource {
						source.Watermark = t.tracker.Watermark()
					}
					if !yield(source) {
						return
					}
				}
			}
		}
	}
}

// TableWatermark is the watermark of a query's table, or watermark.None.
func (e *Engine) TableWatermark(index int) int64 {
	return e.watermarkOf(&Event{Table: index})
}

// Open yields every open window, in no order, with the source that owns it under PerSource.
func (e *Engine) Open() iter.Seq2[string, windowing.OpenWindow] {
	return func(yield func(string, windowing.OpenWindow) bool) {
		for _, s := range e.shards {
			for lister := range operatorsThatAre[operator.Lister](s) {
				for window := range lister.Open() {
					if !yield(s.name, window) {
						return
					}
				}
			}
		}
	}
}

// Unreported counts the results that Flush would emit, or the rows that wait for it.
func (e *Engine) Unreported() (count int) {
	for _, s := range e.shards {
		for _, running := range s.graph.Operators() {
			if retainer, ok := running.Operator.(operator.Retainer); ok {
				count += retainer.Unreported()
			} else if status := running.Status(); status.Waiting {
				count += status.Held
			}
		}
	}
	return count
}

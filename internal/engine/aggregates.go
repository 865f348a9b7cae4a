package engine

import (
	"iter"

	"example.com/tidemark/internal/engine/operator"
	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// OpenOf is Open for one key of an event_window, given as canonical JSON.
func (e *Engine) OpenOf(key []byte) iter.Seq2[string, windowing.OpenWindow] {
	return func(yield func(string, windowing.OpenWindow) bool) {
		for _, s := range e.sortedShards() {
			for aggregator := range operatorsThatAre[operator.Aggregator](s) {
				for window := range aggregator.OpenOf(key) {
					if !yield(s.name, window) {
						return
					}
				}
			}
		}
	}
}

// Peek lends the running values of a window that Open or OpenOf gave, as a result.
func (e *Engine) Peek(source string, open windowing.OpenWindow, look func(*Result)) {
	s := e.shards[source]
	for aggregator := range operatorsThatAre[operator.Aggregator](s) {
		aggregator.Peek(open, func(result *windowing.Result) {
			look(&Result{Result: result, Source: source, Watermark: s.lowestWatermark()})
		})
	}
}

// WholeFrom is the time from which windows start that have a value for an aggregate
// that was added under existing state. It is watermark.None if all windows have.
func (e *Engine) WholeFrom(aggregate int) int64 {
	from := int64(watermark.None)
	for _, s := range e.shards {
		for aggregator := range operatorsThatAre[operator.Aggregator](s) {
			from = max(from, aggregator.WholeFrom(aggregate))
		}
	}
	return from
}

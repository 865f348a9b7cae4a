package engine

import (
	"iter"

	"example.com/tidemark/watermark"
	"example.com/tidemark/windowing"
)

// View is the methods of an Engine that change nothing, for those who must only look.
type View interface {
	Ledger() Ledger
	Gauges() Gauges
	SentWatermark() int64
	Explain() Reason
	Operators() []OperatorReport
	Sources() iter.Seq[watermark.Source]
	Open() iter.Seq2[string, windowing.OpenWindow]
	OpenOf(key []byte) iter.Seq2[string, windowing.OpenWindow]
	Peek(source string, open windowing.OpenWindow, look func(*Result))
}

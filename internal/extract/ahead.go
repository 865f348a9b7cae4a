package extract

import (
	"github.com/redpanda-data/benthos/v4/public/service"
)

// CanReadAhead reports a batch that is one large message of lines, which may be read before its turn.
func (x *Extractor) CanReadAhead(batch service.MessageBatch) bool {
	if !x.plan.lines || x.plan.ordered || len(batch) != 1 || !batch[0].HasBytes() {
		return false
	}
	text, _ := batch[0].AsBytes() // never fails
	// The events of a larger one would take too much memory to hold at once.
	return len(text) >= taskBytes && len(text) <= maxAheadBytes
}

const (
	maxAheadBytes = 1 << 20
	// maxAheadTasks bounds the memory that very short lines could take.
	maxAheadTasks = 32
)

// readEarly is the parts of a message that are read, and the rest of it.
type readEarly struct {
	parts []*readTask
	rest  splitter
}

// ReadAhead reads a batch that CanReadAhead now, for a later Each of it. Call forget after that.
func (x *Extractor) ReadAhead(batch service.MessageBatch) (forget func()) {
	early := &readEarly{rest: splitter{batch: batch, lines: true}}
	for !early.rest.done() && len(early.parts) < maxAheadTasks {
		p := x.cut(&early.rest)
		p.read()
		early.parts = append(early.parts, p)
	}
	x.ahead.Store(batch[0], early)
	return func() { x.ahead.Delete(batch[0]) }
}

// visitEarly visits what ReadAhead has read of a batch, and returns what is still to read.
func (x *Extractor) visitEarly(batch service.MessageBatch, out *visitor) splitter {
	if x.CanReadAhead(batch) {
		if found, ok := x.ahead.LoadAndDelete(batch[0]); ok {
			early := found.(*readEarly)
			for _, p := range early.parts {
				x.hand(p, out)
			}
			return early.rest
		}
	}
	return splitter{batch: batch, lines: x.plan.lines}
}

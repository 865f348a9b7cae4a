package sql

import (
	"slices"
	"sync"

	"example.com/tidemark/internal/expr"
)

// A block is large enough to be worth a goroutine, and small enough to stay in the cache.
const (
	blockValues    = 8192
	blockTextBytes = 256 << 10
)

// backgroundWriter leaves the spelling and writing of rows to another core, since copying them takes the engine less time.
type backgroundWriter struct {
	to      rowWriter
	width   int
	writing sync.WaitGroup
	// filling takes rows while the other block is being written.
	filling, other rowBlock
}

// rowBlock has the values of some rows, and the text that those borrow.
type rowBlock struct {
	values []expr.Value
	text   []byte
}

func (w *backgroundWriter) write(columns []expr.Value) {
	b := &w.filling
	for _, value := range columns {
		if text := value.Text(); text != "" {
			b.text = append(b.text, text...)
			value = value.WithText(b.text[len(b.text)-len(text):])
		}
		b.values = append(b.values, value)
	}
	if len(b.values) >= blockValues || len(b.text) >= blockTextBytes {
		w.writing.Wait()
		w.filling, w.other = w.other, w.filling
		w.writing.Go(func() { w.empty(&w.other) })
	}
}

func (w *backgroundWriter) empty(b *rowBlock) {
	for columns := range slices.Chunk(b.values, w.width) {
		w.to.write(columns)
	}
	b.values, b.text = b.values[:0], b.text[:0]
}

func (w *backgroundWriter) flush() {
	w.writing.Wait()
	w.empty(&w.filling)
	w.to.flush()
}

package driver

import (
	"bytes"
	"sync"

	"example.com/tidemark/internal/emit"
	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

// archiveBytes ends a message of many results, below Kafka's usual limit on a record.
const archiveBytes = 256 << 10

// archive gathers results for one message, a line for each.
type archive struct {
	// here writes on the caller's goroutine, and elsewhere on the one that first needs the text.
	here, elsewhere *scribe
	// copies come before lines.
	copies *windowing.Results
	lines  []byte

	count int
	// bytes is no less than the size of the text, and does not depend on who writes it.
	bytes     int
	watermark int64
}

func newArchive(config *engine.Config) *archive {
	spare := &sync.Pool{New: func() any { return windowing.NewResults(config.Windows.Aggregates) }}
	return &archive{
		here: newScribe(config, spare), elsewhere: newScribe(config, spare),
		copies: spare.Get().(*windowing.Results),
	}
}

func (a *archive) add(result *engine.Result) (isFull bool) {
	a.count++
	a.watermark = result.Watermark
	if a.tryCopying(result) {
		a.bytes += a.here.encoder.MostBytes(result) + 1
	} else {
		before := len(a.lines)
		a.lines = append(a.here.encoder.Append(a.lines, result), '\n')
		a.bytes += len(a.lines) - before
	}
	return a.bytes >= archiveBytes
}

func (a *archive) tryCopying(result *engine.Result) bool {
	if len(a.lines) > 0 || result.Source != "" {
		return false
	}
	return a.copies.Append(result.Result)
}

// take starts a new archive. It gives the text of the last or, unless atOnce, perhaps a way to get it.
func (a *archive) take(atOnce bool) (text []byte, later func() []byte) {
	copies, lines, hasCopies := a.copies, a.lines, a.bytes > len(a.lines)
	a.lines, a.count, a.bytes = a.lines[:0], 0, 0
	if !hasCopies {
		return bytes.Clone(lines[:len(lines)-1]), nil
	}
	a.copies = a.here.spare.Get().(*windowing.Results)
	if atOnce {
		return a.here.write(copies, lines), nil
	}
	scribe, ownLines := a.elsewhere, bytes.Clone(lines)
	return nil, sync.OnceValue(func() []byte { return scribe.write(copies, ownLines) })
}

// scribe writes the text of archives, for one goroutine. The one that fires windows is the
// busiest, so most are left to the committer, or with no store to the courier of results.
type scribe struct {
	encoder *emit.Encoder
	text    []byte
	spare   *sync.Pool
}

func newScribe(config *engine.Config, spare *sync.Pool) *scribe {
	return &scribe{encoder: emit.NewEncoder(config), spare: spare}
}

func (s *scribe) write(copies *windowing.Results, lines []byte) []byte {
	text, result := s.text[:0], &engine.Result{}
	for result.Result = range copies.All() {
		text = append(s.encoder.Append(text, result), '\n')
	}
	s.text = append(text, lines...)
	copies.Reset()
	s.spare.Put(copies)
	return bytes.Clone(s.text[:len(s.text)-1])
}

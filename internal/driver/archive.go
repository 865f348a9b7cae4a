package driver

import (
	"bytes"
	"sync"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

// archiveBytes ends a message of many results, below Kafka's usual limit on a record.
const archiveBytes = 256 << 10

// archive gathers results for one message, a line for each.
type archive struct {
	encoder *engine.Encoder
	// scribe and copies are nil when the text is needed at once.
	scribe *scribe
	// copies come before lines.
	copies *windowing.Results
	lines  []byte

	count int
	// bytes is no less than the size of the text.
	bytes     int
	watermark int64
}

func newArchive(config *engine.Config, mayWriteLater bool) *archive {
	a := &archive{encoder: engine.NewEncoder(config)}
	if mayWriteLater {
		a.scribe = newScribe(config)
		a.copies = a.scribe.spare.Get().(*windowing.Results)
	}
	return a
}

func (a *archive) add(result *engine.Result) (isFull bool) {
	a.count++
	a.watermark = result.Watermark
	if a.tryCopying(result) {
		a.bytes += a.encoder.MostBytes(result) + 1
	} else {
		before := len(a.lines)
		a.lines = append(a.encoder.Append(a.lines, result), '\n')
		a.bytes += len(a.lines) - before
	}
	return a.bytes >= archiveBytes
}

func (a *archive) tryCopying(result *engine.Result) bool {
	if a.copies == nil || len(a.lines) > 0 || result.Source != "" {
		return false
	}
	return a.copies.Append(result.Result)
}

// take starts a new archive. It gives the text of the last, or else a way to get it.
func (a *archive) take() (text []byte, later func() []byte) {
	lines, hasCopies := bytes.Clone(a.lines), a.bytes > len(a.lines)
	a.lines, a.count, a.bytes = a.lines[:0], 0, 0
	if !hasCopies {
		return lines[:len(lines)-1], nil
	}
	scribe, copies := a.scribe, a.copies
	a.copies = scribe.spare.Get().(*windowing.Results)
	return nil, sync.OnceValue(func() []byte { return scribe.write(copies, lines) })
}

// scribe writes archives away from the goroutine that fires windows, which is the busiest.
// It needs no lock: only the committer asks it, or with no store only the courier of results.
type scribe struct {
	encoder *engine.Encoder
	text    []byte
	spare   sync.Pool
}

func newScribe(config *engine.Config) *scribe {
	return &scribe{
		encoder: engine.NewEncoder(config),
		spare:   sync.Pool{New: func() any { return windowing.NewResults(config.Windows.Aggregates) }},
	}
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

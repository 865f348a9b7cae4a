package emit

import (
	"bytes"
	"slices"
	"sync"

	"example.com/tidemark/internal/engine"
	"example.com/tidemark/windowing"
)

// archiveBytes ends a message of many results, below Kafka's usual limit on a record.
const archiveBytes = 256 << 10

// archive gathers results for one message, a line for each.
type archive struct {
	// here writes on the caller's goroutine, and elsewhere on the one that first needs the text.
	here, elsewhere *archiveEncoder
	// copies come before lines.
	copies *windowing.Results
	lines  []byte

	count int
	// bytes is no less than the size of the text, and does not depend on who writes it.
	bytes     int
	watermark int64
	// first and last are the bounds of those results, and lastBytes is the last one's part of bytes.
	first, last bound
	lastBytes   int
	// isFlush marks the rows of a query that a flush emitted.
	isFlush bool
}

func newArchive(config *engine.Config) *archive {
	spare := &sync.Pool{New: func() any { return windowing.NewResults(config.Windows.Aggregates) }}
	return &archive{
		here: newArchiveEncoder(config, spare), elsewhere: newArchiveEncoder(config, spare),
		copies: spare.Get().(*windowing.Results),
	}
}

func (a *archive) add(result *engine.Result) {
	a.count++
	a.watermark, a.last = result.Watermark, boundOf(result)
	if a.count == 1 {
		a.first = a.last
	}
	if a.tryCopying(result) {
		a.lastBytes = a.here.encoder.MostBytes(result) + 1
	} else {
		before := len(a.lines)
		a.lines = append(a.here.encoder.Append(a.lines, result), '\n')
		a.lastBytes = len(a.lines) - before
	}
	a.bytes += a.lastBytes
}

func (a *archive) tryCopying(result *engine.Result) bool {
	if len(a.lines) > 0 || result.Source != "" || result.Row != nil {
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
	encoder, ownLines := a.elsewhere, bytes.Clone(lines)
	return nil, sync.OnceValue(func() []byte { return encoder.write(copies, ownLines) })
}

func allLines(text []byte) []byte       { return text }
func allButLastLine(text []byte) []byte { return slices.Clip(text[:bytes.LastIndexByte(text, '\n')]) }

func lastLine(text []byte) []byte { return bytes.Clone(text[bytes.LastIndexByte(text, '\n')+1:]) }

// archiveEncoder writes the text of archives, for one goroutine. The one that fires windows is the
// busiest, so most are left to the committer, or with no store to the output's writer.
type archiveEncoder struct {
	encoder *Encoder
	text    []byte
	spare   *sync.Pool
}

func newArchiveEncoder(config *engine.Config, spare *sync.Pool) *archiveEncoder {
	return &archiveEncoder{encoder: NewEncoder(config), spare: spare}
}

func (e *archiveEncoder) write(copies *windowing.Results, lines []byte) []byte {
	text, result := e.text[:0], &engine.Result{}
	for result.Result = range copies.All() {
		text = append(e.encoder.Append(text, result), '\n')
	}
	e.text = append(text, lines...)
	copies.Reset()
	e.spare.Put(copies)
	return bytes.Clone(e.text[:len(e.text)-1])
}

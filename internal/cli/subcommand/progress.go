package subcommand

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/mattn/go-isatty"
)

// Progress is one line on a terminal, and nothing elsewhere. It is safe for concurrent use.
type Progress struct {
	mu       sync.Mutex
	terminal io.Writer
	shown    time.Time
}

func newProgress(out io.Writer) *Progress {
	if file, ok := out.(*os.File); ok && isatty.IsTerminal(file.Fd()) {
		return &Progress{terminal: out}
	}
	return &Progress{}
}

const eraseLine = "\r\x1b[K"

// Show replaces the line.
func (p *Progress) Show(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.terminal != nil {
		p.shown = time.Now()
		_, _ = io.WriteString(p.terminal, eraseLine+text)
	}
}

// Clear removes the line.
func (p *Progress) Clear() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.shown.IsZero() {
		p.shown = time.Time{}
		_, _ = io.WriteString(p.terminal, eraseLine)
	}
}

type countingReader struct {
	io.Reader
	progress   *Progress
	what       string
	read, size int64
	shown      time.Time
}

func (r *countingReader) Read(out []byte) (int, error) {
	n, err := r.Reader.Read(out)
	r.read += int64(n)
	if time.Since(r.shown) > 100*time.Millisecond {
		r.shown = time.Now()
		text := fmt.Sprintf("reading %s: %d MB", r.what, r.read/1e6)
		if r.size > 0 {
			text += fmt.Sprintf(" (%d%%)", 100*r.read/r.size)
		}
		r.progress.Show(text)
	}
	return n, err
}

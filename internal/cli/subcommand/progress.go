package subcommand

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-isatty"
)

// Progress is one line on a terminal, and nothing elsewhere. It is safe for concurrent use.
type Progress struct {
	mu       sync.Mutex
	terminal io.Writer
	shown    time.Time
	// read and size are the bytes of all inputs.
	read, size int64
}

// IsTerminal reports whether a person sees what is written.
func IsTerminal(out io.Writer) bool {
	file, ok := out.(*os.File)
	return ok && isatty.IsTerminal(file.Fd())
}

func newProgress(out io.Writer) *Progress {
	if IsTerminal(out) {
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

func (p *Progress) expect(bytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.size += bytes
}

const barWidth = 30

// advance counts bytes that were read, and draws the bar a few times a second.
func (p *Progress) advance(bytes int) {
	p.mu.Lock()
	p.read += int64(bytes)
	read, size, isDue := p.read, p.size, p.terminal != nil && time.Since(p.shown) > 100*time.Millisecond
	p.mu.Unlock()
	if !isDue {
		return
	}
	text := humanize.Bytes(uint64(read)) + " read"
	if size > 0 && read <= size {
		done := int(barWidth * read / size)
		text = fmt.Sprintf("%s%s %d%%, %s", strings.Repeat("█", done), strings.Repeat("░", barWidth-done), 100*read/size, text)
	}
	p.Show(text)
}

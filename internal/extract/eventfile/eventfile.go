// Package eventfile reads an export, once and in order, as chunks of lines with one event on each.
// The event_file scanner and every command use it, so that a file means the same everywhere.
//
// Bytes become text (text.go), whose start tells the format (sniff.go, header.go). Lines pass
// as they are (lines.go). A CSV row becomes a JSON object of strings (csv.go), and each value
// of a JSON document becomes a line (json.go). What cannot be read is a chunk with an error.
package eventfile

import (
	"bufio"
	"bytes"
	"io"
)

const (
	// ChunkBytes is the usual size of a chunk, and the most that is read to tell the format.
	ChunkBytes = 256 << 10
	// MaxLineBytes is the most that limits.max_event_bytes can be.
	MaxLineBytes = 64 << 20
	// excerptBytes is enough to recognise a line by.
	excerptBytes = 1 << 10
)

var newline = []byte{'\n'}

// Chunk is whole lines, some of which may be blank, or else one event that could not be read.
// Its bytes are never written again, unless it is released.
type Chunk struct {
	Text []byte
	// FirstLine is the line in the file, or for the format JSON the position of the value. Both count from 1.
	FirstLine int64
	// Header is set when the lines are made from CSV rows.
	Header *Header

	// Err makes the chunk one rejected event. Text is then one line, which shows what stood in the file.
	Err *Error

	release func()
}

// Release lets a later chunk use the memory of Text. It is optional, and safe on any goroutine.
func (c *Chunk) Release() {
	if c.release != nil {
		c.release()
	}
}

// Header says where the names of a CSV's columns came from.
type Header struct {
	// Line is zero if they are Options.Columns.
	Line      int64
	Delimiter string
}

// Error is why a part of a file could not be read.
type Error struct {
	Cause error
	// EndsFile says that the rest of the file was not read.
	EndsFile bool
	// CutFrom is the size of a line that was too long to keep.
	CutFrom int64
}

func (e *Error) Error() string { return e.Cause.Error() }

func (e *Error) Unwrap() error { return e.Cause }

// Reader gives a file's chunks.
type Reader struct {
	format Format
	next   func() (Chunk, error)
}

// NewReader reads the start of a file to tell its format. It fails only for options that are not valid.
func NewReader(file io.Reader, options Options) (*Reader, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	text, rest := openText(file, &options)
	format, table := sniff(text, &options)
	switch format {
	case JSON:
		return &Reader{JSON, newJSONReader(text, options.Path).next}, nil
	case CSV:
		return &Reader{CSV, newCSVReader(NewLineReader(rest, ChunkBytes), table, &options).next}, nil
	default:
		return NewLineReader(rest, ChunkBytes), nil
	}
}

// IsCSV reports whether the lines are made from CSV rows.
func (r *Reader) IsCSV() bool { return r.format == CSV }

// Next gives a chunk that the caller may keep. Its only error is io.EOF, since a failure is a chunk too.
// It does not wait for more of a slow file while it has an event to give.
func (r *Reader) Next() (Chunk, error) { return r.next() }

// peekUntil gives the next bytes once they are enough, or are all that there is or that fits the buffer.
func peekUntil(in *bufio.Reader, isEnough func(head []byte) bool) (head []byte, isAll bool) {
	for wanted := 1; ; wanted = len(head) + 1 {
		_, err := in.Peek(wanted)
		head, _ = in.Peek(in.Buffered()) // This cannot fail, and a failure above comes again to whoever reads on.
		if err != nil || isEnough(head) {
			return head, err != nil && len(head) < in.Size()
		}
	}
}

// oneLine copies a text with its line ends escaped, so that it stays one event.
func oneLine(text []byte) []byte {
	return bytes.ReplaceAll(bytes.TrimRight(text, "\r\n"), newline, []byte(`\n`))
}

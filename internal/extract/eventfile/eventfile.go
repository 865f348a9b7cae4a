// Package eventfile reads an export, once and in order, as lines of UTF-8.
//
// It undoes gzip and UTF-16, and turns each CSV row into a JSON object of
// strings. A line keeps the number that it has in the file.
package eventfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// chunkBytes is the usual size of a chunk, and how far we look to tell the format.
	chunkBytes = 256 << 10
	// maxLineBytes is the most that limits.max_event_bytes can be.
	maxLineBytes = 64 << 20
)

var errLongLine = errors.New("is over the limit of 64 MiB: the file must have one event to a line")

// Format says what the lines of a file are.
type Format string

// The formats.
const (
	Auto  Format = "auto"
	Lines Format = "lines"
	CSV   Format = "csv"
)

// Options say how to read a file.
type Options struct {
	Format Format
	// Wanted reports the names that the caller will read. They tell a CSV's header from its title.
	Wanted func(name string) bool
}

// Chunk is whole lines, some of which may be blank.
type Chunk struct {
	Text      []byte
	FirstLine int64
}

// Reader gives a file's chunks.
type Reader struct {
	in       *bufio.Reader
	rows     *rows
	nextLine int64
}

// NewReader looks at the start of a file to tell its encoding and format.
func NewReader(file io.Reader, options Options) (*Reader, error) {
	in, err := decode(file)
	if err != nil {
		return nil, err
	}
	head, err := peek(in, chunkBytes)
	if err != nil {
		return nil, err
	}
	r := &Reader{in: in, nextLine: 1}
	if options.Format == Lines || options.Format != CSV && looksLikeJSON(head) {
		return r, nil
	}
	switch header := findHeader(head, options.Wanted); {
	case header.wanted > 0 || len(header.names) > 1 || options.Format == CSV && len(header.names) > 0:
		r.rows, err = newRows(in, header, options.Wanted)
	case options.Format == CSV && len(bytes.TrimSpace(head)) > 0:
		err = errors.New("no CSV header was found in the first lines")
	}
	return r, err
}

// IsCSV reports whether the lines are made from CSV rows.
func (r *Reader) IsCSV() bool { return r.rows != nil }

// Next gives a chunk that the caller may keep, or io.EOF.
func (r *Reader) Next() (Chunk, error) {
	if r.rows != nil {
		return r.rows.next()
	}
	text := make([]byte, 0, chunkBytes+4096)
	for lineStart := 0; ; {
		line, err := r.in.ReadSlice('\n')
		text = append(text, line...)
		switch {
		case len(text)-lineStart > maxLineBytes+len("\r\n"):
			return Chunk{}, fmt.Errorf("line %d %w", r.nextLine+int64(bytes.Count(text[:lineStart], newline)), errLongLine)
		case errors.Is(err, bufio.ErrBufferFull):
			continue
		case err != nil && (!errors.Is(err, io.EOF) || len(text) == 0):
			return Chunk{}, err
		case err != nil || len(text) >= chunkBytes:
			chunk := Chunk{text, r.nextLine}
			r.nextLine += int64(bytes.Count(text, newline))
			return chunk, nil
		}
		lineStart = len(text)
	}
}

var newline = []byte{'\n'}

// decode gives UTF-8 with no byte order mark, whose lines end in a line feed.
func decode(file io.Reader) (*bufio.Reader, error) {
	in := buffered(file)
	head, err := peek(in, 4)
	if err == nil && bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		var unzipped io.Reader
		if unzipped, err = gzip.NewReader(in); err != nil {
			return nil, fmt.Errorf("gzip: %w", err)
		}
		in = buffered(unzipping{unzipped})
		head, err = peek(in, 4)
	}
	starts := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	utf16 := func(order unicode.Endianness) *bufio.Reader {
		return buffered(transform.NewReader(in, unicode.UTF16(order, unicode.UseBOM).NewDecoder()))
	}
	switch {
	case err != nil:
	case starts("PK\x03\x04"), starts("PAR1"), starts("\x28\xb5\x2f\xfd"):
		err = errors.New("it is a zip, spreadsheet, Parquet or zstd file: give JSON lines or CSV, plain or with gzip")
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		err = errors.New("it is UTF-32: convert it, for example with iconv -f utf-32 -t utf-8")
	case starts("\xff\xfe"), len(head) == 4 && head[1] == 0 && head[3] == 0:
		in = utf16(unicode.LittleEndian)
	case starts("\xfe\xff"), len(head) == 4 && head[0] == 0 && head[2] == 0:
		in = utf16(unicode.BigEndian)
	case starts("\ufeff"):
		_, err = in.Discard(len("\ufeff"))
	}
	if err == nil {
		head, err = peek(in, chunkBytes)
	}
	if err == nil && !bytes.Contains(head, newline) && bytes.Contains(head[:max(len(head)-1, 0)], []byte{'\r'}) {
		in = buffered(oldMacLines{in})
	}
	return in, err
}

func buffered(r io.Reader) *bufio.Reader { return bufio.NewReaderSize(r, chunkBytes) }

func peek(in *bufio.Reader, size int) ([]byte, error) {
	head, err := in.Peek(size)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head, err
}

// looksLikeJSON allows for a few lines of something else, such as a log, at the top.
func looksLikeJSON(head []byte) bool {
	seen := 0
	for line := range bytes.Lines(head) {
		line = bytes.TrimSpace(line)
		switch {
		case len(line) == 0:
			continue
		case line[0] == '{' && seen == 0, bytes.HasPrefix(line, []byte("[{")), bytes.HasPrefix(line, []byte(`{"`)) && line[len(line)-1] == '}':
			return true
		case line[0] == '[' && seen == 0 && (len(line) == 1 || line[len(line)-1] == ']' && bytes.Contains(line, []byte{','})):
			return true
		}
		if seen++; seen == headerSearchLines {
			break
		}
	}
	return false
}

// unzipping says whose error it is, since "unexpected EOF" alone names no cause.
type unzipping struct{ io.Reader }

func (u unzipping) Read(out []byte) (int, error) {
	n, err := u.Reader.Read(out)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("the gzip stream is cut short or damaged: %w", err)
	}
	return n, err
}

// oldMacLines reads a file whose lines end in a carriage return alone.
type oldMacLines struct{ io.Reader }

func (m oldMacLines) Read(out []byte) (int, error) {
	n, err := m.Reader.Read(out)
	for i, c := range out[:n] {
		if c == '\r' {
			out[i] = '\n'
		}
	}
	return n, err
}

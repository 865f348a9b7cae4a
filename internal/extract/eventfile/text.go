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

var errContainer = errors.New("it is a zip, spreadsheet, Parquet or zstd file: give JSON or CSV, plain or with gzip")

// openText gives UTF-8 with no byte order mark, whose lines end in a line feed.
// Once it has failed, each read repeats the failure. rest gives what has not been read from text, with fewer copies.
func openText(file io.Reader, options *Options) (text *bufio.Reader, rest io.Reader) {
	file = &stickyReader{Reader: file}
	raw := bufio.NewReaderSize(file, ChunkBytes)
	decoder, _ := options.decoder() // Validate has checked it.
	text, rest = raw, unbuffered{raw, file}
	if unpacked := unpack(raw); unpacked != io.Reader(raw) || !isPlainText(raw, decoder) {
		text = bufio.NewReaderSize(eagerReader{transform.NewReader(unpacked, unicode.BOMOverride(decoder)), raw}, ChunkBytes)
		rest = text
	}
	if endsLinesInCR(text) {
		text = bufio.NewReaderSize(&lineFeeds{Reader: text}, ChunkBytes)
		return text, text
	}
	return text, rest
}

func unpack(raw *bufio.Reader) io.Reader {
	head, _ := peekUntil(raw, func(head []byte) bool { return len(head) >= 4 || bytes.Contains(head, newline) })
	starts := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	switch {
	case starts("\x1f\x8b"):
		unzipped, err := gzip.NewReader(raw)
		return gzipErrors{&stickyReader{Reader: unzipped, err: err}}
	case starts("PK\x03\x04"), starts("PAR1"), starts("\x28\xb5\x2f\xfd"):
		return &stickyReader{err: errContainer}
	}
	return raw
}

// stickyReader repeats its first error, which a bufio.Reader would forget after one Peek.
type stickyReader struct {
	io.Reader
	err error
}

func (s *stickyReader) Read(out []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.Reader.Read(out)
	}
	return n, s.err
}

// gzipErrors says whose error it is, since "unexpected EOF" alone names no cause.
type gzipErrors struct{ io.Reader }

func (g gzipErrors) Read(out []byte) (int, error) {
	n, err := g.Reader.Read(out)
	if err != nil && !isEnd(err) {
		err = fmt.Errorf("the gzip stream is cut short or damaged: %w", err)
	}
	return n, err
}

func isEnd(err error) bool { return err == io.EOF } //nolint:errorlint // A wrapped EOF is a failure.

// eagerReader joins the decoder's small reads, for as long as the file has bytes at hand.
type eagerReader struct {
	decoded io.Reader
	raw     *bufio.Reader
}

func (e eagerReader) Read(out []byte) (int, error) {
	for total := 0; ; {
		n, err := e.decoded.Read(out[total:])
		total += n
		if err != nil || total == len(out) || e.raw.Buffered() == 0 {
			return total, err
		}
	}
}

// endsLinesInCR looks at the first line end.
func endsLinesInCR(text *bufio.Reader) bool {
	fromLineEnd := func(head []byte) []byte {
		at := bytes.IndexAny(head, "\r\n")
		if at < 0 {
			return nil
		}
		return bytes.TrimLeft(head[at:], "\r")
	}
	head, _ := peekUntil(text, func(head []byte) bool { return len(fromLineEnd(head)) > 0 })
	rest := fromLineEnd(head)
	return len(rest) > 0 && rest[0] != '\n'
}

// lineFeeds turns CR and CRLF into LF.
type lineFeeds struct {
	io.Reader
	afterCR bool
}

func (l *lineFeeds) Read(out []byte) (int, error) {
	n, err := l.Reader.Read(out)
	kept := out[:0]
	for _, c := range out[:n] {
		if c == '\r' {
			kept = append(kept, '\n')
		} else if c != '\n' || !l.afterCR {
			kept = append(kept, c)
		}
		l.afterCR = c == '\r'
	}
	return len(kept), err
}

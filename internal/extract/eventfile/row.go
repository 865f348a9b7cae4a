package eventfile

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"strings"
	"unicode/utf8"
)

// maxQuotedBytes bounds the search for a closing quote, and so the memory that a stray quote takes.
const maxQuotedBytes = 16 << 20

var errQuote = errors.New(`a quote is not closed, or text follows it: put the whole cell in quotes, and double the quotes within it`)

// rowParser has encoding/csv read one row at a time, from any place in a text.
// After a bad quote the caller can go on at the next line, which a csv.Reader has by then swallowed.
type rowParser struct {
	reader *csv.Reader
	feed   lineFeed
}

func newRowParser(delimiter string) *rowParser {
	p := &rowParser{}
	p.reader = csv.NewReader(&p.feed)
	p.reader.Comma, _ = utf8.DecodeRuneInString(delimiter)
	p.reader.FieldsPerRecord, p.reader.ReuseRecord = -1, true
	p.reader.TrimLeadingSpace = !isBlank([]byte(delimiter)) // It would take an empty cell's tab for a space.
	return p
}

// parse reads the row that text starts with, and gives its size. A row with a bad quote has the size
// of its first line. If a quoted cell goes on past text, extend may give that text with more lines.
// The cells have no spaces around them, and are valid until the next call.
func (p *rowParser) parse(text []byte, extend func() []byte) (cells []string, size int, err error) {
	line := firstLine(text)
	if isBlank(line) {
		return nil, len(line), nil
	}
	p.feed = lineFeed{text: text, extend: extend}
	cells, err = p.reader.Read()
	size = p.feed.given
	if err != nil {
		// A quote within an unquoted cell, as in 5" nail, and spaces at the end of a line have one reading.
		p.reader.LazyQuotes = errors.Is(err, csv.ErrBareQuote) && size == len(line)
		p.feed, size = lineFeed{text: bytes.TrimRight(line, " \r\n")}, len(line)
		cells, err = p.reader.Read()
		p.reader.LazyQuotes = false
	}
	if err != nil {
		return nil, size, errQuote
	}
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells, size, nil
}

func firstLine(text []byte) []byte {
	if end := bytes.IndexByte(text, '\n'); end >= 0 {
		return text[:end+1]
	}
	return text
}

// lineFeed gives one line for each read, so a csv.Reader takes no more than its row.
type lineFeed struct {
	text   []byte
	given  int
	extend func() []byte
}

func (f *lineFeed) Read(out []byte) (int, error) {
	if f.given == len(f.text) && f.extend != nil {
		f.text = f.extend()
	}
	rest := f.text[f.given:]
	startsLine := f.given > 0 && f.text[f.given-1] == '\n'
	if len(rest) == 0 || startsLine && f.given > maxQuotedBytes {
		return 0, io.EOF
	}
	n := copy(out, firstLine(rest[:min(len(rest), len(out))]))
	f.given += n
	return n, nil
}

package eventfile

import (
	"bufio"
	"bytes"
	"io"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// plainRows finds the rows that need no parser, since their cells can be copied into JSON as they are.
// It makes CSV several times faster, and leaves any row that is unusual to encoding/csv.
type plainRows struct {
	delimiter byte
	// endsCell marks the bytes that end a cell or need an escape, and endsQuoted those that do so within quotes.
	endsCell, endsQuoted [256]bool
}

func newPlainRows(delimiter string) plainRows {
	p := plainRows{delimiter: delimiter[0]}
	for c := range 256 {
		// A delimiter of several bytes, or a space, leaves every row to the parser.
		p.endsQuoted[c] = c < ' ' || c == '"' || c == '\\' || len(delimiter) > 1 || delimiter == " "
		p.endsCell[c] = p.endsQuoted[c] || byte(c) == p.delimiter
	}
	return p
}

// appendPlainRows converts rows until the chunk is full or a row is unusual.
func (r *csvReader) appendPlainRows(out []byte) []byte {
	for len(out) < ChunkBytes {
		grown, size := r.plain.appendRow(out, r.unread, r.members, r.lastWidth)
		if size == 0 {
			break
		}
		out, r.unread = grown, r.unread[size:]
		r.line++
	}
	return out
}

// appendRow takes a row of width cells that ends in a line end. It gives a size of zero for any other.
func (p *plainRows) appendRow(out, text []byte, members [][]byte, width int) (_ []byte, size int) {
	at, filled := 0, 0
	for column := range width {
		ends, quotes := &p.endsCell, 0
		if at < len(text) && text[at] == '"' {
			ends, quotes = &p.endsQuoted, 1
		}
		start := at + quotes
		end := start
		for end < len(text) && !ends[text[end]] {
			end++
		}
		at = end + quotes
		cell := text[start:end]
		if at >= len(text) || quotes > 0 && text[end] != '"' || len(cell) > 0 && (column >= len(members) || hasOuterSpace(cell)) {
			return nil, 0
		}
		if column < len(members) {
			out = append(append(out, members[column]...), cell...)
		}
		filled += len(cell)

		terminator := p.delimiter
		if column == width-1 {
			terminator = '\n'
			if text[at] == '\r' && at+1 < len(text) {
				at++
			}
		}
		if text[at] != terminator {
			return nil, 0
		}
		at++
	}
	if filled == 0 {
		return nil, 0
	}
	return append(out, '"', '}', '\n'), at
}

func hasOuterSpace(cell []byte) bool {
	first, last := cell[0], cell[len(cell)-1]
	if first < utf8.RuneSelf && last < utf8.RuneSelf {
		return first == ' ' || last == ' '
	}
	return len(bytes.TrimSpace(cell)) < len(cell)
}

// isPlainText reports a file that needs no decoder, since it is UTF-8 with no byte order mark.
func isPlainText(raw *bufio.Reader, decoder transform.Transformer) bool {
	head, _ := raw.Peek(1) // Any failure comes again.
	return decoder == transform.Nop && len(head) > 0 && head[0] < utf8.RuneSelf
}

// unbuffered goes straight to the file once the buffer that told its format is empty, which spares a copy.
type unbuffered struct {
	buffer *bufio.Reader
	file   io.Reader
}

func (u unbuffered) Read(out []byte) (int, error) {
	if u.buffer.Buffered() > 0 {
		return u.buffer.Read(out)
	}
	return u.file.Read(out)
}

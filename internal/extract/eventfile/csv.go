package eventfile

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// rows turns CSV records into JSON lines.
type rows struct {
	reader *csv.Reader
	limit  *io.LimitedReader
	// members holds `"name":` for each column.
	members [][]byte
	// named is the number of columns up to the last that has a name.
	named int
	// skipped is the number of lines above the header, and line the start of the latest record.
	skipped, line int64
}

func newRows(in *bufio.Reader, h header, wanted func(string) bool) (*rows, error) {
	if _, err := in.Discard(h.offset); err != nil {
		return nil, err
	}
	r := &rows{limit: &io.LimitedReader{R: in}, skipped: h.line - 1, line: h.line}
	r.reader = newCSVReader(r.limit, h.delimiter)
	r.reader.ReuseRecord = true
	names, err := r.read()
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for i, name := range names {
		if seen[name] && name != "" && wanted != nil && wanted(name) {
			return nil, fmt.Errorf("line %d: two columns are named %.60q: rename one", h.line, name)
		}
		if seen[name] = true; name != "" {
			r.named = i + 1
		}
		r.members = append(r.members, append(appendString(nil, name), ':'))
	}
	return r, nil
}

// next pads with blank lines, so that each row stands on the line where it starts in the file.
func (r *rows) next() (chunk Chunk, err error) {
	for len(chunk.Text) < chunkBytes {
		previous := r.line
		cells, err := r.read()
		switch {
		case errors.Is(err, io.EOF) && len(chunk.Text) > 0:
			return chunk, nil
		case err != nil:
			return Chunk{}, err
		case chunk.FirstLine == 0:
			chunk.FirstLine, chunk.Text = r.line, make([]byte, 0, chunkBytes+4096)
		default:
			chunk.Text = append(chunk.Text, strings.Repeat("\n", int(r.line-previous))...)
		}
		if !slices.ContainsFunc(cells, isFilled) {
			continue
		}
		if len(cells) < r.named || slices.ContainsFunc(cells[min(len(r.members), len(cells)):], isFilled) {
			return Chunk{}, fmt.Errorf("line %d has %d cells, and the header has %d: quote values that contain %q, and remove notes and totals below the rows",
				r.line, len(cells), r.named, r.reader.Comma)
		}
		opening := byte('{')
		for i, cell := range cells[:r.named] {
			chunk.Text, opening = appendString(append(append(chunk.Text, opening), r.members[i]...), cell), ','
		}
		chunk.Text = append(chunk.Text, '}')
	}
	return chunk, nil
}

func isFilled(cell string) bool { return cell != "" }

// read gives a record with no spaces around its cells.
func (r *rows) read() ([]string, error) {
	r.limit.N = maxLineBytes
	cells, err := r.reader.Read()
	var syntax *csv.ParseError
	switch {
	case r.limit.N == 0:
		return nil, fmt.Errorf("the row after line %d %w, and each quote must be closed", r.line, errLongLine)
	case errors.As(err, &syntax):
		return nil, fmt.Errorf("line %d: %w: put such a value in quotes, and double the quotes within it", r.skipped+int64(syntax.StartLine), syntax.Err)
	case err != nil:
		return nil, err
	}
	line, _ := r.reader.FieldPos(0)
	r.line = r.skipped + int64(line)
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells, nil
}

// appendString leaves bytes that are not UTF-8 as they are, so that the reader
// of events can refuse them where they matter. JSON encoders replace them.
func appendString(out []byte, text string) []byte {
	out = append(out, '"')
	for i := range len(text) {
		switch c := text[i]; {
		case c == '"' || c == '\\':
			out = append(out, '\\', c)
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, c)
		}
	}
	return append(out, '"')
}

package eventfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var errNoHeader = errors.New("no CSV header was found: if the file has none, name its cells with columns; otherwise set header_line, delimiter or encoding")

// csvReader turns CSV rows into JSON lines.
type csvReader struct {
	lines   *Reader
	parser  *rowParser
	options *Options
	table   table
	header  Header

	// unread is whole lines, of which the first has the number line.
	unread []byte
	line   int64
	// failure follows unread in the file.
	failure *Chunk

	// members holds `{"name":"` for the first column, and `","name":"` for each other, up to the last that has a name.
	members [][]byte
	// width counts the header's cells, with or without a name, and lastWidth those of the latest good row.
	width, lastWidth int
	plain            plainRows
}

func newCSVReader(lines *Reader, found table, options *Options) *csvReader {
	r := &csvReader{lines: lines, parser: newRowParser(found.delimiter), options: options, table: found, line: 1}
	r.header.Delimiter, r.plain = found.delimiter, newPlainRows(found.delimiter)
	if len(options.Columns) > 0 {
		r.setNames(options.Columns)
	}
	return r
}

// next pads with blank lines, so that each row stands on the line where it starts in the file.
func (r *csvReader) next() (Chunk, error) {
	for {
		if len(r.unread) == 0 && len(r.extend()) == 0 {
			return r.end()
		}
		if r.line <= r.table.headerLine {
			if failure := r.readPreamble(); failure != nil {
				return *failure, nil
			}
			continue
		}
		if chunk := r.readRows(); !isBlank(chunk.Text) {
			return chunk, nil
		}
	}
}

// extend adds the file's next lines to unread, unless a failure comes first.
func (r *csvReader) extend() []byte {
	if r.failure != nil {
		return r.unread
	}
	switch chunk, _ := r.lines.Next(); { // At the end of the file, the chunk is empty.
	case chunk.Err != nil:
		r.failure = &chunk
	case len(r.unread) == 0:
		r.unread = chunk.Text
	default:
		r.unread = append(r.unread, chunk.Text...)
	}
	return r.unread
}

func (r *csvReader) end() (Chunk, error) {
	if failure := r.failure; failure != nil {
		r.failure = nil
		r.line++
		return *failure, nil
	}
	if r.line > 1 && r.line <= r.table.headerLine {
		cause := fmt.Errorf("header_line is %d, and the file ends at line %d", r.table.headerLine, r.line-1)
		r.table.headerLine = 0
		return Chunk{Text: []byte("(no header)"), FirstLine: r.line, Err: &Error{Cause: cause, EndsFile: true}}, nil
	}
	return Chunk{}, io.EOF
}

func (r *csvReader) consume(size int) (lines int) {
	lines = max(bytes.Count(r.unread[:size], newline), 1)
	if lines > 1 && r.unread[size-1] != '\n' {
		lines++
	}
	r.unread, r.line = r.unread[size:], r.line+int64(lines)
	return lines
}

// readPreamble takes the header, or a line above it.
func (r *csvReader) readPreamble() (failure *Chunk) {
	if r.line < r.table.headerLine {
		r.consume(len(firstLine(r.unread)))
		return nil
	}
	names, size, err := r.parser.parse(r.unread, r.extend)
	if err != nil {
		return new(r.reject(size, err))
	}
	if len(r.options.Columns) == 0 {
		r.header.Line = r.line
		r.setNames(names)
	}
	r.consume(size)
	return nil
}

func (r *csvReader) setNames(names []string) {
	r.width, r.lastWidth = len(names), 0
	uses := map[string]int{}
	for _, name := range names {
		uses[name] = 0
	}
	opening := `{"`
	for _, name := range names[:namedCells(names)] {
		unique := name
		uses[name]++
		for isTaken := uses[name] > 1 && name != ""; isTaken; {
			unique = name + "_" + strconv.Itoa(uses[name])
			_, isTaken = uses[unique]
			if isTaken {
				uses[name]++
			}
		}
		if unique != name {
			r.options.warnf("Two columns are named %.60q, so the later one is read as %.70q.", name, unique)
		}
		r.members = append(r.members, append(appendEscaped([]byte(opening), unique), `":"`...))
		opening = `","`
	}
}

// readRows takes the rows up to the first that cannot be read, or else that one alone.
func (r *csvReader) readRows() Chunk {
	// Room for a few rows past ChunkBytes spares a copy, and a short text takes no more than it needs.
	room := min(ChunkBytes+8<<10, 4*len(r.unread))
	chunk := Chunk{FirstLine: r.line, Header: &r.header}
	for len(r.unread) > 0 && len(chunk.Text) < ChunkBytes {
		if len(chunk.Text) > 0 && r.lastWidth > 0 {
			chunk.Text = r.appendPlainRows(slices.Grow(chunk.Text, max(room-len(chunk.Text), 0)))
			if len(r.unread) == 0 || len(chunk.Text) >= ChunkBytes {
				break
			}
		}
		cells, size, err := r.readRow()
		switch {
		case err != nil && isBlank(chunk.Text):
			return r.reject(size, err)
		case err != nil:
			return chunk
		case len(cells) > 0:
			r.lastWidth = len(cells)
			for i, member := range r.members {
				chunk.Text = appendEscaped(append(chunk.Text, member...), cells[i])
			}
			chunk.Text = append(chunk.Text, `"}`...)
		}
		for range r.consume(size) {
			chunk.Text = append(chunk.Text, '\n')
		}
	}
	return chunk
}

func (r *csvReader) reject(size int, cause error) Chunk {
	chunk := Chunk{Text: oneLine(r.unread[:size]), FirstLine: r.line, Err: &Error{Cause: cause}}
	r.consume(size)
	return chunk
}

// readRow looks at the next row, and gives no cells for an empty one.
func (r *csvReader) readRow() (cells []string, size int, err error) {
	cells, size, err = r.parser.parse(r.unread, r.extend)
	switch {
	case err != nil || !slices.ContainsFunc(cells, isFilled):
		return nil, size, err
	case len(r.members) == 0:
		return nil, size, errNoHeader
	}
	err = r.checkWidth(cells)
	if first := len(firstLine(r.unread)); size > first && r.swallowsRows(r.unread[:first], r.unread[first:size], err != nil) {
		return nil, first, errQuote
	}
	return cells, size, err
}

func (r *csvReader) checkWidth(cells []string) error {
	named, filled := len(r.members), namedCells(cells)
	switch {
	case len(cells) < named:
		return fmt.Errorf("the row has %d of the %d cells that %s: complete it, or remove it if it is a note or a total", len(cells), named, r.header.names())
	case filled > r.width, len(cells) > r.width && filled > named, len(cells) > max(r.width, r.lastWidth) && r.splitsThousands(cells):
		return fmt.Errorf("the row has %d cells, more than the %d that %s: put quotes around a value that contains %q", len(cells), named, r.header.names(), r.header.Delimiter)
	}
	return nil
}

func (h *Header) names() string {
	if h.Line == 0 {
		return "columns names"
	}
	return fmt.Sprintf("the header on line %d names", h.Line)
}

var thousands = regexp.MustCompile(`(^|,)[-+$]?\d{1,3},\d{3}\.\d+,`)

// splitsThousands spots an unquoted 1,250.00 that has pushed only an empty cell past the last column.
func (r *csvReader) splitsThousands(cells []string) bool {
	return r.header.Delimiter == "," && thousands.MatchString(strings.Join(cells, ","))
}

// swallowsRows tells two stray quotes, with whole rows between them, from a cell of several lines.
// A line is like a row if it has enough cells, and a stamp or number where the first line has its first.
func (r *csvReader) swallowsRows(first, rest []byte, isMisshapen bool) bool {
	split := func(line []byte) []string { return strings.Split(strings.TrimSpace(string(line)), r.header.Delimiter) }
	column := slices.IndexFunc(split(first), isValue)
	lines, rows := 0, 0
	for line := range bytes.Lines(rest) {
		if isBlank(line) {
			continue
		}
		lines++
		if cells := split(line); len(cells) >= len(r.members) && column >= 0 && column < len(cells) && isValue(cells[column]) {
			rows++
		}
	}
	return rows > 0 && len(split(first)) >= len(r.members) && (isMisshapen || 2*rows > lines)
}

// appendEscaped leaves bytes that are not UTF-8 as they are, so that the reader
// of events can refuse them where they matter. JSON encoders replace them.
func appendEscaped(out []byte, text string) []byte {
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
	return out
}

package eventfile

import (
	"bytes"
	"encoding/csv"
	"io"
	"slices"
	"strings"
)

const headerSearchLines = 50

// header is a row that may name a CSV's columns.
type header struct {
	names     []string
	delimiter rune
	// offset and line are where the row starts.
	offset int
	line   int64
	// wanted and filled count the names that the caller reads, and those that are not empty.
	wanted, filled int
}

// findHeader tries each of the first lines with each delimiter. The most wanted
// names win, then the most names, then the first.
func findHeader(head []byte, wanted func(string) bool) (best header) {
	offset, number, seen := 0, int64(0), 0
	for line := range bytes.Lines(head) {
		start := offset
		offset, number = offset+len(line), number+1
		if len(bytes.Trim(line, ",;\t| \r\n")) == 0 {
			continue
		}
		for _, delimiter := range ",;\t|" {
			names, err := newCSVReader(bytes.NewReader(head[start:]), delimiter).Read()
			if err != nil {
				continue
			}
			found := header{names: names, delimiter: delimiter, offset: start, line: number}
			for i, name := range names {
				if names[i] = strings.TrimSpace(name); names[i] == "" || slices.Contains(names[max(i-100, 0):i], names[i]) {
					continue
				}
				found.filled++
				if wanted != nil && wanted(names[i]) {
					found.wanted++
				}
			}
			if found.wanted > best.wanted || found.wanted == best.wanted && found.filled > best.filled && (best.wanted == 0 || best.filled == 1) {
				best = found
			}
		}
		if seen++; seen == headerSearchLines {
			break
		}
	}
	return best
}

func newCSVReader(in io.Reader, delimiter rune) *csv.Reader {
	reader := csv.NewReader(in)
	reader.Comma, reader.FieldsPerRecord = delimiter, -1
	reader.TrimLeadingSpace = delimiter != '\t' // It would take an empty cell's tab for a space.
	return reader
}

package eventfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
)

// sniff tells the format from the start of the text, and consumes none of it.
// It looks at a set number of lines, so its answer does not depend on how a pipe delivers them.
func sniff(text *bufio.Reader, options *Options) (Format, table) {
	switch {
	case options.Format == Lines || options.Format == JSON:
		return options.Format, table{}
	case options.Path != "":
		return JSON, table{}
	case options.Format != CSV && startsWithObjectLine(text):
		return Lines, table{}
	case options.Format == CSV && options.Delimiter != "" && (options.HeaderLine > 0 || len(options.Columns) > 0):
		return CSV, table{delimiter: options.delimiter(), headerLine: int64(options.HeaderLine)}
	}
	head := firstLines(text, options.HeaderLine+HeaderSearchLines+rowsToFit)
	if format, isJSON := jsonFormat(head); isJSON && options.Format != CSV {
		return format, table{}
	}
	found := findTable(head, options)
	if found.headerLine > 0 || options.Format == CSV || options.describesCSV() {
		return CSV, found
	}
	return Lines, table{}
}

// firstLines counts the lines that are not blank. It gives fewer if they pass ChunkBytes.
func firstLines(text *bufio.Reader, count int) []byte {
	end := 0
	head, _ := peekUntil(text, func(head []byte) bool {
		for count > 0 {
			size := bytes.IndexByte(head[end:], '\n') + 1
			if size == 0 {
				return false
			}
			if !isBlank(head[end : end+size]) {
				count--
			}
			end += size
		}
		return true
	})
	if count == 0 {
		return head[:end]
	}
	return head
}

func isBlank(text []byte) bool { return len(bytes.TrimSpace(text)) == 0 }

// startsWithObjectLine needs only one line, so the events of a slow pipe do not wait for more.
func startsWithObjectLine(text *bufio.Reader) bool {
	line := bytes.TrimSpace(firstLines(text, 1))
	return bytes.HasPrefix(line, []byte("{")) && json.Valid(line)
}

// jsonFormat tells a JSON document from JSON lines that start with something else, such as a log or a damaged line.
func jsonFormat(head []byte) (format Format, isJSON bool) {
	head = bytes.TrimSpace(head)
	first, rest, _ := bytes.Cut(head, newline)
	isArray := bytes.HasPrefix(head, []byte("["))
	if isArray && json.Valid(first) && len(rest) > 0 {
		return Lines, true
	}
	inArray := bytes.TrimSpace(bytes.TrimPrefix(head, []byte("[")))
	if isArray && (len(inArray) == 0 || inArray[0] == '{' || inArray[0] == ']' || inArray[0] == '[') {
		return JSON, true
	}
	if !isArray && !bytes.HasPrefix(head, []byte("{")) {
		return Lines, hasObjectLine(rest)
	}
	decoder := json.NewDecoder(bytes.NewReader(head))
	err := decoder.Decode(new(json.RawMessage))
	spansLines := err == nil && decoder.InputOffset() > int64(len(first))
	switch {
	case spansLines, isArray && isBlank(first[1:]):
		return JSON, true
	case hasObjectLine(rest):
		return Lines, true
	case isArray:
		return Lines, json.Valid(first) // Such as [1, 2], and not a log line that starts with [1].
	case err != nil && len(rest) == 0:
		return Lines, true
	}
	return JSON, err == nil || errors.Is(err, io.ErrUnexpectedEOF) || isBlank(first[1:]) || bytes.HasPrefix(head, []byte(`{"`))
}

// hasObjectLine passes over indented lines, which belong to a larger value.
func hasObjectLine(text []byte) bool {
	for line := range bytes.Lines(text) {
		if bytes.HasPrefix(line, []byte(`{"`)) && json.Valid(line) {
			return true
		}
	}
	return false
}

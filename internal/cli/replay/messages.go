package replay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/extract/eventfile"
)

// processorsField names, in messages, the processors that --preprocess runs.
const processorsField = "a processor before the window"

// hopelessAfter is how many lines may all lack some metadata before that is an error,
// so that a forgotten --meta is not reported only at the end of a large file.
const hopelessAfter = 10_000

// messageReader gives the messages of an input, as they would reach a component.
type messageReader struct {
	input        Input
	builder      *messageBuilder
	preprocessor *preprocessor
	// notes are whole once next has given io.EOF.
	notes []string

	// current is an index into input.Files. reader is nil until that file is opened.
	current  int
	reader   *eventfile.Reader
	messages int
	// latest is the chunk of the last messages, unless a processor has seen them and may have kept them.
	latest eventfile.Chunk
}

func newMessageReader(settings *config.Config, before *upstream, topic string, input Input) (r *messageReader, err error) {
	r = &messageReader{input: input, preprocessor: &preprocessor{}}
	mappings := mappingsOf(settings)
	if input.Preprocess {
		r.preprocessor, err = before.build()
		if err != nil {
			return nil, err
		}
		mappings = append(mappings, &config.Mapping{Field: processorsField, Text: r.preprocessor.text})
	}
	r.builder = newMessageBuilder(mappings, settings.Query, topic, input.Metadata)
	r.builder.byLine = len(r.preprocessor.processors) > 0
	if stamp := settings.Read.Timestamp; stamp != nil && isUnset(input.Options) && strings.Contains(stamp.Text, "content()") {
		r.input.Options.Format = eventfile.Lines
	}
	return r, nil
}

func isUnset(o eventfile.Options) bool {
	return cmp.Or(o.Format, eventfile.Auto) == eventfile.Auto && o.Path == "" && o.Delimiter == "" && o.HeaderLine == 0 && len(o.Columns) == 0
}

// next gives the messages of one chunk, or io.EOF.
func (r *messageReader) next() (service.MessageBatch, error) {
	for ; r.current < len(r.input.Files); r.current++ {
		chunk, err := r.nextChunk()
		if errors.Is(err, io.EOF) {
			r.close()
			continue
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", r.builder.path, err)
		}
		batch, err := r.preprocessor.process(r.builder.append(nil, chunk))
		if r.builder.byLine {
			r.builder.noteSet(batch)
		} else {
			r.latest = chunk
		}
		r.messages += len(batch)
		if err == nil && r.messages > hopelessAfter {
			_, err = r.builder.missing()
		}
		return batch, err
	}
	if r.messages == 0 {
		return nil, io.EOF
	}
	notes, err := r.builder.missing()
	r.notes = append(r.notes, notes...)
	return nil, cmp.Or(err, io.EOF)
}

func (r *messageReader) nextChunk() (eventfile.Chunk, error) {
	if r.reader != nil {
		return r.reader.Next()
	}
	file, options := r.input.Files[r.current], r.input.Options
	r.builder.path, r.builder.rows = file.Name(), 0
	options.Warn = func(warning string) { r.notes = append(r.notes, file.Name()+": "+warning) }
	var source io.Reader = file
	if r.input.ColumnsIfNoHeader != nil && options.HeaderLine == 0 && len(options.Columns) == 0 {
		var head bytes.Buffer
		if lacksHeader(io.TeeReader(file, &head), r.input.Options, r.input.ColumnsIfNoHeader) {
			options.Columns = r.input.ColumnsIfNoHeader
		}
		source = io.MultiReader(&head, file)
	}
	var err error
	r.reader, err = eventfile.NewReader(source, options)
	if err != nil {
		return eventfile.Chunk{}, err
	}
	return r.reader.Next()
}

// lacksHeader reads the start of a file as rows of these columns, and looks in them for the columns' names.
func lacksHeader(file io.Reader, options eventfile.Options, columns []string) bool {
	options.Columns = columns
	reader, err := eventfile.NewReader(file, options)
	if err != nil {
		return false
	}
	chunk, err := reader.Next()
	if err != nil || chunk.Err != nil || !reader.IsCSV() {
		return false
	}
	isName := func(cell string) bool {
		return slices.ContainsFunc(columns, func(name string) bool { return strings.EqualFold(name, cell) })
	}
	rows := json.NewDecoder(bytes.NewReader(chunk.Text))
	for number := range eventfile.HeaderSearchLines {
		var row map[string]string
		if rows.Decode(&row) != nil {
			return number > 0
		}
		cells := slices.Collect(maps.Values(row))
		names := len(cells) - len(slices.DeleteFunc(cells, isName))
		// Below a title, one name is not enough, since a value may be spelt as a column is.
		if 2*names > len(row) || number == 0 && (names > 0 || strings.HasPrefix(row[columns[0]], `{"`)) {
			return false
		}
	}
	return true
}

func (r *messageReader) close() {
	if r.current < len(r.input.Files) {
		_ = r.input.Files[r.current].Close() // It was only read.
	}
	r.reader = nil
}

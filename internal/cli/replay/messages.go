package replay

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/redpanda-data/benthos/v4/public/service"

	"example.com/tidemark/internal/config"
	"example.com/tidemark/internal/extract/eventfile"
)

// processorsField names, in messages, the processors that --preprocess runs.
const processorsField = "a processor before the window"

// messageReader gives the messages of some files, as they would reach a component.
type messageReader struct {
	files        []File
	options      eventfile.Options
	builder      *messageBuilder
	preprocessor *preprocessor
	notes        []string

	// current is an index into files. reader is nil until that file is opened.
	current int
	reader  *eventfile.Reader
}

func newMessageReader(window *Window, read *config.Read, input Input) (r *messageReader, err error) {
	r = &messageReader{files: input.Files, options: input.Options, preprocessor: &preprocessor{}}
	mappings := mappingsOf(read)
	if input.Preprocess {
		r.preprocessor, err = window.upstream.build()
		if err != nil {
			return nil, err
		}
		mappings = append(mappings, &config.Mapping{Field: processorsField, Text: r.preprocessor.text})
	}
	r.builder = newMessageBuilder(mappings, window.topic, input.Metadata)
	r.builder.byLine = len(r.preprocessor.processors) > 0
	r.options.Warn = func(warning string) { r.notes = append(r.notes, r.builder.path+": "+warning) }
	if isUnset(input.Options) && strings.Contains(read.Timestamp.Text, "content()") {
		r.options.Format = eventfile.Lines
	}
	return r, nil
}

func isUnset(o eventfile.Options) bool {
	return cmp.Or(o.Format, eventfile.Auto) == eventfile.Auto && o.Path == "" && o.Delimiter == "" && o.HeaderLine == 0 && len(o.Columns) == 0
}

// next gives the messages of one chunk, or io.EOF.
func (r *messageReader) next() (service.MessageBatch, error) {
	for ; r.current < len(r.files); r.current++ {
		chunk, err := r.nextChunk()
		if errors.Is(err, io.EOF) {
			r.close()
			continue
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", r.files[r.current].Name(), err)
		}
		batch, err := r.preprocessor.process(r.builder.append(nil, chunk))
		if r.builder.byLine {
			r.builder.noteSet(batch)
		}
		return batch, err
	}
	return nil, io.EOF
}

func (r *messageReader) nextChunk() (chunk eventfile.Chunk, err error) {
	if r.reader == nil {
		file := r.files[r.current]
		r.builder.path, r.builder.rows = file.Name(), 0
		r.reader, err = eventfile.NewReader(file, r.options)
		if err != nil {
			return chunk, err
		}
	}
	return r.reader.Next()
}

// fileName is that of the latest messages, and empty if there is only one file.
func (r *messageReader) fileName() string {
	if len(r.files) == 1 {
		return ""
	}
	return r.builder.path
}

func (r *messageReader) close() {
	if r.current < len(r.files) {
		_ = r.files[r.current].Close() // It was only read.
	}
	r.reader = nil
}
